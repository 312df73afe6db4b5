//! What Slurm's submit hook needs to judge a job as a quote would, in the format of `docs/submit-hook.md`.

mod accounts;
mod line;
mod rules;

use std::sync::Arc;

use hourbook_rules::State;
use hourbook_types::{AccountName, Day, Instant, Label, Su, Text};

use self::line::Line;
use super::Ranks;

/// The hook takes no other. Raise it with any change that an older hook would misread.
const VERSION: u32 = 1;

/// What a snapshot may need to know of past runs, for all accounts at once. Each is asked only if a rule needs it.
pub trait Records {
    type Error;

    fn ranks(&self) -> Result<Arc<Ranks>, Self::Error>;

    /// Each user's on each account: day by day since `from` or, without one, in all.
    fn charges(&self, from: Option<Day>) -> Result<Vec<Charge>, Self::Error>;
}

pub struct Charge {
    pub account: AccountName,
    pub user: Text,
    pub day: Option<Day>,
    pub amount: Su,
}

/// It fails only if `records` do.
pub fn snapshot<R: Records>(state: &State, cluster: &Label, now: Instant, records: &R) -> Result<String, R::Error> {
    let day = state.today(now);
    let (rules, accounts) = (rules::lines(state.policies.on(day), cluster, day), accounts::lines(state, now, records)?);
    let mut text = String::new();
    Line::begin(&mut text, "hourbook-snapshot")
        .one("version", VERSION)
        .one("made", now.epoch_seconds())
        .one("seq", state.seq)
        .one("cluster", cluster)
        .one("policy_bytes", rules.len())
        .one("account_bytes", accounts.len())
        .end();
    Ok([&text, &rules, &accounts, "end\n"].concat())
}
