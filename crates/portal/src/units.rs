//! Pages in a ledger with several kinds of credit. One that adds credit up shows the unit that its address names.

use hourbook_api::OfferedUnit;
use hourbook_types::{AccountName, Su, Unit};
use maud::{Markup, html};

use crate::{
    Sent, Visitor,
    kit::{Field, account_link, changed, path, su},
};

impl Visitor {
    /// The one that the address names, or else the policy's first. `None` in a ledger that has only SU.
    pub fn chosen_unit(&self) -> Option<Unit> {
        let mut units = self.offers.units.iter().map(|offered| offered.unit);
        let first = units.clone().next()?;
        let asked = Sent::parse(self.uri.query().unwrap_or_default().as_bytes()).optional("unit").ok().flatten();
        units.find(|unit| Some(*unit) == asked).or(Some(first))
    }

    pub fn unit(&self) -> Unit {
        self.chosen_unit().unwrap_or_default()
    }

    /// Links to this page in each unit.
    pub fn unit_switch(&self) -> Markup {
        html! {
            @if self.offers.units.len() > 1 {
                nav.actions aria-label="Kinds of credit" {
                    @for OfferedUnit { unit, .. } in &self.offers.units {
                        @let to = changed(&self.uri, &[("unit", Some(unit.as_str())), ("cursor", None)]);
                        @if *unit == self.unit() { a.chip.info href=(to) aria-current="true" { strong { (unit) } } }
                        @else { a.chip.plain href=(to) { (unit) } }
                    }
                }
            }
        }
    }

    /// It leads to the account in the unit that this page shows.
    pub fn account_link_in_unit(&self, name: &AccountName) -> Markup {
        let Some(unit) = self.chosen_unit() else { return account_link(name) };
        html! { a href={ (path(&["accounts", name.as_str()])) "?unit=" (unit.code()) } { (name) } }
    }

    /// A form's amount of credit, and the choice of its unit where there is one.
    pub fn amount_fields(&self, change: impl FnOnce(Field) -> Field) -> Vec<Field> {
        let choice = self.unit_field();
        let label = if choice.is_some() { "Amount".into() } else { self.unit().to_string() };
        [change(Field::amount("amount", label))].into_iter().chain(choice).collect()
    }

    pub fn unit_field(&self) -> Option<Field> {
        let units = self.offers.units.iter().map(|offered| (offered.unit, offered.unit));
        (units.len() > 1).then(|| Field::select("unit", "Unit", units).value(self.unit()))
    }

    /// For a column whose rows may each be in another unit.
    pub fn credit_heading(&self) -> &'static str {
        if self.offers.units.is_empty() { "SU" } else { "Credit" }
    }

    /// A cell of such a column.
    pub fn credit(&self, amount: Su, unit: impl Into<Option<Unit>>) -> String {
        match self.offers.units.is_empty() {
            true => su(amount),
            false => format!("{} {}", su(amount), unit.into().unwrap_or_default()),
        }
    }
}
