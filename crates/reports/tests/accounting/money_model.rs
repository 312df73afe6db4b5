//! Seeded histories, in any order of days, against a plain model of money in whole SU and cents.

use hourbook_reports::money::{Interval, Roll, general_ledger, invoices, roll_forward};
use hourbook_rules::{Effect, Month, credit::lots::Origin};
use hourbook_types::Cents;
use hourbook_types::{Day, Su, policy::Head};
use serde_json::json;

use crate::{
    bank::{Bank, the},
    money::{CODES, EVER, books, close, policy},
    script::{go_on, play},
};

const NAMES: [&str; 2] = ["a", "b"];
const BILLED_CENTS_PER_SU: i64 = 3;

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: i64) -> i64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as i64 % bound
    }
}

#[derive(Clone, Copy)]
struct Credit {
    id: Origin,
    owner: usize,
    starts: Day,
    expires: Day,
    su: i64,
    /// Nothing for a grant.
    cents: i64,
}

impl Credit {
    fn worth(&self, su: i64) -> i64 {
        ((self.cents * su) as f64 / self.su as f64).round_ties_even() as i64
    }
}

#[derive(Default)]
struct Model {
    credits: Vec<Credit>,
    runs: Vec<(usize, Day, i64)>,
    /// The lot that gave, and the one it became.
    transfers: Vec<(Origin, Credit)>,
}

/// In cents, from the beginning.
#[derive(Debug, Default, PartialEq)]
struct Totals {
    sold: i64,
    earned: i64,
    forfeited: i64,
    closing: i64,
    billed: i64,
}

impl Model {
    fn through(&self, last: Day) -> Totals {
        let mut totals = Totals::default();
        for owner in 0..NAMES.len() {
            let own = self.credits.iter().filter(|lot| lot.owner == owner && lot.starts <= last);
            // Each with what is left and what was used.
            let mut lots: Vec<_> = own.map(|lot| (*lot, lot.su, 0)).collect();
            lots.sort_by_key(|(lot, ..)| (lot.cents > 0, lot.expires, lot.starts, lot.id));
            let (mut owed, first) = (0, the::<Day>("2026-01-01"));
            for day in (0..=last - first).map(|days| first.plus_days(days)) {
                if day == day.first_of_month() {
                    totals.billed += std::mem::take(&mut owed) * BILLED_CENTS_PER_SU;
                }
                for (from, given) in self.transfers.iter().filter(|(_, to)| to.owner != owner && to.starts == day) {
                    let giver = lots.iter_mut().find(|(lot, ..)| lot.id == *from);
                    let lacking = given.su - giver.as_ref().map_or(0, |(_, left, _)| given.su.min(*left));
                    giver.into_iter().for_each(|(_, left, _)| *left -= given.su - lacking);
                    totals.earned -= given.worth(lacking);
                    owed += lacking;
                }
                owed += self.runs.iter().filter(|run| (run.0, run.1) == (owner, day)).map(|run| run.2).sum::<i64>();
                for (_, left, used) in lots.iter_mut().filter(|(lot, ..)| (lot.starts..lot.expires).contains(&day)) {
                    let drawn = owed.min(*left);
                    (*left, *used, owed) = (*left - drawn, *used + drawn, owed - drawn);
                }
            }
            totals.billed += owed * BILLED_CENTS_PER_SU;
            for (lot, left, used) in lots {
                totals.sold += if matches!(lot.id, Origin::Entry(_)) { lot.cents } else { 0 };
                totals.earned += lot.worth(used);
                let unused = if lot.expires <= last { &mut totals.forfeited } else { &mut totals.closing };
                *unused += lot.cents - lot.worth(lot.su - left);
            }
        }
        totals
    }
}

pub fn cents(money: Cents) -> i64 {
    the(&money.to_string().replace('.', ""))
}

fn whole(amount: Su) -> i64 {
    the(&amount.to_string())
}

