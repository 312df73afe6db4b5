//! Which account at the identity provider signs in as each login.

use hourbook_api::{self as api, BindingsChanged};
use hourbook_rules::Command;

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
        call.engine.check_writes()?;
        revoke_tokens(call, call.sign_ins.bind(self.new, call.options.dry_run)?)
    }
}

impl UseCase for api::Unbind {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        revoke_tokens(call, call.sign_ins.unbind(&self.name, call.options.dry_run)?)
    }
}

/// Whoever has lost a login may have made any of its tokens.
fn revoke_tokens(call: &Call, changed: BindingsChanged) -> Result<BindingsChanged> {
    let (state, now) = (call.state(), call.engine.now());
    for user in changed.removed.iter().map(|binding| state.holder_of(&binding.user)) {
        let theirs = state.tokens.values().filter(|token| token.user() == Some(&user) && token.is_valid(now));
        for token in theirs.filter(|_| call.engine.role().may_write()) {
            call.commit(Command::RevokeToken { name: token.name.clone(), user: Some(user.clone()) })?;
        }
    }
    Ok(changed)
}
