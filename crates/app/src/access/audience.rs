//! Who may ask for an operation, or open a page.

use hourbook_types::{
    Appointment,
    Role::{self, Admin, Agent, Auditor, Finance},
};

use super::{Caller, scope::Scope};

/// Who may ask.
#[derive(Clone, Copy)]
pub struct Audience {
    pub roles: &'static [Role],
    pub people: People,
}

/// Who is admitted without one of the roles, and then only within their own [`Scope`].
#[derive(Clone, Copy, PartialEq)]
pub enum People {
    Nobody,
    /// Those who inspect a subtree.
    Inspectors,
    Anyone,
    /// Even those who are not signed in. It is for the portal's sign-in and its assets.
    Public,
}

pub const fn only(roles: &'static [Role]) -> Audience {
    Audience { roles, people: People::Nobody }
}

pub const fn and_people(roles: &'static [Role]) -> Audience {
    Audience { roles, people: People::Anyone }
}

pub const PUBLIC: Audience = Audience { people: People::Public, ..ANY_ROLE };
/// Whoever is signed in.
pub const EVERYONE: Audience = and_people(Role::ALL);
/// A person, and no token that stands for a role.
pub const PEOPLE: Audience = and_people(&[]);
pub const INSPECTORS_TOO: Audience = Audience { people: People::Inspectors, ..ANY_ROLE };
pub const ANY_ROLE: Audience = only(Role::ALL);
pub const BOOKKEEPERS: Audience = only(&[Admin, Finance, Auditor]);
pub const TREASURERS: Audience = only(&[Admin, Finance]);
pub const OVERSEERS: Audience = only(&[Admin, Auditor]);
pub const FEEDERS: Audience = only(&[Admin, Agent]);
pub const ADMINS: Audience = only(&[Admin]);

impl Audience {
    pub fn either_role(self) -> String {
        self.roles.iter().map(|role| role.word()).collect::<Vec<_>>().join(" or ")
    }

    /// Gives the caller with the scope that they have here, or says why not.
    pub fn admit(self, caller: &Caller) -> Result<Caller, String> {
        if self.roles.iter().any(|role| caller.is(*role)) {
            return Ok(Caller { scope: Scope::Everything, ..caller.clone() });
        }
        let is_admitted = match self.people {
            People::Nobody => false,
            People::Inspectors => caller.roles.iter().any(|role| matches!(role, Appointment::Inspector(_))),
            People::Anyone => caller.user.is_some(),
            People::Public => true,
        };
        if is_admitted { Ok(caller.clone()) } else { Err(self.refusal(caller)) }
    }

    fn refusal(self, caller: &Caller) -> String {
        let (needed, actor) = (self.either_role(), &caller.actor);
        match caller.roles.first().filter(|_| caller.user.is_none()) {
            _ if needed.is_empty() => "this is for a person, and you are signed in only with a role".into(),
            Some(role) => format!("this needs the role {needed}, and the token's is {role}"),
            None if caller.with_roles => format!("this needs the role {needed}, which {actor} does not have"),
            None => format!(
                "this needs a token in HOURBOOK_TOKEN with the role {needed}; without one, {actor} may use balance, \
                 jobs, usage, quote, explain, why, statement, project, request and audit prove"
            ),
        }
    }
}
