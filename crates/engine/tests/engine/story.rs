//! Makes up a bank's year: every command of its daily work, among runs that come late or are corrected.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use hourbook_rules::{
    Amendment, Change, Charge, Closure, Command, Grant, MeterReading, MoveIn, Nodes, Opening, Purchase, RefundRun,
    RemoveNodes, StorageSale, Succession, Transfer,
    credit::{
        account::Fate,
        lots::{LotId, Origin},
        moving_in::{CarriedLot, OpeningBalance},
    },
};
use hourbook_types::{
    Feed, JobId, Policy, RunRecord,
    policy::{LotKind, Meter, Rate, preset},
};

use crate::{
    ledger::{DAY, HOUR, at, hour, the},
    model::day,
};

const MOVE_DAY: i64 = 100;
/// From this day `highmem` costs 3 SU a core, and so does `novel`, which had no price.
const POLICY_DAY: i64 = 150;
const SLURM_NAMES: [&str; 6] = ["kelp", "reef", "tide", "cove", "lagoon", "stray"];

/// SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    pub fn roll(&mut self, range: Range<i64>) -> i64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        range.start + ((mixed ^ mixed >> 31) % (range.end - range.start) as u64) as i64
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.roll(0..items.len() as i64) as usize]
    }

    pub fn one_in(&mut self, count: i64) -> bool {
        self.roll(0..count) == 0
    }
}

/// Makes a command from the number of each earlier step's entry.
type Maker = Box<dyn Fn(&[u64]) -> Command>;

pub struct Step {
    pub command: Maker,
    /// The steps that it needs in order to be accepted.
    pub after: Vec<usize>,
}

pub struct Story {
    pub steps: Vec<Step>,
    /// What its runs come to cost, and what comes to be refunded, in whole SU.
    pub charged: i64,
    pub refunded: i64,
    dice: Dice,
    /// A merge adds up the levels that are known by then, so it waits for these steps.
    readings: Vec<usize>,
    /// For each present name, the step that made it and then all that use it.
    named: BTreeMap<&'static str, Vec<usize>>,
}

impl Story {
    pub fn new(seed: u64) -> Self {
        let mut story = Self {
            steps: Vec::new(),
            charged: 0,
            refunded: 0,
            dice: Dice(seed),
            readings: Vec::new(),
            named: BTreeMap::new(),
        };
        story.open();
        let policy = story.change_policy();
        (0..14).for_each(|number| story.run(2_000 + number, policy));
        story.bill(policy);
        story.deal();
        story.change_accounts();
        story
    }