/// With transfers, prices are whole cents an SU, so that the model needs no rule for who keeps a split cent.
fn step(bank: &mut Bank, model: &mut Model, dice: &mut Dice, has_transfers: bool) {
    let (owner, su) = (dice.below(2) as usize, 1 + dice.below(400));
    let (name, day) = (NAMES[owner], the::<Day>("2026-01-01").plus_days(dice.below(360) as i32));
    let credit = Credit { id: Origin::Entry(bank.state.seq + 1), owner, starts: day, expires: Day::LAST, su, cents: 0 };
    match dice.below(12) {
        0..3 => {
            let cents = if has_transfers { su * (1 + dice.below(9)) } else { 1 + dice.below(5_000) };
            go_on(bank, &format!("{day} purchase {name} {su} price={}.{:02}", cents / 100, cents % 100));
            model.credits.push(Credit { cents, expires: day.plus_months(3), ..credit });
        }
        3 => {
            go_on(bank, &format!("{day} grant {name} {su}"));
            model.credits.push(credit);
        }
        4 => {
            if let Some(place) = model.credits.iter().rposition(|lot| matches!(lot.id, Origin::Entry(_))) {
                let Origin::Entry(seq) = model.credits.remove(place).id else { unreachable!() };
                go_on(bank, &format!("- reverse {seq}"));
            }
        }
        5..9 if has_transfers => {
            let order = json!({ "to": NAMES[1 - owner], "amount": 1 + su / 3, "at": day, "reason": "why" });
            // It is refused where there is too little to move.
            let Ok(done) = bank.ask(serde_json::from_value(json!({ "transfer": [name, order] })).unwrap()) else {
                return;
            };
            let Some(Effect::Transferred { taken, given }) = &done.appended().unwrap().effect else { unreachable!() };
            for (taken, given) in taken.iter().zip(given) {
                let from = *model.credits.iter().find(|lot| lot.id == taken.lot.origin).unwrap();
                let su = whole(given.amount);
                let new =
                    Credit { id: given.id.origin, owner: 1 - owner, starts: day, su, cents: from.worth(su), ..from };
                model.credits.push(new);
                model.transfers.push((from.id, new));
            }
            NAMES.iter().for_each(|name| _ = bank.settle(name));
        }
        _ => {
            go_on(bank, &format!("{day} use {name} {}", 1 + su / 2));
            model.runs.push((owner, day, 1 + su / 2));
        }
    }
}

fn check(bank: &Bank, model: &Model, month: Month, seed: u64) {
    let (books, days) = (books(bank), Day::FIRST..month.days().end);
    let rows = roll_forward(&books, &days, Interval::Month);
    let sum = |of: fn(&Roll) -> Cents| cents(rows.iter().map(of).sum());
    let bills = invoices(&books);
    let found = Totals {
        sold: sum(|row| row.sold),
        earned: sum(|row| row.earned),
        forfeited: sum(|row| row.forfeited),
        closing: rows.last().map_or(0, |row| cents(row.closing)),
        billed: cents(bills.iter().map(|bill| bill.total).sum()),
    };
    assert_eq!(found, model.through(days.end.plus_days(-1)), "seed {seed}, {month}");
    assert!(bills.iter().zip(1..).all(|(bill, number)| bill.number == number), "seed {seed}");
    for rows in [rows, roll_forward(&books, &days, Interval::Year)] {
        let last = rows.iter().fold(Cents::ZERO, |before, row| {
            assert_eq!(row.opening, before, "seed {seed}, {}", row.period);
            assert_eq!(row.opening + row.sold - row.earned - row.forfeited - row.refunded, row.closing, "seed {seed}");
            row.closing
        });
        assert_eq!(cents(last), found.closing, "seed {seed}");
    }
    let lines = general_ledger(&books, &days).unwrap();
    for month in lines.chunk_by(|one, next| one.month == next.month) {
        assert_eq!(month.iter().map(|line| line.debit - line.credit).sum::<Cents>(), Cents::ZERO, "seed {seed}");
    }
    let held = |head| cents(lines.iter().filter(|line| line.head == head).map(|line| line.credit - line.debit).sum());
    assert_eq!([Head::Prepaid, Head::Earned, Head::Billed].map(held), [found.closing, found.earned, found.billed]);
}

#[test]
fn every_close_agrees_with_the_model_and_stands_ever_after() {
    let terms = "[purchase]\nforfeited_after_months = 3\n[finance]\nfiscal_year_starts = 7\nusage_price_per_su = 0.03";
    let (policy, mut transfers) = (policy(&format!("{terms}\n{CODES}")), 0);
    for seed in 0..60 {
        let mut bank = play(&policy, "2026-01-01 open a\n2026-01-01 open b");
        let (mut model, mut dice, mut closed) = (Model::default(), Dice(seed), Vec::new());
        for month in ["2026-03", "2026-04", "2026-08", "2026-12"] {
            (0..12).for_each(|_| step(&mut bank, &mut model, &mut dice, seed % 2 == 0));
            close(&mut bank, month);
            check(&bank, &model, the(month), seed);
            let now = Vec::from_iter(books(&bank).into_iter().filter(|books| books.closed.is_some()));
            assert!(now.starts_with(&closed), "seed {seed}, {month}");
            closed = now;
        }
        // By then every purchase has expired, so not a cent may be left.
        bank.now = the("2027-06-01T00:00:00Z");
        go_on(&mut bank, "2027-05-01 rename a c\n2027-05-01 merge b c");
        let rows = roll_forward(&books(&bank), &EVER, Interval::Month);
        assert_eq!(rows.last().map(|row| row.closing), Some(Cents::ZERO), "seed {seed}");
        assert!(books(&bank).starts_with(&closed), "seed {seed}");
        assert!(crate::money::books_drawn_after_every_entry(&bank) == books(&bank), "seed {seed}");
        transfers += model.transfers.len();
    }
    assert!(transfers > 100, "only {transfers} transfers were tried");
}
