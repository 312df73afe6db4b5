//! Projects, requests and roles.

use hourbook_reports::controls::{Controls, controls};
use hourbook_rules::{Command, Opening};
use hourbook_types::{Policy, ProjectRole, Unit, Verdict, policy::preset};
use serde_json::{Value, json};

use crate::{
    bank::{Bank, shipped, the},
    quoting::preset_with,
};

const DAY_SECONDS: i64 = 86_400;

fn command(facts: Value) -> Command {
    serde_json::from_value(facts).unwrap()
}

fn create(school: &str, department: &str) -> Value {
    let new =
        json!({ "title": "Kelp", "purpose": "research", "school": school, "department": department, "owner": "pia" });
    json!({ "create_project": new })
}

fn with(mut facts: Value, field: &str, value: Value) -> Command {
    facts["create_project"][field] = value;
    command(facts)
}

fn change(change: Value) -> Command {
    command(json!({ "change_project": [1, change] }))
}

fn seat(user: &str, seat: &str) -> Command {
    change(json!({ "seat": { "user": user, "seat": seat } }))
}

fn ask(wish: Value) -> Command {
    command(json!({ "ask": { "wish": wish, "reason": "needed" } }))
}

fn answer(request: u64, verdict: Verdict) -> Command {
    Command::Answer { request, verdict, reason: None }
}

/// With project 1, begun on 10 March 2026.
fn centre(policy: &Policy) -> Bank {
    let mut bank = Bank::new(policy, the("2026-03-10T17:00:00Z"));
    bank.take(command(create("Tandon", "Computer  Science")));
    bank
}

impl Bank {
    fn path_of(&self, name: &str) -> String {
        self.state.ancestry(&the(name)).map(ToString::to_string).collect::<Vec<_>>().join(" < ")
    }

    fn controls_of(&self, name: &str) -> Controls {
        let all = controls(&self.state, &the("hpc"), &[], &Default::default(), self.now);
        all.into_iter().find(|controls| controls.account.as_str() == name).unwrap()
    }

    fn members_in_slurm(&self, name: &str) -> String {
        let members = self.controls_of(name).users.into_iter().filter(|(_, user)| user.is_joining);
        members.map(|(login, _)| login.to_string()).collect::<Vec<_>>().join(" ")
    }

    fn grant_wish(&mut self, wish: Value) {
        let request = self.take(ask(wish)).seq;
        self.take(answer(request, Verdict::Approved));
    }

    fn ends(&self) -> Option<String> {
        self.state.projects[&1].ends.map(|day| day.to_string())
    }
}

#[test]
fn a_project_hangs_below_its_school_and_department() {
    let mut bank = centre(&shipped("nyu"));
    for (school, department) in [("tandon", "computer science"), ("Courant", "Computer Science"), ("law", "law")] {
        bank.take(command(create(school, department)));
    }
    let paths = [1, 2, 3, 4].map(|number| bank.path_of(&format!("pr_{number}_general")));
    let wanted = [
        "pr_1_general < computer-science < tandon < root",
        "pr_2_general < computer-science < tandon < root",
        "pr_3_general < courant-computer-science < courant < root",
        "pr_4_general < law-law < law < root",
    ];
    assert_eq!(paths, wanted);

    bank.open("kelp-lab", "2026-01-01");
    for taken in ["kelp-lab", "root", "computer-science"] {
        bank.refuses(command(create(taken, "x")), "is no school");
    }
    for wrong in ["<b>", "a,b", "pr_9_general", "-x", &"x".repeat(61)] {
        bank.refuses(command(create("tandon", wrong)), "department: use up to 60");
    }
    bank.refuses(with(create("a", "b"), "owner", json!("token:admin")), "owner: give one login");
    bank.refuses(with(create("a", "b"), "title", json!("é".repeat(201))), "at most 200");
}

#[test]
fn a_policy_may_list_the_schools() {
    let mut bank = centre(&preset_with("nyu", "course_months = 6", "schools = { tandon = [\"computer-science\"] }"));
    bank.refuses(command(create("tandom", "computer-science")), "school: give one of tandon");
    bank.refuses(command(create("tandon", "art")), "department: give one of computer-science");
}

