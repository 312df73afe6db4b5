//! An account's credit: the burn-down, the lots and the next reallocation.

use hourbook_api::{self as api, Account, BalanceDetail};
use hourbook_reports::outlook::NextReallocation;
use hourbook_rules::credit::{
    lots::{Lot, Origin},
    reallocation::Period,
};
use hourbook_types::{Su, policy::LotKind};
use maud::{Markup, html};

use crate::{
    Trouble, Visitor,
    kit::{
        Column::{Figure, Text},
        Table, Tone, alert, badge, card, cells, counted, day, day_words, empty, facts, line_chart, su, tile, tiles,
    },
};

const DAYS_BACK: i32 = 182;
/// The chart runs on to a fortnight after the next reallocation, within these.
const DAYS_AHEAD: (i32, i32) = (60, 200);
const LAPSES_SOON_DAYS: i32 = 30;

pub(super) async fn overview(visitor: &Visitor, account: &Account, detail: &BalanceDetail) -> Result<Markup, Trouble> {
    let BalanceDetail { balance, outlook, running_jobs, .. } = detail;
    let lasts = match outlook.runs_out {
        _ if balance.has_run_out() => tile("Credit", "None left", "until more arrives"),
        Some(last) => tile("Runs out", day(last), "if this pace holds"),
        None => tile("Lasts", "Over 2 years", "if this pace holds"),
    };
    let overdrawn =
        format!("Jobs have used {} SU more than it had. New credit pays that back first.", su(balance.overdraft));
    Ok(html! {
        @if !balance.overdraft.is_zero() { (alert(Tone::Bad, overdrawn)) }
        (tiles([
            tile("Available SU", su(balance.available), format!("of a balance of {}", su(balance.balance))),
            tile("Held SU", su(balance.held), format!("for {}", counted(*running_jobs, "running job"))),
            tile("SU a day", su(outlook.pace), "over the last 30 days"),
            lasts,
        ]))
        (burn_down(visitor, account, detail).await?)
        .columns {
            (lots(visitor, &balance.lots))
            @if let (Some(next), Some(period)) = (&outlook.next_reallocation, &balance.period) {
                (reallocation(next, period))
            }
        }
    })
}

async fn burn_down(visitor: &Visitor, account: &Account, detail: &BalanceDetail) -> Result<Markup, Trouble> {
    let today = visitor.offers.today;
    let from = account.opened.filter(|opened| *opened <= today).max(Some(today.plus_days(-DAYS_BACK)));
    let ahead = detail.balance.period.as_ref().map_or(0, |period| period.ends - today + 14);
    let to = Some(today.plus_days(ahead.clamp(DAYS_AHEAD.0, DAYS_AHEAD.1)));
    let items = visitor.call(api::GetHistory { name: account.name.clone(), from, to }).await?.value.items;
    let (Some(first), Some(last)) = (items.first(), items.last()) else { return Ok(html! {}) };
    let label = format!(
        "The balance was {} SU on {}, is {} SU now, and is forecast to be {} SU on {}.",
        su(first.balance),
        day_words(first.day),
        su(detail.balance.balance),
        su(last.balance),
        day_words(last.day),
    );
    let points: Vec<_> =
        items.iter().map(|item| (item.day.date().strftime("%-d %b").to_string(), item.balance.approximate())).collect();
    let body = html! {
        (line_chart(&label, "Balance in SU", &points, items.partition_point(|item| !item.is_forecast)))
        p.hint { "The forecast keeps up the pace of the last 30 days, with the grants and lapses that are due." }
    };
    Ok(card("Balance over time", body))
}

fn lots(visitor: &Visitor, lots: &[Lot]) -> Markup {
    let rows = lots.iter().map(|lot| {
        let lapses = html! {
            @if let Some(expires) = lot.expires {
                (day(expires))
                @if expires - visitor.offers.today <= LAPSES_SOON_DAYS { " " (badge(Tone::Warning, "soon")) }
            } @else { "Never" }
        };
        cells![source(lot), su(lot.left), lapses, su(lot.amount)]
    });
    let table = Table::new("Lots of credit", &[Text("From"), Figure("SU left"), Text("Lapses"), Figure("Out of")]);
    let body = html! {
        (table.rows(rows).or(empty("No credit is left", "The account's owner can ask for more.")))
        @if lots.len() > 1 { p.hint { "Jobs draw on these from the top down." } }
    };
    card("Credit and when it lapses", body)
}

fn source(lot: &Lot) -> &'static str {
    match (lot.id.origin, lot.kind) {
        (Origin::Period(_), _) => "Period's grant",
        (Origin::Refunds(_), _) => "Refund",
        (Origin::Transfer(..), _) => "Transfer",
        (_, LotKind::Granted) => "Grant",
        (_, LotKind::Converted) => "Own hardware",
        (_, LotKind::Purchased) => "Purchase",
    }
}

fn reallocation(next: &NextReallocation, period: &Period) -> Markup {
    let body = html! {
        (facts([
            ("Day", day(next.day)),
            ("Present grant", html! { (su(period.grant)) " SU, with " (su(period.grant_used)) " used" }),
            ("Next, at this pace", html! { strong { (su(next.at_this_pace)) " SU" } }),
            ("With no more use", html! { (su(next.heading_for)) " SU" }),
        ]))
        @if let Some(more) = next.use_to_keep.filter(|more| *more > Su::ZERO) {
            p.hint { "The grant keeps its size if " (su(more)) " SU more of it are used by then." }
        }
    };
    card("Next reallocation", body)
}
