//! Prepaid money, costs, the general ledger and invoices.

use std::ops::Range;

use hourbook_reports::money::{
    Bookkeeper, CostKey, Interval, MonthBooks, Priced, costs, general_ledger, invoices, roll_forward,
};
use hourbook_rules::{Command, State, apply};
use hourbook_types::{Cents, Day, Policy, policy::preset};

use crate::{
    bank::{Bank, shipped, the},
    script::{go_on, play},
};

pub const EVER: Range<Day> = Day::FIRST..Day::LAST;
pub const CODES: &str = "[finance.codes]
    receivable = 1200\nprepaid = 2400\nearned = 4100\nforfeited = 4190\nmoved_in = 2390\nbilled = 4200
    hardware = 4300\nstorage = 4400\ncash = 1000\nwritten_off = 6900";

/// The `default` preset with more tables.
pub fn policy(more: &str) -> Policy {
    Policy::from_toml(&format!("{}\n{more}", preset("default").unwrap())).unwrap()
}

pub fn books(bank: &Bank) -> Vec<MonthBooks> {
    let (mut replicator, mut state) = (Bookkeeper::default(), State::default());
    for entry in &bank.entries {
        apply(&mut state, entry);
        replicator.read(&state, entry);
    }
    replicator.all_months(&state, state.today(bank.now), &mut Priced::default())
}

/// As a service draws them, whose bookkeeper keeps what it can from one drawing to the next.
pub fn books_drawn_after_every_entry(bank: &Bank) -> Vec<MonthBooks> {
    let (mut replicator, mut state, mut months) = (Bookkeeper::default(), State::default(), Vec::new());
    let mut priced = Priced::default();
    for entry in &bank.entries {
        apply(&mut state, entry);
        if Bookkeeper::may_need(entry) {
            replicator.read(&state, entry);
        }
        months = replicator.all_months(&state, state.today(bank.now), &mut priced);
    }
    months
}

pub fn close(bank: &mut Bank, month: &str) -> u64 {
    bank.take(Command::CloseMonth { month: the(month), overriding: None }).seq
}

/// Those in which anything moved: period, opening, moved in, sold, earned, forfeited, refunded, closing.
fn rolls(bank: &Bank, interval: Interval) -> Vec<String> {
    let rows = roll_forward(&books(bank), &EVER, interval).into_iter().filter_map(|r| {
        let flows = [r.moved_in, r.sold, r.earned, r.forfeited, r.refunded];
        let moved = flows.map(|money| money.to_string()).join(" ");
        (flows != [Cents::ZERO; 5]).then(|| format!("{} {} {} {moved} {}", r.period, r.currency, r.opening, r.closing))
    });
    rows.collect()
}

fn bills(bank: &Bank) -> Vec<String> {
    let each = invoices(&books(bank)).into_iter().map(|bill| {
        let lines =
            bill.lines.iter().map(|line| format!("{} {}x{}", line.usage_month, line.su, line.price_per_su.unwrap()));
        let lines = Vec::from_iter(lines).join(", ");
        format!("{} {} {} {} {}: {lines}", bill.number, bill.kind, bill.month, bill.account, bill.total)
    });
    each.collect()
}

#[test]
fn rounding_gathers_no_error_and_the_last_su_takes_the_last_cent() {
    let bank = play(
        &policy("[purchase]\nforfeited_after_months = 4\n[finance]\nfiscal_year_starts = 7"),
        "2026-01-01 open lab
         2026-05-10 purchase lab 300 price=1
         2026-05-11 use lab 100
         2026-06-11 use lab 100
         2026-07-11 use lab 1.5",
    );
    let months = [
        "2026-05 USD 0.00 0.00 1.00 0.33 0.00 0.00 0.67",
        "2026-06 USD 0.67 0.00 0.00 0.34 0.00 0.00 0.33",
        "2026-09 USD 0.33 0.00 0.00 0.00 0.33 0.00 0.00",
    ];
    assert_eq!(rolls(&bank, Interval::Month), months);
    let years = ["FY2026 USD 0.00 0.00 1.00 0.67 0.00 0.00 0.33", "FY2027 USD 0.33 0.00 0.00 0.00 0.33 0.00 0.00"];
    assert_eq!(rolls(&bank, Interval::Year), years);
}

#[test]
fn moving_in_is_no_sale_a_transfer_is_nothing_and_repayment_is_a_refund() {
    let bank = play(
        &policy(""),
        r#"2026-01-01 move_in lab lots=[{"kind":"purchased","remainder":"4000","price":"40"}]
           2026-01-01 open other
           2026-02-01 transfer lab other amount=1000
           2026-03-05 use other 250
           2026-04-30 close other purchased=repay
           2026-05-31 close lab purchased=forfeit"#,
    );
    let months = [
        "2026-01 USD 0.00 40.00 0.00 0.00 0.00 0.00 40.00",
        "2026-03 USD 40.00 0.00 0.00 2.50 0.00 0.00 37.50",
        "2026-04 USD 37.50 0.00 0.00 0.00 0.00 7.50 30.00",
        "2026-05 USD 30.00 0.00 0.00 0.00 30.00 0.00 0.00",
    ];
    assert_eq!(rolls(&bank, Interval::Month), months);
}

