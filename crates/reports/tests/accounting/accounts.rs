//! Accounts, their tree, and tokens.

use hourbook_rules::{Command, Decision, Nodes, Opening};
use hourbook_types::{Branch, Digest, MAX_TREE_DEPTH, Role};

use crate::{
    bank::{Bank, shipped, the},
    reports::{at, row},
};

fn open_below(name: &str, parent: &str) -> Command {
    Command::OpenAccount(the(name), Opening { parent: Some(the(parent)), ..Opening::default() })
}

/// `a1` at the top, `a2` below it, and so on.
fn chain(levels: usize) -> Command {
    let name = |level: usize| the(&format!("a{level}"));
    let branch = |level| Branch { parent: (level > 1).then(|| name(level - 1)), ..Branch::default() };
    Command::ImportTree((1..=levels).map(|level| (name(level), branch(level))).collect())
}

#[test]
fn a_run_opens_its_account_unfunded_and_with_no_cycle() {
    let mut bank = Bank::new(&shipped("hpc3"), at(3_600));
    bank.report(&row(0, 0, 3_600, 4));
    let balance = bank.balance("LAB", Some("2030-01-01"));
    assert_eq!((balance.balance, balance.period), (the("-4"), None));
    let nodes = Nodes { nodes: 1, cores_per_node: 48, ..Nodes::default() };
    bank.refuses(Command::AddHardware(the("lab"), Box::new(nodes)), "hourbook account open");
}

#[test]
fn a_wrong_opening_is_refused() {
    let mut bank = Bank::new(&shipped("hpc3"), at(0));
    bank.open("lab", "2026-01-30");
    bank.refuses(Command::OpenAccount(the("LAB"), Opening::default()), "open already, since 2026-01-30");
    let of_no_kind = Opening { kind: Some(the("class")), ..Opening::default() };
    bank.refuses(Command::OpenAccount(the("new"), of_no_kind), "it has [gpu, lab, personal]");
    bank.refuses(open_below("new", "school"), "there is no account school");
    bank.refuses(open_below("new", "new"), "below itself");
    bank.refuses(open_below("root", "lab"), "top of the tree");
}

#[test]
fn a_tree_has_no_loop_and_64_levels_at_most() {
    let mut bank = Bank::new(&shipped("default"), at(0));
    bank.refuses(chain(MAX_TREE_DEPTH + 1), "over 64 levels deep");
    bank.take(chain(MAX_TREE_DEPTH));
    assert_eq!(bank.ask(chain(MAX_TREE_DEPTH)), Ok(Decision::Nothing));
    assert!(bank.state.is_within(&the("a64"), &the("root")));
    bank.take(open_below("beside", "a63"));
    bank.refuses(open_below("below", "a64"), "over 64 levels deep");
    bank.refuses(open_below("a1", "a3"), "below itself");
}

#[test]
fn a_token_is_valid_until_it_expires_or_is_revoked() {
    let mut bank = Bank::new(&shipped("default"), at(0));
    let create = |byte, expires_at| Command::CreateToken {
        made_with: None,
        name: the("ci"),
        role: Role::Agent,
        hash: Digest([byte; 32]),
        expires_at,
    };
    bank.refuses(create(1, Some(at(0))), "expires: give a time in the future");
    bank.take(create(1, Some(at(10))));
    bank.refuses(create(2, None), "is in use");
    assert_eq!([9, 10].map(|second| bank.state.tokens[&Digest([1; 32])].is_valid(at(second))), [true, false]);
    bank.now = at(10);
    bank.take(create(2, None));
    bank.take(Command::RevokeToken { name: the("ci"), user: None });
    assert!(!bank.state.tokens[&Digest([2; 32])].is_valid(at(10)));
    bank.refuses(Command::RevokeToken { name: the("cd"), user: None }, "there is no token cd");
}
