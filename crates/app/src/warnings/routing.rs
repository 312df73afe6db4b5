//! Who is told what, and by which way.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, anyhow, bail, ensure};
use hourbook_api::{Channel, Contact};
use hourbook_reports::warnings::{Thresholds, Warning, WarningKind};
use hourbook_rules::State;
use hourbook_types::{AccountName, Appointment, Instant, ProjectRole, Role, Text};
use lettre::Address;

use super::{
    digest::Digest,
    mail::Mailer,
    record::RecipientId,
    settings::{Listed, Secret, Settings},
    webhook::Webhook,
};
use crate::{
    Result,
    access::{Caller, Identity},
};

/// Each may have a connection open at once. More people are reached by their contacts, or by a mailing list.
const MAX_RECIPIENTS: usize = 50;
const MAX_DIGEST_SECONDS: u32 = 7 * 86_400;

/// Settings that have been checked. No server need be there yet.
#[derive(Default)]
pub struct Dispatch {
    pub(crate) thresholds: Thresholds,
    pub(crate) digest_seconds: u32,
    pub(crate) recipients: Vec<Recipient>,
    pub(crate) tell_people: bool,
    pub(crate) mailer: Option<Mailer>,
    /// With no slash at its end.
    portal_url: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Recipient {
    pub id: RecipientId,
    /// Fit for the log.
    pub name: String,
    pub way: Way,
    kinds: Option<Vec<WarningKind>>,
    subtree: Option<AccountName>,
}

#[derive(Clone)]
pub(crate) enum Way {
    Email(Address),
    Webhook(Box<Webhook>),
    Person(Contact),
}

impl Dispatch {
    pub fn new(settings: Settings, portal_url: Option<&str>) -> anyhow::Result<Self> {
        let Settings { digest_seconds, tell_people, thresholds, smtp, recipients: listed } = settings;
        let is_in_range = (1..=MAX_DIGEST_SECONDS).contains(&digest_seconds);
        ensure!(is_in_range, "[warnings] digest_seconds: give 1 to {MAX_DIGEST_SECONDS}");
        ensure!(listed.len() <= MAX_RECIPIENTS, "[warnings] takes {MAX_RECIPIENTS} recipients at most");
        thresholds.check().map_err(|wrong| anyhow!("[warnings.thresholds] {wrong}"))?;
        hourbook_api::prepare_tls();
        let mailer = smtp.map(Mailer::new).transpose().context("[warnings.smtp]")?;

        let mut recipients: Vec<Recipient> = Vec::new();
        for (number, one) in (1..).zip(listed) {
            let place = || format!("[[warnings.recipients]] number {number}");
            let recipient = Recipient::listed(number, one).with_context(place)?;
            let is_repeated = recipients.iter().any(|earlier| earlier.id == recipient.id);
            ensure!(!is_repeated, "{}: an earlier one has the same address; join the two", place());
            recipients.push(recipient);
        }
        let needs_mail = tell_people || recipients.iter().any(|recipient| recipient.channel() == Channel::Email);
        ensure!(mailer.is_some() || !needs_mail, "warnings by email need [warnings.smtp], with host and from");
        let portal_url = portal_url.map(str::to_owned);
        Ok(Self { thresholds, digest_seconds, recipients, tell_people, mailer, portal_url })
    }

    /// A misspelt one would silence its recipient. It is no reason to stop, since the account may be opened later.
    pub(crate) fn unknown_subtrees(&self, state: &State) -> impl Iterator<Item = &AccountName> {
        let tops = self.recipients.iter().filter_map(|recipient| recipient.subtree.as_ref());
        tops.filter(|top| **top != AccountName::ROOT && !state.accounts.contains_key(state.resolve(top)))
    }

    /// Each recipient with those of the warnings that are for them.
    pub(crate) fn route<'a>(
        &self,
        state: &State,
        contacts: &BTreeMap<Text, Contact>,
        due: &'a [Warning],
        now: Instant,
    ) -> Vec<(Recipient, Vec<&'a Warning>)> {
        let listed = self.recipients.iter().map(|recipient| {
            (recipient.clone(), Vec::from_iter(due.iter().filter(|warning| recipient.takes(state, warning))))
        });
        let staff =
            Vec::from_iter(state.roles.keys().filter_map(|user| Identity::Person(user.clone()).caller(state, now)));
        let mut people = BTreeMap::<&Text, Vec<_>>::new();
        for warning in due {
            for contact in concerned(state, &staff, warning).into_iter().filter_map(|user| contacts.get(user)) {
                let also_listed = RecipientId::email(contact.email.as_str());
                if !self.recipients.iter().any(|listed| listed.id == also_listed && listed.takes(state, warning)) {
                    people.entry(&contact.user).or_default().push(warning);
                }
            }
        }
        listed.chain(people.into_iter().map(|(user, theirs)| (Recipient::person(&contacts[user]), theirs))).collect()
    }

