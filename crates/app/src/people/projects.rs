//! Projects and their people.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_api::{
    self as api, NewProject, Offers, PeopleAdded, Project, ProjectChanged, ProjectQuery, Roster, Seated, Stated,
};
use hourbook_rules::{Command, Effect, Entry, Founding, ProjectChange, State};
use hourbook_types::{
    AccountName, Day, LOGIN_RULE, MAX_NAME_BYTES, ProjectRole, Purpose, Role, Text, is_login, spelling::quoted,
};

use crate::{ADMINS, Audience, Call, Caller, Committed, EVERYONE, Error, Load, Result, UseCase, and_people};

/// A large class.
const MAX_ROSTER: usize = 1_000;

/// Puts projects as one caller sees them.
struct Describer<'a> {
    state: &'a State,
    caller: &'a Caller,
    today: Day,
    accounts: BTreeMap<u32, Vec<AccountName>>,
}

impl<'a> Describer<'a> {
    /// For the projects with these numbers.
    fn new(call: &'a Call, state: &'a State, numbers: impl IntoIterator<Item = u32>) -> Self {
        let mut accounts = BTreeMap::from_iter(numbers.into_iter().map(|number| (number, Vec::new())));
        let all = state.accounts.iter().take(if accounts.is_empty() { 0 } else { usize::MAX });
        for (name, number) in all.filter_map(|(name, it)| Some((name, it.terms.project?))) {
            accounts.entry(number).and_modify(|names| names.push(name.clone()));
        }
        Self { state, caller: &call.caller, today: call.today(state), accounts }
    }

    fn describe(&self, number: u32, project: &hourbook_types::Project) -> Project {
        let department = self.state.resolve(&project.department);
        Project {
            number,
            title: project.title.clone(),
            purpose: project.purpose,
            school: hourbook_rules::unit_of(self.state.ancestry(department)).0.cloned(),
            department: department.clone(),
            owner: project.owner().cloned(),
            people: project.people.clone(),
            accounts: self.accounts.get(&number).cloned().unwrap_or_default(),
            began: project.began,
            ends: project.ends,
            has_ended: project.has_ended(self.today),
            powers: self.caller.powers_in(project),
        }
    }
}

fn changed(call: &Call, number: u32, Committed { recorded, state, .. }: Committed) -> ProjectChanged {
    let project = call.caller.project(&state, number).ok();
    ProjectChanged {
        recorded,
        project: project.map(|project| Describer::new(call, &state, [number]).describe(number, project)),
    }
}

impl UseCase for api::ListProjects {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let ProjectQuery { user, subtree } = self.query;
        let state = call.state();
        let window = call.window()?;
        call.scope().check_known_subtree(&state, subtree.as_ref())?;
        let wanted = state.projects.iter().filter(|(number, project)| {
            window.is_ahead(*number)
                && call.scope().sees_project(&state, project)
                && user.as_ref().is_none_or(|user| project.people.contains_key(user))
                && subtree.as_ref().is_none_or(|top| state.is_within(state.resolve(&project.department), top))
        });
        let wanted = Vec::from_iter(wanted.take(window.wanted()));
        let describer = Describer::new(call, &state, wanted.iter().map(|(number, _)| **number));
        Ok(window.page(
            state.seq,
            wanted.into_iter().map(|(number, project)| (*number, describer.describe(*number, project))),
        ))
    }
}

impl UseCase for api::GetProject {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let project = call.caller.project(&state, self.project)?;
        Ok(Stated {
            seq: state.seq,
            value: Describer::new(call, &state, [self.project]).describe(self.project, project),
        })
    }
}

impl UseCase for api::CreateProject {
    const AUDIENCE: Audience = and_people(ADMINS.roles);

    fn run(self, call: &Call) -> Result<Self::Output> {
        let NewProject { title, purpose, school, department, owner, number } = self.new;
        let caller = &call.caller;
        let state = call.state();
        if !caller.may_create_projects(&state, call.today(&state)) {
            return Err(Error::forbidden(
                "creating a project needs the role owner, which the centre's admins give to PIs",
            ));
        }
        let owner = owner.or(caller.user.clone()).ok_or_else(|| Error::field("owner", "give the login of its PI"))?;
        if !caller.is(Role::Admin) && (number.is_some() || Some(&owner) != caller.user.as_ref()) {
            return Err(Error::forbidden("only an admin may name another owner, or choose the number"));
        }
        let purpose = purpose.unwrap_or(Purpose::Research);
        let [(school, school_title), (department, department_title)] = [school, department].map(name_and_title);
        let founding = Founding { title, purpose, school, department, owner, number, school_title, department_title };
        let committed = call.commit(Command::CreateProject(Box::new(founding)))?;
        let Some(Entry { effect: Some(Effect::Founded(founded)), .. }) = &committed.entry else {
            return Err(Error::internal("a new project got no number"));
        };
        Ok(changed(call, founded.number, committed))
    }
}

