//! The fairshare tree.

use hourbook_api::{self as api, FairshareQuery};
use hourbook_app::fields;
use hourbook_reports::fairshare::Standing;
use maud::{Markup, html};

use super::{moved, page};
use crate::{
    Filters, Shown, Visitor, csv_file,
    kit::{Column, Field, Table, card_with, cells, empty, grouped, meter, paging},
    staff::{Place, download_button},
};

const HERE: &str = "/explore/fairshare";

pub async fn show(visitor: Visitor, Filters(query): Filters<FairshareQuery>, Filters(place): Filters<Place>) -> Shown {
    let standings = place.page(&visitor, api::GetFairshare { query: query.clone() }).await?;
    let top = standings.items.iter().map(|standing| standing.depth).min().unwrap_or(0);
    let is_window = standings.items.iter().any(|standing| standing.allocation.is_some());
    let recent = if visitor.offers.units.is_empty() { "Recent usage, SU" } else { "Recent usage" };
    let figures = ["Factor", "Shares", if is_window { "Node-hours used" } else { recent }];
    let rows = standings.items.iter().map(|standing| {
        cells![
            name(&visitor, standing, top),
            html! { @if let Some(factor) = standing.factor { (format!("{factor:.4}")) " " (meter(factor)) } @else { "–" } },
            standing.shares,
            grouped(&format!("{:.2}", standing.usage)),
        ]
    });
    let table = Table::new("Tree", &[&[Column::Text("Account or user")], &figures.map(Column::Figure)[..]].concat())
        .rows(rows)
        .or(empty("No accounts yet", "They appear once Slurm's tree is imported, or jobs have run."));
    let form = visitor.filter_form(HERE).field(Field::text("subtree", "Within account")).field(Field::date("at", "On"));
    let tree = html! {
        (table)
        (paging(&visitor.uri, standings.next.as_deref()))
        p.note {
            "The higher a factor, from 0 to 1, the sooner those jobs start. Factors are those of the whole tree, "
            "whichever part is shown. Fair Tree gives them to users only."
        }
    };
    let body = html! {
        section.card.controls aria-label="What is shown" {
            (form.submit("Show"))
            @if let Some(top) = &query.subtree {
                p.actions { a.chip.info href=(moved(&visitor, HERE, &[("subtree", None)])) {
                    span.unseen { "Remove the filter " } "Within: " strong { (top) } span aria-hidden="true" { " ×" }
                } }
            }
        }
        (card_with("Fairshare tree", download_button(&moved(&visitor, "/explore/fairshare.csv", &[]), "Download CSV"), tree))
    };
    Ok(page(&visitor, "Fairshare", "Who is next in line, from the ledger's own charges.", body))
}

fn name(visitor: &Visitor, Standing { account, user, depth, .. }: &Standing, top: usize) -> Markup {
    html! {
        @for _ in top..*depth { span.indent {} }
        @match user {
            Some(user) => { (user) span.note { " in " (account) } },
            None => a href=(moved(visitor, HERE, &[("subtree", Some(account.as_str()))])) { strong { (account) } },
        }
    }
}

pub async fn download(visitor: Visitor, Filters(query): Filters<FairshareQuery>) -> Shown {
    let standings = visitor.all(api::GetFairshare { query }).await?;
    csv_file("fairshare.csv", &fields!(Standing: account, user, depth, shares, usage, factor), &standings)
}
