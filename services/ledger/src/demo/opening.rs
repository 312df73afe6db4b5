//! What the centre's staff would do by hand, done through the API.

use hourbook_api::{self as api, Client, NewAccount, NewToken};
use hourbook_campus::{Campus, Hardware, Kind};
use hourbook_rules::{Nodes, Purchase};
use hourbook_types::{AccountName, Role, Su, Text};

use super::Scheme;

pub fn open_accounts(admin: &Client, campus: &Campus, scheme: Scheme) -> anyhow::Result<()> {
    admin.call(api::ImportTree { force: None, dump: campus.sacctmgr_dump() })?;
    for account in campus.accounts() {
        let name: AccountName = account.name.parse()?;
        let kind = match (scheme, account.kind) {
            (Scheme::Prepaid, kind) => kind.word(),
            (Scheme::Billing, Kind::Personal) => "external",
            (Scheme::Billing, Kind::Lab | Kind::Gpu) => "internal",
        };
        let kind = Some(kind.parse()?);
        let at = Some(account.opened.to_string().parse()?);
        let new = NewAccount { name: name.clone(), kind, at, parent: None, shares: None, no_credit: false };
        admin.call(api::OpenAccount { new })?;
        if let Some(Hardware { nodes, cores_per_node }) = account.hardware.filter(|_| scheme == Scheme::Prepaid) {
            let nodes = Nodes { nodes, cores_per_node, at, ..Nodes::default() };
            admin.call(api::AddHardware { name: name.clone(), nodes })?;
        }
        if let Some(bought) = account.purchase {
            let (amount, at) = (Su::whole(bought.su), Some(bought.day.to_string().parse()?));
            let fund = Some(Text::fitted("made-up-fund"));
            let purchase = Purchase { amount, at, fund, ..Purchase::default() };
            admin.call(api::SellCredit { name, purchase })?;
        }
    }
    Ok(())
}

/// It is printed, so it can only read.
pub fn issue_token(admin: &Client) -> anyhow::Result<String> {
    let new = NewToken { name: "demo".parse()?, role: Some(Role::Inspector), user: None, expires_at: None };
    Ok(admin.call(api::CreateToken { new })?.token)
}