    /// It blocks. The cause of a failure names no address and no secret, so it may be logged and kept.
    pub(crate) fn send(&self, recipient: &Recipient, digest: &Digest, now: Instant) -> Result<(), String> {
        let portal_url = self.portal_url.as_deref();
        let mailer = || self.mailer.as_ref().ok_or("no mail server is configured");
        match &recipient.way {
            Way::Webhook(webhook) => webhook.post(&digest.id, &digest.json(portal_url, now), now),
            Way::Email(address) => {
                mailer()?.send(address, digest, digest.text(portal_url, None)).map_err(|failure| failure.in_full)
            }
            Way::Person(contact) => {
                let address = contact.email.as_str().parse().map_err(|_| "the contact's address is not valid")?;
                let text = digest.text(portal_url, Some(contact));
                mailer()?.send(&address, digest, text).map_err(|failure| failure.impersonal)
            }
        }
    }
}

impl Recipient {
    fn listed(number: u32, listed: Listed) -> anyhow::Result<Self> {
        let Listed { email, webhook, secret, secret_file, kinds, subtree } = listed;
        ensure!(kinds.as_ref().is_none_or(|kinds| !kinds.is_empty()), "kinds: name some, or leave it out for all");
        let (id, name, way) = match (email, webhook, Secret::given("secret", secret, secret_file)?) {
            (Some(email), None, None) => {
                let address = email.parse().map_err(|_| anyhow!("email: give one plain address, not {email:?}"))?;
                (RecipientId::email(&email), email, Way::Email(address))
            }
            (None, Some(url), Some(secret)) => {
                let webhook = Webhook::new(&url, &secret)?;
                let name = format!("{} (recipient {number})", webhook.origin());
                (RecipientId::webhook(&url.0), name, Way::Webhook(Box::new(webhook)))
            }
            (None, Some(_), None) => bail!("a webhook needs secret or secret_file"),
            _ => bail!("give either email, or webhook with its secret"),
        };
        Ok(Self { id, name, way, kinds, subtree })
    }

    fn person(contact: &Contact) -> Self {
        let (id, name) = (RecipientId::person(&contact.user), contact.user.to_string());
        Self { id, name, way: Way::Person(contact.clone()), kinds: None, subtree: None }
    }

    pub fn channel(&self) -> Channel {
        match self.way {
            Way::Email(_) => Channel::Email,
            Way::Webhook(_) => Channel::Webhook,
            Way::Person(_) => Channel::Person,
        }
    }

    fn takes(&self, state: &State, warning: &Warning) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&warning.kind))
            && self.subtree.as_ref().is_none_or(|top| warning.is_within(state, top))
    }
}

/// Those who can act on it. Admins may decide any request, but hear only of those that nobody else may.
fn concerned<'a>(state: &'a State, staff: &'a [Caller], warning: &Warning) -> BTreeSet<&'a Text> {
    if let Some(asked) = warning.request.and_then(|number| state.requests.get(&number)) {
        let deciders = Vec::from_iter(staff.iter().filter(|caller| caller.may_decide(state, asked)));
        let is_approver = |caller: &Caller| {
            let mut plain = caller.clone();
            plain.roles.remove(&Appointment::Staff(Role::Admin));
            plain.may_decide(state, asked)
        };
        let has_approver = deciders.iter().any(|caller| is_approver(caller));
        let told = deciders.into_iter().filter(|caller| !has_approver || is_approver(caller));
        return told.map(|caller| &caller.actor).collect();
    }
    let owner = warning.account.as_ref().and_then(|name| state.accounts.get(name)?.terms.owner.as_ref());
    let project = warning.project.and_then(|number| state.projects.get(&number));
    let seated = project.into_iter().flat_map(|project| &project.people);
    seated.filter(|(_, seat)| **seat >= ProjectRole::Manager).map(|(user, _)| user).chain(owner).collect()
}
