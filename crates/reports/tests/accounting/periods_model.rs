//! Seeded terms and histories in two units, arriving in any order, against a plain model that walks day by day.

use hourbook_types::{Day, Unit, divide_half_even};

use crate::{
    bank::{Bank, the, toml},
    money_model::Dice,
    script::{go_on, play},
    units::TWO_UNITS,
};

const SU: i128 = 1_000_000;
const DAYS: i64 = 700;
/// Each with the partition whose runs draw on it.
const UNITS: [(&str, &str); 2] = [("SU", "standard"), ("gpu-hour", "gpu")];

fn day(number: i64) -> Day {
    the::<Day>("2025-03-01").plus_days(number as i32)
}

fn pick<T: Copy>(dice: &mut Dice, of: &[T]) -> T {
    of[dice.below(of.len() as i64) as usize]
}

struct Terms {
    opened: Day,
    months: u32,
    starts: &'static str,
    first_period: &'static str,
    carry: u32,
    forgives: bool,
    until_percent: i128,
    /// After so many months, under so many percent, so many percent.
    cuts: Vec<(u32, i128, i128)>,
    grants: [i128; 2],
}

impl Terms {
    fn drawn(dice: &mut Dice) -> Self {
        let months = pick(dice, &[1, 3, 4, 6, 12]);
        let cuts = [(1, 20, 35), (1, 60, 7), (2, 50, 50)].into_iter().filter(|cut| cut.0 < months && dice.below(3) > 0);
        Self {
            cuts: cuts.collect(),
            opened: day(dice.below(90)),
            months,
            starts: pick(dice, &["01-01", "06-01", "02-15", "08-31"]),
            first_period: pick(dice, &["whole", "by_months", "by_days"]),
            carry: pick(dice, &[0, 0, 1, 2]),
            forgives: pick(dice, &[false, true]),
            until_percent: pick(dice, &[100, 130]),
            grants: [1 + i128::from(dice.below(900)), 1 + i128::from(dice.below(300))],
        }
    }

    fn policy(&self) -> String {
        let Self { months, starts, first_period, carry, until_percent, grants: [cpu, gpu], .. } = self;
        let cuts = self.cuts.iter().map(|(after, under, cut)| {
            format!("{{ after_months = {after}, under_percent = {under}, cut_percent = {cut} }}")
        });
        format!(
            "{TWO_UNITS}
            [credit]\ndefault_kind = 'lab'\ncycle_months = {months}\ncycle_starts = '{starts}'\ncuts = [{}]
            [kinds.lab]\nfirst_period = '{first_period}'\ncarry_periods = {carry}\noverdraft = '{}'
            until_used_percent = {until_percent}\nperiod_grant = {cpu}\nunits.gpu-hour.period_grant = {gpu}",
            Vec::from_iter(cuts).join(", "),
            if self.forgives { "forgiven" } else { "repaid" },
        )
    }

    /// The first day of the month that is so many into the period of `today`.
    fn month(&self, today: Day, into: u32) -> Day {
        let first = the::<Day>(&format!("2023-{}", self.starts));
        let before = (0..).step_by(self.months as usize).find(|n| first.plus_months(n + self.months) > today);
        first.plus_months(before.unwrap() + into)
    }

    /// Of a grant that begins today.
    fn part(&self, whole: i128, today: Day) -> i128 {
        let starts = self.month(today, 0);
        let ends = self.month(today, self.months);
        let (left, of) = match self.first_period {
            "by_days" => (ends - today, ends - starts),
            "by_months" => {
                ((1..=self.months).filter(|n| self.month(today, *n) > today).count() as i32, self.months as i32)
            }
            _ => (1, 1),
        };
        divide_half_even(whole * SU * i128::from(left), of.into())
    }
}

#[derive(Clone, Copy)]
enum Deed {
    Use,
    /// It is booked with the first day to lapse on, and then extended to the second.
    Grant(Day, Day),
    Award(Day),
}

#[derive(Clone, Copy)]
struct Event {
    day: Day,
    unit: usize,
    su: i128,
    deed: Deed,
}

impl Event {
    fn drawn(dice: &mut Dice, terms: &Terms) -> Self {
        let day = day(dice.below(DAYS)).max(terms.opened);
        // Credit often begins and ends with a period, where the order of lots is closest.
        let day = pick(dice, &[day, day, terms.month(day, 0).max(terms.opened)]);
        let ends = [day.plus_days(1 + dice.below(300) as i32), terms.month(day, terms.months * (1 + terms.carry))];
        let ends = pick(dice, &ends);
        let plain = Deed::Grant(ends, ends);
        let extended = Deed::Grant(ends, ends.plus_days(40));
        let deed = pick(dice, &[Deed::Use, Deed::Use, Deed::Use, Deed::Use, plain, extended, Deed::Award(ends)]);
        let most = if matches!(deed, Deed::Use) { pick(dice, &[60, 1_500]) } else { 400 };
        Self { day, unit: pick(dice, &[0, 1]), su: 1 + i128::from(dice.below(most)), deed }
    }

    fn script(&self) -> String {
        let (Self { day, su, .. }, (unit, partition)) = (self, UNITS[self.unit]);
        let grant = |ends| format!("{day} grant lab {su} unit={unit} expires={ends}");
        match self.deed {
            Deed::Use => format!("{day} use lab {su} partition={partition}"),
            Deed::Award(ends) => grant(ends) + " each_period=true",
            Deed::Grant(ends, later) if ends == later => grant(ends),
            Deed::Grant(ends, later) => {
                format!("{} as=x\n{day} extend lab until={later} lot=entry:$x unit={unit}", grant(ends))
            }
        }
    }
}

