//! What the centre's staff would do by hand, done through the API.

use hourbook_api::{
    Client,
    accounts::{Deposited, NewAccount, Opened, TreeImported},
    tokens::{IssuedToken, NewToken},
};
use hourbook_campus::{Campus, Hardware};
use hourbook_rules::command::{Nodes, Purchase};
use hourbook_types::{amount::Su, name::Text, tokens::Role};

pub fn open_accounts(admin: &Client, campus: &Campus) -> anyhow::Result<()> {
    let _: TreeImported = admin.post_text(&["account-tree"], campus.sacctmgr_dump())?;
    for account in campus.accounts() {
        let (name, kind) = (account.name.as_str(), Some(account.kind.word().parse()?));
        let at = Some(account.opened.to_string().parse()?);
        let _: Opened =
            admin.post(&["accounts"], &NewAccount { name: name.parse()?, kind, at, parent: None, shares: None })?;
        if let Some(Hardware { nodes, cores_per_node }) = account.hardware {
            let nodes = Nodes { nodes, cores_per_node, at, ..Nodes::default() };
            let _: hourbook_api::hardware::HardwareChanged = admin.post(&["accounts", name, "hardware"], &nodes)?;
        }
        if let Some(bought) = account.purchase {
            let (amount, at) = (Su::whole(bought.su), Some(bought.day.to_string().parse()?));
            let fund = Some(Text::fitted("made-up-fund"));
            let purchase = Purchase { amount, at, fund, ..Purchase::default() };
            let _: Deposited = admin.post(&["accounts", name, "purchases"], &purchase)?;
        }
    }
    Ok(())
}

/// It is printed, so it can only read.
pub fn issue_token(admin: &Client) -> anyhow::Result<String> {
    let wanted = NewToken { name: "demo".parse()?, role: Some(Role::Inspector), user: None, expires_at: None };
    Ok(admin.post::<IssuedToken>(&["tokens"], &wanted)?.token)
}
