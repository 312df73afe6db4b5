//! Mails closed months' invoices and statements to their contacts, each once.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_api::{self as api, Contact, DrawnInvoice, DrawnStatement, ErrorCode, Mailed, Mailing, MailingOutcome};
use hourbook_rules::{Month, State};
use hourbook_types::{AccountName, ProjectRole, Text};

use super::{
    invoice_papers,
    month_end::{MonthEnd, closed_days},
    statements::file_name,
};
use crate::{
    Audience, Call, Error, Load, Result, TREASURERS, UseCase,
    figures::grouped,
    service::mailed::MailLog,
    warnings::mail::{Enclosure, Letter, Mailer},
};

/// Mail servers refuse much more.
const MAX_JOBS_BYTES: usize = 5 << 20;
/// After so many in a row, the server is taken to be down.
const MAX_FAILURES: usize = 5;

fn mailer(call: &Call) -> Result<&Mailer> {
    call.warnings.dispatch().mailer.as_ref().ok_or_else(|| {
        let detail = "no mail server is set up; run the service with [warnings.smtp] in its settings, and ask again";
        Error::new(ErrorCode::Conflict, detail)
    })
}

impl UseCase for api::CheckMail {
    const AUDIENCE: Audience = TREASURERS;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(api::Stated { seq: call.state().seq, value: api::MailServer { from: mailer(call)?.sender() } })
    }
}

impl UseCase for api::MailMonths {
    const AUDIENCE: Audience = TREASURERS;
    const LOAD: Load = Load::Journal;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let mailer = mailer(call)?;
        call.engine.confirm_writes()?;
        let end = MonthEnd::draw(&call.engine, closed_days(call, self.months)?).map_err(Error::internal)?;
        let (state, contacts, dry_run) = (call.state(), call.contacts.all()?, call.options.dry_run);
        let _turn = call.mail_turn.lock();
        let log = MailLog::open(call.engine.notes())?;
        let mut round = Round { call, state: &state, contacts: &contacts, mailer, log, failures: 0, items: Vec::new() };
        for drawn @ DrawnInvoice { invoice, .. } in &end.invoices {
            let document = format!("invoice {}", invoice.number);
            round.mail(document, &invoice.account, invoice.fund.as_ref(), || invoice_letter(&end, drawn))?;
        }
        for drawn @ DrawnStatement { statement, .. } in &end.statements {
            let document = format!("statement of {} to {}", statement.account, Month::of(statement.to.plus_days(-1)));
            round.mail(document, &statement.account, None, || Ok(statement_letter(&end, drawn)))?;
        }
        Ok(Mailed { seq: state.seq, dry_run, items: round.items })
    }
}

struct Round<'a> {
    call: &'a Call,
    state: &'a State,
    contacts: &'a BTreeMap<Text, Contact>,
    mailer: &'a Mailer,
    log: MailLog,
    failures: usize,
    items: Vec<Mailing>,
}

impl Round<'_> {
    fn mail(
        &mut self,
        document: String,
        account: &AccountName,
        fund: Option<&Text>,
        write: impl Fn() -> Result<Letter>,
    ) -> Result<()> {
        let item =
            |to, outcome, cause| Mailing { document: document.clone(), account: account.clone(), to, outcome, cause };
        let (logins, is_named) = recipients(self.state, account, fund);
        let known = |login: &Text| self.contacts.get(login).or_else(|| self.contacts.get(&*self.state.person(login)));
        // A manager who has no address is no fault while another has one.
        let logins = Vec::from_iter(logins.iter().filter(|login| is_named || known(login).is_some()));
        if logins.is_empty() {
            self.items.push(item(None, MailingOutcome::NoContact, None));
        }
        for login in logins {
            let (outcome, cause) = match known(login) {
                None => (MailingOutcome::NoContact, None),
                Some(contact) if self.log.has(self.state, &document, &contact.user) => {
                    (MailingOutcome::SentBefore, None)
                }
                Some(_) if self.call.options.dry_run => (MailingOutcome::Sent, None),
                Some(_) if self.failures >= MAX_FAILURES || self.call.is_abandoned() => {
                    (MailingOutcome::Failed, Some("it was not tried, after the failures before it".into()))
                }
                Some(contact) => {
                    match self.mailer.send_letter(contact, &format!("{} {document}", self.state.ledger), write()?) {
                        Ok(()) => {
                            self.log.note(&document, &contact.user)?;
                            self.failures = 0;
                            (MailingOutcome::Sent, None)
                        }
                        Err(failure) => {
                            self.failures += usize::from(!failure.is_of_recipient);
                            (MailingOutcome::Failed, Some(failure.impersonal))
                        }
                    }
                }
            };
            self.items.push(item(Some(login.clone()), outcome, cause));
        }
        Ok(())
    }
}

