//! Passes over a made-up Slurm. An association is `account/user/partition<parent`, followed by its settings.

use hourbook_reports::controls::{Controls, UserControls};
use hourbook_types::{Instant, Policy};
use serde_json::{Value, json};

use super::*;
use crate::slurm::{Association, Associations, Configuration, Counted, Counter, Pending, Qos, Setting};

struct World {
    survey: Survey,
    associations: Associations,
    counters: Counters,
    claims: Claims,
    busy: BTreeSet<(String, String)>,
    waiting: Vec<Pending>,
    alarm: Option<String>,
    warnings: String,
}

fn place(text: &str) -> AssociationKey {
    let mut names = text.split('/').map(String::from).chain(std::iter::repeat(String::new()));
    let [account, user, partition] = std::array::from_fn(|_| names.next().unwrap());
    AssociationKey { account, user, partition }
}

fn with(mut usual: Value, given: Value) -> Value {
    usual.as_object_mut().unwrap().extend(given.as_object().unwrap().clone());
    usual
}

fn user(given: Value) -> Value {
    with(json!(UserControls { is_joining: true, ..UserControls::default() }), given)
}

fn account(name: &str, given: Value) -> Controls {
    let usual = json!({
        "account": name, "former_names": [], "parent": "root", "is_funded": true, "is_frozen": false, "is_closed": false,
        "is_missing": true, "is_misplaced": false, "users": {}, "others": UserControls::default(), "removed_users": [],
    });
    serde_json::from_value(with(usual, given)).unwrap()
}

impl World {
    fn new(lines: &[&str]) -> Self {
        let associations = ["root qos=normal"].iter().chain(lines).map(|line| {
            let mut words = line.split(' ');
            let name = words.next().unwrap();
            let (name, parent) = name.split_once('<').unwrap_or((name, ""));
            let settings = words.map(|word| word.split_once('=').unwrap());
            let settings = settings.map(|(name, value)| (serde_json::from_value(json!(name)).unwrap(), value.into()));
            (place(name), Association { parent: parent.into(), settings: settings.collect() })
        });
        let mut survey = Survey::made_up(Policy::default(), "AccountingStorageEnforce = limits,safe", &["test"]);
        survey.qos = ["normal", "long", "low"].map(|name| Qos { name: name.into(), ..Qos::default() }).into();
        let (counters, claims, busy, waiting, alarm, warnings) = Default::default();
        Self { survey, associations: associations.collect(), counters, claims, busy, waiting, alarm, warnings }
    }

    fn pass(&mut self, controls: &[Controls]) -> Vec<String> {
        let sight = Sight {
            survey: &self.survey,
            controls,
            associations: &self.associations,
            counters: &self.counters,
            claims: &self.claims.clone().confirmed_by(&self.associations),
            busy: &self.busy,
            uncounted_nodes: &BTreeMap::new(),
            renames: &BTreeMap::new(),
            waiting: &self.waiting,
            leaves_all: false,
        };
        let Drift { changes, claims, warnings, alarm } = drift(sight, plan(sight));
        (self.claims, self.alarm, self.warnings) = (claims, alarm, warnings.join("\n"));
        changes.into_iter().map(|change| self.make(change)).collect()
    }

    fn make(&mut self, change: Change) -> String {
        let AssociationKey { account, user, partition } = change.place();
        let name = format!("{account}/{user}/{partition}").trim_end_matches('/').to_owned();
        match change {
            Change::Add { place, parent } => {
                self.associations.insert(place, Association { parent, ..Association::default() });
                format!("+{name}")
            }
            Change::Remove { place } => self.associations.remove(&place).map(|_| format!("-{name}")).unwrap(),
            Change::Move { place, to, .. } => {
                self.associations.get_mut(&place).unwrap().parent.clone_from(&to);
                format!("{name}<{to}")
            }
            Change::Rename { to, .. } => unreachable!("no test renames {name} to {to}"),
            Change::Set { place, setting, to, .. } => {
                if let Some(counted) = setting.counted() {
                    self.counters.entry((place.clone(), counted)).or_default().limit =
                        to.as_ref().map(|to| to.parse().unwrap());
                }
                let settings = &mut self.associations.get_mut(&place).unwrap().settings;
                settings.remove(&setting);
                settings.extend(to.clone().map(|to| (setting, to)));
                format!("{name} {}={}", json!(setting).as_str().unwrap(), to.unwrap_or_default())
            }
        }
    }

