//! Months, statements and money.

mod money;
mod months;
mod statements;

use super::Routes;

pub(super) fn routes() -> Routes {
    let resources = [money::routes(), months::routes(), statements::routes()];
    resources.into_iter().fold(Routes::new(), Routes::merge)
}
