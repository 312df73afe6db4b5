//! Accounts, and the credit that they get, have and lose.

mod accounts;
mod balances;
mod corrections;
mod deposits;
mod hardware;
mod history;
mod moving_in;
mod reallocations;

use super::Routes;

pub(super) fn routes() -> Routes {
    let resources = [
        accounts::routes(),
        balances::routes(),
        corrections::routes(),
        deposits::routes(),
        hardware::routes(),
        history::routes(),
        moving_in::routes(),
        reallocations::routes(),
    ];
    resources.into_iter().fold(Routes::new(), Routes::merge)
}
