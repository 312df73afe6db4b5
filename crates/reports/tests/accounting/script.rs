//! The history of several accounts, a line for each step: a day, a word, names, and `field=value` pairs.
//!
//! - A command's word and fields are those of the journal. `as=x` keeps its entry's number for a later `$x`.
//! - `use NAME SU job=N` is a run, which one with a higher `take` corrects. `refund` and `reprice` name its job.
//! - `! words` at the end of a line is the refusal that it must meet, and `! nothing` says that it appends nothing.
//! - `has NAME FIELD=SU...` is the balance as that day begins, so far as the lines above tell; a field left out is 0.
//! - `unit=UNIT` says which credit a line is about. A run's unit is that of the rate for its `partition`.
//! - `lots NAME KIND/LEFT/EXPIRES/PRICE...` lists its lots then, and `book BOOK SU` is the sum of a book's postings.

use std::collections::BTreeMap;

use hourbook_rules::{Command, Decision};
use hourbook_types::{Policy, RunRecord, Su, Unit};
use serde_json::{Map, Value, json};

use crate::{
    bank::{Bank, the},
    statement::costing,
};

/// Every script is played on 1 March 2027.
#[track_caller]
pub fn play(policy: &Policy, script: &str) -> Bank {
    let mut bank = Bank::new(policy, the("2027-03-01T20:00:00Z"));
    go_on(&mut bank, script);
    bank
}

/// After each step every account is settled, and its postings must equal its fold.
pub fn go_on(bank: &mut Bank, script: &str) {
    let mut labels = BTreeMap::<String, u64>::new();
    for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let line =
            labels.iter().fold(line.to_owned(), |line, (x, seq)| line.replace(&format!("${x}"), &seq.to_string()));
        let (step, outcome) = line.split_once(" ! ").unwrap_or((&line, ""));
        let (pairs, words): (Vec<_>, Vec<_>) = step.split_whitespace().partition(|word| word.contains('='));
        let mut fields: BTreeMap<_, _> = pairs.iter().filter_map(|pair| pair.split_once('=')).collect();
        if matches!(words[1], "has" | "lots" | "book") {
            check(bank, &words, &fields, &line);
            continue;
        }
        let label = fields.remove("as");
        match (bank.ask(command(bank, &words, &fields)), outcome) {
            (Ok(Decision::Append(entry)), "") => labels.extend(label.map(|label| (label.into(), entry.seq))),
            (Ok(Decision::Nothing), "nothing") => {}
            (Err(refusal), words) if !words.is_empty() && refusal.to_string().contains(words) => {}
            (other, _) => panic!("{line}: {other:?}"),
        }
        check_books(bank, &line);
    }
}

fn check_books(bank: &mut Bank, line: &str) {
    for name in Vec::from_iter(bank.state.accounts.keys().map(ToString::to_string)) {
        bank.settle(&name);
        for unit in bank.state.policies.on(bank.state.today(bank.now)).units() {
            let posted = bank.posted_in(&format!("account:{name}"), unit);
            let folded = bank.balance_in(&name, unit, None);
            assert_eq!(posted, folded.balance, "{unit} of {name} after {line}");
        }
    }
    for old in bank.state.aliases.keys() {
        assert_eq!(bank.posted(&format!("account:{old}")), Su::ZERO, "{old} after {line}");
    }
}

fn check(bank: &Bank, words: &[&str], fields: &BTreeMap<&str, &str>, line: &str) {
    let unit = fields.get("unit").map_or(Unit::SU, |unit| the(unit));
    if words[1] == "book" {
        return assert_eq!(bank.posted_in(words[2], unit), the(words[3]), "{line}");
    }
    let b = bank.balance_in(words[2], unit, Some(words[0]));
    if words[1] == "has" {
        let given = |field| the::<Su>(fields.get(field).unwrap_or(&"0"));
        let expected = ["granted", "converted", "purchased", "overdraft", "leeway"].map(given);
        return assert_eq!([b.granted, b.converted, b.purchased, b.overdraft, b.leeway], expected, "{line}");
    }
    let lots = b.lots.iter().map(|lot| {
        let expires = lot.expires.map_or("-".into(), |day| day.to_string());
        let price = lot.price_of(lot.left).map_or("-".into(), |price| price.amount.to_string());
        format!("{}/{}/{expires}/{price}", lot.kind, lot.left)
    });
    assert_eq!(Vec::from_iter(lots), words[3..], "{line}");
}

