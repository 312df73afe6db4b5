use clap::Subcommand;
use hourbook_api::{self as api, Binding, NewBinding};
use hourbook_types::Text;

use crate::cli::{
    Done, Session,
    output::{columns, show},
};

/// See and change which account at the identity provider signs in to the portal as each login
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook sign-in list")]
pub enum SignIns {
    /// List every login that is bound
    #[command(after_help = "Example:\n  hourbook sign-in list")]
    List,
    /// Bind a login to an account at the provider, or confirm that it is, so that its roles count
    #[command(after_help = "Example:\n  hourbook sign-in bind ines 248289761001")]
    Bind {
        /// Their login name
        user: Text,
        /// The provider's `sub`, which the portal shows them. Have it from them, not from the list
        #[arg(allow_hyphen_values = true)]
        subject: Text,
    },
    /// Free a login for the next account that signs in with its name, and end its sessions
    #[command(after_help = "Example:\n  hourbook sign-in unbind ines")]
    Unbind {
        /// Their login name
        user: Text,
    },
}

columns!(COLUMNS for Binding: user, subject, confirmed, issuer "PROVIDER");

impl SignIns {
    pub fn run(self, session: &Session) -> Done {
        let (changed, outcome) = match self {
            Self::List => return session.list(api::ListBindings {}, COLUMNS),
            Self::Bind { user, subject } => {
                let outcome =
                    format!("The login {user}, with its roles, is bound to the provider's account {subject}.");
                (session.client.call(api::Bind { new: NewBinding { user, subject } })?, outcome)
            }
            Self::Unbind { user } => {
                let changed = session.client.call(api::Unbind { name: user.clone() })?;
                let outcome = match changed.removed.is_empty() {
                    true => format!("{user} was not bound; `hourbook sign-in list` shows who is."),
                    false => format!("The next account that signs in with the name {user} gets that login."),
                };
                (changed, outcome)
            }
        };
        show(session.output, &changed, || {
            let ended = changed
                .removed
                .iter()
                .map(|old| format!("{} no longer signs in as {}, whose tokens are revoked.\n", old.subject, old.user));
            ended.chain([outcome]).collect()
        })
    }
}