#[test]
fn a_new_project_gets_no_grant_unless_the_policy_says_so() {
    assert_eq!(centre(&shipped("hpc3")).balance("pr_1_general", None).available, the("0"));
    let generous = Policy::from_toml(&format!("{}\n[projects]\nkind = \"lab\"", preset("hpc3").unwrap())).unwrap();
    assert_eq!(centre(&generous).balance("pr_1_general", None).available, the("100000"));
}

#[test]
fn a_number_skips_accounts_that_are_there_unless_it_is_to_take_them_over() {
    let mut bank = centre(&shipped("nyu"));
    for name in ["pr_2_general", "pr_2_cds_gpu", "pr_20_general"] {
        bank.take(Command::OpenAccount(the(name), Opening::default()));
    }
    let member = json!({ "change": { "member": { "user": "old", "cap": "5" } }, "reason": "was there" });
    bank.take(command(json!({ "amend": ["pr_2_cds_gpu", member] })));
    bank.take(command(create("a", "b")));
    bank.take(with(create("a", "b"), "number", json!(2)));
    let projects = ["pr_2_general", "pr_2_cds_gpu", "pr_20_general", "pr_3_general"];
    assert_eq!(projects.map(|name| bank.state.project_of(&the(name))), [Some(2), Some(2), None, Some(3)]);
    assert_eq!(bank.members_in_slurm("pr_2_general"), "old pia");
    assert_eq!(bank.state.accounts["pr_2_cds_gpu"].terms.cap("old", Unit::SU), Some(the("5")));
    bank.refuses(with(create("a", "b"), "number", json!(2)), "another project's");
}

#[test]
fn its_people_are_the_members_of_every_account_it_has_or_gets() {
    let mut bank = centre(&shipped("nyu"));
    bank.take(seat("mo", "member"));
    bank.grant_wish(json!({ "resource": { "project": 1, "name": "tandon_gpu" } }));
    bank.take(command(json!({ "rename": ["pr_1_general", { "to": "kelp", "reason": "shorter" }] })));
    bank.take(seat("lu", "manager"));
    bank.take(change(json!({ "remove": "mo" })));
    for (account, may_use_it) in [("kelp", false), ("pr_1_tandon_gpu", true)] {
        let controls = bank.controls_of(account);
        assert_eq!((bank.members_in_slurm(account), controls.parent), ("lu pia".into(), the("computer-science")));
        assert!(bank.state.accounts[account].has_removed(&the("mo")));
        assert_eq!(controls.users["lu"].gated_qos["tandon_gpu"], may_use_it);
        assert!(!controls.users["lu"].gated_qos["cds_gpu"]);
    }

    bank.refuses(change(json!({ "remove": "pia" })), "another owner first");
    bank.refuses(seat("pia", "member"), "another owner first");
    let by_account = json!({ "amend": ["kelp", { "change": { "remove_member": "lu" }, "reason": "left" }] });
    bank.refuses(command(by_account), "use `hourbook project`");
    bank.take(seat("lu", "owner"));
    assert_eq!(
        bank.state.projects[&1].people,
        [(the("lu"), ProjectRole::Owner), (the("pia"), ProjectRole::Manager)].into()
    );
    assert_eq!(bank.state.accounts["kelp"].terms.owner, Some(the("lu")));
}

#[test]
fn a_merge_gives_a_project_no_say_over_the_other_account() {
    let mut bank = centre(&shipped("nyu"));
    bank.open("lab", "2026-01-01");
    bank.take(command(json!({ "merge": ["pr_1_general", { "to": "lab", "reason": "joined" }] })));
    bank.take(seat("mo", "member"));
    assert!(!bank.state.accounts["lab"].admits(&the("mo")));
}

#[test]
fn no_job_starts_after_the_last_day_until_a_renewal() {
    let mut bank = centre(&shipped("nyu"));
    let renewal = json!({ "renewal": { "project": 1 } });
    assert_eq!(bank.ends().unwrap(), "2027-03-09");
    bank.grant_wish(renewal.clone());
    assert_eq!(bank.ends().unwrap(), "2028-03-09", "an early renewal loses no day");

    bank.take(change(json!({ "ends": "2026-03-10" })));
    assert!(!bank.controls_of("pr_1_general").is_frozen);
    bank.now = bank.now.plus_seconds(5 * DAY_SECONDS);
    assert!(bank.controls_of("pr_1_general").is_frozen);
    bank.refuses(ask(json!({ "resource": { "project": 1, "name": "cds_gpu" } })), "has ended");
    bank.grant_wish(renewal.clone());
    assert_eq!((bank.ends().unwrap(), bank.controls_of("pr_1_general").is_frozen), ("2027-03-14".into(), false));

    centre(&shipped("hpc3")).refuses(ask(renewal), "needs no renewal");
}

