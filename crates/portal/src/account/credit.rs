//! An account's credit: the burn-down, the lots and the next reallocation.

use hourbook_api::{self as api, Account, BalanceDetail};
use hourbook_app::figures::su_rounded_up;
use hourbook_reports::outlook::{NextCut, NextReallocation};
use hourbook_rules::credit::{
    lots::{Lot, Origin},
    reallocation::Period,
};
use hourbook_types::{Su, Unit, policy::LotKind};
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
    let unit = balance.unit;
    let lasts = match outlook.runs_out {
        _ if balance.has_run_out() => tile("Credit", "None left", "until more arrives"),
        Some(last) => tile("Runs out", day(last), "if this pace holds"),
        None => tile("Lasts", "Over 2 years", "if this pace holds"),
    };
    let overdrawn =
        format!("Jobs have used {} {unit} more than it had. New credit pays that back first.", su(balance.overdraft));
    Ok(html! {
        @if !balance.overdraft.is_zero() { (alert(Tone::Bad, overdrawn)) }
        @if let Some(NextCut { day: on, heading_for, use_to_keep }) = outlook.next_cut {
            (alert(Tone::Warning, html! {
                "With no more use, " (su(heading_for)) " " (unit) " of the grant are taken back on " (day(on)) ". Using "
                (su_rounded_up(use_to_keep)) " more by then keeps them."
            }))
        }
        @if !balance.leeway.is_zero() {
            (alert(Tone::Info, format!("By the policy, new jobs may cost {} {unit} in all.", su(balance.spendable().max(Su::ZERO)))))
        }
        (tiles([
            tile(format!("Available {unit}"), su(balance.available), format!("of a balance of {}", su(balance.balance))),
            tile(format!("Held {unit}"), su(balance.held), format!("for {}", counted(*running_jobs, "running job"))),
            tile(format!("{unit} a day"), su(outlook.pace), "over the last 30 days"),
            lasts,
        ]))
        (burn_down(visitor, account, detail).await?)
        .columns {
            (lots(visitor, &balance.lots, unit))
            @if let (Some(next), Some(period)) = (&outlook.next_reallocation, &balance.period) {
                (reallocation(next, period, unit))
            }
        }
    })
}

async fn burn_down(visitor: &Visitor, account: &Account, detail: &BalanceDetail) -> Result<Markup, Trouble> {
    let today = visitor.offers.today;
    let from = account.opened.filter(|opened| *opened <= today).max(Some(today.plus_days(-DAYS_BACK)));
    let ahead = detail.balance.period.as_ref().map_or(0, |period| period.ends - today + 14);
    let to = Some(today.plus_days(ahead.clamp(DAYS_AHEAD.0, DAYS_AHEAD.1)));
    let unit = detail.balance.unit;
    let items =
        visitor.call(api::GetHistory { name: account.name.clone(), from, to, unit: Some(unit) }).await?.value.items;
    let (Some(first), Some(last)) = (items.first(), items.last()) else { return Ok(html! {}) };
    let label = format!(
        "The balance was {} {unit} on {}, is {} {unit} now, and is forecast to be {} {unit} on {}.",
        su(first.balance),
        day_words(first.day),
        su(detail.balance.balance),
        su(last.balance),
        day_words(last.day),
    );
    let points: Vec<_> =
        items.iter().map(|item| (item.day.date().strftime("%-d %b").to_string(), item.balance.approximate())).collect();
    let body = html! {
        (line_chart(&label, &format!("Balance in {unit}"), &points, items.partition_point(|item| !item.is_forecast)))
        p.hint { "The forecast keeps up the pace of the last 30 days, with the grants and lapses that are due." }
    };
    Ok(card("Balance over time", body))
}

fn lots(visitor: &Visitor, lots: &[Lot], unit: Unit) -> Markup {
    let rows = lots.iter().map(|lot| {
        let lapses = html! {
            @if let Some(expires) = lot.expires {
                (day(expires))
                @if expires - visitor.offers.today <= LAPSES_SOON_DAYS { " " (badge(Tone::Warning, "soon")) }
            } @else { "Never" }
        };
        cells![source(lot), su(lot.left), lapses, su(lot.amount)]
    });
    let left = format!("{unit} left");
    let table = Table::new("Lots of credit", &[Text("From"), Figure(&left), Text("Lapses"), Figure("Out of")]);
    let body = html! {
        (table.rows(rows).or(empty("No credit is left", "The account's owner can ask for more.")))
        @if lots.len() > 1 { p.hint { "Jobs draw on these from the top down." } }
    };
    card("Credit and when it lapses", body)
}

fn source(lot: &Lot) -> &'static str {
    match (lot.id.origin, lot.kind) {
        (Origin::Period(_) | Origin::Award(..), _) => "Period's grant",
        (Origin::Refunds(_), _) => "Refund",
        (Origin::Transfer(..), _) => "Transfer",
        (_, LotKind::Granted) => "Grant",
        (_, LotKind::Converted) => "Own hardware",
        (_, LotKind::Purchased) => "Purchase",
    }
}

fn reallocation(next: &NextReallocation, period: &Period, unit: Unit) -> Markup {
    let body = html! {
        (facts([
            ("Day", day(next.day)),
            ("Present grant", html! { (su(period.grant)) " " (unit) ", with " (su(period.grant_used)) " used" }),
            ("Next, at this pace", html! { strong { (su(next.at_this_pace)) " " (unit) } }),
            ("With no more use", html! { (su(next.heading_for)) " " (unit) }),
        ]))
        @if let Some(more) = next.use_to_keep.filter(|more| *more > Su::ZERO) {
            p.hint { "The grant keeps its size if " (su(more)) " " (unit) " more of it are used by then." }
        }
    };
    card("Next reallocation", body)
}
