//! Limits of size and rate, and likely slips of the hand. They are checked when a command is taken and never in a replay,
//! so a release may change any of them.

use hourbook_types::{AccountName, DAY_SECONDS, Day, Instant, ProjectRole, Text};

use crate::{
    billing::payers::Billing,
    command::{Command, MoveIn, ProjectChange, Request},
    decide::{Decision, Recalled, decide},
    entry::{Effect, Entry},
    refusal::Refusal,
    state::State,
};

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// How far from today a command may be dated.
    pub years_ahead: u32,
    pub years_back: u32,
    /// Far above the three or four that a run has, or the few dozen of a job resized many times.
    pub reports_per_job: usize,
    pub opening_lots_per_account: usize,
    pub personal_token_days: i64,
    /// Of one person's that are valid at once.
    pub personal_tokens: usize,
    /// Revoked tokens stay in the state, so making them is limited too.
    pub personal_tokens_per_day: usize,
    pub waiting_requests_per_person: usize,
    pub people_per_project: usize,
    /// Of those that have not ended.
    pub projects_per_owner: usize,
    pub title_characters: usize,
    pub payers_per_account: usize,
    /// Of an address, and of the contacts beside it.
    pub address_lines: usize,
}

impl Limits {
    pub const USUAL: Self = Self {
        years_ahead: 5,
        years_back: 30,
        reports_per_job: 500,
        opening_lots_per_account: 1_000,
        personal_token_days: 366,
        personal_tokens: 20,
        personal_tokens_per_day: 100,
        waiting_requests_per_person: 100,
        people_per_project: 5_000,
        projects_per_owner: 100,
        title_characters: 200,
        payers_per_account: 50,
        address_lines: 12,
    };

    /// Decides a new command. One that would add nothing is past no limit on how many there may be.
    pub fn take(
        &self,
        state: &State,
        recalled: &Recalled,
        request: &Request,
        now: Instant,
    ) -> Result<Decision, Refusal> {
        if recalled.keyed.is_none() {
            self.check_form(state, &request.command, now)?;
        }
        let decision = decide(state, recalled, request, now)?;
        decision.appended().into_iter().try_for_each(|entry| self.check_counts(state, recalled, entry))?;
        Ok(decision)
    }

    fn check_form(&self, state: &State, command: &Command, now: Instant) -> Result<(), Refusal> {
        if let Command::Begin { policy, .. } | Command::SetPolicy { policy, .. } = command {
            policy.check()?;
        }
        if let Command::SetPolicy { policy, from, .. } = command {
            policy.check_against(state.policies.on(from.unwrap_or(state.today(now))))?;
        }
        // Whoever has an old login now must not be given what belongs to its last holder.
        if let Some(login) = command.login().filter(|login| state.holder_of(login) != *state.person(login)) {
            return Err(Refusal::Conflict(format!("{login} is an old login of {}; use that", state.person(login))));
        }
        if let Some((field, day)) = command.outline().day {
            self.check_day(field, day, state.today(now))?;
        }
        if let Command::Extend(_, order) = command {
            self.check_day("until", order.until, state.today(now))?;
        }
        if let Command::CreateProject(new) = command {
            self.check_title(&new.title)?;
        }
        if let Command::ChangeProject(_, ProjectChange::Title(title)) = command {
            self.check_title(title)?;
        }
        if let Command::ChangeProject(number, ProjectChange::Ends(Some(last))) = command {
            let began = state.project(*number)?.began;
            // Yesterday is how a project ends at once, also on its first day.
            if *last < began.min(state.today(now).plus_days(-1)) {
                return Err(Refusal::field(
                    "ends",
                    format!("the project began on {began}; give that day or a later one"),
                ));
            }
        }
        if let Command::SetBilling(_, order) = command {
            self.check_billing(&order.billing)?;
        }
        let days = self.personal_token_days;
        if matches!(command, Command::CreatePersonalToken { expires_at, .. } if *expires_at - now > days * DAY_SECONDS)
        {
            return Err(Refusal::field("expires", format!("a personal token may last {days} days")));
        }
        Ok(())
    }

