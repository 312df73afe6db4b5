//! Books what changed in Slurm's tree, sends Slurm what changed in the ledger, and reads it back.

mod claims;
mod drift;
mod gates;
mod limits;
mod members;
mod plan;
mod sight;
#[cfg(test)]
mod tests;
mod tree;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use hourbook_api::{self as api, Client, ControlsQuery, Options, SeenTree};
use hourbook_reports::tree_changes::{TreeChange, TreeChangeKind};
use hourbook_rules::clusters::Area;
use hourbook_types::RunRecord;

use self::{
    claims::Claims,
    drift::{Drift, drift},
    plan::{Sight, plan},
};
use crate::{
    doctor::examine,
    home::{Home, replace},
    settings::Flags,
    slurm::{AssociationKey, Associations, Change, Counters, Slurm},
    survey::Survey,
};

/// One to lower a part or rename a user, one to pass on what that freed, and one to spare.
const MAX_ROUNDS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    DryRun,
    Careful,
    Forced,
}

#[derive(Default)]
pub struct Outcome {
    /// In Slurm.
    pub changes: Vec<Change>,
    /// In the ledger.
    pub booked: Vec<TreeChange>,
    pub warnings: Vec<String>,
    /// Why the changes were not made, or not all of them.
    pub failure: Option<String>,
}

struct Pass<'a> {
    slurm: &'a Slurm,
    ledger: &'a Client,
    survey: Survey,
    claims_file: PathBuf,
    mode: Mode,
    leaves_all: bool,
    /// With no earlier record of the cluster, nothing is removed.
    is_first: bool,
    outcome: Outcome,
}

pub fn sync(slurm: &Slurm, ledger: &Client, home: &Home, flags: &Flags, mode: Mode) -> anyhow::Result<Outcome> {
    let _turn = (mode != Mode::DryRun).then(|| home.lock("sync")).transpose()?;
    let (survey, claims_file) =
        (Survey::take(slurm, ledger, flags)?, home.0.join(format!("claims-{}.json", slurm.cluster)));
    let mut associations = slurm.associations()?;
    if mode != Mode::DryRun {
        survey.store_settings(ledger)?;
    }
    let leaves_all = flags.leaves_all();
    let mut pass =
        Pass { slurm, ledger, survey, claims_file, mode, leaves_all, is_first: false, outcome: Outcome::default() };
    let mut claims = pass.report_tree(&associations, Claims::read(&pass.claims_file)?)?;
    for _ in 0..MAX_ROUNDS {
        let Some((after, pending, is_final)) = pass.round(&associations, &claims)? else { break };
        claims = pass.report_tree(&after, pending)?;
        associations = after;
        if is_final || pass.outcome.failure.is_some() {
            break;
        }
    }
    let traps = examine(&pass.survey, &slurm.rights()?).into_iter();
    pass.outcome.warnings.extend(traps.map(|finding| format!("{}; {}", finding.trap, finding.remedy)));
    Ok(pass.outcome)
}

