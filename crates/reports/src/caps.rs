//! Members' caps, and what counts against them.

use std::collections::BTreeMap;

use hourbook_rules::{
    balance::Balance,
    credit::{account::Account, holds::Hold},
};
use hourbook_types::{AccountName, Day, Su, Text, Unit};

/// By account and unit, what each user was charged since [`counts_from`]. Only accounts with caps are in it.
pub type CappedUse = BTreeMap<(AccountName, Unit), BTreeMap<Text, Su>>;

/// One member's cap on one account.
#[derive(Debug, Clone, Copy)]
pub struct Cap {
    pub most: Su,
    pub used: Su,
    pub held: Su,
}

impl Cap {
    /// Negative once the member is past it.
    pub fn left(self) -> Su {
        self.most - self.used - self.held
    }
}

/// The caps of one account, in one unit.
pub struct Caps<'a> {
    account: &'a Account,
    unit: Unit,
    held: BTreeMap<&'a Text, Su>,
}

impl<'a> Caps<'a> {
    pub fn new(account: &'a Account, unit: Unit, holds: impl IntoIterator<Item = &'a Hold>) -> Self {
        let mut held = BTreeMap::<_, Su>::new();
        for hold in holds.into_iter().filter(|hold| hold.unit == unit) {
            if let Some(user) = hold.user.as_ref().filter(|user| account.terms.cap(user.as_str(), unit).is_some()) {
                *held.entry(user).or_default() += hold.amount;
            }
        }
        Self { account, unit, held }
    }

    /// `used` is what the user was charged since [`counts_from`].
    pub fn of(&self, user: &Text, used: Su) -> Option<Cap> {
        let most = self.account.terms.cap(user.as_str(), self.unit)?;
        Some(Cap { most, used, held: self.held.get(user).copied().unwrap_or_default() })
    }
}

/// One user's cap in the balance's unit. `charged` gives what they were charged from a day on, and is asked only then.
pub fn cap_of<'a, E>(
    account: &'a Account,
    balance: &Balance,
    user: Option<&Text>,
    holds: impl IntoIterator<Item = &'a Hold>,
    charged: impl FnOnce(&Text, Option<Day>) -> Result<Su, E>,
) -> Result<Option<Cap>, E> {
    let Some(user) = user.filter(|user| account.terms.cap(user.as_str(), balance.unit).is_some()) else {
        return Ok(None);
    };
    Ok(Caps::new(account, balance.unit, holds).of(user, charged(user, counts_from(balance))?))
}

/// The first day whose charges count against a cap. On an account without a cycle, all do.
pub fn counts_from(balance: &Balance) -> Option<Day> {
    balance.period.as_ref().map(|period| period.starts)
}
