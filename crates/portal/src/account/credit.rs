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
        Table, Tone, alert, available, badge, card, cells, counted, day, day_words, empty, facts, line_chart, su, tile,
        tiles, usable,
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
        Some(last) => tile("Runs out", day(last), "at this pace, with what is held"),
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
            available_tile(visitor, detail),
            tile(format!("Held {unit}"), su(balance.held), format!("for {}", counted(*running_jobs, "running job"))),
            tile(format!("{unit} a day"), su(outlook.pace), super::pace_words(outlook)),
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

/// For a member with a cap, it is what that leaves.
fn available_tile(visitor: &Visitor, detail: &BalanceDetail) -> Markup {
    let balance = &detail.balance;
    match visitor.own_use(detail).and_then(|me| Some((me.available, me.cap?))) {
        Some((left, cap)) => tile(
            format!("{} available to you", balance.unit),
            usable(left, balance.is_blocked),
            format!("under your cap of {}, of a balance of {}", su(cap), su(balance.balance)),
        ),
        None => tile(
            format!("Available {}", balance.unit),
            available(balance),
            format!("of a balance of {}", su(balance.balance)),
        ),
    }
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
        p.hint { "The forecast keeps up that pace, with what running jobs hold and the grants and lapses that are due." }
    };
    Ok(card("Balance over time", body))
}

fn lots(visitor: &Visitor, lots: &[Lot], unit: Unit) -> Markup {
    let rows = lots.iter().map(|lot| {
        let lapses = html! {
            @if let Some(expires) = lot.expires {
                (day(expires))
                @if expires - visitor.offers.today <= LAPSES_SOON_DAYS { " " (badge(Tone::Warning, "soon")) }
            } @else { "No end" }
        };
        cells![source(lot), su(lot.left), lapses, su(lot.amount)]
    });
    let left = format!("{unit} left");
    let table = Table::new("Lots of credit", &[Text("From"), Figure(&left), Text("Until (excl.)"), Figure("Out of")]);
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
