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
        let (seq, invoices) = invoices_for(call, self)?;
        Ok(call.window()?.page_of_all(seq, invoices.into_iter().map(|invoice| (invoice.number, invoice))))
    }

    fn file(self, call: &Call) -> Result<File> {
        let (seq, invoices) = invoices_for(call, self)?;
        Ok(pdf("invoices", invoice_papers::register(&invoices, &drawn_from(&call.engine, seq)?)))
    }
}

/// With the entry that closed the last month asked for.
fn invoices_for(call: &Call, wanted: api::ListInvoices) -> Result<(u64, Vec<Invoice>)> {
    let days = whole_months(wanted.months)?;
    let (books, state) = call.engine.bookkeeper()?;
    let is_wanted = is_of(&state, wanted.account.as_ref())?;
    let months = books.closed_months();
    let mut invoices = money::invoices(months.iter().filter(|books| days.contains(&books.month.days().start)));
    invoices.retain(|invoice| is_wanted(&invoice.account));
    Ok((state.months.closing_entry(days.end.min(state.months.first_open_day())).unwrap_or(state.seq), invoices))
}

fn invoice(call: &Call, number: u64) -> Result<Invoice> {
    let (books, _) = call.engine.bookkeeper()?;
    let month = books.issued().iter().find(|issued| issued.number == number).map(|issued| issued.month);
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
