//! Many grants, new accounts or members at once, pasted from a spreadsheet. A preview comes first.

use hourbook_api::{self as api, AccountSheet, GrantSheet, MemberSheet, Options, RowsTaken};
use hourbook_app::{UseCase, figures::for_credit_given};
use maud::html;

use super::page;
use crate::{
    Pages, Sent, Shown, Visitor,
    finance::pasted,
    kit::{Column, Field, Table, Tone, alert, card, cells, count, counted, or_dash, sentence, with_warnings},
};

const HERE: &str = "/admin/sheets";
const ROWS_SHOWN: usize = 500;

pub(super) fn pages() -> Pages {
    Pages::new()
        .get(HERE, api::ImportGrants::AUDIENCE, show)
        .post("/admin/sheets/grants", api::ImportGrants::AUDIENCE, grants)
        .post("/admin/sheets/accounts", api::ImportAccounts::AUDIENCE, accounts)
        .post("/admin/sheets/members", api::ImportMembers::AUDIENCE, members)
}

async fn show(visitor: Visitor) -> Shown {
    let form = |what, columns: &str, more| {
        let form = visitor.form(format!("{HERE}/{what}")).fields(pasted::fields(&format!("The columns {columns}.")));
        form.field(more).in_a_row().submit(&format!("Preview the {what}"))
    };
    let reason = || Field::text("reason", "Reason").hint("For rows that have none.");
    let no_credit = Field::checkbox("no_credit", "They only group others, and get no credit");
    let body = html! {
        (card("Grants", form("grants", "account and amount, and any of unit, from, expires and reason", reason())))
        (card("New accounts", form("accounts", "account, and any of kind, parent, shares and opened", no_credit)))
        (card("Members", form("members", "account and user, and any of cap, unit and reason", reason().required())))
    };
    Ok(page(&visitor, "From a spreadsheet", "All of a sheet's rows are taken, or none.", body))
}

async fn grants(visitor: Visitor, sent: Sent) -> Shown {
    let (csv, reading) = pasted::read(&sent)?;
    let sheet = GrantSheet { csv, reading, reason: sent.optional("reason")?, ..GrantSheet::default() };
    take(&visitor, &sent, api::ImportGrants { sheet }).await
}

async fn accounts(visitor: Visitor, sent: Sent) -> Shown {
    let (csv, reading) = pasted::read(&sent)?;
    let sheet = AccountSheet { csv, reading, no_credit: sent.is_ticked("no_credit"), ..AccountSheet::default() };
    take(&visitor, &sent, api::ImportAccounts { sheet }).await
}

async fn members(visitor: Visitor, sent: Sent) -> Shown {
    let (csv, reading) = pasted::read(&sent)?;
    let sheet = MemberSheet { csv, reading, cap: None, unit: None, reason: sent.required("reason")? };
    take(&visitor, &sent, api::ImportMembers { sheet }).await
}

async fn take(visitor: &Visitor, sent: &Sent, operation: impl UseCase<Output = RowsTaken>) -> Shown {
    // The rows have keys of their own, which also know a sheet that is pasted into a fresh form.
    let taken = visitor.call_without_key(operation, Options::dry_run(!sent.is_confirmed())).await?;
    let found = counted(taken.changed, "new row") + &for_credit_given(&taken);
    if !taken.dry_run {
        return Ok(visitor.done(HERE, with_warnings(format!("Booked {found}."), &taken.warnings)));
    }
    let rows = taken.items.iter().take(ROWS_SHOWN).map(|row| {
        let amount = or_dash(row.amount.map(|amount| visitor.credit(amount, row.unit)));
        cells![row.line, row.account, row.change, amount, if row.is_new { "New" } else { "So already" }]
    });
    let credit = Column::Figure(visitor.credit_heading());
    let columns =
        [Column::Figure("Line"), Column::Text("Account"), Column::Prose("Change"), credit, Column::Text("State")];
    let body = html! {
        @for warning in &taken.warnings { (alert(Tone::Warning, sentence(warning))) }
        (Table::new("Rows", &columns).rows(rows))
        @if taken.items.len() > ROWS_SHOWN { p.note { "These are the first " (ROWS_SHOWN) " of " (count(taken.items.len())) "." } }
    };
    Ok(visitor.ask_to_confirm(sent, &format!("Book {found}?"), body, "Book them"))
}
