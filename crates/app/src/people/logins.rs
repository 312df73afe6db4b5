//! A person's new login.

use hourbook_api::{self as api, UserRenamed};
use hourbook_reports::usage::{Dimension, Filter};
use hourbook_rules::Command;

use crate::{ADMINS, Audience, Call, Committed, Error, Result, UseCase};

impl UseCase for api::RenameUser {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let Self { name: from, order: api::NewLogin { to, reason } } = self;
        let (before, dry_run) = (call.state(), call.options.dry_run);
        let old = before.person(&from).into_owned();
        let used =
            call.engine.usage(&Filter { user: Some(from.clone()), ..Filter::default() }, &[Dimension::Account])?.value;
        if used.is_empty() && !before.knows_login(&old) {
            return Err(Error::not_found(format!(
                "no run, account, project, role or token names {from}; check its spelling"
            )));
        }
        let is_another = before.person(&to) != before.person(&from) && before.knows_login(&before.person(&to));
        let warning = is_another.then(|| format!("the ledger had {to} already, and takes the two for one person"));
        let Committed { recorded, state, .. } =
            call.commit(Command::RenameUser { from: from.clone(), to: to.clone(), reason })?;
        if !dry_run && call.engine.role().may_write() {
            // The journal comes first, so that a repeat of the command mends these.
            call.contacts.rename(&from, &to)?;
            call.sign_ins.rename(&from, &to)?;
        }
        let accounts = state.accounts.iter().filter(|(_, account)| account.admits(&to)).map(|(name, _)| name.clone());
        let runs = used.iter().map(|row| row.measures.runs).sum();
        Ok(UserRenamed { recorded, dry_run, runs, accounts: accounts.collect(), warnings: Vec::from_iter(warning) })
    }
}
