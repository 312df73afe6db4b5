//! Statements and receipts.

use std::sync::Arc;

use hourbook_api::{self as api, DrawnFrom, DrawnStatement, File, MonthCharged, Receipt};
use hourbook_engine::Engine;
use hourbook_print::Document;
use hourbook_rules::{
    Command, Effect, Month,
    credit::{lots::Expiry, settling::unsettled},
};
use hourbook_types::Policy;

use super::{money::months_before, papers};
use crate::{Audience, BOOKKEEPERS, Call, EVERYONE, Error, Load, Result, UseCase, journal::entry_at};

pub(super) fn file_name(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-")
}

pub(super) fn pdf(name: &str, document: Document) -> File {
    File { name: Some(file_name(name) + ".pdf"), ..File::new("application/pdf", document.pdf()) }
}

pub(crate) fn drawn_from(engine: &Engine, size: u64) -> Result<DrawnFrom> {
    Ok(DrawnFrom { ledger: engine.state().ledger, size, root: engine.head_at(size)?.root.to_string() })
}

impl UseCase for api::GetStatement {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Journal;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(draw(call, &self)?.0)
    }

    fn file(self, call: &Call) -> Result<File> {
        let (drawn, policy) = draw(call, &self)?;
        let name = format!("statement-{}-{}", self.name, self.period.from);
        Ok(pdf(&name, papers::issued(&policy, papers::statement(&drawn))))
    }
}

/// With the policy that names its issuer.
fn draw(
    call: &Call,
    api::GetStatement { name, period, as_of, unit }: &api::GetStatement,
) -> Result<(DrawnStatement, Arc<Policy>)> {
    call.scope().check_account(&call.state(), name)?;
    let (mut drawn, pin, policy) = call.engine.statement(name, period.from..period.to, *as_of)?;
    let (books, state) = call.engine.bookkeeper()?;
    let account = state.account(state.resolve(name))?;
    let may_be_billed =
        !(account.fees.is_empty() && account.meters.is_empty()) || state.policies.ever(Policy::has_usage_price);
    // The open months take long to draw, and are known only as they are now.
    let months = match may_be_billed && !pin.is_closed && as_of.is_none() {
        true => months_before(call, period.to)?.1,
        false => books.closed_months().into_iter().filter(|books| books.seq <= pin.seq).collect(),
    };
    let unit = unit.map(|unit| call.unit(&state, Some(unit), None)).transpose()?;
    let statement = drawn.finish(name, unit, &months, books.issued());
    let last = period.to.plus_days(-1).min(call.today(&state));
    let is_behind =
        !pin.is_closed && as_of.is_none() && !unsettled(&state, account, last, call.engine.now()).is_empty();
    let warning = "some grants or lapses of this time are not posted yet; `hourbook reallocate` posts them";
    let warnings = Vec::from_iter(is_behind.then(|| warning.into()));
    let checkpoint = drawn_from(&call.engine, pin.seq)?;
    Ok((DrawnStatement { seq: pin.seq, is_closed: pin.is_closed, checkpoint, statement, warnings }, policy))
}

impl UseCase for api::ListMonths {
    const AUDIENCE: Audience = EVERYONE;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let account = call.scope().account(&state, &self.name)?;
        let unit = call.unit(&state, self.unit, None)?;
        let asides = call.engine.asides(&self.name, unit)?;
        // Not its family's: before a merge, each account has statements of its own.
        let charges = account.charges.of(unit);
        let begun = account.registration.iter().map(|it| it.opened).chain(charges.days().next().map(|(day, _)| day));
        let today = call.today(&state);
        let first = begun.chain(asides.iter().map(|(month, _)| *month)).fold(today, Ord::min);
        let earlier = |month: &Month| (first < month.days().start).then(|| Month::of(month.days().start.plus_days(-1)));
        let months = std::iter::successors(Some(Month::of(today)), earlier).map(|month| {
            let own = || asides.iter().filter(|(day, _)| *day == month.days().start).map(|(_, aside)| aside);
            let booked_later = own().map(|aside| aside.booked_later).sum();
            let charged = charges.within(month.days()) - booked_later + own().map(|aside| aside.not_for_runs).sum();
            MonthCharged { month, is_closed: month.days().end <= state.months.first_open_day(), charged, booked_later }
        });
        Ok(call.window()?.page_of_rows(state.seq, months))
    }
}

impl UseCase for api::GetReceipt {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { seq } = self;
        let entry = entry_at(&call.engine, seq)?;
        let (Command::Purchase(account, order), Some(Effect::Deposit(deposit))) = (entry.facts, entry.effect) else {
            let remedy = format!("entry {seq} is no sale of credit; `hourbook entries --kind purchase` lists those");
            return Err(Error::not_found(remedy));
        };
        let state = call.state();
        let family = state.account(state.resolve(&account))?.family();
        Ok(Receipt {
            entry: seq,
            account,
            recorded_at: entry.recorded_at,
            actor: entry.actor,
            amount: deposit.amount,
            price: deposit.price,
            fund: order.fund,
            order: order.order,
            starts: deposit.starts,
            expires: if let Expiry::On(day) = deposit.expiry { Some(day) } else { None },
            is_reversed: family.iter().all(|member| !member.deposits.contains_key(&seq)),
            checkpoint: drawn_from(&call.engine, seq)?,
            unit: deposit.unit,
        })
    }

    fn file(self, call: &Call) -> Result<File> {
        let receipt = self.run(call)?;
        let document = papers::issued(call.state().policies.on(receipt.starts), papers::receipt(&receipt));
        Ok(pdf(&format!("receipt-{}", receipt.entry), document))
    }
}
