//! FOCUS 1.2, the FinOps Foundation's columns for cost and usage.
//!
//! Only use, its refunds, and meters and charges in money have a cost, or a purchase would count twice. Other rows are there for `x_BalanceChange`.

use std::{
    borrow::Cow,
    io::{self, Write},
};

use hourbook_rules::{Book, Centre, Month};
use hourbook_types::{Currency, Instant, Text, Unit, policy::Head};
use rust_decimal::Decimal;

use crate::{
    Format,
    cells::{Cell, Escaped},
    csv::Records,
    rows::with_cents,
    rows::{Booked, Row, decimal},
};

struct Charge<'a> {
    booked: &'a Booked<'a>,
    row: Row<'a>,
    category: &'static str,
    description: String,
    account: String,
    provider: String,
    currency: Currency,
    unit_price: Decimal,
    /// Names the unit price, as FOCUS asks of anything that has one.
    price_id: String,
    cost: Decimal,
    unit_name: Cow<'static, str>,
    sku: String,
    billing_period: (Instant, Instant),
    charge_period: (Instant, Instant),
}

impl<'a> Charge<'a> {
    fn of(booked: &'a Booked, row: Row<'a>) -> Self {
        let calendar = &booked.state.calendar;
        let day = booked.effective_day;
        let policy = booked.state.policies.on(day);
        let kind =
            booked.state.accounts.get(row.account).and_then(|account| account.registration.as_ref()?.kind.as_ref());
        let unit = row.unit.unwrap_or_default();
        let billed_at = policy.usage_price(policy.kind(kind), unit).map(|price| price.per_su);
        let unit_price = billed_at.or(policy.purchase_price(unit)).map_or(Decimal::ZERO, |price| price.decimal());
        let sku = unit.code().to_lowercase();
        let value = (-row.amount).decimal().saturating_mul(unit_price);
        let (category, cost) = match row.against {
            _ if let Some(money) = booked.money => ("Adjustment", decimal(money.amount)),
            Book::Centre(Centre::Used | Centre::Metered | Centre::Fees) => ("Usage", value),
            Book::Centre(Centre::Refunded) => ("Credit", value),
            Book::Centre(Centre::Granted | Centre::Converted | Centre::Sold) => ("Credit", Decimal::ZERO),
            _ => ("Adjustment", Decimal::ZERO),
        };
        let month = Month::of(booked.day).days();
        // The end is exclusive, so even a run of no seconds needs one.
        let ran = row.run.map(|run| (run.start, run.end.unwrap_or(run.start).max(run.start.plus_seconds(1))));
        let kind = booked.kind();
        Self {
            booked,
            category,
            description: match row.job {
                Some((cluster, job)) => format!("{kind} for job {job} on {}", ascii(cluster.as_str())),
                None if let Some(money) = booked.money => ascii(&money.description),
                None => format!("{kind} of {}", if unit.is_su() { "service units" } else { unit.as_str() }),
            },
            account: ascii(row.account.as_str()),
            provider: ascii(policy.finance.organisation.as_ref().map_or("Hourbook", Text::as_str)),
            currency: booked.money.map_or(policy.currency, |money| money.currency),
            unit_price,
            price_id: format!("{sku}-{}-{}", policy.currency, with_cents(unit_price)),
            cost,
            unit_name: unit_name(unit),
            sku,
            billing_period: (calendar.start_of(month.start), calendar.start_of(month.end)),
            charge_period: ran.unwrap_or_else(|| (calendar.start_of(day), calendar.start_of(day.plus_days(1)))),
            row,
        }
    }

    fn for_usage<'c>(&self, cell: Cell<'c>) -> Cell<'c> {
        if self.category == "Usage" { cell } else { Cell::Empty }
    }

    fn unit(&self) -> Cell<'_> {
        self.for_usage(Cell::Text(&self.unit_name))
    }

    fn quantity(&self) -> Cell<'_> {
        self.for_usage(Cell::Decimal((-self.row.amount).decimal()))
    }
}

/// FOCUS's validator takes nothing else in the standard columns.
fn ascii(name: &str) -> String {
    Escaped(name, |c| c.is_ascii() && c != '%').to_string()
}

