use clap::Subcommand;
use hourbook_api::{
    Recorded,
    status::LedgerStatus,
    tokens::{IssuedToken, NewToken},
};
use hourbook_core::{
    calendar::{Day, Instant},
    name::Label,
    spelling::Misspelt,
    tokens::Role,
};
use jiff::{Span, SpanRelativeTo};
use serde_json::Map;

use super::{
    Done, Session,
    output::{Column, Style, show},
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
        /// admin, finance, inspector, auditor or agent
        #[arg(long)]
        role: Role,
        /// A day (2027-01-31), a time (2027-01-31T12:00:00Z) or a length (90d, 12h) [default: never]
        #[arg(long, value_name = "WHEN", value_parser = expiry)]
        expires: Option<Expiry>,
    },
    /// List every token
    #[command(after_help = "Example:\n  hourbook token list")]
    List,
    /// Revoke a token, at once
    #[command(after_help = "Example:\n  hourbook token revoke reports")]
    Revoke {
        /// The token's name
        name: Label,
    },
}

#[derive(Clone, Copy)]
pub enum Expiry {
    Day(Day),
    Instant(Instant),
}

fn expiry(text: &str) -> Result<Expiry, Misspelt> {
    let from_now = || {
        let length = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Some(hourbook_engine::system_clock().plus_seconds(length.as_secs()))
    };
    let expiry =
        text.parse().ok().map(Expiry::Day).or_else(|| text.parse().ok().or_else(from_now).map(Expiry::Instant));
    expiry
        .ok_or_else(|| Misspelt::new(text, "a day, a time with its offset, or a length in weeks or less, such as 90d"))
}

const COLUMNS: [Column; 6] = [
    Column("NAME", "name", Style::Text),
    Column("ROLE", "role", Style::Text),
    Column("VALID", "valid", Style::Text),
    Column("CREATED", "created_at", Style::Text),
    Column("EXPIRES", "expires_at", Style::Text),
    Column("REVOKED", "revoked_at", Style::Text),
];

impl Tokens {
    pub fn run(self, session: &Session) -> Done {
        let (client, output) = (&session.client, session.output);
        match self {
            Self::Create { name, role, expires } => {
                let expires_at = match expires {
                    Some(Expiry::Day(day)) => {
                        Some(client.get::<LedgerStatus>(&["status"], &())?.timezone.start_of(day))
                    }
                    Some(Expiry::Instant(instant)) => Some(instant),
                    None => None,
                };
                let issued: IssuedToken = client.post(&["tokens"], &NewToken { name, role, expires_at })?;
                show(output, &issued, || issued.token.clone())
            }
            Self::List => session.list(&["tokens"], Map::new(), &COLUMNS, None),
            Self::Revoke { name } => {
                let recorded: Recorded = client.delete(&["tokens", name.as_str()])?;
                show(output, &recorded, || format!("The token {name} is revoked."))
            }
        }
    }
}
