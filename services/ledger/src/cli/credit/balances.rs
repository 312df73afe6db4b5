use clap::Args;
use hourbook_api::{
    Stated,
    accounts::{AccountQuery, At, BalanceDetail, WithMembers},
    reallocations::{ReallocationQuery, Reallocations},
    statements::AsOf,
};
use hourbook_reports::outlook::PACE_DAYS;
use hourbook_types::{
    amount::Su,
    calendar::Day,
    name::{AccountName, Text},
};
use serde_json::Value;

use crate::cli::{
    Done, Session,
    output::{Column, Style, pairs, show, show_items, su, table},
    session::query,
};

/// Show what an account has, or list every account's balance
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook balance kelp-lab --at 2026-07-30")]
pub struct ShowBalance {
    /// The account [default: all that you may see]
    name: Option<AccountName>,
    /// As that day begins: after its lapses and deposits, before its runs [default: now]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// As it was known after this entry
    #[arg(long, value_name = "SEQ", requires = "name")]
    as_of: Option<u64>,
    /// List this account and all below it
    #[arg(long, value_name = "NAME", conflicts_with = "name")]
    subtree: Option<AccountName>,
    /// List this user's accounts, with their own use beside each account's
    #[arg(long, short, conflicts_with_all = ["name", "subtree"])]
    user: Option<Text>,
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

pub const LOT_COLUMNS: [Column; 6] = [
    Column("LOT", "id", Style::Text),
    Column("KIND", "kind", Style::Text),
    Column("LEFT", "left", Style::Su),
    Column("OF", "amount", Style::Su),
    Column("FROM", "starts", Style::Text),
    Column("EXPIRES", "expires", Style::Text),
];

const HOLD_COLUMNS: [Column; 4] = [
    Column("RUNNING JOB", "job", Style::Text),
    Column("USER", "user", Style::Text),
    Column("HOLDS", "amount", Style::Su),
    Column("LIMIT ENDS", "limit_ends", Style::Text),
];

const MEMBER_COLUMNS: [Column; 5] = [
    Column("MEMBER", "user", Style::Text),
    Column("USED", "used", Style::Su),
    Column("HELD", "held", Style::Su),
    Column("CAP", "cap", Style::Su),
    Column("AVAILABLE", "available", Style::Su),
];

const USER_COLUMNS: [Column; 7] = [
    Column("ACCOUNT", "account", Style::Text),
    Column("OWN USE", "used", Style::Su),
    Column("ACCOUNT'S USE", "account_used", Style::Su),
    Column("LIMIT", "limit", Style::Su),
    Column("CAP", "cap", Style::Su),
    Column("AVAILABLE", "available", Style::Su),
    Column("NEXT REALLOCATION", "next_reallocation", Style::Text),
];

const HOLDS_SHOWN: usize = 10;

impl ShowBalance {
    pub fn run(self, session: &Session) -> Done {
        let Self { name, at, as_of, subtree, user } = self;
        if let Some(user) = user {
            return session.list(&["users", user.as_str(), "balances"], query!(At { at }), &USER_COLUMNS, None);
        }
        let Some(name) = name else {
            return session.list(
                &["balances"],
                query!(AccountQuery { subtree, flagged: None }, At { at }),
                &BALANCE_COLUMNS,
                None,
            );
        };
        let query = query!(At { at }, AsOf { as_of }, WithMembers { members: Some(as_of.is_none()) });
        let detail: Stated<BalanceDetail> = session.client.get(&["accounts", name.as_str(), "balance"], &query)?;
        show(session.output, &detail, || for_people(&detail.value, at, as_of))
    }
}

fn for_people(detail: &BalanceDetail, at: Option<Day>, as_of: Option<u64>) -> String {
    let balance = &detail.balance;
    let figures = [
        ("Granted", balance.granted),
        ("Converted", balance.converted),
        ("Purchased", balance.purchased),
        ("Overdraft", -balance.overdraft),
        ("Balance", balance.balance),
        ("Held by running jobs", -balance.held),
        ("Available", balance.available),
    ];
    let when = at.map(|day| format!("as {day} begins")).into_iter();
    let when = Vec::from_iter(when.chain(as_of.map(|seq| format!("as known after entry {seq}")))).join(", ");
    let when = if when.is_empty() { "now" } else { &when };
    let mut parts = vec![
        format!("{}, {when}, in SU", balance.account),
        pairs(figures.map(|(label, amount)| (label, su(amount))), true),
    ];
    parts.extend((!balance.lots.is_empty()).then(|| table(&LOT_COLUMNS, &balance.lots)));
    if !detail.holds.is_empty() {
        let shown = &detail.holds[..detail.holds.len().min(HOLDS_SHOWN)];
        let more = Some(detail.running_jobs - shown.len()).filter(|more| *more > 0);
        parts.push(table(&HOLD_COLUMNS, shown) + &more.map_or(String::new(), |more| format!("\nand {more} more")));
    }
    parts.extend(
        detail.members.iter().filter(|members| !members.is_empty()).map(|members| table(&MEMBER_COLUMNS, members)),
    );
    parts.push(prospects(detail).join("\n"));
    parts.join("\n\n")
}

fn prospects(BalanceDetail { balance, outlook, warnings, .. }: &BalanceDetail) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some((period, next)) = balance.period.as_ref().zip(outlook.next_reallocation.as_ref()) {
        let (used, grant, percent) =
            (su(period.grant_used), su(period.grant), percent(period.grant_used, period.grant));
        lines.push(format!("Since {} it has used {used} of its grant of {grant} ({percent}).", period.starts));
        let at_pace = if next.at_this_pace == next.heading_for {
            String::new()
        } else {
            format!(" with no more use, or {} at this pace", su(next.at_this_pace))
        };
        lines.push(format!("The next reallocation, on {}, gives {}{at_pace}.", next.day, su(next.heading_for)));
        lines.extend(
            next.use_to_keep
                .filter(|more| !more.is_zero())
                .map(|more| format!("Using {} more of the grant by then keeps its bin.", su(more))),
        );
    }
    let pace = format!("At {} SU a day, the pace of the last {PACE_DAYS} days,", su(outlook.pace));
    // An account that is not in use may never have had credit.
    let is_in_use = !outlook.pace.is_zero() || !balance.overdraft.is_zero();
    lines.extend(match outlook.runs_out {
        _ if balance.has_run_out() && is_in_use => Some("Its credit has run out.".into()),
        Some(day) => Some(format!("{pace} its credit runs out on {day}.")),
        None => (!outlook.pace.is_zero()).then(|| format!("{pace} its credit lasts over two years.")),
    });
    lines.extend(warnings.iter().map(|warning| format!("Note: {warning}.")));
    lines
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
        show_items(session.output, &answer, &REALLOCATION_COLUMNS, |turns| {
            let (through, count) = (answer.through, answer.settlements.len());
            let outcome = match (answer.forecast, answer.posted) {
                (true, _) => format!("A forecast through {through}, if nothing more is used. Nothing was posted."),
                _ if count == 0 => format!("The journal was already settled through {through}."),
                (_, true) => format!("Posted {count} entries, which settles the journal through {through}."),
                (_, false) => format!("Settling through {through} would post {count} entries."),
            };
            format!("{}{outcome}", if turns.is_empty() { "No period has ended. " } else { &turns })
        })
    }
}
