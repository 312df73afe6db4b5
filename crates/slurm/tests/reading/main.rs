//! Each test gives an input and what should come of it, in the short form that `describe` writes.

mod fixtures;
mod json;
mod messages;
mod mutations;
mod sbatch;
mod text;
mod tree;

use std::{io::Read, ops::ControlFlow};

use hourbook_slurm::{Options, Refusal, Row, read_dump};
use serde_json::Value;

fn options() -> Options {
    Options {
        zone: "Europe/Berlin".parse().unwrap(),
        cluster: Some("tern".parse().unwrap()),
        columns: None,
        delimiter: None,
        now: "2027-01-01T00:00:00Z".parse().unwrap(),
    }
}

fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/fixtures/slurm/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn rows(input: impl Read, options: &Options) -> Result<Vec<Row>, Refusal> {
    let mut rows = Vec::new();
    read_dump(input, options, |_, row| {
        rows.push(row);
        ControlFlow::Continue(())
    })?;
    Ok(rows)
}

/// A report is its `field=value` pairs, with `field=-` for those it lacks.
fn describe(row: &Row) -> String {
    match row {
        Row::Report(report) => {
            let Ok(Value::Object(mut fields)) = serde_json::to_value(report) else { unreachable!() };
            for field in
                ["job", "shown", "other_submit", "end", "limit_seconds", "state", "account", "gpus", "node_list"]
            {
                fields.entry(field).or_insert("-".into());
            }
            fields.iter().map(|(field, value)| format!("{field}={value} ").replace('"', "")).collect()
        }
        Row::NotARun => "no run".to_owned(),
        Row::Rejected(rejected) => format!("rejected: {}", rejected.cause),
    }
}

/// Each expectation is for one row, warning or refusal, in order, and lists words that must all be in it.
///
/// Every rejected row is also read again from its own bytes, and must be rejected again.
#[track_caller]
fn check_with(options: &Options, input: impl AsRef<[u8]>, expected: &[&str]) {
    let mut found = Vec::new();
    let outcome = read_dump(input.as_ref(), options, |line, row| {
        found.push(format!("@{line} {}", describe(&row)));
        if let Row::Rejected(rejected) = row {
            let again = rows(&*rejected.bytes, &Options { columns: None, delimiter: None, ..options.clone() });
            assert!(matches!(again.as_deref(), Ok([Row::Rejected(_)]) | Err(_)), "{}: {again:?}", rejected.cause);
        }
        ControlFlow::Continue(())
    });
    match outcome {
        Ok(summary) => found.extend(summary.warnings.iter().map(|warning| format!("warning: {warning}"))),
        Err(refusal) => found.push(format!("refused: {refusal}")),
    }
    let holds = |(found, expected): (&String, &&str)| {
        let words: Vec<_> = found.split(' ').map(|word| word.trim_end_matches([',', ';', ':'])).collect();
        expected.split(' ').all(|word| words.contains(&word))
    };
    let input = String::from_utf8_lossy(&input.as_ref()[..input.as_ref().len().min(2_000)]);
    let agrees = found.len() == expected.len() && found.iter().zip(expected).all(holds);
    assert!(agrees, "{input}\nexpected {expected:#?}\nfound {found:#?}");
    assert!(found.iter().all(|found| !found.contains("SECRET")), "free text leaked: {found:#?}");
}

#[track_caller]
fn check(input: impl AsRef<[u8]>, expected: &[&str]) {
    check_with(&options(), input, expected);
}
