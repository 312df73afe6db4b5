//! An account's balance day by day: as it was, and as it will be if its pace holds.

use std::ops::Range;

use hourbook_rules::{
    Refusal,
    credit::{
        account::Account,
        fold::{Horizon, changes},
    },
};
use hourbook_types::{Day, Su, Unit, policy::Timeline};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::outlook::{FORECAST_DAYS, at_its_pace};

pub const MAX_DAYS: i32 = 1_100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BalanceHistory {
    /// Credit a day, over the last 30 days. The forecast charges it from tomorrow on, and what running jobs hold.
    pub pace: Su,
    pub items: Vec<DailyBalance>,
    /// Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DailyBalance {
    pub day: Day,
    /// As the day begins: after its lapses and deposits, before its runs.
    pub balance: Su,
    /// True for the days after today.
    pub is_forecast: bool,
}

pub fn history(
    account: &Account,
    timeline: &Timeline,
    unit: Unit,
    today: Day,
    days: Range<Day>,
    held: Su,
) -> Result<BalanceHistory, Refusal> {
    if !(1..=MAX_DAYS).contains(&(days.end - days.start)) {
        return Err(Refusal::field("to", format!("give a day that is 1 to {MAX_DAYS} days after `from`")));
    }
    if days.end - today > FORECAST_DAYS {
        return Err(Refusal::field("to", format!("the forecast reaches {FORECAST_DAYS} days ahead")));
    }
    let (going_on, pace) = at_its_pace(account, unit, Horizon::EndOf(today), held);
    let mut changes = changes(&going_on, timeline, unit, days.end.plus_days(-1)).into_iter().peekable();
    let mut balance = Su::ZERO;
    let items = (0..days.end - days.start).map(|offset| {
        let day = days.start.plus_days(offset);
        while let Some((_, changed)) = changes.next_if(|(when, _)| when.day() < day || *when == Horizon::StartOf(day)) {
            balance = changed;
        }
        DailyBalance { day, balance, is_forecast: day > today }
    });
    Ok(BalanceHistory { pace, items: items.collect(), unit })
}
