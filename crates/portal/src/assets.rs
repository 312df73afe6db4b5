//! The stylesheet and the icon, from the binary.

use std::sync::LazyLock;

use axum::{
    extract::Path,
    http::{StatusCode, header},
    response::IntoResponse,
};
use hourbook_app::access::PUBLIC;

use super::{Pages, Shown, Trouble};

const STYLESHEET: &str = include_str!("assets/portal.css");
const ICON: &str = include_str!("assets/icon.svg");

pub(super) fn pages() -> Pages {
    Pages::new().get("/assets/{file}", PUBLIC, asset)
}

/// The address changes with the content, so browsers may keep it for good.
pub(super) fn link(file: &str) -> String {
    static VERSION: LazyLock<u32> = LazyLock::new(|| crc32fast::hash([STYLESHEET, ICON].concat().as_bytes()));
    format!("/assets/{file}?v={:08x}", *VERSION)
}

async fn asset(Path(file): Path<String>) -> Shown {
    let (kind, content) = match file.as_str() {
        "portal.css" => ("text/css; charset=utf-8", STYLESHEET),
        "icon.svg" => ("image/svg+xml", ICON),
        _ => return Err(Trouble::new(StatusCode::NOT_FOUND, "there is no such file")),
    };
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")], content)
        .into_response())
}
