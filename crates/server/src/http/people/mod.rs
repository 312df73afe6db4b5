//! People, their projects and their requests.

mod contacts;
mod projects;
mod requests;
mod roles;
mod sign_ins;
mod tokens;
mod warnings;

use super::Routes;

pub(super) fn routes() -> Routes {
    let resources = [
        contacts::routes(),
        projects::routes(),
        requests::routes(),
        roles::routes(),
        sign_ins::routes(),
        tokens::routes(),
        warnings::routes(),
    ];
    resources.into_iter().fold(Routes::new(), Routes::merge)
}
