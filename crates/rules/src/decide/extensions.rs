//! Gives credit another day to lapse on.

use std::collections::BTreeSet;

use hourbook_types::{
    AccountName, Day, Instant, Unit,
    policy::{LotKind, Timeline},
};

use super::{Draft, accounts::in_use, dated};
use crate::{
    command::Extend,
    credit::{
        account::Account,
        fold::{Horizon, Step, fold, steps},
        lots::{LotEvent, LotId, Origin},
    },
    entry::{Effect, EntryKind},
    refusal::Refusal,
    state::State,
};

/// Credit that lapses, or has.
struct Ending {
    lot: LotId,
    kind: LotKind,
    lapses: Day,
    /// Such a lot is extended too, since a run's correction may yet give some of it back.
    is_spent: bool,
}

/// It posts nothing itself. Settling takes back a lapse that no longer stands.
pub(super) fn extend(state: &State, name: &AccountName, order: &Extend, now: Instant) -> Result<Draft, Refusal> {
    let (day, until) = (dated(state, order.at, now), order.until);
    let (account, unit) = (in_use(state, name, day)?, state.unit(order.unit, day)?);
    let endings = endings(account, &state.policies, unit, day);
    let lots = match order.lot {
        Some(lot) => check_named(account, unit, &endings, lot, until).map(|()| vec![lot])?,
        None => usual(endings, day, until),
    };
    if lots.is_empty() {
        return Err(Refusal::Conflict(format!(
            "{name} has no granted {unit} that lapse before {until}; `hourbook balance {name}` lists its lots, and --lot \
             extends one of any kind"
        )));
    }
    Ok(Draft { effect: Some(Effect::Extended { lots, unit }), ..Draft::plain(EntryKind::Extension) })
}

fn endings(account: &Account, timeline: &Timeline, unit: Unit, day: Day) -> Vec<Ending> {
    let (fold, extended) = (fold(account, timeline, unit, Horizon::EndOf(day)), account.extended(unit));
    let lapsed = fold.movements.keys().filter(|it| it.event == LotEvent::Lapse).map(|it| it.lot);
    let unspent = BTreeSet::from_iter(fold.lots.iter().map(|lot| lot.id).chain(lapsed));
    let arrived = steps(account, timeline, unit, day).into_iter().filter_map(|(_, step)| {
        let Step::Arrived(lot) = step else { return None };
        let lapses = extended.get(&lot.id).copied().or(lot.expires)?;
        Some(Ending { lot: lot.id, kind: lot.kind, lapses, is_spent: !unspent.contains(&lot.id) })
    });
    // A merged account's lot may have lapsed before the merge, out of this account's reach.
    let arrived = arrived.filter(|ending| ending.lot.merge.is_none() || ending.lapses > day);
    let awards = account.deposits.iter().filter(|(_, it)| it.each_period && it.unit == unit && it.starts <= day);
    let awards = awards.filter_map(|(seq, deposit)| {
        let lapses = account.award_ends(*seq)?;
        Some(Ending { lot: Origin::Entry(*seq).into(), kind: deposit.kind, lapses, is_spent: false })
    });
    arrived.chain(awards).collect()
}

/// Grants made by hand; without any, the period's own; without that, whatever lapsed last.
fn usual(mut endings: Vec<Ending>, day: Day, until: Day) -> Vec<LotId> {
    endings.retain(|ending| ending.kind == LotKind::Granted && ending.lapses < until);
    // An award that ends is extended as a whole, and each of its grants goes on lapsing with its period.
    let whole = Vec::from_iter(endings.iter().map(|ending| ending.lot));
    endings.retain(|it| !matches!(it.lot.origin, Origin::Award(seq, _) if whole.contains(&Origin::Entry(seq).into())));
    let rank = |ending: &Ending| match ending.lot.origin {
        _ if ending.lapses <= day => (0, ending.lapses),
        Origin::Period(_) | Origin::Award(..) | Origin::Carried(0) | Origin::Refunds(_) => (1, day),
        _ => (2, day),
    };
    let best = endings.iter().max_by_key(|ending| (!ending.is_spent, rank(ending))).map(rank);
    endings.iter().filter(|ending| Some(rank(ending)) >= best).map(|ending| ending.lot).collect()
}

fn check_named(account: &Account, unit: Unit, endings: &[Ending], lot: LotId, until: Day) -> Result<(), Refusal> {
    let mut awards = account.deposits.iter().filter(|(_, deposit)| deposit.each_period && deposit.unit == unit);
    let award = awards.find(|(seq, _)| lot == Origin::Entry(**seq).into()).map(|(_, deposit)| deposit.starts);
    match award.or_else(|| Some(endings.iter().find(|ending| ending.lot == lot)?.lapses)) {
        Some(earlier) if earlier < until => Ok(()),
        Some(earlier) => Err(Refusal::field("until", format!("give a day after {earlier}"))),
        None => {
            Err(Refusal::field("lot", format!("{lot} has no {unit} that lapse; `hourbook balance` lists the lots")))
        }
    }
}
