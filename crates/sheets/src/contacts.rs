//! People's logins, names and addresses.

use hourbook_types::Text;

use crate::{Faults, column::Column, fault::Warnings, table::Table};

pub struct Person {
    pub user: Text,
    pub name: Option<Text>,
    pub email: Text,
}

/// Also gives the warnings. `ignore` has the headings of columns to leave out.
pub fn read(text: &str, ignore: &[String]) -> Result<(Vec<Person>, Vec<String>), Faults> {
    let (mut warnings, mut faults, mut people) = (Warnings::default(), Faults::default(), Vec::new());
    let table = Table::read(text, &[Column::User, Column::Name, Column::Email], ignore, &mut warnings)?;
    if table.place(Column::Email).is_none() {
        return Err(Faults::one(table.header_line, "no column has the addresses; head one email"));
    }
    for row in &table.rows {
        let mut cell = |column: Column| -> Option<Text> {
            match table.place(column).map_or("", |place| row.cell(place)) {
                "" if column == Column::Name => None,
                cell => cell.parse().map_err(|wrong| faults.add(row.line, format!("{}: {wrong}", column.name()))).ok(),
            }
        };
        if let (Some(user), name, Some(email)) = (cell(Column::User), cell(Column::Name), cell(Column::Email)) {
            people.push(Person { user, name, email });
        }
    }
    faults.or((people, warnings.finish()))
}
