//! Every invoice and statement of some closed months, from one reading of their entries, and their archive.

use std::{
    io::Write,
    ops::Range,
    sync::{Arc, mpsc},
};

use hourbook_api::{self as api, Content, DrawnInvoice, DrawnStatement, File, Months, ZIP_TYPE};
use hourbook_engine::Engine;
use hourbook_reports::money::{self, Invoice, LedgerLine};
use hourbook_rules::Month;
use hourbook_types::{AccountName, Day, Policy, spreadsheet::csv_line};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{
    invoice_papers,
    jobs_billed::JobsBilled,
    money::whole_months,
    papers,
    statements::{drawn_from, file_name},
    upload,
};
use crate::{
    Audience, BOOKKEEPERS, Call, Error, Load, Result, UseCase,
    journal::{exports::READER_TIMEOUT, pipe},
};

const MAX_CORES: usize = 8;
const PAPERS_AHEAD: usize = 8;

pub(super) struct MonthEnd {
    pub invoices: Vec<DrawnInvoice>,
    /// Of each account that had anything booked or billed in those months, or a balance.
    pub statements: Vec<DrawnStatement>,
    pub jobs: JobsBilled,
    /// The last that had been set, which names the statements' issuer.
    policy: Arc<Policy>,
    /// `None` if the policy lacks a code.
    ledger_lines: Option<Vec<LedgerLine>>,
}

/// An end that is left out is that of the closed months.
pub(super) fn closed_days(call: &Call, months: Months) -> Result<Range<Day>> {
    let (first_open, has_end) = (call.state().months.first_open_day(), months.to.is_some());
    let days = whole_months(months)?;
    if days.start >= first_open || has_end && days.end > first_open {
        let month = Month::of(days.start.max(first_open));
        let what =
            if first_open == Day::FIRST { "no month is closed".into() } else { format!("{month} is not closed") };
        return Err(Error::field("to", format!("{what}; `hourbook close` comes first")));
    }
    Ok(days.start..days.end.min(first_open))
}

impl MonthEnd {
    pub fn draw(engine: &Engine, days: Range<Day>) -> anyhow::Result<Self> {
        let (seq, (books, _)) = (engine.pin(Some(days.end), None)?.seq, engine.bookkeeper()?);
        let mut months = books.closed_months();
        months.retain(|books| days.contains(&books.month.days().start));
        let first = months.first().map(|books| books.month).filter(|_| days.start == Day::FIRST);
        let days = first.map_or(days.start, |month| month.days().start)..days.end;
        let state = engine.state();
        let mut jobs = JobsBilled::new(days.clone(), state.policies.has_named_units(seq))?;
        let (mut drawn, policy) =
            engine.statements(None, days.clone(), seq, |entry| anyhow::Ok(jobs.take(&state, entry)?))?;
        let checkpoint = drawn_from(engine, seq)?;
        let statements = drawn.names().into_iter().map(|name| drawn.finish(&name, None, &months, books.issued()));
        let statements = statements.filter(|it| {
            !(it.opening.is_zero() && it.items.is_empty() && it.money.is_empty() && it.other_units.is_empty())
        });
        let statements = statements.map(|statement| DrawnStatement {
            seq,
            is_closed: true,
            checkpoint: checkpoint.clone(),
            statement,
            warnings: Vec::new(),
        });
        let mut invoices = Vec::new();
        for books in &months {
            let checkpoint = drawn_from(engine, books.seq)?;
            invoices.extend(
                books.invoices().into_iter().map(|invoice| DrawnInvoice { invoice, checkpoint: checkpoint.clone() }),
            );
        }
        let ledger_lines = money::general_ledger(&months, &days).ok();
        Ok(Self { invoices, statements: statements.collect(), jobs, policy, ledger_lines })
    }

    pub fn statement_pdf(&self, statement: &DrawnStatement) -> Vec<u8> {
        papers::issued(&self.policy, papers::statement(statement)).pdf()
    }

