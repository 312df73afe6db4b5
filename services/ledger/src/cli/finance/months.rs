//! Month's end: the close, its archive, and the mail.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use hourbook_api::{self as api, Close, CloseOrder, Mailed, Mailing, MailingOutcome, Months};
use hourbook_app::figures::totals;
use hourbook_reports::money::Invoice;
use hourbook_rules::{Accrual, Month};
use hourbook_types::Text;
use serde::Serialize;

use crate::cli::{
    Done, Exit, Session,
    files::Download,
    output::{columns, credit_totals, show, show_items, table, warn},
};

/// Close a month and all before it, for good, which issues their invoices; without a month, list the closes
#[derive(Args)]
#[command(
    after_help = "Example:\n  hourbook close 2026-03 --dry-run\n  hourbook close 2026-03 --archive march.zip --send"
)]
pub struct CloseMonth {
    #[arg(value_name = "YYYY-MM")]
    month: Option<Month>,
    /// Close it although usage may be missing; the reason is journaled
    #[arg(long = "override", value_name = "REASON", requires = "month")]
    overriding: Option<Text>,
    /// Save the invoices with their jobs, the statements and the general-ledger upload as one zip file
    #[arg(long, value_name = "FILE", requires = "month")]
    archive: Option<PathBuf>,
    /// Mail each invoice and statement to its contacts, unless they have had it
    #[arg(long, requires = "month")]
    send: bool,
}

columns!(CLOSE_COLUMNS for Close: month, entry, closed_at "CLOSED": Time, actor "BY", overriding "OVERRIDE");

columns!(ACCRUAL_COLUMNS for Accrual: account, job, user, start "STARTED": Time, accrued: Su, held: Su);

columns!(INVOICE_COLUMNS for Invoice: number "INVOICE", month, account, fund, su "SU": Su, total: Su, currency);

#[derive(Serialize)]
struct MonthEnd<'a, T> {
    #[serde(flatten)]
    closed: &'a T,
    #[serde(skip_serializing_if = "Option::is_none")]
    mailed: Option<&'a [Mailing]>,
}

impl CloseMonth {
    pub fn run(self, session: &Session) -> Done {
        let Self { month, overriding, archive, send } = self;
        let dry_run = session.is_dry_run;
        let Some(month) = month else { return session.list(api::ListCloses {}, CLOSE_COLUMNS) };
        // What can fail for want of a setting fails before the close.
        if send {
            session.client.call(api::CheckMail {})?;
        }
        let archive = archive.filter(|_| !dry_run).map(|path| Download::to(path, dry_run)).transpose()?;
        let closed = session.client.call(api::CloseMonth { order: CloseOrder { month, overriding, dry_run } })?;
        warn(&closed.warnings);
        warn(&Vec::from_iter(closed.overridden.iter().map(|doubt| format!("overridden: {doubt}"))));
        let months = closed.months();
        let again = || format!("{month} is closed; give the same command again for the rest");
        if let Some(archive) = archive {
            session
                .client
                .download(api::GetArchive { months })
                .map_err(Into::into)
                .and_then(|zip| archive.save(zip))
                .with_context(again)?;
        }
        let mailed = (send && !dry_run)
            .then(|| session.client.call(api::MailMonths { months }))
            .transpose()
            .with_context(again)?;
        let result = MonthEnd { closed: &closed, mailed: mailed.as_ref().map(|mailed| &mailed.items[..]) };
        show(session.output, &result, || {
            Vec::from_iter([for_people(&closed)].into_iter().chain(mailed.iter().map(describe_mail))).join("\n\n")
        })?;
        Ok(mailed.as_ref().map_or(Exit::Success, exit))
    }
}

fn for_people(Close { month, entry, accruals, invoices, .. }: &Close) -> String {
    let mut parts = Vec::new();
    if !invoices.is_empty() {
        let sums = totals(invoices.iter().map(|invoice| (invoice.currency, invoice.total)));
        parts.push(format!(
            "{}\nInvoices and credit notes: {}, for {sums}.",
            table(INVOICE_COLUMNS, invoices),
            invoices.len()
        ));
    }
    let outcome = entry.map_or(format!("{month} can be closed."), |entry| {
        format!("The books are closed through {month}, by entry {entry}.")
    });
    parts.push(if accruals.is_empty() {
        format!("{outcome} No job of that time was still running.")
    } else {
        let running = table(ACCRUAL_COLUMNS, accruals);
        let accrued = credit_totals(accruals.iter().map(|it| (it.unit, it.accrued)));
        format!("{running}\n\n{outcome} These jobs had accrued {accrued}; each is booked when it ends.")
    });
    parts.join("\n\n")
}

columns! { MAILING_COLUMNS for Mailing:
    document, to, outcome = |mailing| mailing.outcome.word().replace('_', " "), cause,
}

pub(super) fn send(session: &Session, months: Months) -> Done {
    let mailed = session.client.call(api::MailMonths { months })?;
    show_items(session.output, &mailed, (&mailed.items, MAILING_COLUMNS), |all| match session.is_dry_run {
        true => format!("{all}{}", mailed.summary()),
        false => describe_mail(&mailed),
    })?;
    Ok(exit(&mailed))
}

/// Only what needs someone's attention is listed.
fn describe_mail(mailed: &Mailed) -> String {
    let unsent = Vec::from_iter(mailed.unsent().cloned());
    if unsent.is_empty() {
        mailed.summary()
    } else {
        format!("{}\n{}", table(MAILING_COLUMNS, &unsent), mailed.summary())
    }
}

fn exit(mailed: &Mailed) -> Exit {
    if mailed.count(MailingOutcome::Failed) == 0 { Exit::Success } else { Exit::Failure }
}
