use anyhow::bail;
use clap::Subcommand;
use hourbook_api::{self as api, NewPersonalToken, NewToken, TokenRecord};
use hourbook_types::{Appointment, Calendar, Day, Instant, Label, ParseError, Role, Text};
use jiff::{Span, SpanRelativeTo};

use crate::cli::{
    Done, Session, WrongUsage,
    output::{columns, show, table, time},
};

/// Issue, list and revoke tokens for the REST API
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook token create reports --role inspector")]
pub enum Tokens {
    /// Issue a token, which is shown only this once
    #[command(
        after_help = "Example:\n  export HOURBOOK_TOKEN=$(hourbook token create reports --role inspector --expires 90d)"
    )]
    Create {
        /// What the journal calls its holder
        name: Label,
        /// For a program: admin, finance, inspector, auditor or agent [default: a personal token of yours]
        #[arg(long)]
        role: Option<Role>,
        /// For a person, who can then sign in to the portal with it
        #[arg(long, value_name = "LOGIN", conflicts_with = "role")]
        user: Option<Text>,
        /// A day (2027-01-31), a time (2027-01-31T12:00:00Z) or a length (90d, 12h) [default: never; 90d if personal]
        #[arg(long, value_name = "WHEN", value_parser = expiry)]
        expires: Option<Expiry>,
    },
    /// List every token, or only your own if you are neither admin nor auditor
    #[command(after_help = "Example:\n  hourbook token list")]
    List,
    /// Revoke a token at once, and all that were made with it
    #[command(after_help = "Example:\n  hourbook token revoke reports")]
    Revoke {
        /// The token's name
        name: Label,
        /// Whose it is, if it is personal [default: yours, unless you are an admin]
        #[arg(long, value_name = "LOGIN")]
        user: Option<Text>,
    },
}

#[derive(Clone, Copy)]
pub enum Expiry {
    Day(Day),
    Instant(Instant),
}

fn expiry(text: &str) -> Result<Expiry, ParseError> {
    let from_now = || {
        let length = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Some(hourbook_engine::system_clock().plus_seconds(length.as_secs()))
    };
    let expiry =
        text.parse().ok().map(Expiry::Day).or_else(|| text.parse().ok().or_else(from_now).map(Expiry::Instant));
    expiry.ok_or_else(|| {
        ParseError::new(text, "a day, a time with its offset, or a length in weeks or less, such as 90d")
    })
}

columns! { pub COLUMNS for TokenRecord:
    name, role, user, valid, created_at "CREATED": Time, expires_at "EXPIRES": Time, revoked_at "REVOKED": Time,
}

impl Tokens {
    pub fn run(self, session: &Session) -> Done {
        let (client, output) = (&session.client, session.output);
        let me = client.call(api::GetMe {})?;
        let keeps_to_own = |roles: &[Role]| {
            me.user.is_some() && !roles.iter().any(|role| me.roles.contains(&Appointment::Staff(*role)))
        };
        match self {
            Self::Create { name, role, user, expires } => {
                let expires_at = match expires {
                    Some(Expiry::Day(day)) => {
                        Some(Calendar::from(client.call(api::GetOffers {})?.value.timezone).start_of(day))
                    }
                    Some(Expiry::Instant(instant)) => Some(instant),
                    None => None,
                };
                let issued = match (role, user, &me.user) {
                    (None, None, None) => bail!(WrongUsage("give --role for a program, or --user for a person".into())),
                    (None, None, _) => {
                        client.call(api::CreateOwnToken { new: NewPersonalToken { name, expires_at } })?
                    }
                    (role, user, _) => {
                        client.call(api::CreateToken { new: NewToken { name, role, user, expires_at } })?
                    }
                };
                if let Some(ends) =
                    issued.expires_at.filter(|ends| expires_at.map_or(role.is_some(), |wanted| wanted > *ends))
                {
                    eprintln!("note: it expires at {}, with the token that you made it with", time(ends));
                }
                show(output, &issued, || {
                    if session.is_dry_run {
                        format!("The token {} can be issued.", issued.name)
                    } else {
                        issued.token.clone()
                    }
                })
            }
            Self::List if keeps_to_own(&[Role::Admin, Role::Auditor]) => session.list(api::ListOwnTokens {}, COLUMNS),
            Self::List => session.list(api::ListTokens {}, COLUMNS),
            Self::Revoke { name, user } => {
                let revoked = match user.is_none() && keeps_to_own(&[Role::Admin]) {
                    true => client.call(api::RevokeOwnToken { name: name.clone() })?,
                    false => client.call(api::RevokeToken { name: name.clone(), user })?,
                };
                show(output, &revoked, || match &revoked.also[..] {
                    [] => format!("The token {name} is revoked."),
                    also => format!(
                        "The token {name} is revoked, and these, which were made with it:\n{}",
                        table(COLUMNS, also)
                    ),
                })
            }
        }
    }
}
