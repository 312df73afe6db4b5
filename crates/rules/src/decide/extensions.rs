//! Gives credit another day to lapse on.

use hourbook_types::{AccountName, Day, Instant, Unit, policy::LotKind};

use super::{Draft, accounts::in_use, dated};
use crate::{
    command::Extend,
    credit::{
        account::Account,
        fold::{Fold, Horizon, fold},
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
}

/// It posts nothing itself. Settling takes back a lapse that no longer stands.
pub(super) fn extend(state: &State, name: &AccountName, order: &Extend, now: Instant) -> Result<Draft, Refusal> {
    let (day, until) = (dated(state, order.at, now), order.until);
    let (account, unit) = (in_use(state, name, day)?, state.unit(order.unit, day)?);
    let endings = endings(account, unit, &fold(account, &state.policies, unit, Horizon::EndOf(day)), day);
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

fn endings(account: &Account, unit: Unit, fold: &Fold, day: Day) -> Vec<Ending> {
    let live = fold.lots.iter().filter_map(|lot| Some(Ending { lot: lot.id, kind: lot.kind, lapses: lot.expires? }));
    // A merged account's lot may have lapsed before the merge, out of this account's reach.
    let lapsed =
        fold.movements.keys().filter(|it| it.event == LotEvent::Lapse && !it.moves_in() && it.lot.merge.is_none());
    let lapsed = lapsed.map(|it| Ending { lot: it.lot, kind: it.kind, lapses: it.day });
    let awards = account.deposits.iter().filter(|(_, it)| it.each_period && it.unit == unit && it.starts <= day);
    let awards = awards.filter_map(|(seq, deposit)| {
        Some(Ending { lot: Origin::Entry(*seq).into(), kind: deposit.kind, lapses: account.award_ends(*seq)? })
    });
    live.chain(lapsed).chain(awards).collect()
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
    let best = endings.iter().map(rank).max();
    endings.iter().filter(|ending| Some(rank(ending)) == best).map(|ending| ending.lot).collect()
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
