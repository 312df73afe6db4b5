//! What people should be told now. It is read from the present state alone, so history raises nothing by passing.

mod credit;
mod feeds;
mod forecasts;
mod funds;
mod projects;

use hourbook_rules::{State, credit::account::Account};
use hourbook_types::{AccountName, Instant, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    feeds::{KafkaWatch, Reading},
    forecasts::Forecasts,
};

/// The furthest that a threshold may look ahead.
pub const MAX_DAYS_AHEAD: u16 = 366;

words! {
    /// The most pressing first.
    WarningKind {
        FeedStalled = "feed_stalled",
        RequestWaiting = "request_waiting",
        LowBalance = "low_balance",
        ProjectEnding = "project_ending",
        FundEnding = "fund_ending",
        GrantCut = "grant_cut",
        BinDropping = "bin_dropping",
        CreditLapsing = "credit_lapsing",
    }
}

impl WarningKind {
    /// Whether it would be wrong while runs are missing.
    pub fn follows_usage(self) -> bool {
        matches!(self, Self::LowBalance | Self::GrantCut | Self::BinDropping | Self::CreditLapsing)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    /// The same for as long as the episode lasts, whatever its figures do.
    pub key: String,
    pub kind: WarningKind,
    /// What is the matter, in one line of plain text.
    pub summary: String,
    /// What to do about it.
    pub advice: String,
    /// Its page in the portal, such as `/accounts/kelp-lab`.
    pub path: Option<String>,
    pub account: Option<AccountName>,
    pub project: Option<u32>,
    pub request: Option<u64>,
}

impl Warning {
    fn new(kind: WarningKind, episode: &str, summary: String, advice: String) -> Self {
        let key = format!("{kind}:{episode}");
        Self { key, kind, summary, advice, path: None, account: None, project: None, request: None }
    }

    /// Whether it concerns the account `top` or anything below it. A feed concerns no subtree.
    pub fn is_within(&self, state: &State, top: &AccountName) -> bool {
        let department = || Some(&state.projects.get(&self.project?)?.department);
        let place = self.account.as_ref().or_else(department);
        place.is_some_and(|name| state.is_within(state.resolve(name), state.resolve(top)))
    }
}

/// When each kind is due.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// Of the balance that an account had when credit last arrived.
    pub low_percent: u8,
    pub runs_out_days: u16,
    pub lapse_days: u16,
    pub bin_days: u16,
    pub cut_days: u16,
    pub project_days: u16,
    pub fund_days: u16,
    pub request_seconds: u32,
    pub kafka_seconds: u32,
    pub sweep_seconds: u32,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            low_percent: 10,
            runs_out_days: 14,
            lapse_days: 14,
            bin_days: 30,
            cut_days: 45,
            project_days: 30,
            fund_days: 30,
            request_seconds: 0,
            kafka_seconds: 900,
            sweep_seconds: 7_200,
        }
    }
}

impl Thresholds {
    /// Names the first that is out of range.
    pub fn check(&self) -> Result<(), String> {
        let (days, seconds) = (0..=u32::from(MAX_DAYS_AHEAD), 1..=u32::MAX);
        let ranges = [
            ("low_percent", self.low_percent.into(), 0..=99),
            ("runs_out_days", self.runs_out_days.into(), days.clone()),
            ("lapse_days", self.lapse_days.into(), days.clone()),
            ("bin_days", self.bin_days.into(), days.clone()),
            ("cut_days", self.cut_days.into(), days.clone()),
            ("project_days", self.project_days.into(), days.clone()),
            ("fund_days", self.fund_days.into(), days),
            ("kafka_seconds", self.kafka_seconds, seconds.clone()),
            ("sweep_seconds", self.sweep_seconds, seconds),
        ];
        match ranges.iter().find(|(_, given, range)| !range.contains(given)) {
            Some((name, _, range)) => Err(format!("{name}: give {} to {}", range.start(), range.end())),
            None => Ok(()),
        }
    }
}

/// In order of kind and key. Only the credit of `wanted` accounts is looked at, since each takes a forecast.
pub fn due(
    forecasts: &mut Forecasts,
    state: &State,
    kafka: &KafkaWatch,
    thresholds: &Thresholds,
    now: Instant,
    wanted: impl Fn(&AccountName, &Account) -> bool,
) -> Vec<Warning> {
    let mut all = forecasts.of_credit(state, thresholds, now, wanted);
    all.extend(projects::waiting(state, thresholds, now));
    all.extend(projects::ending(state, thresholds, state.today(now)));
    all.extend(funds::ending(state, thresholds, state.today(now)));
    all.extend(feeds::behind(state, thresholds, now));
    all.extend(kafka.stall(thresholds, now));
    all.sort_by(|one, other| (one.kind, &one.key).cmp(&(other.kind, &other.key)));
    all
}
