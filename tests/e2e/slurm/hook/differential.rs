//! The hook against `quote`, on seeded requests.
//!
//! It must refuse exactly what a quote refuses while nothing runs, with as many reasons and at the same cost. Jobs are
//! then started, and what a quote refuses only because of them must wait.

use std::{fs, process::Command};

use hourbook_reports::quote::{Quote, TimeLimit};
use hourbook_slurm::sbatch::Flags;
use hourbook_types::{Policy, Su, policy::preset};
use jiff::{Timestamp, ToSpan};
use rand::{SeedableRng, rngs::StdRng};

use super::{Bank, requests::Request, stand_in::Answer};
use crate::harness::repository;

const REQUESTS: usize = 600;
const BOUNDARIES: usize = 8;
const ACCOUNTS: &str =
    "rich rich rich RICH old-name heavy heavy busy busy team team team solo poor owing frozen closed";
const USERS: &str = "ines ines ines tomo rafa olga";
/// Every policy must come to each of these.
const COMMON_WORDS: [&str; 6] = ["is frozen", "was closed", "not a member", "your cap", "must wait", "longest time"];

fn days_ago(days: i64) -> Timestamp {
    Timestamp::now() - (24 * days).hours()
}

fn row(id: u32, who: &str, partition: &str, nodes: u32, limit_hours: i64, times: &str) -> String {
    let tres = format!("cpu={},gres/gpu:volta=1,gres/gpu=1,mem=4G,node={nodes}", nodes * 4);
    format!("tern|{id}|{id}|{who}|{partition}|normal|{times}|{}|n1|{tres}", limit_hours * 60)
}

fn ended(id: u32, who: &str, partition: &str, nodes: u32, hours: i64, days_since: i64) -> String {
    let (start, seconds) = (days_ago(days_since).as_second(), hours * 3_600);
    row(id, who, partition, nodes, hours, &format!("COMPLETED|{start}|{start}|{}|{seconds}", start + seconds))
}

/// On one node, so that it holds credit and fills no node cap.
fn running(id: u32, who: &str, partition: &str, limit_hours: i64) -> String {
    let start = days_ago(0).as_second();
    row(id, who, partition, 1, limit_hours, &format!("RUNNING|{start}|{start}|Unknown|0"))
}

/// An account in each state that a rule looks at. `partition` has a price.
fn furnish(bank: &Bank, policy: &Policy, partition: &str) {
    let edges = (0..BOUNDARIES).flat_map(|place| [format!("exact{place}"), format!("short{place}")]);
    let names = "old-name heavy busy team solo poor owing frozen closed".split(' ').map(String::from).chain(edges);
    let accounts: String = names.map(|name| format!("Account - '{name}':Fairshare=1\n")).collect();
    let users = "Parent - 'heavy'\nUser - 'ines':Fairshare=1\nUser - 'tomo':Fairshare=900\n\
                 User - 'rafa'\nUser - 'olga'\nParent - 'team'\nUser - 'rafa'\n";
    bank.ledger.write("tree.cfg", format!("Cluster - 'tern'\nParent - 'root'\n{accounts}{users}"));
    let (opened, kind) = (days_ago(200).strftime("%F"), policy.kinds.keys().find(|kind| kind.as_str() != "lab"));
    let kind = kind.map_or("lab", |kind| kind.as_str());
    bank.run(&format!(
        "account import tree.cfg
         account open team --at {opened}
         account open solo --kind {kind} --at {opened}
         account open old-name --at {opened}
         account open heavy --at {opened}
         grant owing 1 --at {opened}
         account rename old-name rich --reason test
         grant rich 900000000
         grant heavy 9000000
         grant busy 500
         grant team 50000
         grant solo 3000
         grant poor 20.5
         hardware add root --nodes 200 --cores-per-node 64 --at {opened}
         hardware add rich --nodes 4 --cores-per-node 64 --price 900000 --at {opened}
         hardware add team --nodes 3 --cores-per-node 64 --price 90000 --at {opened}
         hardware add heavy --nodes 2 --cores-per-node 64 --price 10 --at {opened}
         account add-member team ines --cap 900 --reason test
         account add-member team tomo --reason test
         account owner team olga --reason test
         account remove-member team rafa --reason test
         account remove-member heavy rafa --reason test
         account remove-member heavy olga --reason test
         account freeze frozen --reason '100% \"unpaid\" ]] %s =\\'
         account close closed --reason test"
    ));
    for unit in &policy.units()[1..] {
        let grants = [("rich", 900_000), ("heavy", 700), ("busy", 300), ("team", 40_000), ("solo", 9)];
        grants.iter().for_each(|(name, amount)| bank.run(&format!("grant {name} {amount} --unit {}", unit.code())));
        bank.run(&format!("account add-member team ines --cap 60 --unit {} --reason test", unit.code()));
    }
    if policy.admission.qos.contains_key("long") {
        bank.run("account approve rich long --reason test\n account approve heavy long --reason test");
    }
    bank.ledger.import_rows(&[
        ended(1, "ines|heavy", partition, 100, 40, 3),
        ended(2, "ines|owing", partition, 1, 2, 3),
        ended(3, "ines|team", partition, 1, 7, 190),
        ended(4, "ines|team", partition, 1, 3, 2),
        ended(5, "tomo|team", partition, 1, 5, 2),
    ]);
}

