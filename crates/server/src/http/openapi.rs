//! The API's description: what each operation declares, and what the stack adds to all of them.

mod ranges;

use heck::ToSnakeCase;
use hourbook_api::{Dumps, Method, Problem, Spec, get, wire::Description};
use hourbook_app::access::{Audience, People};
use hourbook_rules::EntryKind;
use hourbook_types::policy::Algorithm;
use utoipa::{
    OpenApi, PartialSchema,
    openapi::{
        Content, HeaderBuilder, HttpMethod, ObjectBuilder, Ref, Required, ResponseBuilder, Type,
        path::{OperationBuilder, ParameterBuilder, ParameterIn},
        request_body::RequestBodyBuilder,
        security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
    },
};

use super::routes::ROUTES;

// These three answer without a token.
pub(super) const HEALTH: Spec =
    get("/healthz").gives(&["text/plain"]).named("service", "Health", "The process answers.");
pub(super) const READINESS: Spec = get("/readyz").gives(&["text/plain"]).named(
    "service",
    "Readiness",
    "The ledger is open and not stopping. A standby must have caught up. With `?writer=true`, all but the writer give a 409.",
);
pub(super) const DESCRIPTION: Spec = get("/v1/openapi.json").named("service", "Describe", "This description.");

#[derive(OpenApi)]
#[openapi(
    info(title = "Hourbook", description = "The bank of an HPC centre. Amounts are service units, as decimal strings."),
    // Those that only parameters or the stack refer to.
    components(schemas(Problem, EntryKind, Algorithm, Dumps))
)]
struct Outline;

pub fn description() -> serde_json::Value {
    let mut api = Outline::openapi();
    let components = api.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let munge = "`Munge CREDENTIAL`, made anew for each request. Its payload is `hourbook request ` and the SHA-256, in \
                 hex, of the method, a space, and the path with its query.";
    let munge = SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::with_description("Authorization", munge)));
    components.add_security_scheme("munge", munge);
    let text = Description::default();
    let object = Description { output: Some(ObjectBuilder::new().into()), ..Description::default() };
    let open = [(&HEALTH, &text, None), (&READINESS, &text, None), (&DESCRIPTION, &object, None)];
    let guarded = ROUTES.iter().map(|route| (route.spec, &*route.description, Some(route.audience)));
    for (spec, types, audience) in open.into_iter().chain(guarded) {
        components.schemas.extend(types.schemas.iter().cloned());
        let method = match spec.method {
            Method::Get => HttpMethod::Get,
            Method::Post => HttpMethod::Post,
            Method::Delete => HttpMethod::Delete,
        };
        let operation = audience.into_iter().fold(with_answers(request(spec, types), spec, types), for_audience);
        api.paths.add_path_operation(spec.path, vec![method], operation);
    }
    let mut api = serde_json::to_value(api).expect("the description has a JSON form");
    ranges::state_in(&mut api);
    api
}

fn request(spec: &Spec, types: &Description) -> OperationBuilder {
    let key = ParameterBuilder::new()
        .name("Idempotency-Key")
        .parameter_in(ParameterIn::Header)
        .required(Required::False)
        .description(Some("Up to 255 bytes. The same request with the same key is booked once."))
        .schema(Some(ObjectBuilder::new().schema_type(Type::String).min_length(Some(1)).max_length(Some(255))));
    let parameters = types.parameters.iter().cloned().chain((spec.method != Method::Get).then(|| key.build()));
    let files = spec.takes_files.then(|| ("multipart/form-data", Ref::from_schema_name("Dumps").into()));
    let body = types.body.clone().or(files).map(|(media_type, schema)| {
        RequestBodyBuilder::new().content(media_type, Content::new(Some(schema))).required(Some(Required::True)).build()
    });
    let operation = OperationBuilder::new()
        .tag(spec.tag)
        .summary(Some(Vec::from_iter(spec.doc.split_whitespace()).join(" ")))
        .operation_id(Some(spec.id.map_or_else(|| spec.name.to_snake_case(), String::from)))
        .request_body(body);
    parameters.fold(operation, OperationBuilder::parameter)
}

fn with_answers(operation: OperationBuilder, spec: &Spec, types: &Description) -> OperationBuilder {
    let mut success = ResponseBuilder::new().description("Done");
    let files = spec.media_types.iter().copied().chain(spec.file_format.map(|format| format.media_type));
    let files = files.chain(spec.is_list().then_some("text/csv"));
    let json = types.output.clone().map(|schema| ("application/json", schema));
    for (media_type, schema) in json.into_iter().chain(files.map(|media_type| (media_type, String::schema()))) {
        success = success.content(media_type, Content::new(Some(schema)));
    }
    for (name, kind, meaning) in spec.headers {
        let schema = utoipa::openapi::ObjectBuilder::new().schema_type(kind.clone());
        success = success.header(*name, HeaderBuilder::new().schema(Some(schema)).description(Some(*meaning)).build());
    }
    let codes = Vec::from_iter(spec.error_codes().map(|code| code.word())).join(", ");
    let failure = ResponseBuilder::new()
        .description(format!("What was wrong, and what to do. Its `code` is one of: {codes}"))
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))));
    operation.response("200", success).response("default", failure)
}

fn for_audience(operation: OperationBuilder, audience: Audience) -> OperationBuilder {
    let schemes = ["token"].into_iter().chain((audience.people == People::Anyone).then_some("munge"));
    let roles =
        if audience.roles.is_empty() { String::new() } else { format!("For the role {}.", audience.either_role()) };
    let others = match audience.people {
        People::Nobody | People::Public => "",
        People::Inspectors => " For the inspector of a subtree, within it.",
        People::Anyone => " For any person, within their own accounts, runs and projects.",
    };
    operation
        .securities(Some(schemes.map(|name| SecurityRequirement::new(name, Vec::<String>::new()))))
        .description(Some((roles + others).trim()))
}
