//! The portal's cookies. None can be read by a script, and under https none can be set by a neighbouring host.

use axum::http::{HeaderMap, HeaderValue, header};
use cookie::{Cookie, SameSite, time::Duration};
use hourbook_server::connections::Connection;

const MAX_SIGN_IN: Duration = Duration::minutes(15);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CookieKind {
    Session,
    /// Ties the sign-in form to a browser, which has no session yet.
    Guest,
    /// A sign-in that is under way at the identity provider.
    Pending,
}

pub(super) struct Cookies {
    /// Behind a proxy, only the settings can say that browsers use https.
    has_https_url: bool,
}

impl Cookies {
    pub fn new(has_https_url: bool) -> Self {
        Self { has_https_url }
    }

    fn is_https(&self) -> bool {
        self.has_https_url || Connection::is_encrypted()
    }

    fn name(&self, crumb: CookieKind) -> String {
        let name = match crumb {
            CookieKind::Session => "hourbook_session",
            CookieKind::Guest => "hourbook_guest",
            CookieKind::Pending => "hourbook_pending",
        };
        format!("{}{name}", if self.is_https() { "__Host-" } else { "" })
    }

    pub fn read(&self, headers: &HeaderMap, crumb: CookieKind) -> Option<String> {
        // Another service on this host may have set a cookie that is not ASCII.
        let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let (name, mut cookies) = (self.name(crumb), lines.flat_map(Cookie::split_parse).flatten());
        cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
    }

    /// Until the browser closes, unless it is a pending sign-in. `value` is plain ASCII.
    pub fn set(&self, headers: &mut HeaderMap, crumb: CookieKind, value: &str) {
        self.write(headers, crumb, value, (crumb == CookieKind::Pending).then_some(MAX_SIGN_IN));
    }

    pub fn remove(&self, headers: &mut HeaderMap, crumb: CookieKind) {
        self.write(headers, crumb, "", Some(Duration::ZERO));
    }

    fn write(&self, headers: &mut HeaderMap, crumb: CookieKind, value: &str, max_age: Option<Duration>) {
        // The provider's redirect comes from another site, and must bring the pending sign-in along.
        let same_site = if crumb == CookieKind::Pending { SameSite::Lax } else { SameSite::Strict };
        let cookie = Cookie::build((self.name(crumb), value)).path("/").http_only(true).same_site(same_site);
        let mut cookie = cookie.secure(self.is_https()).build();
        cookie.set_max_age(max_age);
        headers.append(header::SET_COOKIE, HeaderValue::try_from(cookie.to_string()).expect("a cookie is ASCII"));
    }
}

/// 256 random bits in hex.
pub(super) fn random_word() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}
