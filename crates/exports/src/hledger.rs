//! A journal for hledger. It sorts by date itself, so the opening balances can come last.

use std::{
    fmt,
    io::{self, Write},
};

use hourbook_rules::{Book, State};
use hourbook_types::{AccountName, Unit};

use crate::{Format, Heading, cells::Escaped, money::MoneyBook, rows::Booked, totals::Totals};

pub(crate) struct Hledger<W>(W);

impl<W: Write> Hledger<W> {
    pub fn begin(mut out: W, heading: &Heading) -> io::Result<Self> {
        heading.lines().iter().try_for_each(|(label, value)| writeln!(out, "; {label}: {value}"))?;
        writeln!(out, "; The accounts and their opening and closing balances are at the end.")?;
        writeln!(out, "\ncommodity 1000.000000 SU")?;
        Ok(Self(out))
    }
}

impl<W: Write> Format for Hledger<W> {
    fn entry(&mut self, booked: &Booked) -> io::Result<()> {
        let (out, entry) = (&mut self.0, booked.entry);
        writeln!(out, "\n{} * ({}) {}", booked.day, entry.seq, booked.kind())?;
        for (name, value) in booked.tags() {
            // A comma would end the tag, and brackets can hold a date.
            writeln!(out, "    ; {name}: {}", Escaped(&value, |c| !matches!(c, '%' | ',' | '[') && !c.is_control()))?;
        }
        for (money, (book, amount)) in booked.money.iter().flat_map(|money| money.postings().map(move |it| (money, it)))
        {
            writeln!(out, "    {}  {amount} {}", money_name(&book), money.currency)?;
        }
        entry
            .postings
            .iter()
            .try_for_each(|it| writeln!(out, "    {}  {} {}", name(&it.book), it.amount, Commodity(it.unit)))
    }

    fn finish(&mut self, totals: &Totals, _: &State) -> io::Result<()> {
        let out = &mut self.0;
        writeln!(out)?;
        totals.units_by_book().keys().try_for_each(|book| writeln!(out, "account {}", name(book)))?;
        totals.money_books.iter().try_for_each(|book| writeln!(out, "account {}", money_name(book)))?;
        totals.currencies.iter().try_for_each(|currency| writeln!(out, "commodity 1000.00 {currency}"))?;
        let mut named = totals.units().into_iter().filter_map(Unit::named);
        named.try_for_each(|unit| writeln!(out, "commodity 1000.000000 {}", Commodity(unit)))?;
        if totals.openings().next().is_some() {
            writeln!(out, "\n{} * opening balances", totals.eve())?;
            totals.openings().try_for_each(|(book, unit, opening)| {
                writeln!(out, "    {}  {opening} {}", name(book), Commodity(unit))
            })?;
        }
        if totals.books().next().is_some() {
            writeln!(out, "\n{} * closing balances", totals.last_day())?;
        }
        totals.books().try_for_each(|(book, unit, sums)| {
            writeln!(out, "    {}  0 {unit} = {} {unit}", name(book), sums.closing(), unit = Commodity(unit))
        })
    }
}

struct Commodity(Unit);

impl fmt::Display for Commodity {
    /// hledger wants quotes around one with a digit.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.named().map(|unit| unit.code()) {
            Some(code) if code.contains(|letter: char| letter.is_ascii_digit()) => write!(f, "\"{code}\""),
            code => f.write_str(code.as_deref().unwrap_or("SU")),
        }
    }
}

fn escaped(name: &AccountName) -> Escaped<'_> {
    Escaped(name.as_str(), |c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

fn name(book: &Book) -> String {
    match book {
        Book::Account(name) => format!("account:{}", escaped(name)),
        Book::Centre(_) => book.to_string(),
    }
}

fn money_name(book: &MoneyBook) -> String {
    match book {
        MoneyBook::Receivable(name) => format!("receivable:{}", escaped(name)),
        MoneyBook::Centre(head) => format!("money:{head}"),
    }
}