    /// It holds no time, so it is the same bytes each time.
    fn write_archive(&self, out: impl Write) -> anyhow::Result<()> {
        let (mut zip, options) = (ZipWriter::new_stream(out), SimpleFileOptions::DEFAULT);
        zip.start_file("invoices.csv", options)?;
        zip.write_all(register(self.invoices.iter().map(|drawn| &drawn.invoice)).as_bytes())?;
        if let Some(lines) = &self.ledger_lines {
            zip.start_file("general-ledger.csv", options)?;
            zip.write_all(upload::csv(lines).as_bytes())?;
        }
        // A PDF is compressed already.
        let lightly = options.compression_level(Some(1));
        on_all_cores(
            &self.invoices,
            |drawn| invoice_papers::invoice(drawn).pdf(),
            |DrawnInvoice { invoice, .. }, pdf| {
                let name = format!("invoices/{}-{}", invoice.number, file_name(invoice.account.as_str()));
                zip.start_file(format!("{name}.pdf"), lightly)?;
                zip.write_all(&pdf)?;
                zip.start_file(format!("{name}-jobs.csv"), options)?;
                Ok(self.jobs.write(invoice, &mut zip)?)
            },
        )?;
        on_all_cores(
            &self.statements,
            |drawn| self.statement_pdf(drawn),
            |drawn, pdf| {
                zip.start_file(format!("statements/{}.pdf", unique_name(&drawn.statement.account)), lightly)?;
                Ok(zip.write_all(&pdf)?)
            },
        )?;
        Ok(zip.finish().map(drop)?)
    }
}

/// Gives `take` each paper with its PDF, in order. Only a few are drawn ahead.
fn on_all_cores<T: Sync>(
    papers: &[T],
    draw: impl Fn(&T) -> Vec<u8> + Sync,
    mut take: impl FnMut(&T, Vec<u8>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (cores, draw) = (std::thread::available_parallelism().map_or(1, usize::from).min(MAX_CORES), &draw);
    std::thread::scope(|scope| {
        let drawn = Vec::from_iter((0..cores).map(|core| {
            let (pdfs, drawn) = mpsc::sync_channel(PAPERS_AHEAD);
            scope.spawn(move || papers.iter().skip(core).step_by(cores).try_for_each(|paper| pdfs.send(draw(paper))));
            drawn
        }));
        papers.iter().zip(drawn.iter().cycle()).try_for_each(|(paper, drawn)| take(paper, drawn.recv()?))
    })
}

/// Fit for any file system, and another for each account.
fn unique_name(name: &AccountName) -> String {
    let plain = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_');
    name.as_str().chars().map(|c| if plain(c) { c.into() } else { format!("%{:02X}", u32::from(c)) }).collect()
}

fn register<'a>(invoices: impl Iterator<Item = &'a Invoice>) -> String {
    let text = |value: Option<String>| value.unwrap_or_default();
    let rows = invoices.map(|it| {
        csv_line([
            it.number.to_string(),
            it.kind.to_string(),
            it.month.to_string(),
            it.issued.to_string(),
            text(it.due.map(|due| due.to_string())),
            it.account.to_string(),
            text(it.fund.as_ref().map(ToString::to_string)),
            text(it.order.as_ref().map(ToString::to_string)),
            it.total.to_string(),
            it.currency.to_string(),
        ])
    });
    ["number,kind,month,issued,due,account,fund,order,total,currency\n".into()].into_iter().chain(rows).collect()
}

impl UseCase for api::GetArchive {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Export;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (days, service) = (closed_days(call, self.months)?, call.service.clone());
        let name = Some(format!("hourbook-{}.zip", Month::of(days.end.plus_days(-1))));
        let work = move |pipe: &mut pipe::Pipe| MonthEnd::draw(&service.engine, days)?.write_archive(pipe);
        let chunks = pipe::stream(call.quotas.export_place()?, READER_TIMEOUT, work).map_err(Error::internal)?;
        Ok(File { media_type: ZIP_TYPE, name, headers: Vec::new(), content: Content::Stream(chunks) })
    }
}
