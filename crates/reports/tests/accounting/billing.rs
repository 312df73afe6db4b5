//! A centre that bills afterwards: history, billed use, refunds, tiers, payers, meters, charges and payments.

use hourbook_reports::money::{CostKey, costs, general_ledger, invoices, receivables};
use hourbook_types::{Cents, Policy, policy::Head};

use crate::{
    bank::{Bank, the},
    money::{CODES, EVER, books, close, policy},
    script::{go_on, play},
};

fn at_price(each: &str) -> Policy {
    policy(&format!("[finance]\nusage_price_per_su = {each}\n{CODES}"))
}

/// Month, payer and total.
fn bills(bank: &Bank) -> Vec<String> {
    let each = invoices(&books(bank)).into_iter();
    each.map(|it| {
        format!("{} {} {}", it.month, it.fund.map_or(it.account.to_string(), |fund| fund.to_string()), it.total)
    })
    .collect()
}

/// Number, outstanding and age.
fn owed(bank: &Bank, at: &str) -> Vec<String> {
    let rows = receivables(&bank.state, bank.books.issued().iter(), the(at));
    rows.iter().map(|it| format!("{} {} {}", it.number, it.outstanding, it.age)).collect()
}

#[test]
fn later_free_credit_cancels_no_invoice() {
    let monthly = "[[rates]]\ncore = 1\n[credit]\ncycle_months = 1\n[kinds.lab]\nperiod_grant = 1000\n[finance]\nusage_price_per_su = 0.05";
    let mut bank = play(
        &Policy::from_toml(monthly).unwrap(),
        "2026-01-01 open lab kind=lab\n2026-01-10 use lab 3000\n2026-02-10 use lab 800",
    );
    go_on(
        &mut bank,
        "2026-01-31 has lab overdraft=2000\n2026-02-01 has lab granted=1000\n2026-02-28 has lab granted=200",
    );
    ["2026-01", "2026-02", "2026-03"].into_iter().for_each(|month| _ = close(&mut bank, month));
    assert_eq!(bills(&bank), ["2026-01 lab 100.00"]);
}

#[test]
fn credit_that_is_bought_after_an_invoice_is_there_to_use() {
    let mut bank = play(&at_price("0.05"), "2026-01-01 open lab\n2026-01-10 use lab 2000");
    close(&mut bank, "2026-01");
    go_on(&mut bank, "2026-02-05 pay 1\n2026-02-10 purchase lab 5000 price=50\n2026-02-11 has lab purchased=5000");
    close(&mut bank, "2026-02");
    assert_eq!(bills(&bank), ["2026-01 lab 100.00"]);
    assert!(owed(&bank, "2026-02-28").is_empty());
}

#[test]
fn a_refund_comes_back_at_the_price_that_was_billed() {
    let mut bank =
        play(&at_price("0.05"), "2026-01-01 open lab\n2026-01-10 use lab 100 job=1\n2026-02-10 use lab 100 job=2");
    bank.set_policy(&at_price("0.10"), "2026-02-01");
    close(&mut bank, "2026-02");
    go_on(&mut bank, "2026-03-03 refund 2\n2026-03-04 has lab");
    close(&mut bank, "2026-03");
    assert_eq!(bills(&bank), ["2026-01 lab 5.00", "2026-02 lab 10.00", "2026-03 lab -10.00"]);
    assert_eq!(owed(&bank, "2026-03-31"), ["1 5.00 current"], "the credit note pays the invoice that it corrects");
}

#[test]
fn a_refund_is_split_by_its_days_billed_share_and_again_after_a_late_run() {
    let script =
        "2026-01-01 open lab\n2026-01-01 grant lab 300\n2026-01-10 use lab 400 job=1\n2026-02-03 refund 1 amount=100";
    let mut bank = play(&at_price("1"), script);
    go_on(&mut bank, "2026-02-04 has lab granted=75");
    close(&mut bank, "2026-02");
    go_on(&mut bank, "2026-01-05 use lab 100\n2026-02-04 has lab granted=50");
    close(&mut bank, "2026-03");
    assert_eq!(bills(&bank), ["2026-01 lab 100.00", "2026-02 lab -25.00", "2026-03 lab 75.00"]);
}

#[test]
fn history_swallows_no_grant() {
    let bank = play(&policy(""), "2026-03-10 use lab 40000\n2027-03-01 grant lab 5000");
    let balance = bank.balance("lab", None);
    assert_eq!([balance.available, balance.overdraft, balance.history], ["5000", "0", "40000"].map(the));
}

