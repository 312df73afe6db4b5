//! Seeded years of a centre that bills afterwards, in any order of days, against a plain model in millionths of an SU.

use hourbook_reports::money::{Interval, general_ledger, invoices, receivables, roll_forward};
use hourbook_rules::{Command, EntryKind, Month};
use hourbook_types::{Cents, Day, Su, Unit, divide_half_even, policy::Head};

use crate::{
    bank::{Bank, the},
    money::{CODES, EVER, books, books_drawn_after_every_entry, policy},
    money_model::{Dice, cents},
    script::{go_on, play},
};

const SU: i128 = 1_000_000;
const YEAR: usize = 365;
/// From 1 March an SU costs 3 cents, and from 1 July 5.
const PRICES: [(usize, i128); 2] = [(59, 3), (181, 5)];

fn day(number: usize) -> Day {
    the::<Day>("2026-01-01").plus_days(number as i32)
}

fn price(number: usize) -> Option<i128> {
    PRICES.iter().rfind(|(from, _)| *from <= number).map(|(_, cents)| *cents)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lot {
    is_purchased: bool,
    expires: usize,
    starts: usize,
    left: i128,
}

#[derive(Default)]
struct Model {
    opened: usize,
    lots: Vec<Lot>,
    /// Each with its day, and whether it has been refunded.
    runs: Vec<(usize, i128, bool)>,
    /// Its own day, its run's, and how much.
    refunds: Vec<(usize, usize, i128)>,
    /// In cents, by entry.
    paid: Vec<(u64, i64)>,
}

impl Model {
    /// What no credit has paid of each day's use, and the credit that is left, after the days before `end`.
    fn before(&self, end: usize) -> (Vec<i128>, i128) {
        let (mut lots, mut used, mut uncovered) = (Vec::<Lot>::new(), vec![0; end], vec![0; end]);
        for today in 0..end {
            lots.extend(self.lots.iter().filter(|lot| lot.starts == today));
            lots.retain(|lot| lot.expires > today);
            for (_, ran, amount) in self.refunds.iter().filter(|refund| refund.0 == today) {
                let billed = price(*ran).map_or(0, |_| divide_half_even(amount * uncovered[*ran], used[*ran]));
                (used[*ran], uncovered[*ran]) = (used[*ran] - amount, uncovered[*ran] - billed);
                lots.push(Lot { is_purchased: false, expires: usize::MAX, starts: today, left: amount - billed });
            }
            used[today] = self.runs.iter().filter(|run| run.0 == today).map(|run| run.1).sum();
            uncovered[today] = used[today];
            lots.sort();
            let this_month = today - (day(today) - day(today).first_of_month()) as usize;
            for owed in (self.opened..=today).filter(|owed| price(*owed).is_none() || *owed >= this_month) {
                for lot in &mut lots {
                    let drawn = lot.left.min(uncovered[owed]);
                    (lot.left, uncovered[owed]) = (lot.left - drawn, uncovered[owed] - drawn);
                }
            }
        }
        (uncovered, lots.iter().map(|lot| lot.left).sum())
    }
}

fn step(bank: &mut Bank, model: &mut Model, dice: &mut Dice) {
    let mut within = |from: usize, to: usize| from + dice.below((to - from) as i64) as usize;
    let (su, starts) = (within(1, 500), within(model.opened, YEAR - 40));
    let lot = Lot { is_purchased: false, expires: starts + within(1, 40), starts, left: su as i128 * SU };
    let (job, issued) = (within(0, model.runs.len().max(1)), bank.books.issued().len());
    match within(0, 14) {
        0 => {
            go_on(bank, &format!("{} grant lab {su} expires={}", day(starts), day(lot.expires)));
            model.lots.push(lot);
        }
        1 => {
            go_on(bank, &format!("{} purchase lab {su} price=7", day(starts)));
            model.lots.push(Lot { is_purchased: true, expires: usize::MAX, ..lot });
        }
        2..5 if model.runs.get(job).is_some_and(|run| !run.2) => {
            let (ran, charge, _) = model.runs[job];
            let (at, amount) = (within(model.opened.max(ran + 1), YEAR), (su as i128).min(charge / SU));
            // The model leaves open which of one day's refunds comes first.
            if !model.refunds.iter().any(|refund| (refund.0, refund.1) == (at, ran)) {
                go_on(bank, &format!("{} refund {} amount={amount}", day(at), job + 1));
                model.runs[job].2 = true;
                model.refunds.push((at, ran, amount * SU));
            }
        }
        5 | 6 if issued > 0 => {
            let number = within(0, issued) as u64 + 1;
            let open = receivables(&bank.state, bank.books.issued().iter(), Day::LAST);
            let Some(open) = open.iter().find(|open| open.number == number).map(|open| cents(open.outstanding)) else {
                return;
            };
            let (amount, verb) = (open.abs().min(su as i64), ["pay", "pay", "write_off"][within(0, 3)]);
            go_on(bank, &format!("2027-02-01 {verb} {number} amount=\"{}.{:02}\"", amount / 100, amount % 100));
            model.paid.push((bank.state.seq, amount * open.signum()));
        }
        7 if !model.paid.is_empty() => go_on(bank, &format!("- reverse {}", model.paid.pop().unwrap().0)),
        8 => {
            let (first, percent) = (day(within(0, YEAR)), within(1, 100));
            let payers =
                format!(r#"[{{"fund":"A","percent":{percent}}},{{"fund":"F{su}","percent":{}}}]"#, 100 - percent);
            go_on(bank, &format!("{first} set_billing lab payers={payers}"));
        }
        _ => {
            let ran = within(0, YEAR - 1);
            go_on(bank, &format!("{} use lab {su} job={}", day(ran), model.runs.len() + 1));
            model.runs.push((ran, su as i128 * SU, false));
        }
    }
}

/// The SU on its invoices must be these, but for corrections that come to no cent, for which none is issued.
fn assert_invoiced(bank: &Bank, billed: Su, seed: u64) {
    let invoiced: Su = invoices(&books(bank)).iter().map(|it| it.su).sum();
    assert!((invoiced - billed).millionths().abs() * PRICES[0].1 < SU, "seed {seed}: {invoiced} of {billed}");
}

fn check(bank: &Bank, model: &Model, month: Month, seed: u64) {
    let (books, (uncovered, _)) = (books(bank), model.before((month.days().end - day(0)) as usize));
    let priced = || uncovered.iter().enumerate().filter_map(|(day, su)| Some((*su, price(day)?)));
    let bills = invoices(&books);
    let total = cents(bills.iter().map(|it| it.total).sum());
    assert_invoiced(bank, Su::from_millionths(priced().map(|(su, _)| su).sum()), seed);
    // Each month of use is rounded once for each set of payers.
    let (exact, lines) =
        (priced().map(|(su, each)| su * each).sum::<i128>(), bills.iter().map(|it| it.lines.len()).sum::<usize>());
    assert!((i128::from(total) * SU - exact).abs() <= lines as i128 * SU / 2, "seed {seed}, {month}");

    let owed = receivables(&bank.state, bank.books.issued().iter(), Day::LAST).iter().map(|it| it.outstanding).sum();
    assert_eq!(cents(owed), total - model.paid.iter().map(|(_, cents)| cents).sum::<i64>(), "seed {seed}, {month}");
    if month == the("2026-12") {
        let lines = general_ledger(&books, &EVER).unwrap();
        let booked: Cents = lines.iter().filter(|it| it.head == Head::Receivable).map(|it| it.debit - it.credit).sum();
        let sold: Cents = roll_forward(&books, &EVER, Interval::Year).iter().map(|roll| roll.sold).sum();
        assert_eq!(booked - sold, owed, "seed {seed}");
        assert_eq!(lines.iter().map(|it| it.debit - it.credit).sum::<Cents>(), Cents::ZERO, "seed {seed}");
    }
}

/// From the journal and the invoices alone.
fn check_that_all_is_paid_once(bank: &Bank, model: &Model, seed: u64) {
    let posted =
        |kind| bank.entries.iter().filter(|it| it.kind == kind).map(|it| it.change_to_accounts(Unit::SU)).sum::<Su>();
    let (balance, (uncovered, left)) = (bank.balance("lab", None), model.before(YEAR + 50));
    let used = -posted(EntryKind::Charge) - posted(EntryKind::Refund);
    let by_credit = posted(EntryKind::Grant) + posted(EntryKind::Purchase) + posted(EntryKind::Lapse)
        - balance.granted
        - balance.purchased;
    let (by_invoice, as_history) = (posted(EntryKind::Billing), posted(EntryKind::History));
    assert_eq!(used, by_credit + by_invoice + as_history + balance.overdraft, "seed {seed}");
    assert_eq!(by_invoice.millionths(), uncovered[PRICES[0].0..].iter().sum::<i128>(), "seed {seed}");
    assert_invoiced(bank, by_invoice, seed);
    assert_eq!((balance.granted + balance.purchased).millionths(), left, "seed {seed}");
    assert_eq!(as_history.millionths(), uncovered[..model.opened.min(PRICES[0].0)].iter().sum::<i128>(), "seed {seed}");
}

#[test]
fn every_su_is_paid_for_once_and_receivables_are_right_to_the_cent() {
    let (mut credit_notes, mut payments, mut histories) = (0, 0, 0);
    for seed in 0..40 {
        let (mut dice, mut closed) = (Dice(seed), Vec::new());
        let mut model = Model { opened: dice.below(100) as usize, ..Model::default() };
        let mut bank = play(&policy(CODES), &format!("{} open lab", day(model.opened)));
        for (from, cents) in PRICES {
            let terms = policy(&format!("[finance]\nusage_price_per_su = 0.0{cents}\n{CODES}"));
            bank.set_policy(&terms, &day(from).to_string());
        }
        for month in ["2026-03", "2026-04", "2026-07", "2026-08", "2026-12"].map(the) {
            (0..14).for_each(|_| step(&mut bank, &mut model, &mut dice));
            bank.take(Command::CloseMonth { month, overriding: Some(the("history is to be billed")) });
            check(&bank, &model, month, seed);
            assert!(bank.books.closed_months().starts_with(&closed), "seed {seed}, {month}");
            closed = bank.books.closed_months();
        }
        check_that_all_is_paid_once(&bank, &model, seed);
        assert!(seed > 4 || books_drawn_after_every_entry(&bank) == books(&bank), "seed {seed}");
        credit_notes += bank.books.issued().iter().filter(|it| it.total < Cents::ZERO).count();
        payments += model.paid.len();
        histories += usize::from(!bank.balance("lab", None).history.is_zero());
    }
    assert!(credit_notes > 20 && payments > 40 && histories > 20, "{credit_notes}, {payments}, {histories}");
}