/// What Slurm takes for "Arts & Médias" is "Arts and Medias". The title is left out if that is the same.
fn name_and_title(given: Text) -> (Text, Option<Text>) {
    let ascii = deunicode::deunicode(given.as_str()).replace('&', " and ").replace('\'', "");
    let words = ascii.split(|sign: char| !sign.is_ascii_alphanumeric() && !"-_".contains(sign));
    let mut plain = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    if given.as_str().split_whitespace().eq(plain.split(' ')) || plain.is_empty() {
        return (given, None);
    }
    plain.truncate(MAX_NAME_BYTES);
    (Text::fitted(&plain), Some(given))
}

impl UseCase for api::AddPeople {
    const AUDIENCE: Audience = and_people(ADMINS.roles);

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { project: number, roster: Roster { users, seat } } = self;
        let state = call.state();
        let project = call.caller.project(&state, number)?;
        if !(1..=MAX_ROSTER).contains(&users.len()) {
            return Err(Error::field("users", "give from 1 to 1,000 logins"));
        }
        if seat == ProjectRole::Owner && users.len() > 1 {
            return Err(Error::field("users", "a project has one owner; give one login"));
        }
        if let Some(wrong) = users.iter().find(|login| !is_login(login.as_str())) {
            return Err(Error::field("users", format!("{} is no login: use {LOGIN_RULE}", quoted(wrong.as_str()))));
        }
        let in_accounts = state.accounts.values().flat_map(|account| account.members());
        let known = BTreeSet::from_iter(in_accounts.chain(state.roles.keys()));
        let mut seen = BTreeSet::new();
        let users = users.iter().map(|login| state.spelling_of(login));
        let items = Vec::from_iter(users.filter(|user| seen.insert(user.as_str().to_lowercase())).map(|user| {
            let before = project.people.get(&user).copied();
            Seated {
                is_known: before.is_some() || known.contains(&user),
                user,
                before,
                after: seat.max(before.unwrap_or(seat)),
            }
        }));
        let mut requests = Vec::new();
        for Seated { user, before, after, .. } in &items {
            let change = ProjectChange::Seat { user: user.clone(), seat };
            check_may_change(call, number, &change)?;
            requests.extend((*before != Some(*after)).then(|| call.request(Command::ChangeProject(number, change))));
        }
        call.commit_all_or_none(requests)?.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        Ok(PeopleAdded { seq: call.state().seq, dry_run: call.options.dry_run, items })
    }
}

fn check_may_change(call: &Call, number: u32, change: &ProjectChange) -> Result<()> {
    let allowed = call.caller.may_change(call.caller.project(&call.state(), number)?, change);
    allowed.map_err(|whose| Error::forbidden(format!("only {whose} may do that to project {number}")))
}

impl UseCase for api::ChangeProject {
    const AUDIENCE: Audience = and_people(ADMINS.roles);

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { project: number, change } = self;
        check_may_change(call, number, &change)?;
        Ok(changed(call, number, call.commit(Command::ChangeProject(number, change))?))
    }
}

impl UseCase for api::GetOffers {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let today = call.today(&state);
        let policy = state.policies.on(today);
        let (mut schools, only_these_schools) = (policy.projects.schools.clone(), !policy.projects.schools.is_empty());
        let named: BTreeSet<_> = state.projects.values().map(|project| state.resolve(&project.department)).collect();
        for department in named.into_iter().filter(|_| !only_these_schools) {
            let school = hourbook_rules::unit_of(state.ancestry(department)).0.unwrap_or(department);
            schools.entry(school.clone()).or_default().push(department.clone());
        }
        let titled = |name: &AccountName| Some((name.clone(), state.accounts.get(name)?.terms.title.clone()?));
        let titles = schools.keys().chain(schools.values().flatten()).filter_map(titled).collect();
        let first = policy.first_unit();
        let mut units = policy.units();
        units.extend(Vec::from_iter(state.policies.units().iter().filter(|older| !units.contains(older))));
        let units = units.into_iter().filter_map(|unit| state.shown(unit)).map(|unit| api::OfferedUnit {
            unit,
            price_per_su: policy.purchase_price(unit),
            least_purchase: policy.least_purchase(None, unit),
        });
        let value = Offers {
            today,
            timezone: state.calendar.zone.clone(),
            needs_credit: policy.admission.needs_credit,
            schools,
            titles,
            fiscal_year_starts: policy.finance.fiscal_year_starts,
            only_these_schools,
            resources: policy.projects.resources.clone(),
            qos_on_request: policy.qos_on_request().cloned().collect(),
            partitions: crate::jobs::quotes::partitions_of(policy).into_iter().collect(),
            price_per_su: policy.purchase_price(first),
            currency: policy.currency,
            least_purchase: policy.least_purchase(None, first),
            units: units.collect(),
        };
        Ok(Stated { seq: state.seq, value })
    }
}
