//! The only way to register a route of the portal, which is with who may use it.

use std::sync::Arc;

use axum::{
    Router,
    handler::Handler,
    routing::{MethodRouter, get, post},
};
use hourbook_api::Method;
use hourbook_app::access::Audience;

use super::Portal;

/// A page takes the audience of the use case that it is for. Each use case that it runs checks its own again.
#[derive(Clone, Copy)]
pub struct Permission {
    pub method: Method,
    pub route: &'static str,
    pub audience: Audience,
}

#[derive(Default)]
pub(super) struct Pages {
    pub router: Router<Arc<Portal>>,
    pub permissions: Vec<Permission>,
}

impl Pages {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn get<T: 'static>(self, route: &'static str, audience: Audience, show: impl Handler<T, Arc<Portal>>) -> Self {
        self.register(Permission { method: Method::Get, route, audience }, get(show))
    }

    pub fn post<T: 'static>(self, route: &'static str, audience: Audience, take: impl Handler<T, Arc<Portal>>) -> Self {
        self.register(Permission { method: Method::Post, route, audience }, post(take))
    }

    fn register(mut self, permission: Permission, handler: MethodRouter<Arc<Portal>>) -> Self {
        self.permissions.push(permission);
        Self { router: self.router.route(permission.route, handler), ..self }
    }

    pub fn of(sections: impl IntoIterator<Item = Self>) -> Self {
        sections.into_iter().fold(Self::new(), |all, section| Self {
            router: all.router.merge(section.router),
            permissions: [all.permissions, section.permissions].concat(),
        })
    }
}