    /// A second pass must change nothing.
    #[track_caller]
    fn check(&mut self, controls: &[Controls], changes: &[&str]) {
        assert_eq!(self.pass(controls), changes);
        assert_eq!(self.pass(controls), [""; 0]);
    }
}

#[test]
fn the_ceiling_is_slurms_counter_and_what_is_available() {
    let mut world = World::new(&["a<root", "stranger<root billing_minutes=7"]);
    let has = |available| [account("a", json!({ "available": available }))];
    world.check(&has("1.51"), &["a billing_minutes=90"]);
    world.counters.insert((place("a"), Counted::Billing), Counter { committed: 500, is_moving: true, limit: None });
    world.check(&has("1"), &["a billing_minutes=560"]);
    world.counters.insert((place("a"), Counted::Billing), Counter { committed: 499, is_moving: true, limit: None });
    world.check(&has("1"), &[]);
    world.check(&has("-1"), &["a billing_minutes=439"]);
    world.survey.configuration = Configuration::default();
    world.check(&has("-1"), &["a billing_minutes=499"]);
    world.counters.clear();
    world.survey.settings.scale = 1_000_000;
    world.check(&has("1000000000000"), &["a billing_minutes=1000000000000000"]);
    world.check(&[account("a", json!({}))], &["a billing_minutes="]);
}

#[test]
fn a_parent_neither_stops_its_children_nor_spends_their_credit() {
    let mut world = World::new(&["top<root", "top/ann", "kid<top", "kid/bo"]);
    let kid = account("kid", json!({ "parent": "top", "available": "2" }));
    let top = |given| [account("top", given), kid.clone()];
    world.check(
        &top(json!({ "available": "0", "is_funded": false })),
        &["kid billing_minutes=120", "top/ann billing_minutes=0"],
    );
    world.check(&top(json!({ "available": "1" })), &["top billing_minutes=180", "top/ann billing_minutes=60"]);
    world.check(&top(json!({ "available": "1", "is_frozen": true })), &["top/ann jobs=0"]);
    world.check(
        &top(json!({ "available": "1" }))[..1],
        &["kid billing_minutes=", "top billing_minutes=", "top/ann jobs="],
    );
}

#[test]
fn a_renamed_child_counts_once_in_its_parents_limit() {
    let mut world = World::new(&["top<root", "old<top"]);
    let kid = account("new", json!({ "parent": "top", "available": "2", "former_names": ["old"] }));
    let changes = ["+new", "new billing_minutes=60", "old billing_minutes=60", "top billing_minutes=180"];
    world.check(&[account("top", json!({ "available": "1" })), kid], &changes);
}

#[test]
fn one_users_part_is_raised_only_after_anothers_is_seen_lowered() {
    let mut world = World::new(&["top<root", "top/ann", "top/bo", "kid<top"]);
    let controls = [account("top", json!({ "available": "2", "is_funded": false }))];
    world.check(&controls, &["top/ann billing_minutes=60", "top/bo billing_minutes=60"]);
    let [account, user, partition, qos] = ["top", "bo", "test", "normal"].map(String::from);
    world.waiting.push(Pending {
        is_due: true,
        wants_whole_nodes: false,
        account,
        user,
        partition,
        qos,
        submit: Instant::EPOCH,
        billing_minutes: 120,
        gpu_minutes: 0,
        run: None,
        lacks_credit: true,
    });
    assert_eq!(world.pass(&controls), ["top/ann billing_minutes=0"]);
    world.check(&controls, &["top/bo billing_minutes=120"]);
}

#[test]
fn an_account_moves_unless_that_would_put_it_below_itself() {
    let mut world = World::new(&["a<root", "b<a", "c<root"]);
    let below = |name, parent| account(name, json!({ "parent": parent, "is_misplaced": true }));
    world.check(&[below("a", "b"), below("c", "b")], &["c<b"]);
    assert!(world.warnings.ends_with("below them: a"), "{}", world.warnings);
}

#[test]
fn a_name_with_capitals_is_added_only_where_slurm_keeps_them() {
    let mut world = World::new(&["a<root"]);
    let controls = [account("a", json!({ "users": { "Ann": user(json!({})) } }))];
    world.check(&controls, &[]);
    assert!(world.warnings.contains("PreserveCaseUser") && world.warnings.contains("Ann"));
    world.survey.keeps_case = true;
    world.check(&controls, &["+a/Ann"]);
}

