//! Opening balances: a row for each lot, or a row for each account with a column for each kind of credit.

mod lots;
mod totals;

use std::collections::BTreeMap;

use hourbook_rules::credit::moving_in::{CarriedLot, OpeningBalance};
use hourbook_types::{AccountName, Day, Label, Policy, Su, Unit, policy::LotKind};

use self::lots::Lots;
pub use self::totals::OpeningTotals;
use crate::{Faults, Reading, column::Column, sheet::Sheet, table::Row};

const OWN: [Column; 6] =
    [Column::Account, Column::Kind, Column::Anniversary, Column::Bin, Column::GrantUsed, Column::Overdraft];
const LONG: [Column; 2] = [Column::Lot, Column::Remainder];
const TERMS: [Column; 3] = [Column::Price, Column::UnitPrice, Column::Expires];
const WIDE: [Column; 6] = [
    Column::Granted,
    Column::Converted,
    Column::Purchased,
    Column::GrantedExpires,
    Column::ConvertedExpires,
    Column::PurchasedExpires,
];

#[derive(Debug)]
pub struct Openings {
    /// In order of name, with their lots in order too, so that sorting the file changes nothing.
    pub balances: Vec<OpeningBalance>,
    /// The first line of each.
    pub lines: Vec<u64>,
    pub warnings: Vec<String>,
}

/// An account's own cells, each with the line that gave it.
#[derive(Default)]
struct Gathered {
    line: u64,
    kind: Option<(Label, u64)>,
    anniversary: Option<(Day, u64)>,
    bin: Option<(Su, u64)>,
    grant_used: Option<(Su, u64)>,
    overdraft: Option<(Su, u64)>,
    lots: Vec<CarriedLot>,
}

/// `policy` is that of `day`, the day of the move.
pub fn read(text: &str, reading: &Reading, policy: &Policy, unit: Unit, day: Day) -> Result<Openings, Faults> {
    let (mut sheet, rows) = Sheet::read(text, &[&OWN[..], &LONG, &TERMS, &WIDE].concat(), reading, policy.currency)?;
    let is_wide = WIDE.iter().any(|column| sheet.has(*column));
    if is_wide && LONG.iter().any(|column| sheet.has(*column)) {
        let remedy = "give credit either by lot and remainder, or by granted, converted and purchased; not by both";
        return Err(Faults::one(sheet.table.header_line, remedy));
    }
    let (mut accounts, mut above) = (BTreeMap::<AccountName, Gathered>::new(), None);
    for row in &rows {
        above = account_of(&mut sheet, row, above);
        let Some(name) = &above else { continue };
        let account =
            accounts.entry(name.clone()).or_insert_with(|| Gathered { line: row.line, ..Gathered::default() });
        if is_wide && account.line != row.line {
            let cause = format!("is on line {} too; give it one row, or use lot and remainder", account.line);
            sheet.refuse::<()>(row, Column::Account, cause);
            continue;
        }
        let faults_before = sheet.faults.count();
        account.take_own_cells(&mut sheet, row);
        let is_sound = sheet.faults.count() == faults_before;
        let mut lots = Lots { sheet: &mut sheet, row, policy, unit, day };
        if is_wide {
            let other_grants = is_sound.then(|| account.beyond_period_grant(&mut lots)).flatten();
            account.lots = lots.of_wide_row(other_grants);
        } else {
            account.lots.extend(lots.of_long_row());
        }
    }
    let (mut balances, mut lines) = (Vec::new(), Vec::new());
    for (name, account) in accounts {
        let (line, balance) = (account.line, account.finish(name, policy));
        if !is_wide {
            warn_of_doubles(&mut sheet, line, &balance, policy, unit);
        }
        lines.push(line);
        balances.push(balance);
    }
    sheet.finish(|warnings| Openings { balances, lines, warnings })
}

/// Merged cells are saved as empty ones, so a lot without an account is of the account above.
fn account_of(sheet: &mut Sheet, row: &Row, above: Option<AccountName>) -> Option<AccountName> {
    if sheet.text(row, Column::Account).is_some() {
        return sheet.word(row, Column::Account);
    }
    if above.is_none() || sheet.text(row, Column::Lot).is_none() {
        return sheet.refuse(row, Column::Account, "names no account; fill it in, or delete the row");
    }
    sheet.warnings.add(row.line, "a lot with no account is taken as one of the account above");
    above
}

