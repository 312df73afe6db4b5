//! People's names and addresses.

use hourbook_api as api;

use crate::{ADMINS, Audience, Call, Result, UseCase};

impl UseCase for api::ListContacts {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(call.window()?.page_of_map(call.state().seq, &*call.contacts.all()?))
    }
}

impl UseCase for api::SetContacts {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        call.engine.check_writes()?;
        Ok(call.contacts.set(self.new.into(), call.options.dry_run)?)
    }
}

impl UseCase for api::EraseContact {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let erased = call.contacts.erase(&self.name, call.options.dry_run)?;
        if !call.options.dry_run {
            call.warnings.forget(&self.name)?;
        }
        Ok(erased)
    }
}
