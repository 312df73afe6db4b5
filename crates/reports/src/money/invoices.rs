//! Bills for the usage that no credit covered, and for meters and charges in money.

use std::collections::{BTreeMap, BTreeSet};

use hourbook_rules::{Month, billing::receivables::Issued, v1};
use hourbook_types::{AccountName, Cents, Currency, Day, Su, Text, Unit, policy::Finance, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{InvoiceLine, MonthBooks, flows::Flow};

words! {
    InvoiceKind { Invoice = "invoice", CreditNote = "credit_note" }
}

impl InvoiceKind {
    pub fn of(total: Cents) -> Self {
        if total < Cents::ZERO { Self::CreditNote } else { Self::Invoice }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Invoice => "Invoice",
            Self::CreditNote => "Credit note",
        }
    }
}

/// One payer's bill for one account and one closed month, in one currency.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Invoice {
    /// Counts from 1, without gaps.
    pub number: u64,
    pub kind: InvoiceKind,
    /// The day its month was closed.
    pub issued: Day,
    pub month: Month,
    /// Its name at the time.
    pub account: AccountName,
    pub currency: Currency,
    /// Of its usage in `unit`. Its lines have any other.
    pub su: Su,
    pub total: Cents,
    /// The entry that closed its month.
    pub seq: u64,
    pub issuer: Option<Text>,
    pub payment_terms: Option<Text>,
    pub lines: Vec<InvoiceLine>,
    /// Null where the account itself is invoiced.
    pub fund: Option<Text>,
    /// The addressee's, line by line.
    pub address: Vec<Text>,
    pub order: Option<Text>,
    /// Null on one that was issued under version 1 of the rules.
    pub due: Option<Day>,
    pub issuer_address: Vec<Text>,
    /// What the account's credit paid for in that month.
    pub su_from_credit: Su,
    /// What those two are in: the first that it bills. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

impl Invoice {
    pub(super) fn summary(self, terms: &Finance) -> Issued {
        let Self { number, month, issued, account, fund, currency, total, lines, .. } = self;
        let corrects = lines.iter().filter(|line| line.amount < Cents::ZERO).map(|line| line.usage_month).collect();
        Issued { number, month, issued, due: terms.due(issued), account, fund, currency, total, corrects }
    }

    /// Of each fund that had ended, so that the account itself is invoiced.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let billed = self.lines.iter().filter(|line| line.amount > Cents::ZERO);
        let funds = BTreeSet::from_iter(billed.filter_map(|line| line.ended_fund.as_ref()));
        funds.into_iter().map(|fund| {
            let Self { account, month, currency, .. } = self;
            let its = self.lines.iter().filter(|line| line.ended_fund.as_ref() == Some(fund));
            let amount: Cents = its.map(|line| line.amount).sum();
            format!(
                "{account} was charged after its fund {fund} had ended, so {amount} {currency} for {month} go to the \
                 account itself; `hourbook account billing` names another payer"
            )
        })
    }
}

impl MonthBooks {
    /// In order of account, currency and fund. An open month has none.
    pub fn invoices(&self) -> Vec<Invoice> {
        let Some(issued) = self.closed else { return Vec::new() };
        let is_current = self.version != v1::VERSION;
        let mut by_payer = BTreeMap::<_, Vec<InvoiceLine>>::new();
        for flow @ (item, ..) in self.flows.iter() {
            if let Some(mut line) = InvoiceLine::of(self.month, flow) {
                // One that was issued keeps its words.
                if !is_current {
                    let what = if line.usage_month == self.month { "Usage in" } else { "Correction to" };
                    line.description = format!("{what} {}", line.usage_month);
                }
                by_payer.entry((&item.account, item.currency, &item.fund)).or_default().push(line);
            }
        }
        by_payer.retain(|_, lines| !is_current || lines.iter().any(|line| !line.amount.is_zero()));
        let numbered =
            by_payer.into_iter().zip(self.first_invoice..).map(|(((account, currency, fund), lines), number)| {
                let addressee = self.addressees.get(&(account.clone(), fund.clone())).cloned().unwrap_or_default();
                let billed = lines.iter().filter_map(InvoiceLine::credit_unit);
                let unit = billed.min_by_key(|unit| *unit != self.first_unit).unwrap_or(self.first_unit);
                let covered = self.flows.of(account).filter(|(item, ..)| item.unit == unit);
                let covered = covered.filter(|(item, ..)| matches!(item.flow, Flow::Earned | Flow::Given(..)));
                let total = lines.iter().map(|line| line.amount).sum();
                Invoice {
                    number,
                    kind: InvoiceKind::of(total),
                    issued,
                    month: self.month,
                    account: account.clone(),
                    currency,
                    su: lines.iter().filter(|line| line.credit_unit() == Some(unit)).map(|line| line.su).sum(),
                    total,
                    seq: self.seq,
                    issuer: self.terms.organisation.clone(),
                    payment_terms: self.terms.payment_terms.clone(),
                    lines,
                    fund: fund.clone(),
                    address: addressee.address,
                    order: addressee.order,
                    due: is_current.then(|| self.terms.due(issued)),
                    issuer_address: self.terms.address.clone(),
                    su_from_credit: covered.map(|(_, su, _)| su).sum(),
                    unit,
                }
            });
        numbered.collect()
    }
}

/// Months close in order, so a number never changes.
pub fn invoices<'a>(months: impl IntoIterator<Item = &'a MonthBooks>) -> Vec<Invoice> {
    months.into_iter().flat_map(MonthBooks::invoices).collect()
}
