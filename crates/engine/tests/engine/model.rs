//! The rules of `hpc3` once more, as plainly as they can be put: one day after another, in whole millionths of an SU.

use hourbook_types::Day;

use crate::ledger::{DAY, the};

pub const LABS: [&str; 2] = ["kelp", "reef"];
/// 30 January 2026, when both labs open, and each 30 July and 30 January after it.
pub const TURNS: [i64; 7] = [29, 210, 394, 575, 759, 941, 1_125];
const SU: i64 = 1_000_000;
const BINS: [i64; 5] = [12_500 * SU, 25_000 * SU, 50_000 * SU, 75_000 * SU, 100_000 * SU];

/// Days count from 1 January 2026.
pub fn day(number: i64) -> Day {
    the::<Day>("2026-01-01").plus_days(number as i32)
}

#[derive(Debug, Clone)]
pub struct Ran {
    pub lab: &'static str,
    pub user: &'static str,
    pub partition: &'static str,
    pub high: bool,
    pub start: i64,
    pub seconds: i64,
    pub cpus: i64,
    pub gpus: i64,
}

fn rounded(numerator: i64, denominator: i64) -> i64 {
    let (whole, twice_left) = (numerator / denominator, 2 * (numerator % denominator));
    whole + i64::from(twice_left > denominator || (twice_left == denominator && whole % 2 == 1))
}

impl Ran {
    pub fn charge(&self) -> i64 {
        let hourly = if self.partition == "free" { 0 } else { self.cpus + 32 * self.gpus };
        rounded(hourly * if self.high { 2 } else { 1 } * self.seconds * SU, 3_600)
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Credit {
    Grant,
    GrantForDays(i64),
    Purchase,
    /// Of `size` cores.
    Hardware,
}

#[derive(Debug, Clone)]
pub struct Deposit {
    pub lab: &'static str,
    pub credit: Credit,
    pub size: i64,
    pub day: i64,
}

impl Deposit {
    pub fn amount(&self) -> i64 {
        self.size * 10_000
    }
}

const CONVERTED: usize = 0;
const GRANTED: usize = 1;
const PURCHASED: usize = 2;

/// Sorts in the order of spending.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lot {
    kind: usize,
    expires: i64,
    starts: i64,
    by_hand: bool,
    left: i64,
}

/// Converted, granted and purchased credit, the overdraft and the period's grant, as each day up to `last` begins.
///
/// Use before the lab's first credit is history. It is owed only until the day `upgraded`, if the ledger had older rules.
pub fn mornings(lab: &str, runs: &[Ran], deposits: &[Deposit], upgraded: i64, last: i64) -> Vec<[i64; 5]> {
    let (mut lots, mut owed, mut bin, mut mornings) = (Vec::<Lot>::new(), 0, None::<usize>, Vec::new());
    let bought = deposits.iter().filter(|it| it.lab == lab && !matches!(it.credit, Credit::Hardware));
    let (first_credit, mut history, mut used) = (bought.map(|deposit| deposit.day).fold(TURNS[0], i64::min), 0, 0);
    for today in 0..=last {
        if today == upgraded {
            // Credit has paid for the oldest use first.
            owed -= (history - (used - owed)).max(0);
        }
        let next_turn = TURNS.into_iter().find(|turn| *turn > today.max(TURNS[0])).unwrap();
        if TURNS.contains(&today) {
            let unused: i64 = lots.iter().filter(|lot| lot.kind == GRANTED && !lot.by_hand).map(|lot| lot.left).sum();
            let next = bin.map_or(4, |bin| next_bin(bin, BINS[bin] - unused));
            lots.push(Lot { kind: GRANTED, expires: next_turn, starts: today, by_hand: false, left: BINS[next] });
            bin = Some(next);
        }
        lots.retain(|lot| lot.expires > today);
        lots.extend(
            deposits
                .iter()
                .filter(|deposit| deposit.lab == lab)
                .filter_map(|deposit| arrival(deposit, today, next_turn)),
        );
        lots.sort();
        owed = draw(&mut lots, owed);
        let left = |kind| lots.iter().filter(|lot| lot.kind == kind).map(|lot| lot.left).sum();
        mornings.push([left(CONVERTED), left(GRANTED), left(PURCHASED), owed, bin.map_or(0, |bin| BINS[bin])]);
        let charged: i64 = runs.iter().filter(|run| run.lab == lab && run.start / DAY == today).map(Ran::charge).sum();
        if today >= first_credit || today < upgraded {
            (history, used) = (history + if today < first_credit { charged } else { 0 }, used + charged);
            owed = draw(&mut lots, owed + charged);
        }
    }
    mornings
}

fn next_bin(bin: usize, used: i64) -> usize {
    match used * 100 {
        _ if used < 100 * SU => 0,
        share if share > 85 * BINS[bin] => (bin + 1).min(4),
        share if share >= 50 * BINS[bin] => bin,
        share if share >= 25 * BINS[bin] => bin.saturating_sub(1),
        _ => bin.saturating_sub(2),
    }
}

fn arrival(deposit: &Deposit, today: i64, next_turn: i64) -> Option<Lot> {
    let lot = |kind, expires, left| Lot { kind, expires, starts: today, by_hand: true, left };
    let amount = deposit.amount() * SU;
    match deposit.credit {
        Credit::Hardware if today == deposit.day || (today > deposit.day && TURNS.contains(&today)) => {
            let last_turn = TURNS.into_iter().rfind(|turn| *turn <= today)?;
            // A core earns 8,760 x 0.95 / 2 in a whole period.
            let earned = rounded(deposit.size * 4_161 * SU * (next_turn - today), next_turn - last_turn);
            Some(lot(CONVERTED, next_turn, earned))
        }
        Credit::Grant if today == deposit.day => Some(lot(GRANTED, next_turn, amount)),
        Credit::GrantForDays(days) if today == deposit.day => Some(lot(GRANTED, today + days, amount)),
        Credit::Purchase if today == deposit.day => {
            Some(lot(PURCHASED, (day(today).plus_months(18) - day(0)).into(), amount))
        }
        _ => None,
    }
}

/// Returns what is still owed.
fn draw(lots: &mut [Lot], owed: i64) -> i64 {
    lots.iter_mut().fold(owed, |owed, lot| {
        let drawn = owed.min(lot.left);
        lot.left -= drawn;
        owed - drawn
    })
}
