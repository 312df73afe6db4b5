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
    Meter,
    Level,
    Unit,
    Date,
    Invoice,
    Amount,
    Reference,
    Currency,
    Debit,
    Direction,
    Credit,
    From,
    Reason,
    Parent,
    Shares,
    Opened,
    Cap,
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
            Self::Account => &["account", "account name", "slurm account", "acct", "name", "lab", "project", "group"],
            Self::Kind => &["kind", "account kind", "account type", "type"],
            Self::Anniversary => &["anniversary", "opened", "period start", "last reallocation", "next reallocation"],
            Self::Bin => &["bin", "grant bin", "period grant", "current bin"],
            Self::GrantUsed => &["grant_used", "grant used so far", "used grant", "used so far"],
            Self::Overdraft => &["overdraft", "overdrawn"],
            Self::Lot => &["lot", "lot kind", "lot type", "credit kind", "credit type"],
            Self::Remainder => &["remainder", "lot remainder", "remaining", "left"],
            Self::Price => &["price", "lot price", "purchased price", "purchase price", "total price"],
            Self::UnitPrice => &["unit_price", "price per su", "price/su"],
            Self::Expires => &["expires", "lot expires", "lapses", "until"],
            Self::Granted => &["granted", "granted left"],
            Self::Converted => &["converted", "converted left"],
            Self::Purchased => &["purchased", "purchased left"],
            Self::GrantedExpires => &["granted_expires"],
            Self::ConvertedExpires => &["converted_expires"],
            Self::PurchasedExpires => &["purchased_expires", "purchase expires"],
            Self::Balance => &["balance", "account balance"],
            Self::Available => &["available", "account available", "available balance"],
            Self::Used => &["used", "usage", "account usage", "charged"],
            Self::User => &["user", "user name", "login", "login name", "net id", "member"],
            Self::Name => &["name", "full name", "display name"],
            Self::Email => &["email", "email address", "mail"],
            Self::Meter => &["meter", "meter name", "file system"],
            Self::Level => &["level", "used", "usage", "size", "reading", "quantity"],
            Self::Unit => &["unit", "units", "measure"],
            Self::Date => &[
                "date",
                "day",
                "at",
                "paid",
                "received",
                "payment date",
                "booking date",
                "posting date",
                "posted",
                "transaction date",
                "value date",
                "datum",
                "buchungstag",
                "buchungsdatum",
                "valuta",
            ],
            Self::Invoice => {
                &["invoice", "invoice number", "invoice no", "invoice id", "inv", "inv no", "number", "rechnung"]
            }
            Self::Amount => &[
                "amount",
                "amount paid",
                "paid amount",
                "payment",
                "payment amount",
                "credit",
                "credit amount",
                "paid in",
                "money in",
                "deposit",
                "deposits",
                "betrag",
                "montant",
            ],
            Self::Reference => &[
                "reference",
                "ref",
                "payment reference",
                "description",
                "details",
                "memo",
                "text",
                "narrative",
                "purpose",
                "message",
                "remittance information",
                "note",
                "notes",
                "verwendungszweck",
            ],
            Self::Credit => &["amount", "su", "sus", "service units", "credit", "grant", "allocation", "award"],
            Self::From => &["from", "at", "date", "start", "starts", "first day"],
            Self::Reason => &["reason", "note", "notes", "comment", "description"],
            Self::Parent => &["parent", "parent account", "below"],
            Self::Shares => &["shares", "share", "fairshare"],
            Self::Opened => &["opened", "at", "date", "from", "start", "anniversary"],
            Self::Cap => &["cap", "limit"],
            Self::Currency => &["currency", "ccy"],
            Self::Debit => &["debit", "debit amount", "paid out", "money out", "withdrawal", "withdrawals"],
            Self::Direction => &["direction", "debit/credit", "credit/debit", "dr/cr", "cr/dr", "d/c", "type"],
        }
    }

    pub fn name(self) -> &'static str {
        self.headings()[0]
    }

    pub fn content(self) -> Content {
        match self {
            Self::Account | Self::Kind | Self::Lot | Self::User | Self::Name | Self::Email => Content::Word,
            Self::Meter | Self::Unit | Self::Invoice | Self::Reference | Self::Currency | Self::Direction => {
                Content::Word
            }
            Self::Reason | Self::Parent | Self::Shares => Content::Word,
            Self::Anniversary
            | Self::From
            | Self::Opened
            | Self::Date
            | Self::Expires
            | Self::GrantedExpires
            | Self::ConvertedExpires
            | Self::PurchasedExpires => Content::Date,
            _ => Content::Number,
        }
    }

    pub fn is_money(self) -> bool {
        matches!(self, Self::Price | Self::UnitPrice | Self::Amount | Self::Debit)
    }

    /// Whether a file that is told by this column is another program's report, which has more than is needed.
    pub fn is_of_a_report(self) -> bool {
        matches!(self, Self::Amount | Self::Level)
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
        let column = named(&name).or_else(|| ["su", "sus", "date", "on"].into_iter().find_map(without));
        let column =
            column.or_else(|| named(&plain(level_unit(heading)?.0)).filter(|column| *column == Self::Level))?;
        // Any other unit, such as "(thousands)" or "(per SU)", changes what the figures mean.
        let is_usual = match column.content() {
            _ if column == Self::Level => true,
            Content::Number if column.is_money() => unit.is_empty() || unit.len() == 3 && !unit.contains("su"),
            Content::Number => ["", "su", "sus", "serviceunits"].contains(&unit.as_str()),
            _ => true,
        };
        (is_usual && !heading.contains('%') && (column.is_money() || !heading.contains(['$', '€', '£'])))
            .then_some(column)
    }
}

/// A level's heading apart from its unit, and that: from `Used (GiB)`, `level_tb` or `size in GB`.
pub(crate) fn level_unit(heading: &str) -> Option<(&str, &str)> {
    let (name, unit) = heading.split_once(['(', '[']).or_else(|| heading.rsplit_once([' ', '_']))?;
    let unit = unit.trim_end_matches([')', ']']).trim();
    let is_unit =
        heading.contains(['(', '[']) || unit.to_lowercase().ends_with('b') || unit.to_lowercase().ends_with("bytes");
    is_unit.then(|| (name.trim_end_matches(" in"), unit))
}

/// Without case, spacing or punctuation.
pub(crate) fn plain(heading: &str) -> String {
    heading.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