#[test]
fn a_close_does_not_invoice_earlier_history_unasked() {
    let mut bank = play(&at_price("1"), "2026-01-10 use lab 7\n2026-02-10 use lab 9");
    bank.refuses(hourbook_rules::Command::CloseMonth { month: the("2026-02"), overriding: None }, "charging_starts");
    close(&mut bank, "2026-01");
    close(&mut bank, "2026-02");
    assert_eq!(bills(&bank), ["2026-01 lab 7.00", "2026-02 lab 9.00"]);
}

#[test]
fn a_million_units_cost_what_caltech_says_and_tiers_start_anew_each_year() {
    let tiers = "[finance]\nfiscal_year_starts = 10\nusage_price_per_su = 0.014
        usage_tiers = [{ from_spent = 6500, price_per_su = 0.008 }, { from_spent = 24000, price_per_su = 0.005 }]";
    let script =
        "2025-10-01 open lab\n2025-10-10 use lab 400000\n2025-11-10 use lab 350000\n2026-09-30 use lab 250000 job=1
        2026-10-01 use lab 1000";
    let mut bank = play(&policy(tiers), script);
    close(&mut bank, "2026-09");
    assert_eq!(invoices(&books(&bank)).iter().map(|it| it.total).sum::<Cents>(), the("10785.71"));
    go_on(&mut bank, "2026-10-02 refund 1 amount=1000");
    close(&mut bank, "2026-10");
    assert_eq!(bills(&bank), ["2025-10 lab 5600.00", "2025-11 lab 3185.71", "2026-09 lab 2000.00", "2026-10 lab 6.00"]);
}

#[test]
fn each_kind_has_its_price() {
    let kinds = "[kinds.internal]\n[kinds.external]\nusage_price_per_su = 0.05\n[finance]\nusage_price_per_su = 0.0025";
    let script = "2026-01-01 open in kind=internal\n2026-01-01 open out kind=external\n2026-01-05 use in 1000\n2026-01-05 use out 1000";
    let mut bank = play(&policy(kinds), script);
    close(&mut bank, "2026-01");
    assert_eq!(bills(&bank), ["2026-01 in 2.50", "2026-01 out 50.00"]);
}

#[test]
fn storage_costs_what_caltech_says_and_a_part_month_goes_by_its_days() {
    let meter = "[meters.disk]\nmeasure = \"TB\"\nfree = 20\nprice_per_month = 8";
    let script = "2026-01-01 open lab\n2026-03-01 read_meters lab disk 25\n2026-03-01 read_meters lab disk 25 ! nothing
        2026-04-16 read_meters lab disk 20\n2026-04-16 read_meters lab tape 20 ! tape";
    let mut bank = play(&policy(meter), script);
    close(&mut bank, "2026-05");
    assert_eq!(bills(&bank), ["2026-03 lab 40.00", "2026-04 lab 20.00"]);
}

#[test]
fn storage_draws_the_credit_that_lumi_and_csc_say() {
    for (measure, hourly, level, end, used) in [
        ("TB", "1", "1.2", "2026-01-05", "115.2"),
        ("TB", "10", "1.2", "2026-01-05", "1152"),
        ("TB", "0.5", "1.2", "2026-01-05", "57.6"),
        ("TiB", "6", "1", "2026-06-30", "25920"),
    ] {
        let meter = format!("[meters.disk]\nmeasure = {measure:?}\nsu_per_hour = {hourly}");
        let script = format!(
            "2026-01-01 open lab\n2026-01-01 grant lab {used}\n2026-01-01 grant lab 1
             2026-01-01 read_meters lab disk {level}\n{end} read_meters lab disk 0\n2026-12-01 has lab granted=1"
        );
        assert_eq!(play(&policy(&meter), &script).posted("centre:metered"), the(used));
    }
}

#[test]
fn a_reservation_costs_what_archer2_says_and_can_be_taken_back() {
    let amount = 10 * 8 * 3 / 2;
    let script = format!(
        "2026-01-01 open lab\n2026-01-01 grant lab 500\n2026-01-05 charge lab amount={amount} as=x
         2026-01-06 has lab granted=380\n- reverse $x\n2026-01-06 has lab granted=500"
    );
    assert_eq!(play(&policy(""), &script).posted("centre:fees"), the("0"));
}

#[test]
fn a_monthly_charge_falls_due_until_it_is_stopped() {
    let script =
        "2026-01-01 open lab\n2026-01-31 charge lab price=\"25\" each_month=true as=x\n2026-03-30 stop_charge $x
        2026-01-05 charge lab price=\"5EUR\" ! give it in USD";
    let mut bank = play(&policy(""), script);
    close(&mut bank, "2026-04");
    assert_eq!(bills(&bank), ["2026-01 lab 25.00", "2026-02 lab 25.00"]);
}