#[test]
fn what_a_site_set_comes_back_and_what_it_changes_meanwhile_stays() {
    let mut world = World::new(&["a<root jobs=10 shares=30", "b<root jobs=0"]);
    let frozen = |is: bool| [account("a", json!({ "is_frozen": is })), account("b", json!({}))];
    world.check(&frozen(true), &["a jobs=0"]);
    world.check(&frozen(false), &["a jobs=10"]);
    world.check(&frozen(true), &["a jobs=0"]);
    world.associations.get_mut(&place("a")).unwrap().settings.insert(Setting::Jobs, "3".into());
    world.check(&frozen(false), &[]);
}

#[test]
fn members_come_and_go_and_an_old_name_keeps_its_limits() {
    let mut world = World::new(&["old<root", "old/cy", "old/di"]);
    let users = json!({ "ann": user(json!({ "left_of_cap": "0.5" })), "x' y": user(json!({})) });
    let controls = [
        account(
            "a",
            json!({ "parent": "b", "former_names": ["old"], "users": users, "removed_users": ["cy"], "available": "1" }),
        ),
        account("b", json!({ "shares": 4_000_000_000_u32 })),
        account("c:shares=9", json!({})),
    ];
    world.busy.insert(("old".into(), "cy".into()));
    let changes = ["+b", "+a", "+a/ann", "a billing_minutes=30", "a/ann billing_minutes=30", "old billing_minutes=30"];
    world.check(&controls, &[&changes[..], &["old/cy jobs=0", "old/cy submissions=0"]].concat());
    for unfit in ["c:shares=9", "x' y", "Fairshare=4000000000"] {
        assert!(world.warnings.contains(unfit), "{}", world.warnings);
    }
    world.busy.clear();
    world.check(&controls, &["-old/cy"]);
}

#[test]
fn gates_close_and_open_again() {
    let mut world = World::new(&["a<root qos=+long default_qos=normal", "a/ann"]);
    let gated = |closed: &[&str], long: bool, low: Option<&str>| {
        let ann = user(json!({ "closed_partitions": closed, "gated_qos": { "long": long } }));
        [account("a", json!({ "users": { "ann": ann }, "low_qos": low }))]
    };
    world.check(&gated(&[], true, None), &[]);
    let closing =
        ["+a/ann/test", "a/ann qos=normal", "a/ann/test shares=parent", "a/ann/test jobs=0", "a/ann/test qos=normal"];
    world.check(&gated(&["Test", "elsewhere"], false, None), &closing);
    world.check(&gated(&[], true, Some("low")), &["a/ann qos=low", "a/ann default_qos=low", "-a/ann/test"]);
    world.check(&gated(&[], true, None), &["a/ann qos=", "a/ann default_qos="]);
}

#[test]
fn blocking_or_removing_many_raises_the_alarm() {
    let names = Vec::from_iter((0..20).map(|number| format!("a{number}")));
    let lines = Vec::from_iter(names.iter().flat_map(|name| [format!("{name}<root"), format!("{name}/ann")]));
    for (count, given, is_drastic) in [
        (5, json!({ "available": "0" }), false),
        (6, json!({ "available": "0" }), true),
        (6, json!({ "is_frozen": true }), true),
        (6, json!({ "node_cap": 0 }), true),
        (6, json!({ "removed_users": ["ann"] }), true),
        (20, json!({ "available": "1" }), false),
    ] {
        let mut world = World::new(&Vec::from_iter(lines.iter().map(String::as_str)));
        let each = names
            .iter()
            .enumerate()
            .map(|(at, name)| account(name, if at < count { given.clone() } else { json!({}) }));
        world.pass(&Vec::from_iter(each));
        assert_eq!(world.alarm.is_some(), is_drastic, "{count} with {given}");
    }
}

#[test]
fn each_unit_has_its_own_limit_on_an_account_and_on_a_capped_member() {
    let mut world = World::new(&["a<root", "a/ann"]);
    let policy = "rates = [{ partitions = ['gpu'], unit = 'gpu-hour', gpu = 2 }, { core = 1 }]";
    let partitions = ["cpu", "gpu TRES=gres/gpu=4"];
    world.survey = Survey::made_up(Policy::from_toml(policy).unwrap(), "GresTypes = gpu", &partitions);
    let ann = user(json!({ "left_of_caps": { "gpu-hour": "1" } }));
    let has = json!({ "available": "2", "units": { "gpu-hour": { "available": "9", "part": "3" } }, "users": { "ann": ann } });
    world.check(&[account("a", has)], &["a billing_minutes=120", "a gpu_minutes=90", "a/ann gpu_minutes=30"]);
}
