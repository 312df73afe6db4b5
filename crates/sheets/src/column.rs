//! The columns, and the headings that they go by.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Column {
    Account,
    Kind,
    Anniversary,
    Bin,
    GrantUsed,
    Overdraft,
    Lot,
    Remainder,
    Price,
    UnitPrice,
    Expires,
    Granted,
    Converted,
    Purchased,
    GrantedExpires,
    ConvertedExpires,
    PurchasedExpires,
    Balance,
    Available,
    Used,
    User,
    Name,
    Email,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Word,
    Date,
    Number,
}

impl Column {
    /// Its own name, then others.
    fn headings(self) -> &'static [&'static str] {
        match self {
            Self::Account => &["account", "account name", "slurm account", "acct", "name", "lab"],
            Self::Kind => &["kind", "account kind", "account type", "type"],
            Self::Anniversary => &["anniversary", "opened", "period start", "last reallocation", "next reallocation"],
            Self::Bin => &["bin", "grant bin", "period grant", "current bin"],
            Self::GrantUsed => &["grant_used", "grant used so far", "used grant", "used so far"],
            Self::Overdraft => &["overdraft", "overdrawn"],
            Self::Lot => &["lot", "lot kind", "lot type", "credit kind", "credit type"],
            Self::Remainder => &["remainder", "lot remainder", "remaining", "left"],
            Self::Price => &["price", "lot price", "purchased price", "purchase price", "total price"],
            Self::UnitPrice => &["unit_price", "price per su", "price/su"],
            Self::Expires => &["expires", "lot expires"],
            Self::Granted => &["granted", "granted left"],
            Self::Converted => &["converted", "converted left"],
            Self::Purchased => &["purchased", "purchased left"],
            Self::GrantedExpires => &["granted_expires"],
            Self::ConvertedExpires => &["converted_expires"],
            Self::PurchasedExpires => &["purchased_expires", "purchase expires"],
            Self::Balance => &["balance", "account balance"],
            Self::Available => &["available", "account available", "available balance"],
            Self::Used => &["used", "usage", "account usage", "charged"],
            Self::User => &["user", "user name", "login", "login name", "net id"],
            Self::Name => &["name", "full name", "display name"],
            Self::Email => &["email", "email address", "mail"],
        }
    }

    pub fn name(self) -> &'static str {
        self.headings()[0]
    }

    pub fn content(self) -> Content {
        match self {
            Self::Account | Self::Kind | Self::Lot | Self::User | Self::Name | Self::Email => Content::Word,
            Self::Anniversary
            | Self::Expires
            | Self::GrantedExpires
            | Self::ConvertedExpires
            | Self::PurchasedExpires => Content::Date,
            _ => Content::Number,
        }
    }

    pub fn is_money(self) -> bool {
        matches!(self, Self::Price | Self::UnitPrice)
    }

    pub fn among(columns: &[Self], heading: &str) -> Option<Self> {
        let heading = Some(heading).filter(|heading| heading.len() <= 100)?;
        let (name, unit) = heading.split_once(['(', '[']).unwrap_or((heading, ""));
        let (name, unit) = (plain(name).replace("expiry", "expires").replace("expiration", "expires"), plain(unit));
        let named = |name: &str| {
            let is_name = |known: &&str| known.bytes().filter(u8::is_ascii_alphabetic).eq(name.bytes());
            columns.iter().copied().find(|column| column.headings().iter().any(is_name))
        };
        let without = |ending| named(name.strip_suffix(ending)?);
        let column = named(&name).or_else(|| ["su", "sus", "date", "on"].into_iter().find_map(without))?;
        // Any other unit, such as "(thousands)" or "(per SU)", changes what the figures mean.
        let is_usual = match column.content() {
            Content::Number if column.is_money() => unit.is_empty() || unit.len() == 3 && !unit.contains("su"),
            Content::Number => ["", "su", "sus", "serviceunits"].contains(&unit.as_str()),
            _ => true,
        };
        (is_usual && !heading.contains('%') && (column.is_money() || !heading.contains(['$', '€', '£'])))
            .then_some(column)
    }
}

/// Without case, spacing or punctuation.
pub(crate) fn plain(heading: &str) -> String {
    heading.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
