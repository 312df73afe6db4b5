//! What is held over time, such as storage.

use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Figure, Ratio, Text, Unit};

/// It has `su_per_hour` or `price_per_month`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Meter {
    /// What a level counts, such as `TB`, `GiB` or `licences`.
    pub measure: Text,
    /// So much of each account's level costs nothing.
    #[serde(default)]
    pub free: Figure,
    /// The credit that each measure above `free` draws.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub su_per_hour: Option<Ratio>,
    /// The credit that it draws on. Left out, the policy's first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    /// What each measure above `free` is billed. A part of a month goes by its days.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price_per_month: Option<Ratio>,
}

/// A size's power of a thousand or of 1,024, and which of the two, if its spelling says.
fn size(unit: &str) -> Option<(u32, Option<u64>)> {
    let unit = unit.trim().to_lowercase();
    if ["b", "byte", "bytes"].contains(&unit.as_str()) {
        return Some((0, None));
    }
    let (prefix, rest) = unit.split_at_checked(1)?;
    let base = match rest {
        "" | "bytes" => None,
        "b" => Some(1_000),
        "i" | "ib" => Some(1_024),
        _ => return None,
    };
    Some(("kmgtpe".find(prefix)? as u32 + 1, base))
}

impl Meter {
    /// `amount` of `unit`, in the meter's measure and to six places. `1.5T` is decimal or binary as the measure is.
    pub fn level(&self, amount: Decimal, unit: &str) -> Result<Figure, String> {
        let measure = self.measure.as_str();
        if amount < Decimal::ZERO {
            return Err("is negative; give 0 or more".into());
        }
        let level = match (size(unit), size(measure)) {
            _ if unit.is_empty() || unit.eq_ignore_ascii_case(measure) => Some(amount),
            (Some((power, base)), Some((own_power, own_base))) => {
                let own_base = own_base.unwrap_or(1_024);
                let bytes = amount.checked_mul(base.unwrap_or(own_base).pow(power).into());
                bytes.map(|bytes| bytes / Decimal::from(own_base.pow(own_power)))
            }
            (_, Some(_)) => {
                return Err(format!("is no size; write a number of {measure}, or one such as 1.5T or 200 GiB"));
            }
            (_, None) => return Err(format!("is not in {measure}; write a plain number")),
        };
        let level = level.and_then(|level| level.round_dp(6).normalize().to_string().parse().ok());
        level.ok_or_else(|| format!("is over 10^12 {measure}; check its unit"))
    }
}