impl Pass<'_> {
    /// Gives the claims that Slurm bears out.
    fn report_tree(&mut self, associations: &Associations, stored: Claims) -> anyhow::Result<Claims> {
        let mut claims = stored.clone().confirmed_by(associations);
        let (tree, sent) = (sight::tree(associations, &claims), sight::by_account(&std::mem::take(&mut claims.sent)));
        // Taking the limits off must work whatever has become of the tree.
        if !self.leaves_all {
            let report = api::ReportTree {
                name: self.slurm.cluster.clone(),
                seen: SeenTree { tree, sent, force: self.mode == Mode::Forced },
            };
            let mut seen = self.ledger.call_with(report, &Options::dry_run(self.mode == Mode::DryRun))?;
            seen.changes.retain(|change| change.change != TreeChangeKind::MemberKeptOut);
            self.is_first |= seen.is_first;
            self.outcome.booked.extend(seen.changes);
            self.outcome.warnings.extend(seen.warnings);
        }
        if self.mode != Mode::DryRun && claims != stored {
            claims.write(&self.claims_file)?;
        }
        Ok(claims)
    }

    /// If it changed anything: Slurm's associations after that, the claims, and whether another round has nothing to do.
    fn round(
        &mut self,
        associations: &Associations,
        claims: &Claims,
    ) -> anyhow::Result<Option<(Associations, Claims, bool)>> {
        let Self { slurm, survey, .. } = self;
        let (is_dry_run, shares_credit) = (self.mode == Mode::DryRun, survey.record.shares_credit);
        let counts = slurm.configuration.get("PriorityType") != "priority/basic";
        let (events, counters) = if counts { jobs_and_counters(slurm)? } else { (slurm.started()?, Counters::new()) };
        let uncounted_nodes = uncounted_nodes(survey, &events);
        // Listing every waiting job is dear, and matters only where credit is divided or inexactly counted.
        let mut waiting = if shares_credit { slurm.pending()? } else { Vec::new() };
        let takes_part = !self.leaves_all && !survey.settings.leave.contains(&Area::Credit);
        let query = ControlsQuery {
            events,
            tree: is_dry_run.then(|| sight::tree(associations, claims)),
            limits: takes_part.then(|| sight::limits(survey, &counters, &waiting)),
        };
        let asked = api::GetControls { name: slurm.cluster.clone(), query };
        let mut controls = self.ledger.call_with(asked, &Options::dry_run(is_dry_run))?;
        controls.items.iter_mut().filter(|_| self.is_first).for_each(|controls| controls.removed_users.clear());
        let mut busy = BTreeSet::new();
        let sight = Sight {
            survey,
            controls: &controls.items,
            renames: &controls.renames,
            associations,
            counters: &counters,
            claims,
            busy: &BTreeSet::new(),
            waiting: &[],
            uncounted_nodes: &uncounted_nodes,
            leaves_all: self.leaves_all,
        };
        let mut wanted = plan(sight);
        let needs_waiting = wanted.divides || wanted.follows_waiting;
        if needs_waiting && !shares_credit {
            waiting = slurm.pending()?;
        }
        if !wanted.removals.is_empty() {
            busy = slurm.busy_members()?;
        }
        let sight = Sight { busy: &busy, waiting: &waiting, ..sight };
        if needs_waiting || !busy.is_empty() {
            wanted = plan(sight);
        }
        let is_final = !(shares_credit || wanted.divides) && wanted.renames.is_empty();
        let Drift { changes, claims: pending, warnings, alarm } = drift(sight, wanted);
        let outcome = &mut self.outcome;
        outcome
            .warnings
            .extend(Vec::from_iter(warnings.into_iter().filter(|warning| !outcome.warnings.contains(warning))));
        let alarm = alarm.filter(|_| self.mode != Mode::Forced).map(|alarm| {
            format!("{alarm}, so it changes nothing; if `sync --dry-run` shows what you mean, run `sync --force` once")
        });
        if is_dry_run {
            outcome.changes = changes;
            outcome.warnings.extend(alarm);
            return Ok(None);
        }
        if alarm.is_some() {
            outcome.failure = alarm;
            return Ok(None);
        }
        // First, so that a crash in the middle leaves no limit that nobody owns.
        if pending != *claims {
            pending.write(&self.claims_file)?;
        }
        if changes.is_empty() {
            return Ok(None);
        }
        Ok(Some((self.push(changes, associations)?, pending, is_final)))
    }

    fn push(&mut self, changes: Vec<Change>, before: &Associations) -> anyhow::Result<Associations> {
        let errors = self.slurm.push(&changes, before)?;
        let after = self.slurm.associations()?;
        // A renamed user's other changes show under the new login.
        let renames = changes.iter().filter(|change| matches!(change, Change::Rename { .. }));
        let old_logins = BTreeSet::from_iter(renames.map(|change| &change.place().user));
        let shows = |change: &Change| {
            change.shows_in(&after) || matches!(change, Change::Set { place, .. } if old_logins.contains(&place.user))
        };
        let (made, lost): (Vec<_>, Vec<_>) = changes.iter().cloned().partition(shows);
        let causes: String = errors.iter().take(3).map(|error| format!("; {error:#}")).collect();
        let failure = lost.first().map(|first| {
            format!("Slurm does not show {} of the changes, the first being to {}{causes}", lost.len(), first.place())
        });
        self.outcome.changes.extend(made);
        self.outcome.failure = failure.or(errors.first().map(|error| format!("{error:#}")));
        Ok(after)
    }
}

/// A job that starts or ends between two readings is in one and not the other. The lower counter then errs towards
/// too little credit, until the next pass.
fn jobs_and_counters(slurm: &Slurm) -> anyhow::Result<(Vec<RunRecord>, Counters)> {
    let (before, jobs, mut counters) = (slurm.counters()?, slurm.started()?, slurm.counters()?);
    for (place, counter) in &mut counters {
        counter.committed = counter.committed.min(before.get(place).map_or(0, |earlier| earlier.committed));
    }
    Ok((jobs, counters))
}

/// By account, those that its running jobs have on partitions that count against no cap.
fn uncounted_nodes(survey: &Survey, jobs: &[RunRecord]) -> BTreeMap<AssociationKey, u64> {
    let window = &survey.policy().fairshare.window;
    let mut nodes = BTreeMap::<_, BTreeSet<String>>::new();
    for job in jobs.iter().filter(|job| job.end.is_none() && !window.counts(job.partition.as_ref())) {
        let names = job.node_list.as_ref().and_then(|list| hourbook_types::hosts::expand(list.as_str()));
        nodes
            .entry(AssociationKey::of_account(job.account_or_none().as_str()))
            .or_default()
            .extend(names.into_iter().flatten());
    }
    nodes.into_iter().map(|(place, names)| (place, names.len() as u64)).collect()
}

/// For the submit hook, which reads nothing else.
pub fn keep_snapshot(slurm: &Slurm, ledger: &Client, home: &Home) -> anyhow::Result<()> {
    let snapshot = ledger.download(api::GetSnapshot { name: slurm.cluster.clone() })?;
    replace(&home.folder("")?.join("snapshot"), snapshot)
}
