//! The only way to register a route of the portal.

use std::sync::Arc;

use axum::{
    Router,
    handler::Handler,
    routing::{MethodRouter, get, post},
};
use hourbook_app::access;

use super::Portal;

#[derive(Default)]
pub(super) struct Pages(Router<Arc<Portal>>);

impl Pages {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn get<T: 'static>(self, route: &str, handler: impl Handler<T, Arc<Portal>>) -> Self {
        self.register("GET", route, get(handler))
    }

    pub fn post<T: 'static>(self, route: &str, handler: impl Handler<T, Arc<Portal>>) -> Self {
        self.register("POST", route, post(handler))
    }

    fn register(self, method: &str, route: &str, handler: MethodRouter<Arc<Portal>>) -> Self {
        let has_row = access::rows().any(|row| (row.0, row.1) == (method, route));
        assert!(has_row, "{method} {route} has no row in the table of permissions");
        Self(self.0.route(route, handler))
    }

    pub fn into_router(self) -> Router<Arc<Portal>> {
        self.0
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = "POST /assets/{file} has no row")]
    fn a_route_without_a_row_stops_the_start() {
        super::Pages::new().post("/assets/{file}", async || "");
    }
}
