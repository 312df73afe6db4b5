use hourbook_sheets::MAX_ROWS;

use crate::{CLEAN, read};

#[track_caller]
fn refused(text: &str, words: &str) {
    let faults = read(text).unwrap_err().to_string();
    assert!(faults.contains(words), "no {words:?} in {faults}");
}

#[test]
fn what_has_two_readings_names_the_option() {
    let text = "account,anniversary,overdraft\r\n\r\n\r\nkelp,01/02/2024,1.234\r\n";
    refused(text, "line 4: anniversary: \"01/02/2024\" is ambiguous; give --dates dmy for 2024-02-01, or --dates mdy");
    refused(
        text,
        "line 4: overdraft: \"1.234\" is ambiguous; give --decimal point for 1.234, or --decimal comma for 1234",
    );
    refused(
        "account,anniversary\na,30/01/2024\nb,01/30/2024",
        "line 3: anniversary: \"01/30/2024\" is not in the order",
    );
    refused("account;overdraft\na;1.5\nb;1,5", "line 3: overdraft: \"1,5\" does not have the decimal point");
}

#[test]
fn a_bad_cell_names_its_line() {
    for (from, to, words) in [
        ("20000", "2E+99", "line 2: remainder: \"2E+99\" is not a number"),
        ("20000", "20k", "line 2: remainder: \"20k\" is not a number"),
        ("20000", "#REF!", "line 2: remainder"),
        ("20000", "99999999999999999999999999999999", "is not a number up to 10^12"),
        ("20000", "(20000)", "is negative"),
        ("20000", "", "has no amount beside it"),
        ("1234.25", "1,234.25", "line 3: it has 11 cells and the header 10"),
        ("2025-03-01", "2024-07-01", "line 2: expires: \"2024-07-01\" is not after 2024-07-01"),
        ("2025-03-01", "45717", "is not a day"),
        ("2025-03-01", "2025-03-01 23:59", "with no time"),
        ("converted", "", "line 3: remainder: \"1234.25\" is of no kind"),
        ("converted", "bought", "line 3: lot: \"bought\" is not one of"),
        ("0,converted", "5,converted", "line 3: overdraft: \"5\" differs from the account's 0 on line 2"),
        ("wren", "", "line 4: account: \"\" names no account"),
        ("wren", "wr\u{fffd}n", "save the file as CSV UTF-8"),
        ("converted", "\"converted", "line 3: a quote is never closed"),
    ] {
        refused(&CLEAN.replace(from, to), words);
    }
    refused("account,bin,grant_used,granted\na,25000,5000,100", "is less than the 20000");
    refused("account,bin,granted\na,25000,", "line 2: granted: \"\" is no amount");
    refused("account,purchased\na,5\nA,5", "line 3: account: \"A\" is on line 2 too");
}

#[test]
fn no_column_is_dropped_in_silence() {
    refused(&CLEAN.replace("overdraft", "debt"), "line 1: unknown columns: \"debt\"");
    refused(&CLEAN.replace("overdraft", ""), "--ignore \"column6\"");
    refused(&CLEAN.replace("remainder", "remainder (thousands)"), "unknown columns");
    refused(&CLEAN.replace("grant_used", "grant used %"), "unknown columns");
    refused(&CLEAN.replace("overdraft", "Grant bin"), "both mean bin");
    refused(&CLEAN.replace("overdraft", "purchased"), "not by both");
}

#[test]
fn limits_are_stated() {
    refused("", "no row is a header");
    refused("kind,bin\nlab,12500", "line 1: no column names the accounts");
    refused("account,bin\n", "no account follows");
    refused("PK\u{3}\u{4}\0", "save it as CSV");
    let rows = |count| format!("account,bin\n{}", "a,x\n".repeat(count));
    refused(
        &rows(100),
        "line 21: bin: \"x\" is not a number up to 10^12; write it out in digits, such as 12500.25\nand 80 more",
    );
    refused(&rows(MAX_ROWS + 1), "over 50,000 rows");
}

#[test]
fn any_one_slip_gives_balances_or_a_line() {
    for (place, _) in CLEAN.char_indices() {
        for slip in ["", "\"", ",", "\n", "é", "-", ".", ":", "(", "99999999999999999999999999"] {
            match read(&format!("{}{slip}{}", &CLEAN[..place], &CLEAN[place + 1..])) {
                Ok(found) => assert!(!found.balances.is_empty()),
                Err(faults) => assert!(faults.to_string().starts_with("line ")),
            }
        }
    }
}
