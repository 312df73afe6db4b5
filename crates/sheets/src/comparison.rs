//! The old bank's figures for a day, held against the ledger's.

use std::collections::BTreeMap;

use hourbook_rules::{
    State,
    balance::{Balance, balance},
    credit::account::Account,
};
use hourbook_types::{AccountName, Day, Instant, Su, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Faults, Reading, column::Column, sheet::Sheet, table::Row};

const FIGURES: [Column; 7] = [
    Column::Balance,
    Column::Available,
    Column::Used,
    Column::Granted,
    Column::Converted,
    Column::Purchased,
    Column::Overdraft,
];

pub struct Terms {
    pub unit: Unit,
    /// As this day begins, or else now.
    pub at: Option<Day>,
    /// The first day that `used` counts, or else that of each account's period.
    pub used_from: Option<Day>,
    pub tolerance: Su,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    /// Accounts on both sides.
    pub compared: usize,
    /// Those of them whose every figure is within the tolerance.
    pub agreeing: usize,
    /// In order of account.
    pub items: Vec<Discrepancy>,
    pub warnings: Vec<String>,
    /// What its amounts are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

/// A figure that differs, or an account that one side lacks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Discrepancy {
    pub account: AccountName,
    /// Null if the file lacks the account.
    pub line: Option<u64>,
    /// The name of its column.
    pub figure: String,
    /// Null if the file lacks the account.
    pub old_bank: Option<Su>,
    /// Null if the ledger lacks the account.
    pub ledger: Option<Su>,
    /// The ledger's less the old bank's.
    pub difference: Option<Su>,
}

struct Theirs {
    line: u64,
    /// In the order of [`FIGURES`].
    figures: [Option<Su>; FIGURES.len()],
}

pub fn compare(
    text: &str,
    reading: &Reading,
    terms: &Terms,
    state: &State,
    now: Instant,
) -> Result<Comparison, Faults> {
    let (day, known) = (terms.at.unwrap_or(state.today(now)), [&[Column::Account][..], &FIGURES].concat());
    let (mut sheet, rows) = Sheet::read(text, &known, reading, state.policies.on(day).currency)?;
    let theirs = gather(&mut sheet, &rows, state);
    let warnings = sheet.finish(|warnings| warnings)?;

    let mut found = Comparison { compared: 0, agreeing: 0, items: Vec::new(), warnings, unit: terms.unit };
    for (name, Theirs { line, figures }) in &theirs {
        let ours =
            state.accounts.get(name).map(|account| (account, balance(state, name, account, terms.unit, terms.at, now)));
        let given = FIGURES.into_iter().zip(figures).filter_map(|(column, figure)| Some((column, (*figure)?)));
        let each = given.map(|(column, old)| {
            let ledger = ours.as_ref().map(|(account, balance)| figure(column, account, balance, terms));
            let (account, figure, difference) = (name.clone(), column.name().into(), ledger.map(|ours| ours - old));
            Discrepancy { account, line: Some(*line), figure, old_bank: Some(old), ledger, difference }
        });
        let mut differing: Vec<_> =
            each.filter(|one| one.difference.is_none_or(|by| by.max(-by) > terms.tolerance)).collect();
        differing.truncate(if ours.is_some() { FIGURES.len() } else { 1 });
        found.compared += usize::from(ours.is_some());
        found.agreeing += usize::from(differing.is_empty());
        found.items.append(&mut differing);
    }
    for (name, account) in state.accounts.iter().filter(|(name, _)| !theirs.contains_key(*name)) {
        let ledger = balance(state, name, account, terms.unit, terms.at, now).balance;
        let opened =
            account.moved_in.as_ref().map(|moved| moved.day).or(account.registration.as_ref().map(|r| r.opened));
        // No bank lists a school, which only holds other accounts.
        if !ledger.is_zero() || opened.is_some_and(|opened| opened <= day) && !account.is_closed(day) {
            let (account, figure, ledger) = (name.clone(), Column::Balance.name().into(), Some(ledger));
            found.items.push(Discrepancy { account, line: None, figure, old_bank: None, ledger, difference: None });
        }
    }
    found.items.sort_by(|one, other| one.account.cmp(&other.account));
    Ok(found)
}

/// By the ledger's present names. Accounts that it has merged are added up.
fn gather(sheet: &mut Sheet, rows: &[Row], state: &State) -> BTreeMap<AccountName, Theirs> {
    let (mut lines, mut theirs) = (BTreeMap::new(), BTreeMap::new());
    for row in rows {
        if sheet.text(row, Column::Account).is_none() {
            sheet.refuse::<()>(row, Column::Account, "names no account; fill it in, or delete the row");
        }
        let faults_before = sheet.faults.count();
        let figures =
            FIGURES.map(|column| if sheet.is_dash(row, column) { Some(Su::ZERO) } else { sheet.number(row, column) });
        if figures.iter().all(Option::is_none) && sheet.faults.count() == faults_before {
            sheet.refuse::<()>(row, Column::Account, "has no figure; give its balance or what it has available");
        }
        let Some(name) = sheet.word::<AccountName>(row, Column::Account) else { continue };
        if let Some(line) = lines.insert(name.clone(), row.line) {
            sheet.refuse::<()>(row, Column::Account, format!("is on line {line} too; give each account one row"));
        }
        let blank = Theirs { line: row.line, figures: Default::default() };
        for (sum, figure) in theirs.entry(state.resolve(&name).clone()).or_insert(blank).figures.iter_mut().zip(figures)
        {
            *sum = sum.iter().copied().chain(figure).reduce(|sum, figure| sum + figure);
        }
    }
    theirs
}

fn figure(column: Column, account: &Account, balance: &Balance, terms: &Terms) -> Su {
    match column {
        Column::Available => balance.available,
        Column::Granted => balance.granted,
        Column::Converted => balance.converted,
        Column::Purchased => balance.purchased,
        Column::Overdraft => balance.overdraft,
        Column::Used => {
            let from = terms.used_from.or(balance.period.as_ref().map(|period| period.starts));
            let days = from.unwrap_or(Day::FIRST)..terms.at.unwrap_or(Day::LAST);
            account.family().iter().map(|member| member.charges.of(terms.unit).within(days.clone())).sum()
        }
        _ => balance.balance,
    }
}
