//! How Slurm's reports come in, and those that could not be booked.

mod clusters;
mod imports;
mod rejections;

use super::Routes;

pub(super) fn routes() -> Routes {
    let resources = [clusters::routes(), imports::routes(), rejections::routes()];
    resources.into_iter().fold(Routes::new(), Routes::merge)
}