impl Gathered {
    fn take_own_cells(&mut self, sheet: &mut Sheet, row: &Row) {
        agree(&mut self.kind, Sheet::word, sheet, row, Column::Kind);
        agree(&mut self.anniversary, Sheet::day, sheet, row, Column::Anniversary);
        agree(&mut self.bin, Sheet::number, sheet, row, Column::Bin);
        agree(&mut self.grant_used, Sheet::number, sheet, row, Column::GrantUsed);
        agree(&mut self.overdraft, Sheet::number, sheet, row, Column::Overdraft);
    }

    /// The column `granted` is all granted credit, as `balance` shows it, so the rest of the period's grant is in it.
    fn beyond_period_grant(&mut self, lots: &mut Lots) -> Option<Su> {
        let grant = period_grant(value(&self.bin), value(&self.kind).as_ref(), lots.policy, lots.unit);
        let is_needed = lots.sheet.has(Column::Granted) && self.grant_used.is_none() && !grant.is_zero();
        let granted = match lots.sheet.text(lots.row, Column::Granted) {
            None if lots.sheet.is_dash(lots.row, Column::Granted) => Su::ZERO,
            // It could mean that all of the grant is left, or none.
            None if is_needed => {
                return lots.sheet.refuse(lots.row, Column::Granted, "is no amount; give what is left, or grant_used");
            }
            _ => lots.amount(Column::Granted)?,
        };
        let (used, _) = *self.grant_used.get_or_insert((grant - granted.min(grant), self.line));
        let rest = grant - used.min(grant);
        if granted < rest {
            let cause = format!("is less than the {rest} that bin and grant_used leave, which it includes; mend one");
            return lots.sheet.refuse(lots.row, Column::Granted, cause);
        }
        Some(granted - rest)
    }

    fn finish(mut self, account: AccountName, policy: &Policy) -> OpeningBalance {
        self.lots.sort_by_key(|lot| (lot.kind, lot.expires, lot.remainder, lot.price));
        OpeningBalance {
            account,
            // Spelt out, so that a file which names the default kind repeats one which does not.
            kind: value(&self.kind).or_else(|| policy.credit.default_kind.clone()),
            anniversary: value(&self.anniversary),
            bin: value(&self.bin),
            grant_used: value(&self.grant_used).unwrap_or_default(),
            overdraft: value(&self.overdraft).unwrap_or_default(),
            lots: self.lots,
        }
    }
}

fn value<T: Clone>(given: &Option<(T, u64)>) -> Option<T> {
    given.clone().map(|(value, _)| value)
}

fn agree<T: PartialEq + std::fmt::Display>(
    known: &mut Option<(T, u64)>,
    read: fn(&mut Sheet, &Row, Column) -> Option<T>,
    sheet: &mut Sheet,
    row: &Row,
    column: Column,
) {
    match (read(sheet, row, column), &known) {
        (Some(given), None) => *known = Some((given, row.line)),
        (Some(given), Some((first, line))) if given != *first => {
            let cause = format!("differs from the account's {first} on line {line}; give it once, or alike");
            sheet.refuse::<()>(row, column, cause);
        }
        _ => {}
    }
}

fn period_grant(bin: Option<Su>, kind: Option<&Label>, policy: &Policy, unit: Unit) -> Su {
    let kind = policy.kind(kind);
    let of_kind = || policy.allowance(kind, unit)?.period_grant;
    bin.or_else(of_kind).filter(|_| policy.cycle(kind).months.is_some()).unwrap_or_default()
}

fn grant_left(balance: &OpeningBalance, policy: &Policy, unit: Unit) -> Su {
    (period_grant(balance.bin, balance.kind.as_ref(), policy, unit) - balance.grant_used).max(Su::ZERO)
}

/// Either may be meant, so neither is a fault.
fn warn_of_doubles(sheet: &mut Sheet, line: u64, balance: &OpeningBalance, policy: &Policy, unit: Unit) {
    let rest = grant_left(balance, policy, unit);
    if balance.lots.iter().any(|lot| lot.kind == LotKind::Granted && lot.remainder == rest) {
        let warning = "a granted lot equals the rest of the period's grant, and comes on top of it; \
                       if they are the same credit, leave the lot out";
        sheet.warnings.add(line, warning);
    }
    if balance.lots.windows(2).any(|pair| pair[0] == pair[1]) {
        sheet.warnings.add(line, "the account has two lots that are alike, and both count");
    }
}
