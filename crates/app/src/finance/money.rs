//! The roll-forward, costs and the general-ledger upload.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use hourbook_api::{self as api, File, Months};
use hourbook_reports::money::{self, CostKey, LedgerLine, MonthBooks};
use hourbook_types::Day;

use super::upload;
use crate::{Audience, BOOKKEEPERS, Call, Error, Load, Result, Service, UseCase};

pub(super) fn whole_months(Months { from, to }: Months) -> Result<Range<Day>> {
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
pub(super) fn months_before(Service { engine, books, .. }: &Service, to: Day) -> Result<(u64, Arc<[MonthBooks]>)> {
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
        call.page_of_kept_rows(&self, || {
            let (seq, months) = months_before(call, days.end)?;
            Ok((seq, money::roll_forward(&months, &days, self.by.unwrap_or_default())))
        })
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
        let unit = self.unit.map(|unit| call.unit(&call.state(), Some(unit), None)).transpose()?;
        call.page_of_kept_rows(&self, || {
            let (seq, months) = months_before(call, days.end)?;
            Ok((seq, money::costs(&months, &days, &by, unit)))
        })
    }
}

impl UseCase for api::GeneralLedger {
    const AUDIENCE: Audience = BOOKKEEPERS;
    const LOAD: Load = Load::Books;

    fn run(self, call: &Call) -> Result<Self::Output> {
        call.page_of_kept_rows(&self, || ledger_lines(call, self.months))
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
