//! Which account at the identity provider signs in as each login.

use hourbook_api as api;

use crate::{ADMINS, Audience, Call, Result, UseCase};

impl UseCase for api::ListBindings {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(call.window()?.page_of_map(call.state().seq, &*call.sign_ins.all()?))
    }
}

impl UseCase for api::Bind {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        call.engine.role().check_writes()?;
        Ok(call.sign_ins.bind(self.new)?)
    }
}

impl UseCase for api::Unbind {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        Ok(call.sign_ins.unbind(&self.name)?)
    }
}