/// Pairs of requests: one with exactly the credit or cap that it needs, and one a millionth short.
fn boundaries(bank: &Bank, requests: &[Request]) -> Vec<Request> {
    let on_team = requests.iter().map(|request| request.with("account", "team").by("tomo"));
    let quoted = on_team.map(|request| (bank.quote(&request.user, request.pairs()), request));
    let paid = quoted.filter(|(quote, _)| quote.allowed && quote.cost > "0.001".parse().unwrap());
    let mut found = Vec::new();
    for (place, (quote, request)) in paid.take(BOUNDARIES).enumerate() {
        for (name, su) in [("exact", quote.cost), ("short", quote.cost - "0.000001".parse::<Su>().unwrap())] {
            let name = format!("{name}{place}");
            let amount = format!("{su} --unit {}", quote.unit.code());
            bank.run(&format!("grant {name} {amount}\n account add-member team {name} --cap {amount} --reason test"));
            found.extend([request.with("account", &name), request.by(&name)]);
        }
    }
    assert_eq!(found.len(), 4 * BOUNDARIES);
    found
}

fn compare(bank: &Bank, request: &Request, idle: &Quote, answer: &Answer) {
    let context = format!("{request:?}\n{answer:#?}\n{idle:#?}");
    let found = (answer.is_refused, answer.cost.as_str(), answer.logged.as_str());
    assert_eq!(found, (!idle.allowed, idle.cost.to_string().as_str(), ""), "{context}");
    let longest = answer.told.split_once("passes now is -t ").map(|(_, rest)| rest.lines().next().unwrap());
    if answer.is_refused {
        assert_eq!(answer.told.lines().count() - 2 - usize::from(longest.is_some()), idle.reasons.len(), "{context}");
    } else {
        let busy = bank.quote(&request.user, request.pairs());
        assert_eq!(answer.told.contains("must wait"), !busy.allowed, "{context}\n{busy:#?}");
    }
    if let Some(longest) = longest {
        let mut flags = Flags::default();
        flags.set("time", longest).unwrap();
        let Some(TimeLimit::Minutes(minutes)) = flags.request().unwrap().time else { panic!("{context}") };
        let [at, over] = [minutes, minutes + 1]
            .map(|minutes| bank.quote(&request.user, request.with("time", &minutes.to_string()).pairs()));
        assert!(at.allowed && !over.allowed, "{context}\n{at:#?}\n{over:#?}");
    }
}

/// `own_words` are those of the policy's own rules, which the requests must come to.
fn check(file: &str, partition: &str, own_words: &[&str]) {
    let (policy, bank, mut dice) =
        (Policy::from_toml(file).unwrap(), Bank::new(file, "tern"), StdRng::seed_from_u64(4));
    furnish(&bank, &policy, partition);
    let mut requests: Vec<_> = (0..REQUESTS).map(|_| Request::made_up(&mut dice, &policy, ACCOUNTS, USERS)).collect();
    requests.extend(boundaries(&bank, &requests));
    let idle: Vec<_> = requests.iter().map(|request| bank.quote(&request.user, request.pairs())).collect();
    bank.ledger.import_rows(&[running(6, "ines|busy", partition, 10), running(7, "ines|team", partition, 850)]);
    bank.refresh();

    let later_luas = ["lua5.3", "lua5.4"].into_iter().filter(|lua| Command::new(lua).arg("-v").output().is_ok());
    let (mut hook, mut others) = (bank.hook("lua5.1"), Vec::from_iter(later_luas.map(|lua| bank.hook(lua))));
    let mut all_told = String::new();
    for (request, idle) in requests.iter().zip(&idle) {
        let call = format!("{} with_cost=1", request.job_desc());
        let answer = hook.call(&call);
        compare(&bank, request, idle, &answer);
        others.iter_mut().for_each(|other| assert_eq!(other.call(&call), answer));
        all_told += &answer.told;
    }
    let unseen = Vec::from_iter(COMMON_WORDS.iter().chain(own_words).filter(|words| !all_told.contains(**words)));
    assert!(unseen.is_empty(), "no request came to {unseen:?}");
    assert!(idle.iter().filter(|quote| quote.allowed).count() > REQUESTS / 12, "too few requests pass");
}

