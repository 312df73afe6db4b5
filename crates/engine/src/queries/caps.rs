//! What counts against members' caps, read in one step with the state that has their holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;
use hourbook_reports::caps::{CappedUse, counts_from};
use hourbook_rules::{State, balance::balance};
use hourbook_types::{AccountName, Day, Instant};

use crate::{Engine, Error, books::Books, views::listings::Grain};

impl Engine {
    /// Read apart, a run that ended in between would count as both held and charged.
    pub fn state_with_capped_use(&self) -> Result<(Arc<State>, CappedUse), Error> {
        let now = self.now();
        Ok(self.read(|books| Ok((books.decider.state.clone(), capped_use(books, now)?)))?.value)
    }
}

pub(crate) fn capped_use(Books { decider, listings, .. }: &mut Books, now: Instant) -> Result<CappedUse, Error> {
    let (state, catalogue) = (&decider.state, &listings.catalogue);
    let capped = state.accounts.iter().filter(|(_, account)| account.terms.has_caps());
    // An account's periods are the same in every unit.
    let unit = state.policies.on(state.today(now)).first_unit();
    let first_day = |name, account| counts_from(&balance(state, name, account, unit, None, now)).unwrap_or(Day::FIRST);
    let firsts: BTreeMap<&AccountName, Day> = capped.map(|(name, account)| (name, first_day(name, account))).collect();
    let Some(earliest) = firsts.values().min() else { return Ok(CappedUse::new()) };

    let counted = catalogue.profiles.iter().filter_map(|(number, profile)| {
        let (account, user) = (state.resolve(&profile.account), state.person(profile.user.as_ref()?));
        Some((number, (*firsts.get(account)?, (account.clone(), profile.unit), user)))
    });
    let counted: HashMap<_, _> = counted.collect();
    // A period's first month is read by the day, and the rest by the month.
    let split: BTreeSet<Day> =
        firsts.values().filter(|day| **day != day.first_of_month()).map(|day| day.first_of_month()).collect();
    let days = catalogue.days.range(*earliest..);
    let mut grains = Vec::from_iter(days.clone().map(|day| Grain::Month(day.first_of_month())));
    grains.dedup();
    grains.extend(days.filter(|day| split.contains(&day.first_of_month())).map(|day| Grain::Day(*day)));

    let mut used = CappedUse::new();
    for grain in grains {
        let counts = |(first, ..): &&(Day, _, _)| match grain {
            Grain::Month(month) => month >= *first,
            Grain::Day(day) => day >= *first && day.first_of_month() < *first,
        };
        let page = listings.usage.read(&decider.store, &grain)?;
        for (_, (_, account, user), measures) in page.chosen(|profile| counted.get(&profile).filter(counts)) {
            *used.entry(account.clone()).or_default().entry(user.clone().into_owned()).or_default() += measures.charged;
        }
    }
    Ok(used)
}
