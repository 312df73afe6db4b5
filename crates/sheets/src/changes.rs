//! Grants, new accounts and members, a row for each.

use std::collections::BTreeMap;

use hourbook_rules::{Amendment, Change, Command, Grant, Opening};
use hourbook_types::{AccountName, Currency, LOGIN_RULE, Text, Unit, is_login};

use crate::{Faults, Reading, column::Column, sheet::Sheet, table::Row};

pub struct Changes {
    /// Each with its line.
    pub rows: Vec<(u64, Command)>,
    pub warnings: Vec<String>,
}

/// `usual` has what a row leaves out, apart from its amount.
pub fn grants(text: &str, reading: &Reading, currency: Currency, usual: &Grant) -> Result<Changes, Faults> {
    let columns = [Column::Account, Column::Credit, Column::Unit, Column::From, Column::Expires, Column::Reason];
    read(text, (&columns, 2), reading, currency, |sheet, row, account| {
        let amount = sheet.needed(row, Column::Credit).and_then(|_| sheet.number(row, Column::Credit));
        let grant = Grant {
            unit: sheet.word(row, Column::Unit).or(usual.unit),
            at: sheet.day(row, Column::From).or(usual.at),
            expires: sheet.day(row, Column::Expires).or(usual.expires),
            reason: sheet.word(row, Column::Reason).or(usual.reason.clone()),
            amount: amount?,
            ..usual.clone()
        };
        Some(Command::Grant(account, grant))
    })
}

pub fn openings(text: &str, reading: &Reading, currency: Currency, usual: &Opening) -> Result<Changes, Faults> {
    let columns = [Column::Account, Column::Kind, Column::Parent, Column::Shares, Column::Opened];
    let mut changes = read(text, (&columns, 1), reading, currency, |sheet, row, account| {
        let opening = Opening {
            kind: sheet.word(row, Column::Kind).or(usual.kind.clone()),
            at: sheet.day(row, Column::Opened).or(usual.at),
            parent: sheet.word(row, Column::Parent).or(usual.parent.clone()),
            shares: sheet.word(row, Column::Shares).or(usual.shares),
            no_credit: usual.no_credit,
        };
        Some(Command::OpenAccount(account, opening))
    })?;
    put_parents_first(&mut changes.rows);
    Ok(changes)
}

/// So that the order of the rows does not matter.
fn put_parents_first(rows: &mut [(u64, Command)]) {
    let link = |command: &Command| match command {
        Command::OpenAccount(name, opening) => Some((name.clone(), opening.parent.clone()?)),
        _ => None,
    };
    let parents = BTreeMap::from_iter(rows.iter().filter_map(|(_, command)| link(command)));
    rows.sort_by_cached_key(|(_, command)| {
        let above = std::iter::successors(link(command).map(|link| link.1), |name| parents.get(name).cloned());
        above.take(hourbook_types::MAX_TREE_DEPTH).count()
    });
}

/// `cap_of` gives a member's cap where the file has no such column.
pub fn members(
    text: &str,
    reading: &Reading,
    currency: Currency,
    (unit, reason): (Option<Unit>, &Text),
    cap_of: impl Fn(&AccountName, &Text, Option<Unit>) -> Option<hourbook_types::Su>,
) -> Result<Changes, Faults> {
    let columns = [Column::Account, Column::User, Column::Cap, Column::Unit, Column::Reason];
    read(text, (&columns, 2), reading, currency, |sheet, row, account| {
        let user = match sheet.needed(row, Column::User)? {
            login if is_login(login) => Text::fitted(login),
            _ => return sheet.refuse(row, Column::User, format!("is no login; use {LOGIN_RULE}")),
        };
        let unit = sheet.word(row, Column::Unit).or(unit);
        let cap = if sheet.has(Column::Cap) { sheet.number(row, Column::Cap) } else { cap_of(&account, &user, unit) };
        let reason = sheet.word(row, Column::Reason).unwrap_or(reason.clone());
        Some(Command::Amend(account, Amendment { change: Change::Member { user, cap, unit }, reason }))
    })
}

/// The first `needed` columns must be there.
fn read(
    text: &str,
    (columns, needed): (&[Column], usize),
    reading: &Reading,
    currency: Currency,
    command: impl Fn(&mut Sheet, &Row, AccountName) -> Option<Command>,
) -> Result<Changes, Faults> {
    let (mut sheet, rows) = Sheet::read(text, columns, reading, currency)?;
    if let Some(name) = columns[..needed].iter().find(|column| !sheet.has(**column)).map(|column| column.name()) {
        return Err(Faults::one(sheet.table.header_line, format!("no column has the {name}s; head one {name}")));
    }
    let mut commands = Vec::new();
    let mut first_lines = BTreeMap::new();
    for row in &rows {
        let account = sheet.needed(row, Column::Account).and_then(|_| sheet.word(row, Column::Account));
        let Some(command) = account.and_then(|account| command(&mut sheet, row, account)) else { continue };
        // A row that was pasted twice must not give its grant twice.
        match *first_lines.entry(format!("{command:?}")).or_insert(row.line) {
            line if line == row.line => commands.push((line, command)),
            line => {
                sheet.faults.add(row.line, format!("it repeats line {line}; keep one, or give each its own reason"))
            }
        }
    }
    sheet.finish(|warnings| Changes { rows: commands, warnings })
}
