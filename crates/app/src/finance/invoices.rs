//! Invoices, one by one and as a list.

use hourbook_api::{self as api, DrawnInvoice, File};
use hourbook_engine::Excerpt;
use hourbook_reports::money::{self, Invoice};
use hourbook_rules::EntryKind;
use hourbook_rules::Refusal;

use super::{
    invoice_papers,
    jobs_billed::JobsBilled,
    money::whole_months,
    payments::is_of,
    statements::{drawn_from, pdf},
};
use crate::{Audience, BOOKKEEPERS, Call, Error, Load, Result, UseCase};

impl UseCase for api::ListInvoices {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Books;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let window = call.window()?;
        let (seq, invoices) = invoices_for(call, self, window.after)?;
        Ok(window.page_of_all(seq, invoices.map(|invoice| (invoice.number, invoice))))
    }

    fn file(self, call: &Call) -> Result<File> {
        let (seq, invoices) = invoices_for(call, self, None)?;
        Ok(pdf("invoices", invoice_papers::register(&Vec::from_iter(invoices), &drawn_from(&call.engine, seq)?)))
    }
}

/// From the month of the invoice `after` on, each month drawn as it is reached, with the entry that closed the last one.
fn invoices_for(
    call: &Call,
    wanted: api::ListInvoices,
    after: Option<u64>,
) -> Result<(u64, impl Iterator<Item = Invoice> + use<>)> {
    let days = whole_months(wanted.months)?;
    let (books, state) = call.engine.bookkeeper()?;
    let seq = state.months.closing_entry(days.end.min(state.months.first_open_day())).unwrap_or(state.seq);
    let is_wanted = is_of(state, wanted.account.as_ref())?;
    let (mut months, first) = (books.closed_months(), after.and_then(|number| books.month_of(number)));
    months.retain(|books| days.contains(&books.month.days().start) && Some(books.month) >= first);
    Ok((seq, months.into_iter().flat_map(|books| books.invoices()).filter(move |invoice| is_wanted(&invoice.account))))
}

fn invoice(call: &Call, number: u64) -> Result<Invoice> {
    let (books, _) = call.engine.bookkeeper()?;
    let month = books.month_of(number);
    let invoices = money::invoices(books.closed_months().iter().filter(|books| Some(books.month) == month));
    let found = invoices.into_iter().find(|invoice| invoice.number == number);
    Ok(found.ok_or_else(|| Refusal::no_invoice(number, books.issued().len()))?)
}

impl UseCase for api::GetInvoice {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Books;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let invoice = invoice(call, self.number)?;
        Ok(DrawnInvoice { checkpoint: drawn_from(&call.engine, invoice.seq)?, invoice })
    }

    fn file(self, call: &Call) -> Result<File> {
        let name = format!("invoice-{}", self.number);
        Ok(pdf(&name, invoice_papers::invoice(&self.run(call)?)))
    }
}

impl UseCase for api::GetInvoiceJobs {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Journal;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (invoice, state) = (invoice(call, self.number)?, call.state());
        let mut jobs = JobsBilled::new(invoice.month.days(), state.policies.has_named_units(invoice.seq))
            .map_err(Error::internal)?;
        let (days, account) = (invoice.month.days(), Some(&invoice.account));
        let needs = |kind, _| matches!(kind, EntryKind::Close | EntryKind::Succession);
        let excerpt = Excerpt { days, through: invoice.seq, account, needs, follows_names: false };
        call.engine.excerpt(&excerpt, |entry, _, _| jobs.take(&state, entry).map_err(Error::internal))?;
        let mut csv = Vec::new();
        jobs.write(&invoice, &mut csv).map_err(Error::internal)?;
        Ok(File {
            name: Some(format!("invoice-{}-jobs.csv", self.number)),
            ..File::new("text/csv; charset=utf-8", csv)
        })
    }
}
