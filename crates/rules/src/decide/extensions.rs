//! Gives credit another day to lapse on.

use std::{cmp::Reverse, collections::BTreeSet, ops::Range};

use hourbook_types::{
    AccountName, Day, Instant, Unit,
    policy::{LotKind, Timeline},
};

use super::{Draft, accounts::in_use, dated};
use crate::{
    command::Extend,
    credit::{
        account::Account,
        fold::{Step, steps},
        lots::{LotId, Origin},
    },
    entry::{Effect, EntryKind},
    refusal::Refusal,
    state::State,
};

/// Credit that lapses, or has. A lot that is spent counts too, so that no run's report changes what is extended.
struct Ending {
    lot: LotId,
    kind: LotKind,
    lapses: Day,
    claim: Claim,
}

/// Unless a lot is named, those with the strongest are extended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    LapsedOn(Day),
    NotBegun(Reverse<Day>),
    /// A period's grant, a refund or a transfer.
    Current,
    ByHand,
}

impl Ending {
    fn new(lot: LotId, kind: LotKind, valid: Range<Day>, day: Day) -> Self {
        let claim = match lot.origin {
            _ if valid.end <= day => Claim::LapsedOn(valid.end),
            _ if valid.start > day => Claim::NotBegun(Reverse(valid.start)),
            Origin::Entry(_) | Origin::Carried(1..) => Claim::ByHand,
            _ => Claim::Current,
        };
        Self { lot, kind, lapses: valid.end, claim }
    }
}

/// It posts nothing itself. Settling takes back a lapse that no longer stands.
pub(super) fn extend(state: &State, name: &AccountName, order: &Extend, now: Instant) -> Result<Draft, Refusal> {
    let day = dated(state, order.at, now);
    let until = order.until;
    let account = in_use(state, name, day)?;
    let unit = state.unit(order.unit, day)?;
    let endings = endings(account, &state.policies, unit, day);
    let lots = match order.lot {
        Some(lot) => check_named(account, unit, &endings, lot, until).map(|()| vec![lot])?,
        None => with_strongest_claim(endings, until),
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
    let extended = account.extended(unit);
    let deposits = account.deposits.iter().filter(|(_, deposit)| deposit.unit == unit);
    let last = deposits.clone().map(|(_, deposit)| deposit.starts).fold(day, Day::max);
    let lots = steps(account, timeline, unit, last).into_iter().filter_map(|(_, step)| {
        let Step::Arrived(lot) = step else { return None };
        let lapses = extended.get(&lot.id).copied().or(lot.expires)?;
        // A merged account's lot may have lapsed before the merge, out of this account's reach.
        let is_in_reach = lot.id.merge.is_none() || lapses > day;
        let is_known = lot.starts <= day || matches!(lot.id.origin, Origin::Entry(_));
        (is_in_reach && is_known).then(|| Ending::new(lot.id, lot.kind, lot.starts..lapses, day))
    });
    let awards = deposits.filter(|(_, deposit)| deposit.each_period).filter_map(|(seq, award)| {
        Some(Ending::new(Origin::Entry(*seq).into(), award.kind, award.starts..account.award_ends(*seq)?, day))
    });
    lots.chain(awards).collect()
}

fn with_strongest_claim(mut endings: Vec<Ending>, until: Day) -> Vec<LotId> {
    endings.retain(|ending| ending.kind == LotKind::Granted && ending.lapses < until);
    // An award that ends is extended as a whole, and each of its grants goes on lapsing with its period.
    let whole = BTreeSet::from_iter(endings.iter().map(|ending| ending.lot));
    endings.retain(|it| !matches!(it.lot.origin, Origin::Award(seq, _) if whole.contains(&Origin::Entry(seq).into())));
    let strongest = endings.iter().map(|ending| ending.claim).max();
    endings.iter().filter(|ending| Some(ending.claim) == strongest).map(|ending| ending.lot).collect()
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
