//! Listing, retrying and dismissing what could not be booked.

use hourbook_api::{self as api, File, Rejection};
use hourbook_engine::Rejected;
use hourbook_rules::{Command, Resolution};
use hourbook_types::Digest;

use super::{batch::place, retry::retry};
use crate::{ADMINS, Audience, BOOKKEEPERS, Call, Error, Result, UseCase, journal::entry_at};

/// The name of the bytes that an entry rejected.
fn rejected_by(call: &Call, seq: u64) -> Result<Digest> {
    let Command::Reject(rejection) = entry_at(&call.engine, seq)?.facts else {
        return Err(Error::not_found(format!("entry {seq} is no rejection; `hourbook rejected list` shows them")));
    };
    Ok(rejection.id)
}

impl UseCase for api::ListRejections {
    const AUDIENCE: Audience = BOOKKEEPERS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let window = call.window()?;
        let wanted =
            |known: &Rejected| window.is_ahead(&known.seq) && (self.all == Some(true) || known.resolution.is_none());
        let answer = call.engine.rejections(wanted, window.wanted())?;
        let rest = answer.value.into_iter().map(|Rejected { seq, recorded_at, source, rejection, resolution }| {
            let place = place(source.as_ref());
            (
                seq,
                Rejection { entry: seq, recorded_at, place, cause: rejection.cause, resolution, digest: rejection.id },
            )
        });
        Ok(window.page(answer.seq, rest))
    }
}

// Only admins, since a rejected message may hold a user's batch script.
impl UseCase for api::RejectedInput {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(File::new("application/octet-stream", call.engine.folder().rejected_bytes(rejected_by(call, self.entry)?)?))
    }
}

impl UseCase for api::DismissRejection {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let rejection = rejected_by(call, self.entry)?;
        let reason = Some(self.dismissal.reason);
        Ok(call.commit(Command::Resolve { rejection, outcome: Resolution::Dismissed, reason })?.entered(call))
    }
}

impl UseCase for api::RetryRejections {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let mut order = self.retry;
        // Each is read from the journal, so a million repeats of one would take minutes.
        order.entries.sort_unstable();
        order.entries.dedup();
        order.entries.iter().try_for_each(|seq| rejected_by(call, *seq).map(drop))?;
        retry(call, order)
    }
}
