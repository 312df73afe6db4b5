//! Slurm's tree, which its admins and Hourbook both change.

use std::collections::{BTreeMap, BTreeSet};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IteratorRandom};
use serde_json::json;

use super::Site;
use crate::{
    harness::{Ledger, has, repository},
    lab::Lab,
};

const CHANGES: usize = 200;
const SCHOOLS: [&str; 3] = ["root", "science", "eng"];

#[derive(Debug, Clone, PartialEq)]
struct Account {
    parent: String,
    shares: String,
    users: BTreeSet<String>,
}

/// Only the accounts and users whose names begin with `t` are changed.
type Tree = BTreeMap<String, Account>;

struct Admins<'a> {
    site: &'a Site,
    dice: StdRng,
    expected: Tree,
    users: BTreeSet<String>,
    /// In the ledger, where a parent and shares can be given only once.
    opened: BTreeSet<String>,
    /// Accounts and users that were changed since the last sync, and are left alone until the next.
    touched: BTreeSet<String>,
    made: usize,
    conflicts: usize,
}

impl Admins<'_> {
    fn sacctmgr(&self, words: &str) {
        self.site.lab.run(&format!("sacctmgr -i {words}")).exits(0);
    }

    fn hourbook(&self, words: &str) {
        self.site.ledger.run(words).exits(0);
    }

    /// `None` if the dice chose one that cannot be made now.
    fn change(&mut self) -> Option<()> {
        let (kind, in_slurm) = (self.dice.random_range(0..20), self.dice.random_bool(0.5));
        let (shares, parent) = ((self.made + 2).to_string(), SCHOOLS.into_iter().choose(&mut self.dice)?.to_owned());
        if kind < 3 {
            let name = format!("t{}", self.made);
            match in_slurm {
                true => self.sacctmgr(&format!("add account {name} parent={parent} fairshare={shares}")),
                false => self.hourbook(&format!("account open {name} --parent {parent} --shares {shares}")),
            }
            self.opened.extend((!in_slurm).then(|| name.clone()));
            self.touched.insert(name.clone());
            self.expected.insert(name, Account { parent, shares, users: BTreeSet::new() });
            return Some(());
        }
        let name = self.expected.keys().filter(|name| !self.touched.contains(*name)).choose(&mut self.dice)?.clone();
        let user = self.users.iter().filter(|user| !self.touched.contains(*user)).choose(&mut self.dice)?.clone();
        let mut account = self.expected[&name].clone();
        match (kind, in_slurm) {
            (3..=9, true) if account.users.insert(user.clone()) => {
                self.sacctmgr(&format!("add user {user} account={name}"))
            }
            (3..=9, false) if account.users.insert(user.clone()) => {
                self.hourbook(&format!("account add-member {name} {user} --reason test"));
            }
            (3..=13, _) => {
                let user = account.users.iter().find(|user| !self.touched.contains(*user))?.clone();
                account.users.remove(&user);
                match in_slurm {
                    true => self.sacctmgr(&format!("delete user {user} account={name}")),
                    false => self.hourbook(&format!("account remove-member {name} {user} --reason test")),
                }
                self.touched.insert(user);
            }
            (14..=15, true) => {
                self.sacctmgr(&format!("modify account {name} set fairshare={shares}"));
                account.shares = shares;
            }
            (16..=17, true) if account.parent != parent => {
                self.sacctmgr(&format!("modify account {name} set parent={parent}"));
                account.parent = parent;
            }
            (14..=17, false) if self.opened.insert(name.clone()) => {
                self.hourbook(&format!("account open {name} --parent {parent} --shares {shares}"));
                if kind >= 16 {
                    self.sacctmgr(&format!("modify account {name} set fairshare=9999"));
                    self.conflicts += 1;
                }
                (account.parent, account.shares) = (parent, shares);
            }
            (18, true) => {
                self.sacctmgr(&format!("delete account {name}"));
                return self.expected.remove(&name).map(drop);
            }
            (19, _) => return self.rename(&user, in_slurm),
            _ => return None,
        }
        self.touched.extend([name.clone(), user]);
        self.expected.insert(name, account).map(drop)
    }

    fn rename(&mut self, user: &str, in_slurm: bool) -> Option<()> {
        let new = format!("t{}u", self.made);
        match in_slurm {
            true => self.sacctmgr(&format!("modify user where name={user} set NewName={new}")),
            false => self.hourbook(&format!("user rename {user} {new} --reason test")),
        }
        for users in self.expected.values_mut().map(|account| &mut account.users).chain([&mut self.users]) {
            let was_there = users.remove(user);
            users.extend(was_there.then(|| new.clone()));
        }
        self.touched.insert(new).then_some(())
    }

    #[track_caller]
    fn sync_and_compare(&mut self) {
        self.site.agent("sync").exits(0);
        self.touched.clear();
        let mut in_slurm = Tree::new();
        let shown = self.site.lab.run("sacctmgr -nP show assoc format=Account,User,ParentName,Share").exits(0).stdout;
        for line in shown.lines().filter(|line| line.starts_with('t')) {
            let [name, user, parent, shares] = Vec::from_iter(line.split('|').map(String::from)).try_into().unwrap();
            let account = in_slurm.entry(name).or_insert(Account { parent, shares, users: BTreeSet::new() });
            account.users.extend((!user.is_empty()).then_some(user));
        }
        let listed = self.site.ledger.items("account list").into_iter();
        let in_ledger = listed
            .filter(|it| it["name"].as_str().unwrap().starts_with('t') && it["deleted_on"] == json!([]))
            .map(|it| {
                let users = it["members"].as_object().unwrap().keys().cloned().collect();
                let account =
                    Account { parent: it["parent"].as_str().unwrap().into(), shares: it["shares"].to_string(), users };
                (it["name"].as_str().unwrap().to_owned(), account)
            });
        assert_eq!(in_slurm, self.expected, "Slurm, after {} changes", self.made);
        assert_eq!(in_ledger.collect::<Tree>(), self.expected, "the ledger, after {} changes", self.made);
    }
}

