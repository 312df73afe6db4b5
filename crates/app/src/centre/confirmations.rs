//! What only a person can vouch for: a date long after the last entry, and the tokens of a restored backup.

use hourbook_api::{self as api, TokensConfirmed};
use hourbook_rules::Command;

use crate::{ADMINS, Audience, Call, Error, Result, UseCase, people::tokens::record};

impl UseCase for api::ConfirmDate {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(call.commit(Command::ConfirmDate(self.order.today))?.recorded)
    }
}

impl UseCase for api::ConfirmTokens {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        // A role that came with the backup may have been taken away since, just as a token may.
        if !call.caller.is_at_folder {
            return Err(Error::forbidden("only an admin at the ledger's folder confirms its tokens"));
        }
        let (state, now, dry_run) = (call.state(), call.engine.now(), call.options.dry_run);
        let waiting = state.tokens.values().filter(|token| token.is_valid(now) && call.restored_tokens.is_off(token));
        let items = waiting.map(|token| record(token, true)).collect();
        if !dry_run {
            call.restored_tokens.confirm()?;
        }
        Ok(TokensConfirmed { seq: state.seq, dry_run, items })
    }
}
