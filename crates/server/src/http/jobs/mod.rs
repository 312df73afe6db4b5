//! What jobs used and cost, and whether one may run.

mod explanations;
mod misuse;
mod quotes;
mod snapshot;
mod usage;
mod waiting;

use super::Routes;

pub(super) fn routes() -> Routes {
    let resources = [
        explanations::routes(),
        misuse::routes(),
        quotes::routes(),
        snapshot::routes(),
        usage::routes(),
        waiting::routes(),
    ];
    resources.into_iter().fold(Routes::new(), Routes::merge)
}