/// The contacts that are named for the fund or the account, or else its owner and managers; and whether they are named.
fn recipients(state: &State, name: &AccountName, fund: Option<&Text>) -> (BTreeSet<Text>, bool) {
    let Some(account) = state.accounts.get(state.resolve(name)) else { return Default::default() };
    let arrangements = account.family().into_iter().flat_map(|member| member.billing.values().rev());
    let named = arrangements.into_iter().find_map(|billing| billing.addressee_of(fund)).unwrap_or_default().contacts;
    if !named.is_empty() {
        return (named.into_iter().collect(), true);
    }
    let seated =
        account.terms.project.and_then(|number| state.projects.get(&number)).into_iter().flat_map(|it| &it.people);
    let managers = seated.filter(|(_, seat)| **seat >= ProjectRole::Manager).map(|(user, _)| user);
    (managers.chain(&account.terms.owner).cloned().collect(), false)
}

fn invoice_letter(end: &MonthEnd, drawn: &DrawnInvoice) -> Result<Letter> {
    let invoice = &drawn.invoice;
    let (title, month) = (format!("{} {}", invoice.kind.title(), invoice.number), invoice.month.in_words());
    let mut lines = vec![format!("{title} for {}, {month}, is attached.", invoice.account), String::new()];
    lines.push(format!("Total: {} {}", grouped(&invoice.total.to_string()), invoice.currency));
    lines.extend(invoice_papers::due(invoice).map(|due| format!("Due: {due}")));
    lines.extend(invoice.fund.iter().map(|fund| format!("Fund: {fund}")));
    lines.extend(invoice.order.iter().map(|order| format!("Order: {order}")));
    lines.extend(invoice.payment_terms.iter().map(|terms| format!("Terms: {terms}")));
    let (name, mut jobs) = (format!("invoice-{}", invoice.number), Vec::new());
    let mut enclosures =
        vec![Enclosure { name: format!("{name}.pdf"), media_type: PDF, bytes: invoice_papers::invoice(drawn).pdf() }];
    end.jobs.write(invoice, &mut jobs).map_err(Error::internal)?;
    if jobs.len() <= MAX_JOBS_BYTES {
        enclosures.push(Enclosure {
            name: format!("{name}-jobs.csv"),
            media_type: "text/csv; charset=utf-8",
            bytes: jobs,
        });
    } else {
        lines.push("The list of jobs is too long for mail. Reply to ask for it.".into());
    }
    lines.extend(invoice.issuer.iter().map(|issuer| format!("\n{issuer}")));
    Ok(Letter { subject: format!("{title} for {}, {month}", invoice.account), text: lines.join("\n"), enclosures })
}

const PDF: &str = "application/pdf";

fn statement_letter(end: &MonthEnd, drawn: &DrawnStatement) -> Letter {
    let (account, last) = (&drawn.statement.account, drawn.statement.to.plus_days(-1));
    let name = format!("statement-{}-{}.pdf", file_name(account.as_str()), Month::of(last));
    Letter {
        subject: format!("Statement for {account}, {}", Month::of(last).in_words()),
        text: format!("The statement of {account} from {} to {last} is attached. It is no bill.", drawn.statement.from),
        enclosures: vec![Enclosure { name, media_type: PDF, bytes: end.statement_pdf(drawn) }],
    }
}
