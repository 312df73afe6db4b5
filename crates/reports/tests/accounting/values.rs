//! Values exist only by parsing.

use std::{fmt::Display, str::FromStr};

use hourbook_rules::credit::lots::LotId;
use hourbook_types::{AccountName, Day, Instant, JobId, Shares, Su};

#[track_caller]
fn check<T: FromStr + Display>(read: &[(&str, &str)], refused: &[&str]) {
    for (text, expected) in read {
        assert_eq!(text.parse::<T>().ok().map(|value| value.to_string()).as_deref(), Some(*expected));
    }
    for text in refused {
        assert!(text.parse::<T>().is_err(), "{text:?} was read");
    }
}

#[test]
fn amounts_are_plain_decimals() {
    check::<Su>(
        &[("12500", "12500"), (" 0.250 ", "0.25"), ("-0", "0"), ("1.000000000", "1"), ("-0.000001", "-0.000001")],
        &["", ".", "-", "1,000", "1_000", "1e3", "+1", "1-1", "0.0000001", "NaN", "١", "79228162514264337593543950335"],
    );
}

#[test]
fn a_json_number_is_read_only_where_it_is_exact() {
    let read = |json| serde_json::from_str::<Su>(json).ok().map(|amount| amount.to_string());
    assert_eq!(read("999999999.999999").as_deref(), Some("999999999.999999"));
    assert_eq!(read("1000000000000").as_deref(), Some("1000000000000"));
    assert_eq!(read("999999999999.000001"), None);
}

#[test]
fn days_and_instants_lie_from_1970_to_2199() {
    check::<Day>(
        &[("1970-01-01", "1970-01-01"), ("2028-02-29", "2028-02-29"), ("2199-12-31", "2199-12-31")],
        &["1969-12-31", "2200-01-01", "2026-02-29", "2026-1-30", "01/30/2026", "2026-01-30T08:00", "20260130"],
    );
    check::<Instant>(
        &[("2026-01-30T00:00:00-08:00", "2026-01-30T08:00:00Z")],
        &["2026-01-30T08:00:00", "1969-12-31T23:59:59Z", "2200-01-01T00:00:00Z"],
    );
}

#[test]
fn a_value_is_spelt_in_the_journal_as_it_is_displayed() {
    let mut date = jiff::civil::date(1970, 1, 1);
    for day in (0..=Day::LAST - Day::FIRST).map(|days| Day::FIRST.plus_days(days)) {
        assert_eq!((day.date(), day.first_of_month().date()), (date, date.first_of_month()));
        assert_eq!(day.spelt(), date.to_string().as_bytes());
        date = date.tomorrow().unwrap();
    }
    for instant in (0..=Instant::LAST.epoch_seconds()).step_by(86_399).map(|it| Instant::EPOCH.plus_seconds(it)) {
        assert_eq!(instant.spelt(), instant.to_string().as_bytes());
    }
    for millionths in (0..26).flat_map(|zeros| [0, 1, -1, 12, -105].map(|digits| digits * 10_i128.pow(zeros))) {
        let priced = Su::from_millionths(millionths);
        for amount in [priced, priced.to_string().parse().unwrap(), priced - priced, -priced] {
            assert_eq!(amount.spelt().as_str(), amount.to_string());
        }
    }
}

#[test]
fn names_and_ids() {
    check::<AccountName>(&[("KELP-Lab", "kelp-lab")], &["", " ", "a\nb", &"a".repeat(129)]);
    check::<JobId>(&[("16_7", "16_7"), ("26+1", "26+1")], &["36_[2-5%1]", "12.batch", "+1", "1_+1", "4294967296"]);
    check::<Shares>(&[("2147483647", "parent"), ("0", "0")], &["-1", "5000000000"]);
    check::<LotId>(&[("hardware:4:2026-01-30", "hardware:4:2026-01-30")], &["entry", "period:4"]);
}

#[test]
fn a_cell_of_csv_is_never_a_formula_whichever_separator_a_spreadsheet_expects() {
    use hourbook_types::spreadsheet::csv_line;
    assert_eq!(csv_line(["kelp", "", "-2.5", "-1e-7"]), "kelp,,-2.5,-1e-7\n");
    assert_eq!(csv_line(["-0042", "-0.42"]), "'-0042,-0.42\n");
    assert_eq!(csv_line(["=1", "+1", "-1+1", "-inf", "@a", "'a"]), "'=1,'+1,'-1+1,'-inf,'@a,''a\n");
    assert_eq!(csv_line(["a;=1", "a,b", "=\"a\"", "\t=1"]), "\"a;=1\",\"a,b\",\"'=\"\"a\"\"\",\"\t=1\"\n");
    assert_eq!(csv_line([""]), "\"\"\n");
}
