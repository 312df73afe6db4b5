//! What Slurm's submit hook needs to judge a job as a quote would, in the format of `docs/submit-hook.md`.

mod accounts;
mod line;
mod rules;

use std::sync::Arc;

use hourbook_rules::State;
use hourbook_types::{Instant, Label};

use self::line::Line;
use super::Ranks;
use crate::caps::CappedUse;

/// `ranks` is asked only if a rule needs it, and the snapshot fails only if that does.
pub fn snapshot<E>(
    state: &State,
    cluster: &Label,
    now: Instant,
    used: &CappedUse,
    ranks: impl FnOnce() -> Result<Arc<Ranks>, E>,
) -> Result<String, E> {
    let (day, present) = (state.today(now), state.cluster_named(cluster));
    let rules = rules::lines(state.policies.on(day), present, day);
    let accounts = accounts::lines(state, present, now, used, ranks)?;
    let mut text = String::new();
    Line::begin(&mut text, "hourbook-snapshot")
        .one("version", rules::version(state.policies.on(day)))
        .one("made", now.epoch_seconds())
        .one("seq", state.seq)
        .one("cluster", cluster)
        .one("policy_bytes", rules.len())
        .one("account_bytes", accounts.len())
        .end();
    Ok([&text, &rules, &accounts, "end\n"].concat())
}