#[test]
fn currencies_are_never_added_together() {
    let mut bank = play(&policy(""), "2026-01-01 open lab\n2026-01-02 purchase lab 100 price=10");
    bank.set_policy(&Policy { currency: the("EUR"), ..policy("") }, "2026-02-01");
    go_on(&mut bank, "2026-02-02 purchase lab 100 price=8\n2026-02-03 use lab 150");
    let months = [
        "2026-01 USD 0.00 0.00 10.00 0.00 0.00 0.00 10.00",
        "2026-02 EUR 0.00 0.00 8.00 4.00 0.00 0.00 4.00",
        "2026-02 USD 10.00 0.00 0.00 10.00 0.00 0.00 0.00",
    ];
    assert_eq!(rolls(&bank, Interval::Month), months);
}

#[test]
fn what_changes_in_a_closed_month_shows_in_the_first_open_one() {
    let mut bank = play(
        &policy(CODES),
        "2026-01-01 open lab
         2026-01-01 open other
         2026-01-02 purchase other 500 price=50
         2026-01-02 purchase lab 1000 price=100
         2026-01-20 use lab 100",
    );
    let mistake = bank.state.accounts["other"].deposits.keys().next().copied();
    close(&mut bank, "2026-02");
    let closed = books(&bank)[..2].to_vec();
    let later = format!(
        "2026-01-21 use lab 200
         - reverse {}
         2025-12-01 open old
         2025-12-02 purchase old 10 price=7
         2026-01-15 merge lab other
         - rename other new",
        mistake.unwrap()
    );
    go_on(&mut bank, &later);
    assert_eq!(books(&bank)[..2], closed);
    let months =
        ["2026-01 USD 0.00 0.00 150.00 10.00 0.00 0.00 140.00", "2026-03 USD 140.00 0.00 -43.00 20.00 0.00 0.00 77.00"];
    assert_eq!(rolls(&bank, Interval::Month), months);
    let march = costs(&books(&bank), &(the("2026-03-01")..the("2026-04-01")), &[CostKey::Account], None);
    let march = march.iter().map(|row| format!("{} {} {}", row.account.as_ref().unwrap(), row.bought, row.cost));
    assert_eq!(Vec::from_iter(march), ["new -50.00 20.00", "old 7.00 0.00"]);
}

#[test]
fn costs_follow_the_fund_through_transfers_and_the_account_up_the_tree() {
    let mut policy = shipped("hpc3");
    policy.purchase.least = None;
    let bank = play(
        &policy,
        r#"2026-01-01 open science kind=personal
           2026-01-01 open physics kind=personal parent=science
           2026-01-01 open lab parent=physics
           2026-01-01 open other kind=personal parent=science
           2026-01-01 add_hardware lab nodes=1 cores_per_node=1 funds={"NSF":"700","startup":"300"} contact=ines
           2026-01-01 add_hardware root nodes=1 cores_per_node=1 price=9999
           2026-01-02 sell_storage lab terabytes=1 price=60 fund=NSF
           2026-01-02 sell_storage lab terabytes=1 price=5 fund=NSF as=x
           - reverse $x
           2026-01-02 purchase lab 10000 fund=NIH
           2026-01-03 transfer lab other amount=2000 kind=purchased
           2026-01-04 use lab 5161
           2026-01-04 use other 1500"#,
    );
    let rows = |by: &[CostKey]| {
        let rows = costs(&books(&bank), &EVER, by, None).into_iter().map(|c| {
            let keys = [c.school, c.department].into_iter().flatten().map(|name| name.to_string());
            let keys = Vec::from_iter(keys.chain(c.fund.map(|fund| fund.to_string()))).join("/");
            format!(
                "{keys} {} {} {} = {}, {} {}",
                c.prepaid_used, c.hardware, c.storage, c.cost, c.granted_value, c.converted_value
            )
        });
        Vec::from_iter(rows)
    };
    let funds = [
        " 0.00 0.00 0.00 = 0.00, 20.00 41.61",
        "NIH 5.00 0.00 0.00 = 5.00, 0.00 0.00",
        "NSF 0.00 700.00 60.00 = 760.00, 0.00 0.00",
        "startup 0.00 300.00 0.00 = 300.00, 0.00 0.00",
    ];
    assert_eq!(rows(&[CostKey::Fund]), funds);
    let departments = [
        "science/other 5.00 0.00 0.00 = 5.00, 10.00 0.00",
        "science/physics 0.00 1000.00 60.00 = 1060.00, 10.00 41.61",
    ];
    assert_eq!(rows(&[CostKey::Department]), departments);
    assert_eq!(rows(&[CostKey::School]), ["science 5.00 1000.00 60.00 = 1065.00, 20.00 41.61"]);
}

