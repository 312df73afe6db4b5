use hourbook_sheets::{DateOrder, DecimalMark, Reading, openings::OpeningTotals};

use crate::{CLEAN, HPC3, read, read_with};

/// Returns its warnings.
#[track_caller]
fn same(text: &str) -> Vec<String> {
    let found = read(text).unwrap_or_else(|faults| panic!("{faults}\n{text}"));
    assert_eq!(found.balances, read(CLEAN).unwrap().balances, "{text}");
    found.warnings
}

#[test]
fn the_clean_file_adds_up() {
    let found = read(CLEAN).unwrap();
    let OpeningTotals { granted, converted, purchased, overdraft, balance, price } =
        OpeningTotals::of(&found.balances, &HPC3, Default::default());
    let totals = [granted, converted, purchased, overdraft, balance].map(|total| total.to_string());
    assert_eq!(totals, ["33749.5", "1234.25", "20000", "310", "54673.75"]);
    assert_eq!((price.unwrap().to_string(), found.lines, found.warnings), ("200.00 USD".into(), vec![2, 4], vec![]));
}

#[test]
fn layout_changes_nothing() {
    for (from, to) in [(",", ";"), (",", "\t"), (",", " | "), (",", ", "), ("\n", "\r\n"), ("\n", "\r"), ("\n", ",,\n")]
    {
        same(&CLEAN.replace(from, to));
    }
    same(&CLEAN.replace('\n', "\n\n,,,\n"));
    same(&format!("\u{feff}{}", CLEAN.to_uppercase()));
    same(&CLEAN.replace("grant_used", "Grant used so far (SU)").replace("expires", "Expiry Date"));
    same(&format!("{CLEAN}{}", CLEAN.lines().next().unwrap()));
    same(&CLEAN.replace(",kind", "").replace(",lab", ""));
    let mut reversed: Vec<_> = CLEAN.lines().collect();
    reversed[1..].reverse();
    same(&reversed.join("\n"));
}

#[test]
fn an_accounts_cells_may_be_given_once() {
    let own = "kelp,lab,2021-01-30,75000,41250.5,0,converted";
    assert!(same(&CLEAN.replace(own, "kelp,,,,,,converted")).is_empty());
    assert!(same(&CLEAN.replace(own, ",,,,,,converted"))[0].contains("the account above"));
}

#[test]
fn what_is_passed_over_is_named() {
    let warnings = same(&format!("Balances, July\n\n{CLEAN}Total,,,,,310,,21234.25,200,\nMade by the old bank\n"));
    assert_eq!(
        warnings,
        ["line 1: passed over, as a title", "line 7: passed over, as totals", "line 8: passed over, as a remark"]
    );
    assert_eq!(same(&format!("{CLEAN},,,,,310,,21234.25,200,\n")), ["line 5: passed over, as totals"]);
    assert!(same(&format!("{CLEAN}TOTAL,,,,,311,,,,\n"))[0].contains("add up to others"));
    assert!(same(&CLEAN.replace("20000", "2.000E+04"))[0].contains("may have lost digits"));
    assert!(same(&CLEAN.replace(",200,", ",€200,"))[0].contains("taken as USD"));
    assert_eq!(read(&CLEAN.replace("wren", "total")).unwrap().balances[1].account.as_str(), "total");
}

#[test]
fn numbers_may_have_marks_and_signs() {
    for spelling in ["\"20,000\"", "20 000", "20\u{a0}000.00", "20'000", "20000 SU", "+20000", "20000.0000000000004"] {
        same(&CLEAN.replace("20000", spelling));
    }
    for spelling in [",$200.00,", ",200 USD,", ",US$ 200,"] {
        assert!(same(&CLEAN.replace(",200,", spelling)).is_empty());
    }
    same(&CLEAN.replace(',', ";").replace('.', ",").replace("20000", "20.000"));
}

#[test]
fn dates_may_be_spelt_any_way_that_the_file_settles() {
    for [one, two, three] in [
        ["30/01/2021", "01/03/2025", "03/02/2022"],
        ["1/30/21", "3/1/25", "2/3/22"],
        ["30.1.2021", "1.3.2025", "3.2.2022"],
        ["30-Jan-21", "\"March 1st, 2025\"", "Thu 3 Feb 2022"],
        ["2021/1/30 00:00:00", "2025-03-01T00:00:00Z", "20220203"],
    ] {
        same(&CLEAN.replace("2021-01-30", one).replace("2025-03-01", two).replace("2022-02-03", three));
    }
}

#[test]
fn options_settle_what_the_file_leaves_open() {
    let text = "account;anniversary;overdraft;PI\nkelp;01/02/2024;1.234;Ines\n";
    for (dates, decimal, day, overdraft) in [
        (DateOrder::DayFirst, DecimalMark::Comma, "2024-02-01", "1234"),
        (DateOrder::MonthFirst, DecimalMark::Point, "2024-01-02", "1.234"),
    ] {
        let reading = Reading { dates: Some(dates), decimal: Some(decimal), ignore: vec!["pi".into()] };
        let kelp = read_with(text, &reading).unwrap().balances.remove(0);
        assert_eq!((kelp.anniversary, kelp.overdraft), (day.parse().ok(), overdraft.parse().unwrap()));
    }
}

#[test]
fn the_wide_form_counts_the_periods_grant_once() {
    same(
        "account,kind,anniversary,bin,overdraft,granted,converted,purchased,unit price,expires
kelp,lab,2021-01-30,75000,0,33749.5,1234.25,20000,0.01,2025-03-01
wren,lab,2022-02-03,12500,310,-,-,0,,
",
    );
    let found = read("account,kind,bin,grant_used,granted\na,lab,25000,5000,21000\nb,gpu,,,30000\nc,personal,,,400\n");
    let figures = found.unwrap().balances.into_iter().map(|balance| {
        format!("{} {:?}", balance.grant_used, balance.lots.iter().map(|lot| lot.remainder).collect::<Vec<_>>())
    });
    assert_eq!(figures.collect::<Vec<_>>(), ["5000 [Su(1000)]", "2000 []", "0 [Su(400)]"]);
}

#[test]
fn a_spreadsheets_subtotals_are_no_accounts() {
    for [ocean, earth] in [
        ["Ocean Total", "Earth Total"],
        ["Total: ocean", "Subtotal earth"],
        ["Ocean Ergebnis", "Earth Result"],
        ["ocean-total", "Subtotal"],
    ] {
        let text = format!(
            "account,purchased,price\nkelp,100,1\ndune,200,2\n{ocean},300,3\ntotal-lab,50,1\n{earth},50,1\nGrand Total,350,4"
        );
        let openings = crate::read(&text).unwrap();
        assert_eq!(
            Vec::from_iter(openings.balances.iter().map(|it| it.account.as_str())),
            ["dune", "kelp", "total-lab"]
        );
        assert!(openings.warnings.iter().any(|warning| warning.contains("as totals")), "{:?}", openings.warnings);
        assert!(!openings.warnings.concat().contains("add up to others"));
    }
}

#[test]
fn a_headings_currency_is_held_against_the_policys() {
    for (heading, is_foreign) in
        [("Price (EUR)", true), ("price [huf]", true), ("Price €", true), ("Price (USD)", false), ("Price ($)", false)]
    {
        let warnings = crate::read(&format!("Account,Purchased,{heading}\nkelp,60000,600")).unwrap().warnings;
        assert_eq!(warnings.concat().contains("unconverted"), is_foreign, "{heading}: {warnings:?}");
    }
}
