//! The API's description: what each route declares, and what the stack adds to all of them.

use std::sync::LazyLock;

use axum::{http::header, response::IntoResponse};
use hourbook_api::Problem;
use hourbook_core::{entry::EntryKind, policy::Algorithm};
use utoipa::{
    OpenApi, PartialSchema,
    openapi::{
        self, ContentBuilder, Ref, Required, ResponseBuilder,
        path::{Operation, ParameterBuilder, ParameterIn},
        security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
    },
};
use utoipa_axum::routes;

use super::Routes;
use crate::access;

#[derive(OpenApi)]
#[openapi(
    info(title = "Hourbook", description = "The bank of an HPC centre. Amounts are service units, as decimal strings."),
    // Those that only parameters or the stack refer to.
    components(schemas(Problem, EntryKind, Algorithm))
)]
struct Outline;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(describe))
}

/// This description.
#[utoipa::path(get, path = "/v1/openapi.json", tag = "service", responses((status = OK, body = Object)))]
async fn describe() -> impl IntoResponse {
    static JSON: LazyLock<String> = LazyLock::new(|| description().to_json().expect("the description has a JSON form"));
    ([(header::CONTENT_TYPE, "application/json")], JSON.as_str())
}

pub fn description() -> openapi::OpenApi {
    let mut api = Outline::openapi().merge_from(super::routes().into_openapi());
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    for (route, item) in &mut api.paths.paths {
        for (method, operation) in [("GET", &mut item.get), ("POST", &mut item.post), ("DELETE", &mut item.delete)] {
            operation.iter_mut().for_each(|operation| complete(operation, method, route));
        }
    }
    api
}

fn complete(operation: &mut Operation, method: &str, route: &str) {
    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let failure = ResponseBuilder::new()
        .description("What was wrong, and what to do")
        .content("application/problem+json", problem);
    operation.responses.responses.insert("default".into(), failure.into());
    if let Some(roles) = access::roles_for(method, route) {
        operation.security = Some(vec![SecurityRequirement::new("token", Vec::<String>::new())]);
        operation.description = Some(format!("For the role {}.", access::either(roles)));
    }
    if method != "GET" {
        let key = ParameterBuilder::new()
            .name("Idempotency-Key")
            .parameter_in(ParameterIn::Header)
            .required(Required::False)
            .description(Some("Up to 255 bytes. The same request with the same key is booked once."))
            .schema(Some(String::schema()));
        operation.parameters.get_or_insert_default().push(key.build().into());
    }
}
