//! The days whose runs a dump of sacct's has given, which make up for a gap in Kafka.
//!
//! A dump does not say which window it was made for. It has every job that ran within that, so no job in it ended
//! before the window, or started after it. Windows are taken to be whole days.

use std::collections::BTreeMap;

use hourbook_rules::{Command, State};
use hourbook_types::{Feed, Instant, Label, RunRecord, Swept};

/// By cluster, the first end and the last start.
#[derive(Default)]
pub(super) struct Coverage(BTreeMap<Label, (Option<Instant>, Instant)>);

impl Coverage {
    pub fn note(&mut self, run: &RunRecord) {
        if run.feed != Feed::Sacct {
            return;
        }
        match self.0.get_mut(&run.cluster) {
            Some((first_end, last_start)) => {
                (*first_end, *last_start) =
                    (first_end.iter().chain(&run.end).min().copied(), run.start.max(*last_start));
            }
            None => _ = self.0.insert(run.cluster.clone(), (run.end, run.start)),
        }
    }

    /// `stated` is the window, if whoever made the dump has given it.
    pub fn commands(self, state: &State, stated: Option<Swept>, now: Instant) -> impl Iterator<Item = Command> {
        self.0.into_iter().filter_map(move |(cluster, (first_end, last_start))| {
            let day_of = |instant| state.calendar.day_of(instant);
            let (first, last) = (day_of(first_end.unwrap_or(last_start)), day_of(last_start));
            let (from, through) =
                (state.calendar.start_of(first.min(last)), state.calendar.start_of(last.max(first).plus_days(1)));
            let Swept { from, through } = stated.unwrap_or(Swept { from, through });
            let covered = Swept { from, through: through.min(now) };
            (from <= now).then(|| Command::Cover { cluster: state.cluster_named(&cluster).clone(), covered })
        })
    }
}
