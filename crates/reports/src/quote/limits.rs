//! The limits and gates of a partition and a QOS.

use hourbook_rules::credit::holds::Hold;
use hourbook_types::{
    Label, MAX_RUN_SECONDS, Policy, Ratio, Text,
    policy::{Algorithm, PastAllocation},
};

use super::{
    History, JobRequest, Objection, TimeLimit, allocation::Size, clock, payer::Payer, places::Place, trial::Trial,
};

const MAX_MINUTES: u32 = (MAX_RUN_SECONDS / 60) as u32;

pub fn whole_minutes(hours: Ratio) -> u32 {
    let (above, below) = hours.fraction();
    (above * 60 / below).try_into().unwrap_or(MAX_MINUTES)
}

pub(super) fn limits_groups(policy: &Policy) -> bool {
    let terms = &policy.fairshare.window;
    let has_rules = terms.cap_times_own_nodes.or(terms.cap_part_of_cluster).is_some()
        || terms.past_allocation != PastAllocation::RanksLower;
    policy.fairshare.algorithm == Algorithm::Window && has_rules
}

impl<H: History> Payer<'_, H> {
    pub fn limit_time(&self, place: &Place, job: &JobRequest, trial: &mut Trial) {
        let of_qos = trial
            .qos
            .as_ref()
            .and_then(|name| Some((self.policy.admission.qos.get(name)?.most_hours?, format!("in QOS {name}"))));
        let limit = of_qos.or(place.rules.most_hours.map(|hours| (hours, format!("on {}", place.name()))));
        let limit = limit.map(|(hours, place)| (whole_minutes(hours), place));
        let unlimited = self.policy.holds.hours_without_limit.saturating_mul(60);
        let most = limit.as_ref().map(|(most, _)| *most);
        trial.minutes = match (job.time, place.rules.default_hours) {
            (Some(TimeLimit::Minutes(minutes)), _) => minutes.min(MAX_MINUTES),
            (None, Some(default)) => whole_minutes(default).min(most.unwrap_or(MAX_MINUTES)),
            _ => most.unwrap_or(unlimited),
        };
        if !matches!(job.time, Some(TimeLimit::Minutes(_))) {
            trial.notes.push(format!("The job sets no time limit, so the quote is for {}.", clock(trial.minutes)));
        }
        let is_too_long = |most| trial.minutes > most || job.time == Some(TimeLimit::Unlimited);
        if let Some((most, place)) = limit.filter(|(most, _)| is_too_long(*most)) {
            let reason = format!("A job {place} may run for {} at most; give a shorter time limit.", clock(most));
            trial.object(reason, Some(job.with(|job| job.time = Some(TimeLimit::Minutes(most)))));
        }
    }

    pub fn limit_nodes(&self, place: &Place, job: &JobRequest, asked: Size, trial: &mut Trial) {
        if let Some(most) = place.rules.most_nodes.map(u64::from).filter(|most| asked.nodes > *most) {
            let (name, nodes) = (place.name(), asked.nodes);
            let reason = format!("The node limit of a job on {name} is {most}, and this needs {nodes}; ask for less.");
            trial.object(reason, Some(place.on_fewer_nodes(job, asked, most)));
        }
        let Some(cap) = place.rules.most_nodes_per_user else { return };
        let user = self.occasion.user.as_ref();
        let is_here = |names: &Text| names.as_str().split(',').any(|name| place.rules.fits(Some(name)));
        let counts = |hold: &Hold| user.is_some() && hold.user.as_ref() == user && hold.partition.iter().any(is_here);
        let taken = self.running().iter().filter(|(_, hold)| counts(hold)).map(|(_, hold)| u64::from(hold.nodes)).sum();
        trial.objections.extend(over_cap(place, job, asked, cap, taken, &format!("A user on {}", place.name())));
        trial
            .notes
            .extend(user.is_none().then(|| "Give --user to count their running jobs against the node cap.".into()));
    }

    /// A group's node cap, and what follows from having used its allocation.
    pub fn limit_group(&self, place: &Place, job: &JobRequest, asked: Size, trial: &mut Trial) -> Result<(), H::Error> {
        let terms = &self.policy.fairshare.window;
        if !limits_groups(self.policy) || !terms.counts(trial.partition.as_ref()) {
            return Ok(());
        }
        let ranks = self.ranks()?;
        let Some(allocation) = ranks.allocation(self.name) else { return Ok(()) };
        let group = &allocation.group;
        if let Some(cap) = allocation.node_cap {
            let theirs = self.running().iter().filter(|(account, hold)| {
                terms.counts(hold.partition.as_ref())
                    && ranks.allocation(account).is_some_and(|its| its.group == *group)
            });
            let taken = theirs.map(|(_, hold)| u64::from(hold.nodes)).sum();
            let who = format!("By the nodes it has under warranty, group {group}");
            trial.objections.extend(over_cap(place, job, asked, cap, taken, &who));
        }
        if allocation.is_past {
            let (used, hours, days) = (allocation.used_node_hours, allocation.node_hours, terms.days);
            let past =
                format!("Group {group} used {used:.0} node-hours in {days} days, past its allocation of {hours:.0}");
            match (terms.past_allocation, &terms.low_qos) {
                (PastAllocation::Stops, _) => trial.object(format!("{past}; wait for that use to age."), None),
                (PastAllocation::LowQos, Some(low)) => {
                    trial.notes.push(format!("{past}, so the job is sent to QOS {low}."));
                    trial.qos = Some(low.clone());
                }
                _ => trial.notes.push(format!("{past}, so the job waits behind those of other groups.")),
            }
        }
        Ok(())
    }

    pub fn gate(&self, place: &Place, job: &JobRequest, trial: &mut Trial) -> Result<(), H::Error> {
        let (rules, name, account, kind) = (place.rules, place.name(), self.name, self.kind());
        let is_among = |kinds: &[Label]| kind.is_some_and(|kind| kinds.contains(kind));
        if self.account.is_some()
            && (is_among(&rules.refused_kinds) || !rules.kinds.is_empty() && !is_among(&rules.kinds))
        {
            let takes = |kind: &&Label| {
                !rules.refused_kinds.contains(kind) && (rules.kinds.is_empty() || rules.kinds.contains(kind))
            };
            let taken = self.policy.kinds.keys().filter(takes).map(Label::as_str).collect::<Vec<_>>().join(" or ");
            let kind = kind.map_or("none", Label::as_str);
            let reason = format!("Account {account} is of kind {kind}, which {name} refuses; use one of kind {taken}.");
            trial.object(reason, None);
        }
        let factor = || Ok(self.ranks()?.factor(account, self.occasion.user.as_ref()));
        if let Some(least) = rules.least_factor {
            let factor = factor()?;
            if !rules.takes_factor(factor) {
                let closed = format!("A fairshare factor of {factor:.3} is under the {least} that {name} needs");
                trial.object(format!("{closed}; use another partition until it recovers."), None);
            }
        }
        let Some((qos, rules)) = job.qos.as_ref().and_then(|qos| self.policy.admission.qos.get_key_value(qos)) else {
            return Ok(());
        };
        let without = || Some(job.with(|job| job.qos = None));
        if rules.needs_approval && !self.account.is_some_and(|account| account.terms.approved_qos.contains(qos)) {
            trial.object(format!("QOS {qos} needs approval, which {account} lacks; ask the centre for it."), without());
        }
        if let Some(over) = rules.factor_over {
            let factor = factor()?;
            if !rules.takes_factor(factor) {
                let closed = format!("QOS {qos} needs a fairshare factor over {over}, not {factor:.3}");
                trial.object(format!("{closed}; do without it until the factor recovers."), without());
            }
        }
        Ok(())
    }
}

fn over_cap(place: &Place, job: &JobRequest, asked: Size, cap: u32, taken: u64, who: &str) -> Option<Objection> {
    let (room, nodes) = (u64::from(cap).saturating_sub(taken), asked.nodes);
    let remedy = match (cap, taken) {
        (0, _) => "use a partition that does not count",
        (_, 0) => "ask for fewer",
        _ => "ask for fewer, or wait for a job to end",
    };
    (nodes > room).then(|| Objection {
        reason: format!("{who} may run on {cap} nodes at once, has {taken} in use and asks for {nodes}; {remedy}."),
        mended: (room > 0).then(|| place.on_fewer_nodes(job, asked, room)),
    })
}
