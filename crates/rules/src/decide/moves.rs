//! Which of a job's runs are on an account that an admin gave them.

use hourbook_types::{AccountName, RunKey, RunRecord};

use crate::{runs::Run, state::State};

/// Takes a job's runs in the order of their submission.
pub(super) struct Moves<'a> {
    state: &'a State,
    /// The move that is being decided.
    order: Option<(RunKey, &'a AccountName)>,
    before: Option<Box<Moved>>,
}

struct Moved {
    reported: RunRecord,
    payer: AccountName,
    /// Its end or its payer was not booked, so the run after it could not be known to follow it.
    is_news: bool,
}

impl<'a> Moves<'a> {
    pub fn new(state: &'a State, order: Option<(RunKey, &'a AccountName)>) -> Self {
        Self { state, order, before: None }
    }

    /// A job that is resized or requeued goes on where it was moved to. `earlier` is the run's standing booking.
    pub fn payer(&mut self, reported: &RunRecord, earlier: Option<&Run>) -> Option<AccountName> {
        let before = self.before.take().filter(|before| goes_on_as(&before.reported, reported));
        let kept = earlier.filter(|run| run.booked.is_moved);
        let (payer, is_news) = match (self.order.filter(|(run, _)| reported.keys().any(|key| key == *run)), kept) {
            (Some((_, to)), _) if self.state.resolve(reported.account_or_none()) == to => return None,
            (Some((_, to)), _) => (to.clone(), false),
            (None, Some(Run { facts, .. })) => (facts.account_or_none().clone(), facts.end != reported.end),
            (None, None) => (before.filter(|before| before.is_news || earlier.is_none())?.payer, true),
        };
        self.before = Some(Box::new(Moved { reported: reported.clone(), payer: payer.clone(), is_news }));
        Some(payer)
    }
}

fn goes_on_as(run: &RunRecord, next: &RunRecord) -> bool {
    let joins =
        |end| run.is_resizing() && end == next.start || (next.submit - end).abs() <= crate::runs::REQUEUE_SECONDS;
    run.end.is_some_and(joins) && run.account == next.account
}
