//! A ledger for Beancount. It sorts by date itself, so accounts can be opened last.

use std::io::{self, Write};

use hourbook_rules::{Book, State};
use hourbook_types::{Unit, policy::Head};

use crate::{Format, Heading, money::MoneyBook, rows::Booked, totals::Totals};

pub(crate) struct Beancount<W>(W);

impl<W: Write> Beancount<W> {
    pub fn begin(mut out: W, heading: &Heading) -> io::Result<Self> {
        heading.lines().iter().try_for_each(|(label, value)| writeln!(out, "; {label}: {value}"))?;
        writeln!(out, "; The accounts and their opening and closing balances are at the end.")?;
        writeln!(out, "\noption \"operating_currency\" \"SU\"")?;
        Ok(Self(out))
    }
}

impl<W: Write> Format for Beancount<W> {
    fn entry(&mut self, booked: &Booked) -> io::Result<()> {
        let (out, entry) = (&mut self.0, booked.entry);
        writeln!(out, "\n{} * \"{}\"\n  seq: {}", booked.day, booked.kind(), entry.seq)?;
        booked.tags().iter().try_for_each(|(name, value)| writeln!(out, "  {name}: {}", quoted(value)))?;
        for (money, (book, amount)) in booked.money.iter().flat_map(|money| money.postings().map(move |it| (money, it)))
        {
            writeln!(out, "  {}  {amount} {}", money_name(&book), money.currency)?;
        }
        entry.postings.iter().try_for_each(|it| writeln!(out, "  {}  {} {}", name(&it.book), it.amount, it.unit.code()))
    }

    fn finish(&mut self, totals: &Totals, _: &State) -> io::Result<()> {
        let (out, eve) = (&mut self.0, totals.eve());
        writeln!(out)?;
        for (book, units) in totals.units_by_book() {
            let units = Vec::from_iter(units.iter().map(Unit::code)).join(",");
            writeln!(out, "{eve} open {} {units}\n  book: {}", name(book), quoted(&book.to_string()))?;
        }
        totals.money_books.iter().try_for_each(|book| writeln!(out, "{eve} open {}", money_name(book)))?;
        if totals.openings().next().is_some() {
            writeln!(out, "\n{eve} * \"opening balances\"")?;
            totals
                .openings()
                .try_for_each(|(book, unit, opening)| writeln!(out, "  {}  {opening} {}", name(book), unit.code()))?;
        }
        writeln!(out)?;
        // An assertion holds as its day begins, and without `~ 0` lets a wrong last digit pass.
        let day = totals.last_day().plus_days(1);
        totals.books().try_for_each(|(book, unit, sums)| {
            writeln!(out, "{day} balance {}  {} ~ 0 {}", name(book), sums.closing(), unit.code())
        })
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn name(book: &Book) -> String {
    match book {
        Book::Account(name) => format!("Assets:Accounts:{}", component(name.as_str())),
        Book::Centre(centre) => format!("Equity:Centre:{}", component(centre.word())),
    }
}

fn money_name(book: &MoneyBook) -> String {
    match book {
        MoneyBook::Receivable(name) => format!("Assets:Receivable:{}", component(name.as_str())),
        MoneyBook::Centre(Head::Cash) => "Assets:Cash".into(),
        MoneyBook::Centre(Head::WrittenOff) => "Expenses:Written-off".into(),
        MoneyBook::Centre(head) => format!("Income:{}", component(head.word())),
    }
}

/// Beancount takes letters, digits and dashes, with a capital or digit first. Names have no capitals, which leaves those
/// free to mark what was changed, so that no two names meet.
fn component(name: &str) -> String {
    let bytes = name.as_bytes();
    let is_joint = |place: usize| matches!(bytes.get(place), Some(b'-' | b'_'));
    let mut component = String::from(if name.starts_with(|c: char| c.is_ascii_alphanumeric()) { "" } else { "ZZ" });
    for (place, byte) in bytes.iter().enumerate() {
        match byte {
            b'a'..=b'z' if place == 0 => component.push(byte.to_ascii_uppercase().into()),
            b'a'..=b'z' | b'0'..=b'9' => component.push((*byte).into()),
            b'_' => component.push_str("--"),
            b'-' if !is_joint(place.wrapping_sub(1)) && !is_joint(place + 1) => component.push('-'),
            _ => component.push_str(&format!("X{byte:02X}")),
        }
    }
    component
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::component;

    #[test]
    fn no_two_names_meet() {
        let (mut names, mut seen) = (vec![String::new()], HashMap::new());
        for _ in 0..5 {
            names = names.iter().flat_map(|name| "xz28d-_(é".chars().map(move |c| format!("{name}{c}"))).collect();
            for name in &names {
                assert_eq!(seen.insert(component(name), name.clone()), None, "{name}");
            }
        }
        assert_eq!(["kelp-lab", "kelp_lab", "(none)"].map(component), ["Kelp-lab", "Kelp--lab", "ZZX28noneX29"]);
    }
}
