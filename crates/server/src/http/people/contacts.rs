//! People's names and addresses.

use axum::{Json, extract::State};
use hourbook_api::{
    Page, Paging,
    contacts::{Contact, ContactsChanged, NewContacts},
};
use hourbook_types::name::Text;
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared, blocking,
        extract::{Body, Query, Segment},
        paging::Window,
    },
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_contacts, set_contacts)).routes(routes!(erase_contact))
}

/// Every contact, in order of login.
#[utoipa::path(get, path = "/v1/contacts", tag = "people", params(Paging), responses((status = OK, body = Page<Contact>)))]
async fn list_contacts(
    State(service): Shared,
    Query((paging,)): Query<(Paging,)>,
) -> Result<Json<Page<Contact>>, Problem> {
    blocking(service, move |service| {
        let all = service.contacts.all()?;
        let each = all.iter().map(|(user, contact)| (user.clone(), contact.clone()));
        Ok(Json(Window::new(paging)?.page_of_all(service.engine.state().seq, each)))
    })
    .await
}

/// Sets one contact or a list of them, all or none. Nothing enters the journal.
#[utoipa::path(post, path = "/v1/contacts", tag = "people", request_body = NewContacts, responses((status = OK, body = ContactsChanged)))]
async fn set_contacts(State(service): Shared, Body(new): Body<NewContacts>) -> Result<Json<ContactsChanged>, Problem> {
    service.engine.role().check_writes()?;
    blocking(service, move |service| Ok(Json(service.contacts.set(new.into())?))).await
}

/// Erases a person's contact and the record of what was sent to them. Safe to repeat.
#[utoipa::path(delete, path = "/v1/contacts/{name}", tag = "people", params(("name" = Text, Path)), responses((status = OK, body = ContactsChanged)))]
async fn erase_contact(State(service): Shared, Segment(user): Segment<Text>) -> Result<Json<ContactsChanged>, Problem> {
    blocking(service, move |service| {
        let erased = service.contacts.erase(&user)?;
        service.warnings.forget(&user)?;
        Ok(Json(erased))
    })
    .await
}