type Column = (&'static str, for<'a> fn(&'a Charge) -> Cell<'a>);

const COLUMNS: &[Column] = &[
    ("BilledCost", |charge| Cell::Decimal(charge.cost)),
    ("BillingAccountId", |charge| Cell::Text(&charge.account)),
    ("BillingAccountName", |charge| Cell::Text(&charge.account)),
    ("BillingCurrency", |charge| Cell::Shown(&charge.currency)),
    ("BillingPeriodEnd", |charge| Cell::Time(charge.billing_period.1)),
    ("BillingPeriodStart", |charge| Cell::Time(charge.billing_period.0)),
    ("ChargeCategory", |charge| Cell::Text(charge.category)),
    ("ChargeClass", |charge| if charge.booked.is_prior_period() { Cell::Text("Correction") } else { Cell::Empty }),
    ("ChargeDescription", |charge| Cell::Text(&charge.description)),
    ("ChargeFrequency", |charge| Cell::Text(if charge.category == "Usage" { "Usage-Based" } else { "One-Time" })),
    ("ChargePeriodEnd", |charge| Cell::Time(charge.charge_period.1)),
    ("ChargePeriodStart", |charge| Cell::Time(charge.charge_period.0)),
    ("CommitmentDiscountStatus", |_| Cell::Empty),
    ("ConsumedQuantity", |charge| charge.quantity()),
    ("ConsumedUnit", |charge| charge.unit()),
    ("ContractedCost", |charge| Cell::Decimal(charge.cost)),
    ("ContractedUnitPrice", |charge| charge.for_usage(Cell::Decimal(charge.unit_price))),
    ("EffectiveCost", |charge| Cell::Decimal(charge.cost)),
    ("InvoiceId", |_| Cell::Empty),
    ("InvoiceIssuerName", |charge| Cell::Text(&charge.provider)),
    ("ListCost", |charge| Cell::Decimal(charge.cost)),
    ("ListUnitPrice", |charge| charge.for_usage(Cell::Decimal(charge.unit_price))),
    ("PricingQuantity", |charge| charge.quantity()),
    ("PricingUnit", |charge| charge.unit()),
    ("ProviderName", |charge| Cell::Text(&charge.provider)),
    ("PublisherName", |charge| Cell::Text(&charge.provider)),
    ("ServiceCategory", |_| Cell::Text("Compute")),
    ("ServiceName", |_| Cell::Text("Batch Computing")),
    ("ServiceSubcategory", |_| Cell::Text("Other (Compute)")),
    ("SkuId", |charge| charge.for_usage(Cell::Text(&charge.sku))),
    ("SkuMeter", |charge| charge.for_usage(Cell::Text("Compute Usage"))),
    ("SkuPriceDetails", |_| Cell::Empty),
    ("SkuPriceId", |charge| charge.for_usage(Cell::Text(&charge.price_id))),
    ("x_Entry", |charge| Cell::Count(charge.booked.entry.seq)),
    ("x_Kind", |charge| Cell::Text(charge.booked.kind())),
    ("x_Account", |charge| Cell::Text(charge.row.account.as_str())),
    ("x_BalanceChange", |charge| Cell::Decimal(charge.row.amount.decimal())),
    ("x_Cluster", |charge| Cell::shown(charge.row.job.map(|(cluster, _)| cluster))),
    ("x_Job", |charge| Cell::shown(charge.row.job.as_ref().map(|(_, job)| job))),
    ("x_User", |charge| Cell::text(charge.row.run.and_then(|run| run.user.as_ref()))),
    ("x_Partition", |charge| Cell::text(charge.row.run.and_then(|run| run.partition.as_ref()))),
    ("x_PricePaid", |charge| charge.row.price.map_or(Cell::Empty, |(price, _)| Cell::Decimal(price))),
    ("x_Fund", |charge| Cell::text(charge.booked.fund())),
    ("x_Order", |charge| Cell::text(charge.booked.order())),
    ("x_Reason", |charge| charge.booked.reason().map_or(Cell::Empty, Cell::Text)),
];

/// That of `x_BalanceChange`.
/// FOCUS wants words that each begin with a letter: `Gpu Hour`, `A10080 Hour`.
fn unit_name(unit: Unit) -> Cow<'static, str> {
    let Some(unit) = unit.named() else { return "Service Units".into() };
    let words = unit.as_str().split([' ', '-', '_']).filter_map(|word| word.split_at_checked(1));
    let words = words.map(|(first, rest)| match first.parse::<u8>() {
        Ok(_) => format!("{first}{rest}"),
        Err(_) => format!(" {}{rest}", first.to_uppercase()),
    });
    words.collect::<String>().trim().to_owned().into()
}

const UNIT_COLUMN: Column = ("x_Unit", |charge| Cell::shown(charge.row.unit.as_ref()));

pub(crate) struct Focus<W>(Records<W>, Vec<Column>);

impl<W: Write> Focus<W> {
    pub fn begin(out: W, has_units: bool) -> io::Result<Self> {
        let columns = Vec::from_iter(COLUMNS.iter().copied().chain(has_units.then_some(UNIT_COLUMN)));
        Ok(Self(Records::begin(out, columns.iter().map(|(name, _)| *name))?, columns))
    }
}

impl<W: Write> Format for Focus<W> {
    fn entry(&mut self, booked: &Booked) -> io::Result<()> {
        // Usage has its cost in its own rows, and a payment is none.
        let is_cost = booked.money.is_none_or(|money| matches!(money.head, Head::Meters | Head::Fees));
        let mut charges = booked.rows().filter(|_| is_cost).map(|row| Charge::of(booked, row));
        charges.try_for_each(|charge| self.0.write(self.1.iter().map(|(_, cell)| cell(&charge))))
    }
}
