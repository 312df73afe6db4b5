//! The lots of one row.

use hourbook_rules::credit::moving_in::CarriedLot;
use hourbook_types::{Day, Figure, Money, Policy, Su, Unit, policy::LotKind};

use super::TERMS;
use crate::{column::Column, sheet::Sheet, table::Row};

pub(super) struct Lots<'a> {
    pub sheet: &'a mut Sheet,
    pub row: &'a Row,
    pub policy: &'a Policy,
    pub unit: Unit,
    pub day: Day,
}

impl Lots<'_> {
    pub fn of_long_row(&mut self) -> Option<CarriedLot> {
        let (kind, remainder) = (self.sheet.word(self.row, Column::Lot), self.amount(Column::Remainder));
        if self.is_blank(Column::Remainder) {
            self.refuse_strays(&[&TERMS[..], &[Column::Lot]].concat(), Column::Remainder);
        }
        let remainder = remainder.filter(|remainder| !remainder.is_zero())?;
        if self.is_blank(Column::Lot) {
            let cause = "is of no kind; give granted, converted or purchased in the column lot";
            return self.sheet.refuse(self.row, Column::Remainder, cause);
        }
        let price = self.price(remainder);
        Some(CarriedLot { price, ..self.lot(kind?, remainder, Column::Expires) })
    }

    /// A price or an expiry that names no kind is that of the purchased credit.
    pub fn of_wide_row(&mut self, other_grants: Option<Su>) -> Vec<CarriedLot> {
        if self.is_blank(Column::Purchased) {
            self.refuse_strays(&TERMS, Column::Purchased);
        }
        let expiry = if self.is_blank(Column::PurchasedExpires) { Column::Expires } else { Column::PurchasedExpires };
        if expiry != Column::Expires && !self.is_blank(Column::Expires) {
            self.sheet.refuse::<()>(self.row, Column::Expires, "stands beside purchased_expires; give one of them");
        }
        let amounts = [
            (LotKind::Granted, other_grants, Column::GrantedExpires),
            (LotKind::Converted, self.amount(Column::Converted), Column::ConvertedExpires),
            (LotKind::Purchased, self.amount(Column::Purchased), expiry),
        ];
        let lots = amounts.into_iter().filter_map(|(kind, remainder, expiry)| {
            let remainder = remainder.filter(|remainder| !remainder.is_zero())?;
            let price = if kind == LotKind::Purchased { self.price(remainder) } else { None };
            Some(CarriedLot { price, ..self.lot(kind, remainder, expiry) })
        });
        lots.collect()
    }

    pub fn amount(&mut self, column: Column) -> Option<Su> {
        match self.sheet.number(self.row, column)? {
            amount if amount >= Su::ZERO => Some(amount),
            _ => self.sheet.refuse(self.row, column, "is negative; give what an account owes as its overdraft"),
        }
    }

    fn is_blank(&self, column: Column) -> bool {
        self.sheet.text(self.row, column).is_none()
    }

    /// Terms without an amount suggest that it was lost. A dash is how a spreadsheet shows 0.
    fn refuse_strays(&mut self, terms: &[Column], amount: Column) {
        let stray = terms.iter().find(|column| !self.is_blank(**column));
        if let Some(stray) = stray.filter(|_| self.sheet.raw(self.row, amount).is_empty()) {
            let cause = format!("has no amount beside it; fill in {}, with 0 if none is left", amount.name());
            self.sheet.refuse::<()>(self.row, *stray, cause);
        }
    }

    fn lot(&mut self, kind: LotKind, remainder: Su, expiry: Column) -> CarriedLot {
        let expires = if self.sheet.raw(self.row, expiry).eq_ignore_ascii_case("never") {
            // With no expiry, converted credit would lapse with its period.
            (kind == LotKind::Converted).then_some(Day::LAST)
        } else {
            self.expiry(kind, expiry)
        };
        CarriedLot { kind, remainder, price: None, expires }
    }

    fn expiry(&mut self, kind: LotKind, column: Column) -> Option<Day> {
        if self.is_blank(column) && kind == LotKind::Purchased && self.policy.purchase.forfeited_after_months.is_some()
        {
            self.sheet.warnings.add(self.row.line, "purchased credit has no expiry, so it will never be forfeited");
        }
        match self.sheet.day(self.row, column)? {
            day if day > self.day => Some(day),
            _ => self.sheet.refuse(self.row, column, format!("is not after {}; leave out a lot that lapsed", self.day)),
        }
    }

    fn price(&mut self, remainder: Su) -> Option<Figure> {
        match (self.figure(Column::Price), self.figure(Column::UnitPrice)) {
            (Some(total), None)
                if Some(total.into()) == self.policy.purchase_price(self.unit) && remainder > Su::whole(1) =>
            {
                let warning = "price is taken as that of the whole remainder; if it is per SU, head it unit_price";
                self.sheet.warnings.add(self.row.line, warning);
                Some(total)
            }
            (total, None) => total,
            (total, Some(each)) => match Money::for_units(remainder, each.into(), self.policy.currency) {
                Some(price) if total.is_none_or(|total| total == price.amount) => Some(price.amount),
                Some(price) => {
                    self.sheet.refuse(self.row, Column::Price, format!("is not the {price} of unit_price; give one"))
                }
                None => self.sheet.refuse(self.row, Column::UnitPrice, "makes a price over 10^12; check it"),
            },
        }
    }

    fn figure(&mut self, column: Column) -> Option<Figure> {
        let figure = self.sheet.number(self.row, column)?.to_string().parse().ok();
        figure.or_else(|| self.sheet.refuse(self.row, column, "is negative; give what was paid"))
    }
}
