//! Has Slurm enforce the ledger: reads both, sends the difference, and reads it back.

mod areas;
mod claims;
mod drift;
mod gates;
mod limits;
mod members;
mod plan;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::{BTreeMap, BTreeSet};

use clap::Args;
use hourbook_api::{self as api, Client, Events};
use hourbook_types::RunRecord;

use self::{
    claims::Claims,
    drift::{Drift, drift},
    plan::{Sight, plan},
};
use crate::{
    doctor::examine,
    home::{Home, replace},
    slurm::{AssociationKey, Change, Counters, Slurm},
    survey::{Measure, Survey},
};

pub use self::areas::Area;

#[derive(Args, Clone)]
#[command(next_help_heading = "Enforcing")]
pub struct Syncing {
    #[command(flatten)]
    pub measure: Measure,
    /// Parts of Slurm to leave to the site, joined by commas; the agent's own limits there are taken off
    #[arg(long, env = "HOURBOOK_AGENT_LEAVE", value_name = "AREAS", value_delimiter = ',', ignore_case = true)]
    pub leave: Vec<Area>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    DryRun,
    Careful,
    Forced,
}

pub struct Outcome {
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
    /// Why the changes were not made, or not all of them.
    pub failure: Option<String>,
}

pub fn sync(slurm: &Slurm, ledger: &Client, home: &Home, options: &Syncing, mode: Mode) -> anyhow::Result<Outcome> {
    let _turn = (mode != Mode::DryRun).then(|| home.lock("sync")).transpose()?;
    let survey = Survey::take(slurm, ledger, options.measure)?;
    let associations = slurm.associations()?;
    let counts = slurm.configuration.get("PriorityType") != "priority/basic";
    let (events, counters) = if counts { jobs_and_counters(slurm)? } else { (slurm.started()?, Counters::new()) };
    let uncounted_nodes = uncounted_nodes(&survey, &events);
    let controls = ledger.call(api::GetControls { name: slurm.cluster.clone(), events: Events { events } })?.items;
    let path = home.0.join(format!("claims-{}.json", slurm.cluster));
    let claims = Claims::read(&path)?.confirmed_by(&associations);
    let mut sight = Sight {
        survey: &survey,
        controls: &controls,
        associations: &associations,
        counters: &counters,
        claims: &claims,
        busy: &BTreeSet::new(),
        uncounted_nodes: &uncounted_nodes,
        left_alone: &options.leave,
    };
    // Listing every waiting job is dear, and matters only to a removal.
    let (mut wanted, busy);
    wanted = plan(sight);
    if !wanted.removals.is_empty() {
        busy = slurm.busy_members()?;
        sight.busy = &busy;
        wanted = plan(sight);
    }
    let Drift { changes, claims: pending, mut warnings, alarm } = drift(sight, wanted);
    let traps = examine(&survey, &slurm.rights()?).into_iter();
    warnings.extend(traps.map(|finding| format!("{}; {}", finding.trap, finding.remedy)));

    let alarm = alarm.filter(|_| mode != Mode::Forced).map(|alarm| {
        format!("{alarm}, so it changes nothing; if `sync --dry-run` shows what you mean, run `sync --force` once")
    });
    if mode == Mode::DryRun {
        warnings.extend(alarm);
        return Ok(Outcome { changes, warnings, failure: None });
    }
    if alarm.is_some() {
        return Ok(Outcome { changes: Vec::new(), warnings, failure: alarm });
    }
    // First, so that a crash in the middle leaves no limit that nobody owns.
    pending.write(&path)?;
    if changes.is_empty() {
        return Ok(Outcome { changes, warnings, failure: None });
    }
    let errors = slurm.push(&changes, &associations)?;
    let after = slurm.associations()?;
    pending.confirmed_by(&after).write(&path)?;
    let (changes, lost): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| change.shows_in(&after));
    let causes: String = errors.iter().take(3).map(|error| format!("; {error:#}")).collect();
    let failure = lost.first().map(|first| {
        format!("Slurm does not show {} of the changes, the first being to {}{causes}", lost.len(), first.place())
    });
    Ok(Outcome { changes, warnings, failure: failure.or(errors.first().map(|error| format!("{error:#}"))) })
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