    fn check_counts(&self, state: &State, recalled: &Recalled, entry: &Entry) -> Result<(), Refusal> {
        let now = entry.recorded_at;
        if entry.report().is_some() {
            let max = self.reports_per_job;
            return has_room(recalled.job.reports.len(), max, || {
                format!("its job has {max} differing reports already; check the feed")
            });
        }
        if let Command::CreatePersonalToken { user, .. } = &entry.facts {
            self.check_tokens(state, user, now)?;
        }
        if let Command::Ask { .. } = &entry.facts {
            let theirs = state.requests.values().filter(|asked| asked.ruling.is_none() && asked.by == entry.actor);
            let max = self.waiting_requests_per_person;
            has_room(theirs.count(), max, || format!("{max} of your requests are waiting; withdraw some"))?;
        }
        if let Command::CreateProject(new) = &entry.facts {
            self.check_may_own(state, &new.owner, now)?;
        }
        if let Command::ChangeProject(number, ProjectChange::Seat { user, seat }) = &entry.facts {
            let others = state.project(*number)?.people.keys().filter(|person| *person != user).count();
            let max = self.people_per_project;
            has_room(others, max, || format!("a project may have {max} people; remove some first"))?;
            if *seat == ProjectRole::Owner {
                self.check_may_own(state, user, now)?;
            }
        }
        if let (Command::MoveIn(order), Some(Effect::MovedIn(opened))) = (&entry.facts, &entry.effect) {
            self.check_openings(order, |name| opened.get(name).map(|new| new.opened), state.today(now))?;
        }
        Ok(())
    }

    fn check_day(&self, field: &'static str, day: Day, today: Day) -> Result<(), Refusal> {
        let Self { years_ahead, years_back, .. } = self;
        if day > today.plus_months(years_ahead * 12) || day.plus_months(years_back * 12) < today {
            let remedy = format!("{day} is over {years_ahead} years ahead or {years_back} years back; check the year");
            return Err(Refusal::field(field, remedy));
        }
        Ok(())
    }

    fn check_billing(&self, Billing { payers, addressee }: &Billing) -> Result<(), Refusal> {
        let Self { payers_per_account, address_lines, .. } = *self;
        if payers.len() > payers_per_account {
            return Err(Refusal::field("payers", format!("give {payers_per_account} at most")));
        }
        let mut addressees = payers.iter().map(|payer| &payer.addressee).chain([addressee]);
        if addressees.any(|it| it.address.len().max(it.contacts.len()) > address_lines) {
            return Err(Refusal::field(
                "address",
                format!("give {address_lines} lines and {address_lines} contacts at most"),
            ));
        }
        Ok(())
    }

    fn check_title(&self, title: &Text) -> Result<(), Refusal> {
        if title.as_str().chars().count() > self.title_characters {
            return Err(Refusal::field("title", format!("use at most {} characters", self.title_characters)));
        }
        Ok(())
    }

    fn check_tokens(&self, state: &State, user: &Text, now: Instant) -> Result<(), Refusal> {
        let theirs = || state.tokens.values().filter(|token| token.user() == Some(user));
        let valid = theirs().filter(|token| token.is_valid(now)).count();
        has_room(valid, self.personal_tokens, || format!("{user} has {valid} tokens; revoke one first"))?;
        let recent = theirs().filter(|token| now - token.created_at < DAY_SECONDS).count();
        has_room(recent, self.personal_tokens_per_day, || {
            format!("{user} made {recent} tokens in a day; keep one for longer")
        })
    }

    fn check_may_own(&self, state: &State, user: &Text, now: Instant) -> Result<(), Refusal> {
        let owned = state.projects.values().filter(|project| project.people.get(user) == Some(&ProjectRole::Owner));
        let owned = owned.filter(|project| !project.has_ended(state.today(now))).count();
        has_room(owned, self.projects_per_owner, || format!("{user} owns {owned} projects already; end one first"))
    }

    /// `anniversary` gives that of each account which the order changes.
    fn check_openings(
        &self,
        order: &MoveIn,
        anniversary: impl Fn(&AccountName) -> Option<Day>,
        today: Day,
    ) -> Result<(), Refusal> {
        let max = self.opening_lots_per_account;
        for (place, balance) in order.balances.iter().enumerate() {
            let Some(anniversary) = anniversary(&balance.account) else { continue };
            let checked = match balance.lots.len() > max {
                true => Err(Refusal::field("lots", format!("an account may move in with {max} at most"))),
                false => self.check_day("anniversary", anniversary, today),
            };
            let account = balance.account.clone();
            checked.map_err(|cause| Refusal::OpeningBalance { place, account, cause: Box::new(cause) })?;
        }
        Ok(())
    }
}

fn has_room(count: usize, max: usize, remedy: impl FnOnce() -> String) -> Result<(), Refusal> {
    if count < max { Ok(()) } else { Err(Refusal::Conflict(remedy())) }
}
