//! What a cluster must enforce.

use hourbook_api::{self as api, ClusterControls, ControlsQuery};
use hourbook_engine::{Foresight, Outcome};
use hourbook_reports::controls::controls;
use hourbook_rules::{Command, Entry, EntryKind};

use super::trees::changes_of;
use crate::{
    Audience, Call, Error, FEEDERS, Result, UseCase,
    service::parts::{Amounts, Asking, pool},
};

impl UseCase for api::GetControls {
    const AUDIENCE: Audience = FEEDERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { name, query: ControlsQuery { events, tree, limits } } = self;
        if let Some(other) = events.iter().find(|event| event.cluster != name) {
            return Err(Error::field("events", format!("one is of cluster {}; send those of {name}", other.cluster)));
        }
        call.engine.check_clock()?;
        let dry_run = call.options.dry_run;
        if limits.is_some() && !dry_run {
            call.engine.confirm_writes()?;
        }
        let state = call.state();
        let cluster = state.cluster_named(&name);
        let seen = tree.map(|tree| Command::SeeTrees(vec![changes_of(&state, cluster, tree)]));
        let commands = seen.into_iter().chain(events.into_iter().map(Command::report));
        let requests = Vec::from_iter(commands.map(|command| call.request(command)));
        let Foresight { booked, mut capped_use, foreseen, outcomes } = call.engine.foresee(&requests)?;

        let mut unbooked = Amounts::new();
        for (run, booking) in appended(&outcomes).filter(|entry| entry.kind == EntryKind::Charge).flat_map(Entry::runs)
        {
            let (account, user, unit) = pool(&foreseen, run.account_or_none(), run.user.as_ref(), booking.unit);
            *unbooked.entry((account.clone(), None, unit)).or_default() += booking.amount;
            if let Some(user) = user {
                *capped_use.entry((account.clone(), unit)).or_default().entry(user.clone()).or_default() +=
                    booking.amount;
                *unbooked.entry((account, Some(user), unit)).or_default() += booking.amount;
            }
        }
        let now = call.engine.now();
        let standings = call.engine.fairshare(&foreseen.policies.on(foreseen.today(now)).fairshare, None)?.value;
        let mut items = controls(&foreseen, cluster, &standings, &capped_use, now);
        if let Some(limits) = limits {
            call.parts.offer(
                Asking { cluster, state: &foreseen, unbooked: &unbooked, limits, now },
                &mut items,
                dry_run,
            )?;
        }
        // Only for a cluster that has been swept, so that a misspelt name leaves no series that alerts for ever.
        if booked.sweeps.contains_key(cluster) {
            let synced_at = call.meters.agent_synced_at_seconds.get_or_create(&[("cluster", cluster.to_string())]);
            synced_at.set(now.epoch_seconds());
        }
        let due = foreseen.clusters.get(cluster).into_iter().flat_map(|cluster| &cluster.renames_due);
        let renames = due.map(|login| (login.clone(), foreseen.person(login).into_owned())).collect();
        Ok(ClusterControls { seq: booked.seq, items, renames })
    }
}

pub(super) fn appended(outcomes: &[Outcome]) -> impl Iterator<Item = &Entry> {
    outcomes.iter().filter_map(|outcome| outcome.as_ref().ok()?.appended())
}