#[test]
#[ignore = "needs Slurm"]
fn after_200_changes_on_either_side_both_agree_and_none_is_undone() {
    let site = Site::start(Lab::start(&[]), Ledger::new(""), "");
    let users = BTreeSet::from_iter((0..12).map(|number| format!("tu{number}")));
    let (expected, opened, touched) = Default::default();
    let mut admins = Admins {
        site: &site,
        dice: StdRng::seed_from_u64(13),
        expected,
        users,
        opened,
        touched,
        made: 0,
        conflicts: 0,
    };
    // Slurm keeps a user's default account from being deleted, so all have one that stays.
    admins.sacctmgr(&format!("add user slurm,{} account=cfd", Vec::from_iter(admins.users.clone()).join(",")));
    admins.sync_and_compare();
    while admins.made < CHANGES {
        admins.made += usize::from(admins.change().is_some());
        if admins.touched.len() > 8 || admins.dice.random_bool(0.08) && !admins.touched.is_empty() {
            admins.sync_and_compare();
        }
    }
    admins.sync_and_compare();
    let entries = site.ledger.json("status")["seq"].clone();
    assert_eq!(site.changes(""), [json!(null); 0]);
    let status = site.ledger.json("status");
    assert!(admins.conflicts > 0 && admins.expected.len() > 10);
    assert_eq!(
        (&status["seq"], status["clusters"][0]["conflicts"].as_array().unwrap().len()),
        (&entries, admins.conflicts)
    );
    site.ledger.assert_audit_passes();
}

#[test]
#[ignore = "needs Slurm"]
fn the_hook_knows_what_sacctmgr_has_just_done_and_the_scale_is_kept() {
    let state = tempfile::tempdir().unwrap();
    let lab = Lab::start(&[
        ("EXTRA_CONF", "JobSubmitPlugins=lua"),
        ("HOOK", repository("infra/slurm").to_str().unwrap()),
        ("HOURBOOK_SNAPSHOT", state.path().join("snapshot").to_str().unwrap()),
    ]);
    lab.run(&format!("chown slurm: {}", state.path().display())).exits(0);
    let site = Site::start(lab, Ledger::new(""), "");
    let (lab, ledger, sync) = (&site.lab, &site.ledger, format!("sync --state {}", state.path().display()));
    ledger.json("grant physics 10");
    site.agent(&format!("{sync} --scale 100 --leave gates")).exits(0);
    site.agent(&sync).exits(0).says("nothing to change");
    assert_eq!(site.association("physics", "", "GrpTRESMins").unwrap(), "billing=60000");
    has(&ledger.items("cluster list")[0]["agent"], json!({ "scale": 100, "leave": ["gates"] }));

    lab.run("sacctmgr -i add user nobank account=physics").exits(0);
    lab.run("sacctmgr -i add account fresh").exits(0);
    lab.run("sacctmgr -i add user dave account=fresh").exits(0);
    site.await_controller("fresh", "UserName=dave");
    site.assert_runs("nobank", "-t 5");
    for _ in 0..2 {
        lab.run("as dave sbatch -A fresh -t 60 --wrap true").exits(1).says("account fresh has 0 SU");
        site.agent(&sync).exits(0);
    }
    ledger.run("status").exits(0).says("cfd, chem, fresh");
    assert!(ledger.journal().contains(r#""actor":"cluster:lab""#));

    ledger.json("account remove-member physics bob --reason test");
    site.agent(&sync).exits(0);
    assert_eq!(site.association("physics", "bob", "Share"), None);
    lab.run("sacctmgr -i add user bob account=physics").exits(0);
    site.await_controller("physics", "UserName=bob");
    site.assert_runs("bob", "-t 5");
    site.agent(&sync).exits(0);
    assert!(site.association("physics", "bob", "Share").is_some());
}
