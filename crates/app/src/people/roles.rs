//! Who the caller is, and people's roles.

use hourbook_api::{self as api, HeldRole, Me, RoleChange, Stated};
use hourbook_rules::Command;

use crate::{ADMINS, Audience, Call, Caller, EVERYONE, Load, OVERSEERS, Result, Scope, UseCase};

impl UseCase for api::GetMe {
    const AUDIENCE: Audience = EVERYONE;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let may_create_projects = call.caller.may_create_projects(&state, call.today(&state));
        let to_decide = call.caller.queue(&state).count();
        let Caller { actor, user, roles, .. } = call.caller.clone();
        let inspects = if let Scope::Own { subtrees, .. } = call.scope() { subtrees.clone() } else { Vec::new() };
        let value = Me { actor, user, roles: roles.into_iter().collect(), may_create_projects, to_decide, inspects };
        Ok(Stated { seq: state.seq, value })
    }
}

impl UseCase for api::ListRoles {
    const AUDIENCE: Audience = OVERSEERS;
    const LOAD: Load = Load::Instant;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let state = call.state();
        let held = state.roles.iter().flat_map(|(user, roles)| roles.iter().map(|role| (user.clone(), role.clone())));
        let held = held.map(|(user, role)| ((user.clone(), role.clone()), HeldRole { user, role }));
        Ok(call.window()?.page_of_all(state.seq, held))
    }
}

impl UseCase for api::ChangeRole {
    const AUDIENCE: Audience = ADMINS;

    fn run(self, call: &Call) -> Result<Self::Output> {
        let RoleChange { user, role, held, reason } = self.change;
        let command =
            if held { Command::Appoint { user, role, reason } } else { Command::Dismiss { user, role, reason } };
        Ok(call.commit(command)?.recorded)
    }
}