#[test]
fn what_could_not_be_granted_cannot_be_asked() {
    let mut bank = centre(&shipped("nyu"));
    let qos = |name| json!({ "qos": { "account": "pr_1_general", "name": name } });
    bank.refuses(ask(json!({ "resource": { "project": 1, "name": "moon" } })), "give one of cds_gpu, tandon_gpu");
    bank.refuses(ask(json!({ "resource": { "project": 2, "name": "cds_gpu" } })), "no project 2");
    bank.refuses(ask(qos("tandon_gpu")), "give one of long");
    bank.refuses(ask(json!({ "credit": { "account": "pr_1_general", "amount": "0" } })), "more than 0");
    let request = bank.take(ask(qos("long"))).seq;
    bank.refuses(ask(qos("long")), "still waiting");
    bank.take(answer(request, Verdict::Declined));
    bank.refuses(answer(request, Verdict::Approved), "was declined by ada");
    assert!(!bank.controls_of("pr_1_general").others.gated_qos["long"]);
    bank.grant_wish(qos("long"));
    bank.refuses(ask(qos("long")), "may use long already");

    let small = json!({ "purchase": { "account": "pr_1_general", "amount": "1", "fund": "F" } });
    centre(&shipped("hpc3")).refuses(ask(small), "smallest purchase");
}

#[test]
fn credit_is_approved_once_by_a_deposit_of_its_own_kind_and_account() {
    let mut bank = centre(&shipped("default"));
    let request = bank.take(ask(json!({ "credit": { "account": "pr_1_general", "amount": "50" } }))).seq;
    let deposit = |kind: &str, name| command(json!({ kind: [name, { "amount": "40", "request": request }] }));
    bank.refuses(answer(request, Verdict::Approved), "approved by a deposit");
    bank.refuses(deposit("purchase", "pr_1_general"), "is for a grant of 50 SU");
    bank.refuses(deposit("grant", "tandon"), "is for a grant of 50 SU");
    let entry = bank.take(deposit("grant", "pr_1_general")).seq;
    bank.refuses(deposit("grant", "pr_1_general"), "was approved");
    let ruling = bank.state.requests[&request].ruling.clone().unwrap();
    assert_eq!((ruling.verdict, ruling.amount, ruling.entry), (Verdict::Approved, Some(the("40")), entry));
    assert_eq!(bank.balance("pr_1_general", None).available, the("40"));
}

#[test]
fn a_role_must_be_of_something_that_is_there() {
    let mut bank = centre(&shipped("nyu"));
    let appoint = |role| Command::Appoint { user: the("noor"), role: the(role), reason: the("asked") };
    bank.refuses(appoint("approver:tandon"), "one of cds_gpu, tandon_gpu, long, credit, renewal");
    bank.refuses(appoint("inspector:tandom"), "did you mean tandon");
    bank.refuses(appoint("agent"), "not a person");
    for role in ["Approver: Tandon_GPU", "inspector:tandon", "owner", "finance"] {
        bank.take(appoint(role));
    }
    let held: Vec<_> = bank.state.roles_of(&the("noor")).map(ToString::to_string).collect();
    assert_eq!(held, ["finance", "inspector:tandon", "owner", "approver:tandon_gpu"]);
    for wrong in ["approver", "admin:tandon", "member"] {
        assert!(wrong.parse::<hourbook_types::Appointment>().is_err(), "{wrong}");
    }
}

#[test]
fn a_special_resource_must_be_a_qos_that_needs_approval() {
    let text = preset("nyu").unwrap().replace("cds_gpu = { needs_approval = true }", "");
    assert!(Policy::from_toml(&text).unwrap_err().to_string().contains("add [admission.qos.cds_gpu]"));
}
