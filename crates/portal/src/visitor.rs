//! Someone who is signed in, for the length of one request.

use std::{
    ops::Deref,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use axum::{
    extract::FromRequestParts,
    http::{Uri, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use hourbook_api::{self as api, Me, Offers};
use hourbook_app::{
    UseCase,
    access::{Caller, Identity, hash_of},
};
use hourbook_types::{Digest, Instant, Text};
use maud::Markup;

use super::{
    Persona, Portal, Sent, Trouble, kit,
    sent::{MARK_FIELD, NONCE_FIELD},
    sessions::{Flash, Session},
};

/// Several times that of the portal's own forms.
const MAX_NONCE_BYTES: usize = 200;

#[derive(Clone)]
pub(super) struct Visitor(Arc<Visit>);

pub(super) struct Visit {
    pub me: Me,
    /// Today, the ledger's zone, and what the policy offers.
    pub offers: Offers,
    pub now: Instant,
    /// The page's own path and query.
    pub uri: Uri,
    pub portal: Arc<Portal>,
    pub session: Session,
    caller: Caller,
    /// Of the form that was posted.
    nonce: Option<String>,
    /// Of its address and what was typed in it, if anything was.
    pub content: Option<Digest>,
    serial: AtomicUsize,
    flash: OnceLock<Option<Flash>>,
    is_refusal_shown: AtomicBool,
}

impl Deref for Visitor {
    type Target = Visit;

    fn deref(&self) -> &Visit {
        &self.0
    }
}

impl Visitor {
    pub async fn new(
        portal: Arc<Portal>,
        (session, caller): (Session, Caller),
        uri: Uri,
        sent: Option<&Sent>,
    ) -> Result<Self, Trouble> {
        let typed = Vec::from_iter(sent.into_iter().flat_map(Sent::pairs).filter(|(name, _)| !name.starts_with('_')));
        Ok(Self(Arc::new(Visit {
            content: (!typed.is_empty()).then(|| hash_of(&format!("{uri} {typed:?}"))),
            me: portal.admit::<api::GetMe>(&session.identity).await?.run(api::GetMe {}).await?.value,
            offers: portal.admit::<api::GetOffers>(&session.identity).await?.run(api::GetOffers {}).await?.value,
            now: portal.service.engine.now(),
            uri,
            portal,
            session,
            caller,
            nonce: sent
                .and_then(|sent| sent.text(NONCE_FIELD))
                .filter(|it| it.len() <= MAX_NONCE_BYTES)
                .map(str::to_owned),
            serial: AtomicUsize::new(0),
            flash: OnceLock::new(),
            is_refusal_shown: AtomicBool::new(false),
        })))
    }

    /// It decides which links and forms are shown.
    pub fn may<U: UseCase>(&self) -> bool {
        U::AUDIENCE.admit(&self.caller).is_ok()
    }

    /// `address` is that of a page whose route has no parameter, with any query.
    pub fn may_open(&self, address: &str) -> bool {
        let audience = self.portal.audience_of("GET", address.split('?').next().unwrap_or_default());
        audience.is_some_and(|audience| audience.admit(&self.caller).is_ok())
    }

    /// Ends a form that was accepted: goes to `to`, which shows `notice`.
    pub fn done(&self, to: &str, notice: impl Into<String>) -> Response {
        self.leave(to, Flash::Notice(notice.into()))
    }

    pub fn leave(&self, to: &str, flash: Flash) -> Response {
        if let (Some(content), Some(nonce), Flash::Notice(_) | Flash::Linked(..)) = (self.content, &self.nonce, &flash)
        {
            self.portal.sessions.note_taken(&self.session.key, content, nonce, self.now);
        }
        self.portal.sessions.leave_flash(&self.session.key, flash);
        Redirect::to(kit::local(Some(to))).into_response()
    }

    /// In the ledger's zone.
    pub fn time(&self, instant: Instant) -> Markup {
        kit::time(instant, &self.offers.timezone)
    }

    /// Empty for those who came with a token, which must not lead to more than it allows.
    pub fn demo_cast(&self) -> &'static [Persona] {
        match (&self.portal.setup.demo, &self.session.identity) {
            (Some(demo), Identity::Person(_)) => demo.cast,
            _ => &[],
        }
    }

    pub fn here(&self) -> &str {
        self.uri.path_and_query().map_or("/", |here| here.as_str())
    }

    /// It leaves the session only when a page is drawn, so a download or a redirect does not use it up.
    pub fn flash(&self) -> Option<&Flash> {
        self.flash.get_or_init(|| self.portal.sessions.take_flash(&self.session.key)).as_ref()
    }

    /// What was typed into the form with this mark and why it was refused, if it just was.
    pub fn refusal_of(&self, mark: &str) -> Option<(&Sent, &Trouble)> {
        let Some(Flash::Refused(sent, trouble)) = self.flash() else { return None };
        (sent.text(MARK_FIELD) == Some(mark)).then_some((sent, trouble))
    }

    pub fn note_refusal_shown(&self) {
        self.is_refusal_shown.store(true, Relaxed);
    }

    /// Whether this page answers a form.
    pub fn follows_a_form(&self) -> bool {
        self.nonce.is_some() || self.flash().is_some()
    }

    /// Their line among the members of a balance.
    pub fn own_use<'a>(&self, detail: &'a api::BalanceDetail) -> Option<&'a api::MemberUse> {
        let me = self.me.user.as_ref()?;
        detail.members.iter().flatten().find(|member| member.user.as_deref() == Some(me.as_str()))
    }

    /// A school's or department's name as people write it.
    pub fn title_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.offers.titles.get(name).map_or(name, Text::as_str)
    }

    /// What was typed into the form with this mark, if it was just checked.
    pub fn checked(&self, mark: &str) -> Option<&Sent> {
        let Some(Flash::Checked(sent, _)) = self.flash() else { return None };
        (sent.text(MARK_FIELD) == Some(mark)).then_some(sent)
    }

    pub fn is_refusal_shown(&self) -> bool {
        self.is_refusal_shown.load(Relaxed)
    }

    /// A number that no other call in this request gets.
    pub fn next_serial(&self) -> usize {
        self.serial.fetch_add(1, Relaxed)
    }

    /// The same for each write of a form that is sent twice.
    pub fn next_idempotency_key(&self) -> Option<Text> {
        let nonce = self.nonce.as_ref()?;
        format!("form-{nonce}-{}", self.next_serial()).parse().ok()
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Visitor {
    type Rejection = Trouble;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Trouble> {
        parts.extensions.get().cloned().ok_or_else(|| Trouble::internal("a public page asked for its visitor"))
    }
}