/// They sort in the order of spending.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lot {
    lapses: Day,
    starts: Day,
    /// It is no part of a period's grant.
    is_apart: bool,
    left: i128,
}

#[derive(Default)]
struct Model {
    lots: Vec<Lot>,
    overdraft: i128,
    /// The parts of the present period's grant, each with its end.
    grant: Vec<(i128, Day)>,
    used: i128,
    charged: i128,
    cut: i128,
    cuts_made: usize,
    times_forgiven: usize,
}

impl Model {
    /// What has not ended by that day.
    fn granted(&self, day: Day) -> i128 {
        self.grant.iter().filter(|(_, ends)| *ends > day).map(|(amount, _)| amount).sum()
    }

    fn begin_day(&mut self, terms: &Terms, unit: usize, events: &[Event], today: Day) {
        let first = terms.month(today, 0);
        let turns = today == first.max(terms.opened);
        if turns && terms.forgives && self.overdraft > 0 {
            (self.overdraft, self.times_forgiven) = (0, self.times_forgiven + 1);
        }
        self.lots.retain(|lot| lot.lapses > today);
        let mut due = terms.cuts.iter().filter(|cut| !turns && terms.month(today, cut.0) == today);
        if let Some((.., percent)) =
            due.find(|(_, under, _)| self.used.max(self.charged) * 100 < self.granted(Day::FIRST) * under)
        {
            let mut rest = 0;
            let mut taken = 0;
            for lot in self.lots.iter_mut().filter(|lot| !lot.is_apart && lot.starts >= first) {
                rest += lot.left;
                let so_far = divide_half_even(rest * percent, 100);
                (lot.left, taken) = (lot.left - (so_far - taken), so_far);
            }
            (self.cut, self.cuts_made) = (self.cut + taken, self.cuts_made + 1);
        }
        if turns {
            (self.grant, self.used, self.charged, self.cut) = Default::default();
        }
        let mut own = Vec::from_iter(turns.then_some((terms.grants[unit], Day::LAST)));
        for event in events {
            match event.deed {
                Deed::Award(ends) if (event.day == today || turns && event.day < today) && today < ends => {
                    own.push((event.su, ends));
                }
                Deed::Grant(ends, lapses) if event.day == today => {
                    let is_apart = ends != terms.month(today, terms.months * (1 + terms.carry));
                    self.grant.extend((!is_apart).then_some((event.su * SU, ends)));
                    self.lots.push(Lot { lapses, starts: today, is_apart, left: event.su * SU });
                }
                _ => {}
            }
        }
        for (whole, ends) in own {
            let left = terms.part(whole, today);
            let lapses = terms.month(today, terms.months * (1 + terms.carry));
            self.grant.push((left, lapses.min(ends)));
            self.lots.push(Lot { lapses: lapses.min(ends), starts: today, is_apart: false, left });
        }
        self.spend(0, first);
    }

    fn spend(&mut self, amount: i128, first: Day) {
        self.overdraft += amount;
        self.charged += amount;
        self.lots.sort();
        for lot in &mut self.lots {
            let drawn = lot.left.min(self.overdraft);
            (lot.left, self.overdraft) = (lot.left - drawn, self.overdraft - drawn);
            self.used += if !lot.is_apart && lot.starts >= first { drawn } else { 0 };
        }
    }
}

/// How often the model cut and forgave.
fn compare(banks: &[Bank], terms: &Terms, unit: usize, events: &[Event], seed: u64) -> [usize; 2] {
    let mut model = Model::default();
    let name = the::<Unit>(UNITS[unit].0);
    let events = Vec::from_iter(events.iter().copied().filter(|event| event.unit == unit));
    for today in (0..DAYS + 100).map(day).filter(|today| *today >= terms.opened) {
        model.begin_day(terms, unit, &events, today);
        let leeway = divide_half_even((model.granted(today) - model.cut).max(0) * (terms.until_percent - 100), 100);
        let expected = [model.lots.iter().map(|lot| lot.left).sum(), model.overdraft, leeway];
        for bank in banks.iter().filter(|_| (today - terms.opened) % 9 == 0) {
            let found = bank.balance_in("lab", name, Some(&today.to_string()));
            let found = [found.granted, found.overdraft, found.leeway].map(|su| su.millionths());
            assert_eq!(found, expected, "seed {seed}, {name} on {today}, under {}", terms.policy());
        }
        let runs = events.iter().filter(|event| event.day == today && matches!(event.deed, Deed::Use));
        model.spend(runs.map(|run| run.su * SU).sum(), terms.month(today, 0));
    }
    [model.cuts_made, model.times_forgiven]
}

#[test]
fn balances_are_the_models_in_any_order_of_arrival() {
    let mut cuts = 0;
    let mut forgiven = 0;
    for seed in 0..60 {
        let mut dice = Dice(seed);
        let terms = Terms::drawn(&mut dice);
        let mut events = Vec::from_iter((0..24).map(|_| Event::drawn(&mut dice, &terms)));
        let banks = [(); 2].map(|()| {
            events.sort_by_cached_key(|_| dice.below(1_000));
            let mut bank = play(&toml(&terms.policy()), &format!("{} open lab", terms.opened));
            events.iter().for_each(|event| go_on(&mut bank, &event.script()));
            bank
        });
        for [cut, forgave] in [0, 1].map(|unit| compare(&banks, &terms, unit, &events, seed)) {
            (cuts, forgiven) = (cuts + cut, forgiven + forgave);
        }
    }
    assert!(cuts > 100 && forgiven > 20, "{cuts} cuts, and {forgiven} overdrafts forgiven");
}