#[test]
fn payers_share_a_bill_to_the_cent_and_an_ended_funds_part_goes_to_the_account() {
    let script = r#"2026-01-01 open lab
        - set_billing lab payers=[{"fund":"A","percent":50},{"fund":"B","percent":40}] ! make 90
        - set_billing lab payers=[{"fund":"A","percent":"33.33"},{"fund":"B","percent":"33.33"},{"fund":"C","percent":"33.34","last_day":"2026-01-31"}]
        2026-01-10 use lab 1
        2026-02-10 use lab 100"#;
    let mut bank = play(&at_price("1"), script);
    close(&mut bank, "2026-02");
    let expected = [
        "2026-01 A 0.33",
        "2026-01 B 0.34",
        "2026-01 C 0.33",
        "2026-02 lab 33.34",
        "2026-02 A 33.33",
        "2026-02 B 33.33",
    ];
    assert_eq!(bills(&bank), expected);
    let warnings = Vec::from_iter(invoices(&books(&bank)).iter().flat_map(|invoice| invoice.warnings()));
    assert!(warnings.len() == 1 && warnings[0].contains("fund C had ended, so 33.34 USD"), "{warnings:?}");
    let by_fund = costs(&books(&bank), &EVER, &[CostKey::Fund], None).into_iter().map(|row| row.billed.to_string());
    assert_eq!(Vec::from_iter(by_fund), ["33.34", "33.66", "33.67", "0.33"]);
    let lines = general_ledger(&books(&bank), &EVER).unwrap();
    let of_b = lines.iter().filter(|line| line.head == Head::Receivable && line.fund == Some(the("B")));
    assert_eq!(of_b.map(|line| line.debit).sum::<Cents>(), the("33.67"));
}

#[test]
fn payments_and_write_offs_lower_what_is_owed_and_change_no_closed_month() {
    let mut bank = play(&at_price("1"), "2026-01-01 open lab\n2026-01-10 use lab 100");
    close(&mut bank, "2026-02");
    let closed = books(&bank)[..2].to_vec();
    go_on(
        &mut bank,
        r#"2026-02-10 pay 2 ! no invoice
           2026-02-10 pay 1 amount="100.01" ! cannot be overpaid
           2026-02-10 pay 1 amount="5EUR" ! give it in USD
           2026-02-10 pay 1 amount="70" as=x
           - reverse $x
           2026-02-10 pay 1 amount="60"
           2027-03-01 write_off 1 amount="15""#,
    );
    assert_eq!(books(&bank)[..2], closed);
    let seen =
        ["2026-02-09", "2026-02-10", "2027-03-31", "2027-04-01", "2027-07-01"].map(|day| owed(&bank, day).concat());
    assert_eq!(seen, ["1 100.00 current", "1 40.00 current", "1 25.00 current", "1 25.00 1-30", "1 25.00 over_90"]);
    let lines = general_ledger(&books(&bank), &EVER).unwrap();
    let held = |head| lines.iter().filter(|line| line.head == head).map(|line| line.debit - line.credit).sum::<Cents>();
    assert_eq!([Head::Receivable, Head::Cash, Head::WrittenOff].map(held), ["25.00", "60.00", "15.00"].map(the));
}

#[test]
fn a_stray_account_that_is_merged_keeps_its_invoices_and_hands_over_its_open_months() {
    let script = "2026-01-01 open lab\n2026-01-01 grant lab 100\n2026-01-10 use stray 7\n2026-02-10 use stray 9";
    let mut bank = play(&at_price("1"), script);
    close(&mut bank, "2026-01");
    bank.take(serde_json::from_str(r#"{"merge":["stray",{"to":"lab","reason":"a typo"}]}"#).unwrap());
    go_on(&mut bank, "2026-02-12 use lab 1\n2026-03-01 has lab granted=90");
    close(&mut bank, "2026-02");
    assert_eq!(bills(&bank), ["2026-01 stray 7.00"]);
}

#[test]
fn a_meter_costs_nothing_before_charging_starts() {
    let terms =
        policy("[meters.disk]\nmeasure = 'TB'\nprice_per_month = 8\n[meters.fast]\nmeasure = 'TB'\nsu_per_hour = 1");
    let script = "2025-01-01 open lab\n2025-11-01 read_meters lab disk 1\n2025-11-01 read_meters lab fast 1\n2026-01-02 has lab overdraft=24";
    let mut bank = play(&Policy { charging_starts: Some(the("2026-01-01")), ..terms }, script);
    close(&mut bank, "2026-01");
    assert_eq!(bills(&bank), ["2026-01 lab 8.00"]);
}