fn command(bank: &Bank, words: &[&str], fields: &BTreeMap<&str, &str>) -> Command {
    let value = |text: &str| serde_json::from_str(text).ok().filter(|value: &Value| !value.is_f64());
    let pairs = fields.iter().map(|(field, text)| (field.to_string(), value(text).unwrap_or(json!(text))));
    let (mut body, day, verb) = (Map::from_iter(pairs), words[0], words[1]);
    let mut with = |more: Value| {
        body.extend(more.as_object().unwrap().clone());
        Value::Object(body.clone())
    };
    let run_of = |job: &str| {
        let run = bank.runs.iter().find(|run| run.facts.job == Some(the(job)));
        run.map_or(json!({ "job": job, "submit": bank.now }), |run| json!(run.facts.key()))
    };
    let facts = match (verb, &words[2..]) {
        ("use", [name, amount]) => {
            let given = |field, usual| *fields.get(field).unwrap_or(&usual);
            let job = fields.get("job").map_or(1_000 + bank.state.seq as u32, |job| the(job));
            let run = costing(bank, job, the(day), amount);
            let end = run.end.map(|end| end.plus_seconds(the(given("take", "1"))));
            let (account, partition) = (Some(the(name)), Some(the(given("partition", "standard"))));
            return Command::report(RunRecord { account, partition, end, ..run });
        }
        ("refund", [job]) => with(json!({ "cluster": "hpc", "run": run_of(job), "at": day, "reason": "why" })),
        ("reprice", [job]) => json!({ "cluster": "hpc", "run": run_of(job), "reason": "why" }),
        ("reverse", [entry]) => json!({ "entry": the::<u64>(entry), "reason": "why" }),
        ("move_in", names) => {
            let replace = fields.contains_key("replace");
            body.remove("replace");
            let balances = names.iter().map(|name| {
                body.insert("account".into(), json!(name));
                body.clone()
            });
            json!({ "at": day, "replace": replace, "balances": Vec::from_iter(balances) })
        }
        ("pay" | "write_off", [invoice]) => json!([the::<u64>(invoice), with(json!({ "at": day }))]),
        ("stop_charge", [entry]) => json!([the::<u64>(entry), { "at": day }]),
        ("set_billing", [name]) => json!([name, { "billing": with(json!({})), "at": (day != "-").then_some(day) }]),
        ("read_meters", [name, meter, level]) => {
            json!({ "readings": [{ "account": name, "meter": meter, "level": level, "day": day }] })
        }
        ("amend", [name]) => json!([name, { "change": with(json!({})), "reason": "why" }]),
        ("grant" | "purchase", [name, amount]) => json!([name, with(json!({ "amount": amount, "at": day }))]),
        ("rename", [from, to]) => json!([from, with(json!({ "to": to, "reason": "why" }))]),
        ("transfer" | "merge", [from, to]) => json!([from, with(json!({ "to": to, "at": day, "reason": "why" }))]),
        ("close" | "remove_hardware", [name]) => json!([name, with(json!({ "at": day, "reason": "why" }))]),
        (_, [name]) => json!([name, with(json!({ "at": day }))]),
        _ => panic!("cannot read {words:?}"),
    };
    let verb = if verb == "open" { "open_account" } else { verb };
    serde_json::from_value(json!({ verb: facts })).unwrap_or_else(|error| panic!("{words:?}: {error}"))
}
