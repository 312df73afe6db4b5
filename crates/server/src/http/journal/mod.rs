//! The journal and its audit.

mod audit;
pub(super) mod entries;

use super::Routes;

pub(super) fn routes() -> Routes {
    let resources = [audit::routes(), entries::routes()];
    resources.into_iter().fold(Routes::new(), Routes::merge)
}
