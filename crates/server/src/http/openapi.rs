//! The API's description: what each route declares, and what the stack adds to all of them.

mod ranges;

use std::sync::LazyLock;

use axum::{
    body::HttpBody,
    extract::{Query, Request},
    http::{Method, StatusCode, header},
    response::IntoResponse,
};
use hourbook_api::Problem;
use hourbook_app::access::{self, People};
use hourbook_rules::entry::EntryKind;
use hourbook_types::{policy::Algorithm, spelling::quoted};
use utoipa::{
    OpenApi,
    openapi::{
        self, ContentBuilder, ObjectBuilder, Ref, RefOr, Required, ResponseBuilder, Type,
        path::{Operation, ParameterBuilder, ParameterIn},
        security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
    },
};
use utoipa_axum::routes;

use super::Routes;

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
    static JSON: LazyLock<String> = LazyLock::new(|| description().to_string());
    ([(header::CONTENT_TYPE, "application/json")], JSON.as_str())
}

/// Refuses a parameter or a body that the route does not take. Passed over, a misspelt filter would give everyone's
/// figures, and a misplaced `dry_run` would book.
pub(super) fn refuse_extras(route: &str, request: &Request) -> Result<(), super::Problem> {
    static API: LazyLock<openapi::OpenApi> = LazyLock::new(declared);
    let has_body = request.body().size_hint().exact() != Some(0);
    let described = (has_body || request.uri().query().is_some()).then(|| API.paths.paths.get(route)).flatten();
    let operation = described.and_then(|item| match *request.method() {
        Method::POST => item.post.as_ref(),
        Method::DELETE => item.delete.as_ref(),
        _ => item.get.as_ref(),
    });
    let Some(operation) = operation else { return Ok(()) };
    let known = operation.parameters.iter().flatten().filter_map(|parameter| match parameter {
        RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Query => Some(parameter.name.as_str()),
        _ => None,
    });
    let (known, given) = (known.collect::<Vec<_>>(), Query::<Vec<(String, String)>>::try_from_uri(request.uri()));
    let extra = match given.iter().flat_map(|given| &given.0).find(|(name, _)| !known.contains(&name.as_str())) {
        Some((name, _)) => format!("there is no parameter {}", quoted(name)),
        None if has_body && operation.request_body.is_none() => "no body is taken".into(),
        None => return Ok(()),
    };
    Err(super::Problem::new(
        StatusCode::BAD_REQUEST,
        format!("{extra}; this route's parameters are [{}]", known.join(", ")),
    ))
}

pub fn description() -> serde_json::Value {
    let mut api = serde_json::to_value(declared()).expect("the description has a JSON form");
    ranges::state_in(&mut api);
    api
}

fn declared() -> openapi::OpenApi {
    let mut api = Outline::openapi().merge_from(super::routes().into_openapi());
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    let munge = "`Munge CREDENTIAL`, made anew for each request. Its payload is `hourbook request ` and the SHA-256, in \
                 hex, of the method, a space, and the path with its query.";
    let munge = SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::with_description("Authorization", munge)));
    api.components.get_or_insert_default().add_security_scheme("munge", munge);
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
    if let Some(RefOr::T(success)) = operation.responses.responses.get_mut("200") {
        success.description = "Done".into();
    }
    operation.responses.responses.insert("default".into(), failure.into());
    if let Some(audience) = access::audience_of(method, route) {
        let schemes = ["token"].into_iter().chain((audience.people == People::Anyone).then_some("munge"));
        operation.security = Some(schemes.map(|name| SecurityRequirement::new(name, Vec::<String>::new())).collect());
        let roles =
            if audience.roles.is_empty() { String::new() } else { format!("For the role {}.", audience.either_role()) };
        let others = match audience.people {
            People::Nobody | People::Public => "",
            People::Inspectors => " For the inspector of a subtree, within it.",
            People::Anyone => " For any person, within their own accounts, runs and projects.",
        };
        operation.description = Some((roles + others).trim().into());
    }
    if method != "GET" {
        let key = ParameterBuilder::new()
            .name("Idempotency-Key")
            .parameter_in(ParameterIn::Header)
            .required(Required::False)
            .description(Some("Up to 255 bytes. The same request with the same key is booked once."))
            .schema(Some(ObjectBuilder::new().schema_type(Type::String).min_length(Some(1)).max_length(Some(255))));
        operation.parameters.get_or_insert_default().push(key.build().into());
    }
}
