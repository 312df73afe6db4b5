use clap::Args;
use hourbook_api::{
    Stated,
    accounts::{AccountQuery, At},
    reallocations::{ReallocationQuery, Reallocations},
};
use hourbook_core::{amount::Su, balance::Balance, calendar::Day, name::AccountName};
use serde_json::Value;

use super::{
    Done, Exit, Session,
    output::{Column, Format, List, Style, pairs, show, su, table},
    session::query,
};

/// Show what an account has, or list every account's balance
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook balance kelp-lab --at 2026-07-30")]
pub struct ShowBalance {
    /// The account [default: all of them]
    name: Option<AccountName>,
    /// As that day begins: after its lapses and deposits, before its runs [default: now]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// List this account and all below it
    #[arg(long, value_name = "NAME", conflicts_with = "name")]
    subtree: Option<AccountName>,
}

pub const BALANCE_COLUMNS: [Column; 8] = [
    Column("ACCOUNT", "account", Style::Text),
    Column("GRANTED", "granted", Style::Su),
    Column("CONVERTED", "converted", Style::Su),
    Column("PURCHASED", "purchased", Style::Su),
    Column("OVERDRAFT", "overdraft", Style::Su),
    Column("BALANCE", "balance", Style::Su),
    Column("HELD", "held", Style::Su),
    Column("AVAILABLE", "available", Style::Su),
];

const LOT_COLUMNS: [Column; 5] = [
    Column("SPENT IN THIS ORDER", "kind", Style::Text),
    Column("LEFT", "left", Style::Su),
    Column("OF", "amount", Style::Su),
    Column("FROM", "starts", Style::Text),
    Column("EXPIRES", "expires", Style::Text),
];

impl ShowBalance {
    pub fn run(self, session: &Session) -> Done {
        let Self { name, at, subtree } = self;
        let Some(name) = name else {
            return session.list(
                &["balances"],
                query!(AccountQuery { subtree, flagged: None }, At { at }),
                &BALANCE_COLUMNS,
                None,
            );
        };
        let balance: Stated<Balance> = session.client.get(&["accounts", name.as_str(), "balance"], &At { at })?;
        show(session.output, &balance, || for_people(&balance.value, at))
    }
}

fn for_people(balance: &Balance, at: Option<Day>) -> String {
    let figures = [
        ("Granted", balance.granted),
        ("Converted", balance.converted),
        ("Purchased", balance.purchased),
        ("Overdraft", -balance.overdraft),
        ("Balance", balance.balance),
        ("Held by running jobs", -balance.held),
        ("Available", balance.available),
    ];
    let when = at.map_or("now".into(), |day| format!("as {day} begins"));
    let mut parts = vec![
        format!("{}, {when}, in SU", balance.account),
        pairs(figures.map(|(label, amount)| (label, su(amount))), true),
    ];
    parts.extend((!balance.lots.is_empty()).then(|| table(&LOT_COLUMNS, &balance.lots)));
    parts.extend(balance.period.iter().filter(|period| !period.grant.is_zero()).map(|period| {
        let (used, grant, percent) =
            (su(period.grant_used), su(period.grant), percent(period.grant_used, period.grant));
        format!(
            "{used} of this period's grant of {grant} are used ({percent}). The next reallocation is on {}.",
            period.ends
        )
    }));
    parts.join("\n\n")
}

/// Rounded down, so that it never shows a threshold that was not reached.
fn percent(part: Su, whole: Su) -> String {
    let share = (part.decimal() * Su::whole(100).decimal()).checked_div(whole.decimal());
    share.map_or("-".into(), |share| format!("{:.1}%", share.trunc_with_scale(1)))
}

/// Post the grants, conversions and lapses that are due, and show each account's latest reallocation
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook reallocate --through 2027-07-30 --dry-run")]
pub struct Reallocate {
    /// The last day that counts; a day ahead is a forecast, and needs --dry-run [default: today]
    #[arg(long, value_name = "DATE")]
    through: Option<Day>,
    /// Show every reallocation from this day on
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// Show only this account's
    #[arg(long, value_name = "NAME")]
    account: Option<AccountName>,
    /// Post nothing
    #[arg(long)]
    dry_run: bool,
}

pub const REALLOCATION_COLUMNS: [Column; 8] = [
    Column("ACCOUNT", "account", Style::Text),
    Column("DAY", "day", Style::Text),
    Column("LAST GRANT", "previous_grant", Style::Su),
    Column("USED", "used", Style::Su),
    Column("SHARE", "used", Style::MadeFigure(share_used)),
    Column("LAPSED", "lapsed", Style::Su),
    Column("NEW GRANT", "grant", Style::Su),
    Column("CONVERTED", "converted", Style::Su),
];

fn share_used(item: &Value) -> String {
    let amount = |field: &str| item[field].as_str().and_then(|amount| amount.parse().ok()).unwrap_or_default();
    percent(amount("used"), amount("previous_grant"))
}

impl Reallocate {
    pub fn run(self, session: &Session) -> Done {
        let (client, route) = (&session.client, ["reallocations"]);
        let query = ReallocationQuery { from: self.from, through: self.through, account: self.account };
        let answer: Reallocations =
            if self.dry_run { client.get(&route, &query)? } else { client.post_query(&route, &query)? };
        if session.output == Format::Csv {
            let mut list = List::new(Format::Csv, &REALLOCATION_COLUMNS);
            list.push(answer.seq, &answer.items.iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?)?;
            list.finish()?;
            return Ok(Exit::Success);
        }
        show(session.output, &answer, || {
            let (through, count) = (answer.through, answer.settlements.len());
            let outcome = match (answer.forecast, answer.posted) {
                (true, _) => format!("A forecast through {through}, if nothing more is used. Nothing was posted."),
                _ if count == 0 => format!("The journal was already settled through {through}."),
                (_, true) => format!("Posted {count} entries, which settles the journal through {through}."),
                (_, false) => format!("Settling through {through} would post {count} entries."),
            };
            let turns = if answer.items.is_empty() {
                "No period has ended.".into()
            } else {
                table(&REALLOCATION_COLUMNS, &answer.items)
            };
            format!("{turns}\n\n{outcome}")
        })
    }
}