#[test]
fn invoices_bill_only_what_no_credit_covered_and_are_corrected_by_later_ones() {
    let mut bank = play(
        &policy("[finance]\nusage_price_per_su = 0.02"),
        "2026-01-01 move_in lab overdraft=40
         2026-01-01 open other
         2026-01-02 purchase lab 140 price=1
         2026-01-10 use lab 600 job=1
         2026-01-10 use other 50",
    );
    assert!(bills(&bank).is_empty(), "nothing is issued for an open month");
    close(&mut bank, "2026-01");
    bank.set_policy(&policy("[finance]\nusage_price_per_su = 0.03"), "2026-02-01");
    go_on(&mut bank, "2026-01-10 use lab 400 job=1 take=2\n2026-02-10 use lab 10\n2026-02-11 use other 1");
    close(&mut bank, "2026-02");
    go_on(&mut bank, "2026-03-01 merge other lab\n- rename lab new");
    close(&mut bank, "2026-03");
    go_on(&mut bank, "2026-04-01 purchase new 355 price=5\n2026-04-02 has new purchased=355\n2026-01-05 grant new 100");
    close(&mut bank, "2026-05");
    let expected = [
        "1 invoice 2026-01 lab 10.00: 2026-01 500x0.02",
        "2 invoice 2026-01 other 1.00: 2026-01 50x0.02",
        "3 credit_note 2026-02 lab -3.70: 2026-01 -200x0.02, 2026-02 10x0.03",
        "4 invoice 2026-02 other 0.03: 2026-02 1x0.03",
        "5 credit_note 2026-04 new -2.00: 2026-01 -100x0.02",
    ];
    assert_eq!(bills(&bank), expected);
}

#[test]
fn overdraft_from_another_bank_or_from_before_the_price_is_not_billed() {
    let mut bank = play(&policy(""), "2026-01-01 move_in lab overdraft=40\n2026-01-10 use lab 7\n2026-01-20 use lab 9");
    bank.set_policy(&policy("[finance]\nusage_price_per_su = 1"), "2026-01-15");
    bank.settle("lab");
    close(&mut bank, "2026-01");
    assert_eq!(bills(&bank), ["1 invoice 2026-01 lab 9.00: 2026-01 9x1"]);
}

#[test]
fn a_month_that_closed_without_codes_takes_the_first_that_are_given() {
    let mut bank = play(&policy(""), "2026-01-01 open lab\n2026-01-02 purchase lab 100 price=10");
    close(&mut bank, "2026-01");
    let refusal = general_ledger(&books(&bank), &EVER).unwrap_err().to_string();
    assert!(refusal.contains("no account code for prepaid, receivable; add each under [finance.codes]"), "{refusal}");
    for codes in [CODES.to_owned(), CODES.replace("2400", "9999")] {
        bank.set_policy(&policy(&codes), "2026-01-01");
        let lines = general_ledger(&books(&bank), &EVER).unwrap();
        let lines = lines.iter().map(|line| format!("{} {} {} {}", line.date, line.code, line.debit, line.credit));
        assert_eq!(Vec::from_iter(lines), ["2026-01-31 1200 10.00 0.00", "2026-01-31 2400 0.00 10.00"]);
    }
}

#[test]
fn a_mistake_in_the_finance_table_is_named() {
    for (table, words) in
        [("fiscal_year_starts = 13", "finance.fiscal_year_starts"), ("codes.petty_cash = 1", "`prepaid`")]
    {
        let wrong = Policy::from_toml(&format!("{}\n[finance]\n{table}", preset("default").unwrap())).unwrap_err();
        assert!(wrong.to_string().contains(words), "{wrong}");
    }
    assert_eq!(Policy::from_toml(&policy(CODES).to_toml()), Ok(policy(CODES)));
}

#[test]
fn a_backdated_price_bills_no_closed_month_again() {
    let mut bank =
        play(&policy("[finance]\nusage_price_per_su = 0.02"), "2026-01-01 open lab\n2026-01-10 use lab 100 job=1");
    close(&mut bank, "2026-01");
    bank.set_policy(&policy("[finance]\nusage_price_per_su = 0.05"), "2026-01-01");
    go_on(&mut bank, "2026-01-20 use lab 10 job=2\n2026-02-10 use lab 1 job=3");
    close(&mut bank, "2026-02");
    let expected =
        ["1 invoice 2026-01 lab 2.00: 2026-01 100x0.02", "2 invoice 2026-02 lab 0.25: 2026-01 10x0.02, 2026-02 1x0.05"];
    assert_eq!(bills(&bank), expected);
}

#[test]
fn credit_notes_for_all_of_an_invoice_cancel_it_to_the_cent() {
    let mut bank =
        play(&policy("[finance]\nusage_price_per_su = 0.025"), "2026-01-01 open lab\n2026-01-10 use lab 3 job=1");
    close(&mut bank, "2026-01");
    go_on(&mut bank, "2026-02-01 refund 1 amount=1\n2026-03-01 refund 1 amount=1\n2026-04-01 refund 1 amount=1");
    close(&mut bank, "2026-04");
    let totals: Vec<_> = bills(&bank).iter().map(|bill| bill.split([' ', ':']).nth(4).unwrap().to_owned()).collect();
    assert_eq!(totals, ["0.08", "-0.03", "-0.03", "-0.02"]);
}
