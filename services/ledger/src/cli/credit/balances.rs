use clap::Args;
use hourbook_api::{self as api, AccountQuery, BalanceDetail, MemberUse, ReallocationQuery, UnitBalance, UserBalance};
use hourbook_app::figures::su_rounded_up;
use hourbook_reports::outlook::PACE_DAYS;
use hourbook_rules::{
    balance::{Balance, Reallocation},
    credit::{holds::Hold, lots::Lot},
};
use hourbook_types::{AccountName, Day, Su, Text, Unit};

use crate::cli::{
    Done, Session, WrongUsage,
    output::{columns, pairs, show, show_items, su, table},
    periods::NamedPeriod,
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
    /// Which credit, such as gpu-hour [default: the policy's first]
    #[arg(long)]
    unit: Option<Unit>,
}

columns! { pub BALANCE_COLUMNS for Balance:
    account, granted: Su, converted: Su, purchased: Su, overdraft: Su, balance: Su, held: Su,
    available: Su = |it| format!("{}{}", if it.is_blocked { "(blocked) " } else { "" }, su(it.available)),
}

columns!(pub LOT_COLUMNS for Lot: id "LOT", kind, left: Su, amount "OF": Su, starts "FROM", expires "UNTIL (EXCL.)");

columns!(HOLD_COLUMNS for Hold: job "RUNNING JOB", user, amount "HOLDS": Su, limit_ends: Time);

columns!(MEMBER_COLUMNS for MemberUse: user "MEMBER", used: Su, held: Su, cap: Su, available: Su);

columns! { USER_COLUMNS for UserBalance:
    account, used "OWN USE": Su, account_used "ACCOUNT'S USE": Su, limit: Su, cap: Su, available: Su, next_reallocation,
}

columns!(UNIT_COLUMNS for UnitBalance: unit, balance: Su, held: Su, available: Su);

const HOLDS_SHOWN: usize = 10;

impl ShowBalance {
    pub fn run(self, session: &Session) -> Done {
        let Self { name, at, as_of, subtree, user, unit } = self;
        if let Some(user) = user {
            return session.list(api::ListUserBalances { name: user, at, unit }, USER_COLUMNS);
        }
        let Some(name) = name else {
            let query = AccountQuery { subtree, flagged: None };
            return session.list(api::ListBalances { query, at, unit }, BALANCE_COLUMNS);
        };
        anyhow::ensure!(
            !session.is_shaped(),
            WrongUsage("--sort, --top and --where are for the list; leave out the name".into())
        );
        let detail = session.client.call(api::GetBalance { name, at, as_of, unit, members: Some(as_of.is_none()) })?;
        show(session.output, &*detail, || for_people(&detail, at, as_of))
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
        format!("{}, {when}, in {}", balance.account, balance.unit),
        pairs(figures.map(|(label, amount)| (label, su(amount))), true),
    ];
    parts.extend((!balance.lots.is_empty()).then(|| table(LOT_COLUMNS, &balance.lots)));
    if !detail.holds.is_empty() {
        let shown = &detail.holds[..detail.holds.len().min(HOLDS_SHOWN)];
        let more = Some(detail.running_jobs - shown.len()).filter(|more| *more > 0);
        parts.push(table(HOLD_COLUMNS, shown) + &more.map_or(String::new(), |more| format!("\nand {more} more")));
    }
    parts.extend(
        detail.members.iter().filter(|members| !members.is_empty()).map(|members| table(MEMBER_COLUMNS, members)),
    );
    parts.extend(detail.roll_up.iter().map(|all| {
        format!(
            "With the {} accounts below it, it has {} available and used {} in the last 30 days; \
             `hourbook report tree --subtree {}` lists them.",
            all.accounts_below,
            su(all.available),
            su(all.used),
            all.account
        )
    }));
    parts.push(prospects(detail).join("\n"));
    parts.extend((!detail.other_units.is_empty()).then(|| {
        format!("Its other credit, which --unit shows in full:\n{}", table(UNIT_COLUMNS, &detail.other_units))
    }));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn prospects(BalanceDetail { balance, outlook, warnings, .. }: &BalanceDetail) -> Vec<String> {
    let unit = balance.unit;
    let history = (!balance.history.is_zero()).then(|| su(balance.history));
    let mut lines = Vec::from_iter(
        history.map(|used| format!("History: {used} {unit}, used before it had credit here. No credit pays for it.")),
    );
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
    lines.extend(balance.period.iter().filter(|it| !it.cut.is_zero()).map(|period| {
        format!("{} of this period's grant were taken back, as too little was used in time.", su(period.cut))
    }));
    lines.extend(outlook.next_cut.iter().map(|cut| {
        let lost = su(cut.heading_for);
        let more = su_rounded_up(cut.use_to_keep);
        format!(
            "With no more use, {lost} of the grant are taken back on {}. Using {more} more by then keeps them.",
            cut.day
        )
    }));
    lines.extend((!balance.leeway.is_zero()).then(|| {
        format!(
            "By the policy's until_used_percent, new jobs may cost {} in all.",
            su(balance.spendable().max(Su::ZERO))
        )
    }));
    let pace = match outlook.pace.is_zero() {
        true => "With no more jobs,".into(),
        false => format!(
            "At {} {unit} a day, the pace of the last {} days,",
            su(outlook.pace),
            outlook.pace_days.unwrap_or(PACE_DAYS)
        ),
    };
    // An account that is not in use may never have had credit.
    let is_in_use = !outlook.pace.is_zero() || !balance.overdraft.is_zero();
    lines.extend(match outlook.runs_out {
        _ if balance.has_run_out() && is_in_use => Some("Its credit has run out.".into()),
        _ if !balance.overdraft.is_zero() => Some("It is in overdraft.".into()),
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
    #[arg(id = "to", long = "through", value_name = "DATE")]
    through: Option<Day>,
    /// Show every reallocation from this day on
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    #[command(flatten)]
    period: NamedPeriod,
    /// Show only this account's
    #[arg(long, value_name = "NAME")]
    account: Option<AccountName>,
    /// Show those of this credit, such as gpu-hour [default: the policy's first]
    #[arg(long)]
    unit: Option<Unit>,
}

columns! { pub REALLOCATION_COLUMNS for Reallocation:
    account, day, previous_grant "LAST GRANT": Su, used: Su,
    used "SHARE": Count = |turn| percent(turn.used, turn.previous_grant), lapsed: Su, grant "NEW GRANT": Su,
    converted: Su,
}

impl Reallocate {
    pub fn run(self, session: &Session) -> Done {
        let (from, end) = self.period.or(session, self.from, None)?;
        let through = self.through.or(end.map(|end| end.plus_days(-1)));
        let query = ReallocationQuery { from, through, account: self.account, unit: self.unit };
        let answer = match session.is_dry_run {
            true => session.client.call(api::ListReallocations { query })?,
            false => session.client.call(api::Reallocate { query })?,
        };
        show_items(session.output, &answer, (&answer.items, REALLOCATION_COLUMNS), |turns| {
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
