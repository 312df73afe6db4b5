use clap::{Args, Subcommand};
use hourbook_api::{self as api, HeldRole, RoleChange};
use hourbook_types::{Appointment, Text};

use crate::cli::{
    Done, Session,
    output::{columns, show},
};

#[derive(Args)]
pub struct Holding {
    /// Their login name
    user: Text,
    /// owner, approver:NAME, inspector, inspector:ACCOUNT, finance, auditor or admin
    role: Appointment,
    /// Why, for the journal
    #[arg(long)]
    reason: Text,
}

/// Give people roles, and see who has which
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook role add ines owner --reason 'joined the faculty'")]
pub enum Roles {
    /// Give a person a role
    #[command(after_help = "Example:\n  hourbook role add noor approver:tandon_gpu --reason 'runs those nodes'")]
    Add(Holding),
    /// Take a role away, at once
    #[command(after_help = "Example:\n  hourbook role remove noor approver:tandon_gpu --reason 'on leave'")]
    Remove(Holding),
    /// List who has which role
    #[command(after_help = "Example:\n  hourbook role list")]
    List,
    /// Say who the ledger takes you for
    #[command(after_help = "Example:\n  hourbook role mine")]
    Mine,
}

columns!(COLUMNS for HeldRole: user, role);

impl Roles {
    pub fn run(self, session: &Session) -> Done {
        let (Holding { user, role, reason }, held) = match self {
            Self::Add(holding) => (holding, true),
            Self::Remove(holding) => (holding, false),
            Self::List => return session.list(api::ListRoles {}, COLUMNS),
            Self::Mine => {
                let me = session.client.call(api::GetMe {})?;
                let roles = me.value.roles.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                let roles = if roles.is_empty() { "no role" } else { &roles };
                return show(session.output, &me, || format!("You are {}, with {roles}.", me.value.actor));
            }
        };
        let said = format!("{user} {} the role {role}.", if held { "has" } else { "no longer has" });
        session.show(api::ChangeRole { change: RoleChange { user, role, held, reason } }, |_| said)
    }
}
