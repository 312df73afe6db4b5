//! The lines of an invoice, and a statement's lines in money.

use hourbook_rules::Month;
use hourbook_types::{AccountName, Cents, Currency, Ratio, Su, Text, Unit, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    MonthBooks,
    flows::{Flow, Item},
};

words! {
    LineKind { Usage = "usage", Meter = "meter", Fee = "fee" }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InvoiceLine {
    /// When the jobs started, or whatever else it is for. A month before the invoice's makes the line a correction.
    pub usage_month: Month,
    /// 0 unless it is usage.
    pub su: Su,
    /// Null unless it is usage.
    pub price_per_su: Option<Ratio>,
    pub amount: Cents,
    pub kind: LineKind,
    pub description: String,
    /// The payer's part, in `unit`. Null for a charge by hand, as are the next two.
    #[schema(value_type = Option<String>)]
    pub quantity: Option<Su>,
    pub unit: Option<String>,
    pub unit_price: Option<Ratio>,
    /// The fund that would have paid it, had it not ended.
    pub ended_fund: Option<Text>,
}

impl InvoiceLine {
    /// `None` unless it is usage.
    pub fn credit_unit(&self) -> Option<Unit> {
        self.unit.as_ref().filter(|_| self.kind == LineKind::Usage)?.parse().ok()
    }

    /// For the invoice of `month`. `None` if the item is not billed.
    pub(super) fn of(month: Month, (item, quantity, amount): (&Item, Su, Cents)) -> Option<Self> {
        let usage_month = item.flow.month_billed()?;
        let (name, when) = (item.name.as_ref().map_or("Other charge", Text::as_str), usage_month.in_words());
        let (kind, mut description, unit, unit_price) = match item.flow {
            Flow::Owed(_, Some(each)) | Flow::Tiered(_, each) => {
                let what = item.unit.named().map_or("Computing".into(), |unit| format!("Use of {unit}"));
                (LineKind::Usage, format!("{what} in {when}"), Some(item.unit.to_string()), Some(each))
            }
            Flow::Meter(_, each) => {
                let unit = item.measure.as_ref().map(|measure| format!("{measure}-months"));
                (LineKind::Meter, format!("Held on {name} in {when}"), unit, Some(each))
            }
            Flow::Fee(day, _) => (LineKind::Fee, format!("{name} ({day})"), None, None),
            _ => return None,
        };
        let payer = item.payers.first();
        description
            .extend(payer.filter(|payer| payer.percent != 100.into()).map(|it| format!(", {}% share", it.percent)));
        let ended_fund = payer.filter(|payer| payer.has_ended).map(|payer| payer.fund.clone());
        description.extend(ended_fund.iter().map(|fund| format!(", after {fund} had ended")));
        description.extend((usage_month != month).then_some(", corrected"));
        let is_usage = kind == LineKind::Usage;
        Some(Self {
            usage_month,
            su: if is_usage { quantity } else { Su::ZERO },
            price_per_su: unit_price.filter(|_| is_usage),
            amount,
            kind,
            description,
            quantity: unit_price.map(|_| quantity),
            unit,
            unit_price,
            ended_fund,
        })
    }
}

/// Something that an account was billed for, or paid.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MoneyLine {
    pub month: Month,
    pub description: String,
    /// Null until its month closes.
    pub invoice: Option<u64>,
    pub fund: Option<Text>,
    /// What it adds to what is owed, or takes off if negative.
    pub amount: Cents,
    pub currency: Currency,
}

impl MonthBooks {
    /// `invoice_of` gives the number of this month's invoice for a currency and a fund.
    pub fn money_lines(
        &self,
        account: &AccountName,
        invoice_of: impl Fn(Currency, Option<&Text>) -> Option<u64>,
    ) -> Vec<MoneyLine> {
        let lines = self.flows.of(account).filter(|(_, _, money)| !money.is_zero()).filter_map(|(item, su, money)| {
            let (description, invoice, amount) = match item.flow {
                Flow::Paid(number) => ("Payment".into(), Some(number), -money),
                Flow::WrittenOff(number) => ("Written off".into(), Some(number), -money),
                _ => {
                    let line = InvoiceLine::of(self.month, (item, su, money))?;
                    (line.description, invoice_of(item.currency, item.fund.as_ref()), money)
                }
            };
            let (month, fund, currency) = (self.month, item.fund.clone(), item.currency);
            Some(MoneyLine { month, description, invoice, fund, amount, currency })
        });
        lines.collect()
    }
}
