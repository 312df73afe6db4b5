//! The centre's policy, and how the service is doing.

pub(super) mod metrics;
mod policy;
mod simulations;
mod status;

use super::Routes;

pub(super) fn routes() -> Routes {
    let resources = [metrics::routes(), policy::routes(), simulations::routes(), status::routes()];
    resources.into_iter().fold(Routes::new(), Routes::merge)
}
