//! The roll-forward, costs, the general-ledger upload and invoices.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use hourbook_api::{self as api, DrawnInvoice, File, Months};
use hourbook_reports::money::{self, CostKey, Invoice, LedgerLine, MonthBooks};
use hourbook_types::Day;

use super::{
    invoice_papers,
    statements::{drawn_from, pdf},
    upload,
};
use crate::{Audience, BOOKKEEPERS, Call, Error, Load, Result, Service, UseCase};

fn whole_months(Months { from, to }: Months) -> Result<Range<Day>> {
    for (field, day) in [("from", from), ("to", to)] {
        if let Some(first) = day.map(Day::first_of_month).filter(|first| Some(*first) != day) {
            return Err(Error::field(field, format!("money is kept by whole months; give a first, such as {first}")));
        }
    }
    let days = from.unwrap_or(Day::FIRST)..to.unwrap_or(Day::LAST);
    if days.is_empty() {
        return Err(Error::field("to", format!("it is the first day left out; give one after {}", days.start)));
    }
    Ok(days)
}

/// At least the months before `to`, and the entry that they are drawn from.
fn months_before(Service { engine, books, .. }: &Service, to: Day) -> Result<(u64, Arc<[MonthBooks]>)> {
    Ok(match engine.state().months.closing_entry(to) {
        Some(close) => (close, engine.bookkeeper()?.0.closed_months().into()),
        None => books.all_months(engine)?,
    })
}

impl UseCase for api::RollForward {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Books;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let days = whole_months(self.months)?;
        let (seq, months) = months_before(call, days.end)?;
        Ok(call.window()?.page_of_rows(seq, money::roll_forward(&months, &days, self.by.unwrap_or_default())))
    }
}

impl UseCase for api::ListCosts {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Books;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let days = whole_months(self.months)?;
        let names = self.by.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty());
        let by: Result<BTreeSet<CostKey>, _> = names.map(str::parse).collect();
        let by = Vec::from_iter(by.map_err(|bad| Error::field("by", bad))?);
        let (seq, months) = months_before(call, days.end)?;
        Ok(call.window()?.page_of_rows(seq, money::costs(&months, &days, &by)))
    }
}

impl UseCase for api::GeneralLedger {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Books;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let (seq, lines) = ledger_lines(call, self.months)?;
        Ok(call.window()?.page_of_rows(seq, lines))
    }

    fn file(self, call: &Call) -> Result<File> {
        Ok(File::new("text/csv; charset=utf-8", upload::csv(&ledger_lines(call, self.months)?.1)))
    }
}

fn ledger_lines(call: &Call, months: Months) -> Result<(u64, Vec<LedgerLine>)> {
    let days = whole_months(months)?;
    let pin = call.engine.pin(Some(days.end), None)?;
    // A code that a month closed without comes from a later policy, so this reads on past the close.
    let (last, months) = months_before(call, Day::LAST)?;
    Ok((if pin.is_closed { pin.seq } else { last }, money::general_ledger(&months, &days)?))
}

/// All that were issued with the months before `to`, and the entry that closed the last of those months.
fn issued_before(call: &Call, to: Day) -> Result<(u64, Vec<Invoice>)> {
    let state = call.state();
    let Some(close) = state.months.closing_entry(to.min(state.months.first_open_day())) else {
        return Ok((state.seq, Vec::new()));
    };
    Ok((close, money::invoices(&call.engine.bookkeeper()?.0.closed_months())))
}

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

fn invoices_for(call: &Call, wanted: api::ListInvoices) -> Result<(u64, Vec<Invoice>)> {
    let days = whole_months(wanted.months)?;
    let state = call.state();
    let payer = wanted.account.as_ref().map(|name| state.resolve(name));
    payer.iter().try_for_each(|name| state.account(name).map(drop))?;
    let (seq, mut invoices) = issued_before(call, days.end)?;
    invoices.retain(|invoice| {
        days.contains(&invoice.month.days().start) && payer.is_none_or(|payer| payer == state.resolve(&invoice.account))
    });
    Ok((seq, invoices))
}

impl UseCase for api::GetInvoice {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Books;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { number } = self;
        let (_, invoices) = issued_before(call, Day::LAST)?;
        let remedy = match invoices.len() {
            0 => "none is issued until a month closes with finance.usage_price_per_su in its policy".into(),
            last => format!("they run from 1 to {last}, and `hourbook finance invoices` lists them"),
        };
        let invoice = invoices.into_iter().find(|invoice| invoice.number == number);
        let invoice = invoice.ok_or_else(|| Error::not_found(format!("there is no invoice {number}; {remedy}")))?;
        Ok(DrawnInvoice { checkpoint: drawn_from(&call.engine, invoice.seq)?, invoice })
    }

    fn file(self, call: &Call) -> Result<File> {
        let name = format!("invoice-{}", self.number);
        Ok(pdf(&name, invoice_papers::invoice(&self.run(call)?)))
    }
}