#[test]
#[ignore = "needs lua5.1"]
fn under_default() {
    check(preset("default").unwrap(), "cpu", &["add credit", "has -"]);
}

#[test]
#[ignore = "needs lua5.1"]
fn under_hpc3() {
    check(preset("hpc3").unwrap(), "standard", &["add credit", "is of kind", "no GPUs on", "may run for", "no price"]);
}

#[test]
#[ignore = "needs lua5.1"]
fn under_nova() {
    check(preset("nova").unwrap(), "nova", &["under warranty", "does not count", "A node of", "raise --nodes"]);
}

#[test]
#[ignore = "needs lua5.1"]
fn under_nova_that_stops_a_group_past_its_allocation() {
    let file = preset("nova").unwrap().replace("past_allocation = \"ranks_lower\"", "past_allocation = \"stops\"");
    check(&file, "nova", &["has used its allocation"]);
}

#[test]
#[ignore = "needs lua5.1"]
fn under_phoenix() {
    let words = ["A fairshare factor", "needs approval", "factor over", "goes with", "must use a GPU", "The GPUs on"];
    check(preset("phoenix").unwrap(), "cpu", &words);
}

#[test]
#[ignore = "needs lua5.1"]
fn under_matrix() {
    check(preset("matrix").unwrap(), "pbatch", &["node limit", "A user on", "MiB of memory"]);
}

#[test]
#[ignore = "needs lua5.1"]
fn under_nyu() {
    check(preset("nyu").unwrap(), "cpu", &["meets the constraint", "needs a GPU"]);
}

#[test]
#[ignore = "needs lua5.1"]
fn under_a_policy_with_every_kind_of_price() {
    check(include_str!("intricate.toml"), "Mixed", &["in QOS low", "is of kind", "no price", "at least 3"]);
}

#[test]
#[ignore = "needs lua5.1"]
fn under_a_policy_with_units_threads_and_exact_prices() {
    let words = ["GPU hour for its", "big-mem is left of your cap", "of gres/nvme", "kepler and volta", "has 16 cores"];
    for release in ["", "slurm_release = '22.05'", "slurm_release = '26.05'"] {
        check(&include_str!("units.toml").replace("[admission]", &format!("[admission]\n{release}")), "smt", &words);
    }
}

#[test]
#[ignore = "needs lua5.1"]
fn prices_under_each_example_policy() {
    let examples = Vec::from_iter(fs::read_dir(repository("examples/policies")).unwrap().map(|it| it.unwrap().path()));
    assert!(examples.len() >= 10);
    for file in examples.iter().map(|path| fs::read_to_string(path).unwrap()) {
        let policy = Policy::from_toml(&file).unwrap();
        let cluster = policy.rates[0].clusters.first().map_or("tern", |name| name.as_str());
        let (bank, mut dice) = (Bank::new(&file, cluster), StdRng::seed_from_u64(4));
        bank.run("account open kelp\n account open m1_g\n grant kelp 500");
        bank.refresh();
        let (mut hook, mut priced) = (bank.hook("lua5.1"), 0);
        for request in (0..REQUESTS / 6).map(|_| Request::made_up(&mut dice, &policy, "kelp m1_g", USERS)) {
            let quote = bank.quote(&request.user, request.pairs());
            compare(&bank, &request, &quote, &hook.call(&format!("{} with_cost=1", request.job_desc())));
            priced += usize::from(!quote.cost.is_zero());
        }
        assert!(priced > REQUESTS / 60, "{:?}: too few requests have a price", policy.name);
    }
}
