//! Answers a request for any operation.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::{StatusCode, header::CONTENT_TYPE, request::Parts},
    response::Response,
};
use hourbook_api::{
    ErrorCode, Method, Options, Spec,
    wire::{Incoming, Malformed},
};
use hourbook_app::{Call, Error, Result, service::Service};
use hourbook_types::{Text, spelling::quoted};
use mime::{APPLICATION, JSON, Mime};
use tower_http::timeout::TimeoutBody;
use utoipa::openapi::path::ParameterIn;

use super::{
    admission::identify,
    response::send_file,
    routes::{Job, Route, formats},
    upload,
};
use crate::{connections::Connection, problem::Problem};

const MAX_KEY_BYTES: usize = 255;
/// Between two pieces of an upload. `sacct` piped into an import may think for a long time.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);

/// Who calls, and whether they may, is decided before the body is read.
pub async fn answer(service: Arc<Service>, route: &'static Route, request: Request) -> Result<Response, Problem> {
    let spec = route.spec;
    let (mut parts, body) = request.into_parts();
    let caller = identify(&service, &parts).await?;
    let _busy = Connection::keep_busy();
    let mut call = Call::admit(&service, &caller, (spec, route.audience, route.load)).await?;
    let uri = parts.uri.clone();
    let query = uri.query().unwrap_or_default();
    refuse_extras(route, query, body.size_hint().exact() != Some(0))?;
    if let Some(key) = idempotency_key(&parts).filter(|_| spec.method != Method::Get) {
        call.set_idempotency_key(key?);
    }
    let mut segment = String::new();
    if spec.path.contains('{') {
        let found = Path::from_request_parts(&mut parts, &()).await;
        Path(segment) = found.map_err(|failed| Malformed::in_path(failed.body_text()))?;
    }
    let mut incoming = Incoming { segment: &segment, query, body: &[] };
    call.options = options(spec, &incoming)?;
    let request = |timeout| Request::from_parts(parts, Body::new(TimeoutBody::new(timeout, body)));
    let Job { load, work } = if spec.takes_files {
        let job = (route.read)(&incoming)?;
        call.dumps = upload::spool(&service, request(Connection::stall_timeout().max(UPLOAD_TIMEOUT))).await?;
        job
    } else if spec.method != Method::Get
        && let Some((media_type, _)) = route.description.body
    {
        let body = read_body(spec, media_type, request(Connection::stall_timeout())).await?;
        incoming.body = &body;
        (route.read)(&incoming)?
    } else {
        (route.read)(&incoming)?
    };
    let place = call.place.clone();
    Ok(send_file(call.perform(load, work).await?, place).await?)
}

/// Refuses a parameter or a body that the route does not take. Passed over, a misspelt filter would give everyone's
/// figures, and a misplaced `dry_run` would book.
fn refuse_extras(route: &Route, query: &str, has_body: bool) -> Result<()> {
    if query.is_empty() && !has_body {
        return Ok(());
    }
    let in_query = route.description.parameters.iter().filter(|known| known.parameter_in == ParameterIn::Query);
    let known = Vec::from_iter(in_query.map(|parameter| parameter.name.as_str()));
    let extra = match form_urlencoded::parse(query.as_bytes()).find(|(name, _)| !known.contains(&name.as_ref())) {
        Some((name, _)) => format!("there is no parameter {}", quoted(&name)),
        None if has_body && route.description.body.is_none() && !route.spec.takes_files => "no body is taken".into(),
        None => return Ok(()),
    };
    Err(Error::new(ErrorCode::BadRequest, format!("{extra}; this route's parameters are [{}]", known.join(", "))))
}

fn idempotency_key(request: &Parts) -> Option<Result<Text>> {
    let key = str::from_utf8(request.headers.get("idempotency-key")?.as_bytes()).ok();
    let key = key.filter(|key| key.len() <= MAX_KEY_BYTES).and_then(|key| key.parse().ok());
    Some(key.ok_or_else(|| Error::field("Idempotency-Key", "use 1 to 255 bytes of text")))
}

/// Those that the operation does not take have been refused.
fn options(spec: &Spec, request: &Incoming) -> Result<Options, Malformed> {
    let format = request.param::<String>("format")?.filter(|_| spec.file_format.is_some() || spec.is_list());
    let as_file = format.is_some() && format.as_deref() == spec.file_format.map(|format| format.word);
    let as_csv = !as_file && spec.is_list() && format.as_deref() == Some("csv");
    if let Some(other) = format.filter(|word| word != "json" && !as_file && !as_csv) {
        let expected = Vec::from_iter(formats(spec).iter().map(|word| format!("`{word}`"))).join(" or ");
        return Err(Malformed::in_query(format_args!("format: unknown variant `{other}`, expected {expected}")));
    }
    let dry_run = request.param("dry_run")?.unwrap_or(false);
    Ok(Options { paging: request.query("paging")?, shape: request.query("shape")?, dry_run, as_file, as_csv })
}

async fn read_body(spec: &Spec, media_type: &str, request: Request) -> Result<Bytes> {
    let stated = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse::<Mime>().ok());
    let is_json = |it: Mime| it.type_() == APPLICATION && (it.subtype() == JSON || it.suffix() == Some(JSON));
    if media_type == "application/json" && !stated.is_some_and(is_json) {
        return Err(Error::new(ErrorCode::WrongMediaType, "Expected request with `Content-Type: application/json`"));
    }
    Bytes::from_request(request, &()).await.map_err(|wrong| match wrong.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            let limit = format!("{} MiB", spec.max_body_bytes >> 20);
            Error::new(ErrorCode::TooLarge, format!("the body is over this route's limit of {limit}; send it in parts"))
        }
        _ => Error::new(ErrorCode::BadRequest, wrong.body_text()),
    })
}
