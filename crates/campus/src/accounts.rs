//! Who runs jobs, and how much each means to spend.

use jiff::{ToSpan, civil::Date};

use crate::dice::Dice;

/// The `hpc3` policy's kinds of account.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Lab,
    Gpu,
    Personal,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Lab => "lab",
            Self::Gpu => "gpu",
            Self::Personal => "personal",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub name: String,
    pub school: &'static str,
    pub kind: Kind,
    pub shares: u32,
    pub logins: Vec<String>,
    /// Up to six months before the year, so that it has had two reallocations when the year ends.
    pub opened: Date,
    pub hardware: Option<Hardware>,
    pub purchase: Option<Purchase>,
    /// Its group's id. Its logins' ids follow.
    pub(crate) id: u32,
    /// Its share of the submissions.
    pub(crate) weight: u64,
    /// What it pays for. The rest of its work goes to the free partitions.
    pub(crate) yearly_su: u64,
}

/// Nodes that an account has owned since it was opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hardware {
    pub nodes: u32,
    pub cores_per_node: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Purchase {
    pub su: u64,
    pub day: Date,
}

struct Habit {
    kind: Kind,
    yearly_su: u64,
    opened_days_before: u64,
    owned_nodes: u32,
    purchased_su: u64,
}

const fn habit(kind: Kind, yearly_su: u64, opened_days_before: u64) -> Habit {
    Habit { kind, yearly_su, opened_days_before, owned_nodes: 0, purchased_su: 0 }
}

/// Sized against `hpc3`. A lab starts in the top bin, so to go up it must first fall, in a first period that lies
/// mostly before the year. The comments give the grants of the second and third periods.
const HABITS: [Habit; 10] = [
    // Lives on its node.
    Habit { owned_nodes: 1, ..habit(Kind::Lab, 590_000, 20) },
    // 50,000, then 75,000.
    habit(Kind::Lab, 96_000, 120),
    // 100,000 both times.
    habit(Kind::Lab, 144_000, 33),
    habit(Kind::Gpu, 52_000, 60),
    // Outgrows the top bin, and buys the rest.
    Habit { purchased_su: 120_000, ..habit(Kind::Lab, 260_000, 45) },
    // 50,000, then 25,000.
    habit(Kind::Lab, 36_000, 75),
    // 50,000, then 75,000, and ends overdrawn.
    habit(Kind::Lab, 146_000, 165),
    // 50,000, then 12,500.
    habit(Kind::Lab, 8_000, 140),
    Habit { purchased_su: 40_000, ..habit(Kind::Gpu, 90_000, 100) },
    habit(Kind::Personal, 800, 8),
];

/// Things and not people, so that no name can be taken for someone's.
const NAMES: [&str; 24] = [
    "kelp", "basalt", "heron", "quasar", "lichen", "delta", "ember", "tundra", "prism", "wren", "coral", "fjord",
    "aspen", "comet", "dune", "geyser", "lotus", "mesa", "nebula", "orchid", "quartz", "reef", "sequoia", "zephyr",
];

const SCHOOLS: [&str; 8] =
    ["biology", "engineering", "physics", "computing", "medicine", "chemistry", "economics", "humanities"];

/// The first ten have the habits as they stand; the others vary them.
pub(crate) fn found(count: usize, first_day: Date, dice: &mut Dice) -> Vec<Account> {
    let schools = &SCHOOLS[..(count / 3).clamp(1, SCHOOLS.len())];
    let account = |rank: usize| {
        let habit = &HABITS[rank % HABITS.len()];
        let (percent, days_before) = match rank < HABITS.len() {
            true => (100, habit.opened_days_before),
            false => (dice.within(10..=110), dice.within(1..=180)),
        };
        let stem = match (NAMES[rank % NAMES.len()], rank / NAMES.len()) {
            (name, 0) => name.to_owned(),
            (name, round) => format!("{name}{}", round + 1),
        };
        let logins = if habit.kind == Kind::Personal { 1 } else { dice.within(2..=if rank < 10 { 3 } else { 6 }) };
        Account {
            name: format!("{stem}-{}", habit.kind.word()),
            school: schools[rank % schools.len()],
            kind: habit.kind,
            shares: dice.weighted(&[(5, 10), (3, 20), (1, 40)]),
            logins: (1..=logins).map(|number| format!("{stem}-u{number}")).collect(),
            opened: first_day - (days_before as i64).days(),
            hardware: (habit.owned_nodes > 0).then_some(Hardware { nodes: habit.owned_nodes, cores_per_node: 48 }),
            purchase: (habit.purchased_su > 0).then(|| Purchase { su: habit.purchased_su, day: first_day + 30.days() }),
            id: 10_000 + 10 * rank as u32,
            // Zipf's law: the busiest tenth of 800 accounts has about 70% of the runs.
            weight: (1 << 32) / (rank as u64 + 3),
            yearly_su: habit.yearly_su * percent / 100,
        }
    };
    (0..count).map(account).collect()
}