    fn add_with(&mut self, names: &[&'static str], after: &[usize], command: Maker) -> usize {
        let (place, mut after) = (self.steps.len(), after.to_vec());
        for name in names {
            let uses = self.named.entry(name).or_default();
            after.extend(uses.first());
            uses.push(place);
        }
        self.steps.push(Step { command, after });
        place
    }

    fn add(&mut self, names: &[&'static str], after: &[usize], command: Command) -> usize {
        self.add_with(names, after, Box::new(move |_| command.clone()))
    }

    fn any_but(&mut self, unwanted: &[&str]) -> &'static str {
        let names: Vec<_> = self.named.keys().copied().filter(|name| !unwanted.contains(name)).collect();
        self.dice.pick(&names)
    }

    /// Whether it is reversed.
    fn maybe_reverse(&mut self, step: usize, after: &[usize]) -> bool {
        let is_mistake = self.dice.one_in(4);
        if is_mistake {
            let reverse = move |seqs: &[u64]| Command::Reverse { entry: seqs[step], reason: the("a slip") };
            self.add_with(&[], &[&[step], after].concat(), Box::new(reverse));
        }
        is_mistake
    }

    fn open(&mut self) {
        for (name, kind) in [("kelp", "lab"), ("reef", "lab"), ("tide", self.dice.pick(&["lab", "personal"]))] {
            let at = Some(day(self.dice.roll(0..60)));
            let opening = Opening { at, kind: Some(the(kind)), ..Opening::default() };
            self.add(&[name], &[], Command::OpenAccount(the(name), opening));
        }
        for replace in [false, true] {
            let lot = |kind| CarriedLot { kind, remainder: the("7000"), price: None, expires: None };
            let balance = OpeningBalance {
                account: the("cove"),
                kind: None,
                anniversary: Some(day(self.dice.roll(-300..300))),
                bin: Some(the(self.dice.pick(&["25000", "50000"]))),
                grant_used: the(&self.dice.roll(0..25_000).to_string()),
                overdraft: the(self.dice.pick(&["0", "0", "900"])),
                lots: LotKind::ALL.iter().copied().map(lot).collect(),
            };
            self.add(
                &["cove"],
                &[],
                Command::MoveIn(MoveIn { at: day(MOVE_DAY), replace, balances: vec![balance], unit: None }),
            );
        }
    }

    fn change_policy(&mut self) -> usize {
        let mut policy = Policy::from_toml(preset("hpc3").unwrap()).unwrap();
        policy.timezone = the("Etc/GMT+8");
        let partitions = vec![the("highmem"), the("novel")];
        policy.finance.usage_price_per_su = self.dice.one_in(2).then(|| the("0.02"));
        let disk = Meter {
            measure: the("TB"),
            free: the("1"),
            su_per_hour: Some(the("0.7")),
            unit: None,
            price_per_month: None,
        };
        policy.meters.insert(the("disk"), disk);
        policy.rates.insert(0, Rate { partitions, core: the("3"), ..Rate::default() });
        self.add(&[], &[], Command::SetPolicy { policy: Arc::new(policy), from: Some(day(POLICY_DAY)), reason: None })
    }

    /// A message says that it ran for an hour. Then sacct says two, perhaps of another size and account.
    fn run(&mut self, job: u32, policy: usize) {
        let dice = &mut self.dice;
        let (starts, cpus, name) = (dice.roll(0..340), dice.roll(1_000..30_000), dice.pick(&SLURM_NAMES));
        let is_new_rate = starts >= POLICY_DAY;
        let partition = if is_new_rate && dice.one_in(3) { "novel" } else { "highmem" };
        let row = RunRecord {
            account: Some(the(name)),
            partition: Some(the(partition)),
            shown: Some(JobId::Task(1_900, job)),
            end: Some(at(starts * DAY + 2 * HOUR)),
            elapsed_seconds: 7_200,
            ..hour(job, starts * DAY, cpus as u32)
        };
        let message = RunRecord {
            feed: Feed::Message,
            job: row.job.filter(|_| dice.one_in(2)),
            account: Some(the(if dice.one_in(2) { name } else { dice.pick(&SLURM_NAMES) })),
            cpus: dice.pick(&[row.cpus, 4 * row.cpus]),
            end: Some(at(starts * DAY + HOUR)),
            elapsed_seconds: 3_600,
            ..row.clone()
        };
        let (cluster, run, charge) = (row.cluster.clone(), message.key(), 2 * cpus * if is_new_rate { 3 } else { 1 });
        self.charged += charge;
        let mut after = vec![self.add(&[], &[], Command::report(message))];
        self.add(&[], &[], Command::report(row));
        let reprice = self.add(&[], &[policy], Command::Reprice { cluster: cluster.clone(), run, reason: the("new") });
        after.extend((partition == "novel").then_some(reprice));

        let mut refunded = 0;
        for asked in [Some(400), None] {
            if self.dice.one_in(2) {
                let at = Some(day(self.dice.roll(starts.max(MOVE_DAY)..370)));
                let amount = asked.map(|amount: i64| the(&amount.to_string()));
                let order = RefundRun { cluster: cluster.clone(), run, amount, at, reason: the("a node failed") };
                let refund = self.add(&[], &after, Command::Refund(order));
                after.push(refund);
                if !self.maybe_reverse(refund, &[]) {
                    refunded = asked.unwrap_or(charge);
                }
            }
        }
        self.refunded += refunded;
    }

    /// Levels that draw credit, and charges by hand.
    fn bill(&mut self, policy: usize) {
        for turn in 0..4 {
            let (name, day) = (self.any_but(&[]), day(POLICY_DAY + 50 * turn + self.dice.roll(0..50)));
            let [level, amount] = [0..90, 1..40_000].map(|range| self.dice.roll(range).to_string());
            let readings = vec![MeterReading { account: the(name), meter: the("disk"), level: the(&level), day }];
            let read = self.add(&[name], &[policy], Command::ReadMeters { readings, reason: None });
            self.readings.push(read);
            let order =
                Charge { amount: Some(the(&amount)), at: Some(day), each_month: turn == 0, ..Charge::default() };
            let charged = self.add(&[name], &[], Command::Charge(the(name), order));
            self.maybe_reverse(charged, &[]);
        }
    }

    /// One of each command that needs only open accounts.
    fn deal(&mut self) {
        let amount = the(&self.dice.roll(10_000..60_000).to_string());
        for turn in 0..3 {
            let (name, at) = (self.any_but(&[]), Some(day(self.dice.roll(MOVE_DAY..370))));
            let command = match turn {
                0 => Command::Grant(the(name), Grant { amount, at, ..Grant::default() }),
                1 => Command::Purchase(the(name), Purchase { amount, at, ..Purchase::default() }),
                _ => Command::SellStorage(the(name), StorageSale { terabytes: 5, at, ..StorageSale::default() }),
            };
            let step = self.add(&[name], &[], command);
            self.maybe_reverse(step, &[]);
        }

        let (buyer, asset, starts) = (self.any_but(&[]), format!("rack{}", self.steps.len()), self.dice.roll(0..300));
        let partner = self.any_but(&[buyer]);
        let (at, split) = (Some(day(starts)), [(the(partner), the("33.3"))].into());
        let nodes = Nodes { nodes: 3, cores_per_node: 2, at, asset: Some(the(&asset)), split, ..Nodes::default() };
        let bought = self.add(&[buyer, partner], &[], Command::AddHardware(the(buyer), Box::new(nodes)));
        let removals = [false, true].map(|returned| {
            let at = Some(day(self.dice.roll(starts..700)));
            let order = RemoveNodes { returned, nodes: Some(1), at, reason: the("worn") };
            self.add(&[], &[bought], Command::RemoveHardware(the(&asset), order))
        });
        self.maybe_reverse(bought, &removals);

        let (name, mut after) = (self.any_but(&[]), Vec::new());
        for change in [
            Change::Owner(the(&asset)),
            Change::Member { user: the(&asset), cap: Some(amount), unit: None },
            Change::RemoveMember(the(&asset)),
            Change::Frozen(true),
            Change::Qos { name: the("high"), approved: true },
        ] {
            after =
                vec![self.add(&[name], &after, Command::Amend(the(name), Amendment { change, reason: the("asked") }))];
        }
    }

    /// From the lot that the step `bought` made, which the step `merged` may have passed on.
    fn transfer(&mut self, from: &'static str, bought: usize, merged: Option<usize>, days: Range<i64>) {
        let (to, at) = (self.any_but(&[from]), Some(day(self.dice.roll(days))));
        let amount = Some(the(&self.dice.roll(1..50_000).to_string()));
        let command = move |seqs: &[u64]| {
            let lot = Some(LotId { origin: Origin::Entry(seqs[bought]), merge: merged.map(|step| seqs[step]) });
            Command::Transfer(
                the(from),
                Transfer { to: the(to), amount, unit: None, lot, kind: None, at, reason: the("shared") },
            )
        };
        self.add_with(&[from, to], &Vec::from_iter(merged.into_iter().chain([bought])), Box::new(command));
    }

    /// A merge on that day, or else a rename. The old name is of no use after it.
    fn succeed(&mut self, from: &'static str, to: &'static str, merged_on: Option<i64>) -> usize {
        let order = Succession { to: the(to), at: merged_on.map(day), reason: the("reorganised") };
        let command = if merged_on.is_some() { Command::Merge } else { Command::Rename };
        let uses = [self.named.remove(from).unwrap(), self.readings.clone()].concat();
        self.add(&[to], &uses, command(the(from), order))
    }

    fn change_accounts(&mut self) {
        self.succeed("reef", "lagoon", None);
        // No run can use all of it, so a transfer from it is accepted in any order.
        let (giver, plenty) = (self.any_but(&[]), the("100000000"));
        let purchase = Purchase { amount: plenty, at: Some(day(MOVE_DAY)), ..Purchase::default() };
        let bought = self.add(&[giver], &[], Command::Purchase(the(giver), purchase));
        (0..2).for_each(|_| self.transfer(giver, bought, None, MOVE_DAY..200));

        let host = self.any_but(&[]);
        self.add(&["stray"], &[], Command::report(RunRecord { account: Some(the("stray")), ..hour(1_999, 0, 5) }));
        self.charged += 5;
        self.succeed("stray", host, Some(0));

        let (from, first_day) = (self.any_but(&[]), self.dice.roll(200..280));
        let to = self.any_but(&[from]);
        let merged = self.succeed(from, to, Some(first_day));
        let (giver, merged) = if giver == from { (to, Some(merged)) } else { (giver, None) };
        self.transfer(giver, bought, merged, first_day..first_day + 2);
        self.deal();

        let (from, second_day) = (self.any_but(&[]), self.dice.roll(280..360));
        let to = self.any_but(&[from]);
        self.succeed(from, to, Some(second_day));

        let name = self.any_but(&[]);
        let (at, purchased) = (Some(day(self.dice.roll(370..420))), Some(self.dice.pick(Fate::ALL)));
        let uses = self.named[name].clone();
        self.add(&[], &uses, Command::Close(the(name), Closure { purchased, at, reason: the("ended") }));
    }
}
