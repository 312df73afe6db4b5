//! Use against capacity.

use hourbook_api::{self as api, Days};
use hourbook_app::fields;
use hourbook_reports::utilisation::{Resource, Utilisation};
use hourbook_types::Day;
use maud::html;
use serde::Deserialize;

use super::{moved, page, question::sees_everything};
use crate::{
    Filters, Shown, Visitor, csv_file,
    kit::{Column, Field, Table, Tone, alert, card_with, cells, count, day_words, hours, meter, percent},
    staff::download_button,
};

pub const USUAL_DAYS: i32 = 30;

#[derive(Deserialize)]
pub struct Period {
    from: Option<Day>,
    through: Option<Day>,
}

impl Period {
    /// The first and the last day, and the same as REST takes them.
    fn days(&self, visitor: &Visitor) -> (Day, Day, Days) {
        let last = self.through.unwrap_or(visitor.offers.today);
        let first = self.from.unwrap_or(last.plus_days(1 - USUAL_DAYS));
        (first, last, Days { from: Some(first), to: Some(last.plus_days(1)) })
    }
}

pub async fn show(visitor: Visitor, Filters(period): Filters<Period>) -> Shown {
    let (first, last, days) = period.days(&visitor);
    let pools = visitor.all(api::GetUtilisation { days }).await?;
    let rows = pools.iter().map(|pool| {
        let share = pool.percent.map(|percent| percent / 100.0);
        let known = |figure: String| if share.is_some() { figure } else { "–".into() };
        cells![
            html! { .name { (pool_name(&pool.pool)) } },
            match pool.resource {
                Resource::Node => "Nodes",
                Resource::Cpu => "CPU cores",
                Resource::Gpu => "GPUs",
            },
            html! { @if let Some(share) = share { (percent(share)) " " (meter(share)) } @else { "–" } },
            known(count(pool.capacity)),
            hours(pool.used_seconds),
            known(hours(pool.capacity_seconds)),
        ]
    });
    let figures = ["In use", "Installed", "Hours used", "Hours available"].map(Column::Figure);
    let table = Table::new("Pools", &[&["Pool", "Resource"].map(Column::Text)[..], &figures].concat()).rows(rows);
    let form = visitor.filter_form("/explore/utilisation").field(Field::date("from", "From").value(first));
    let figures = html! {
        @if pools.iter().all(|pool| pool.percent.is_none()) {
            (alert(Tone::Info, "The cluster's size is not known. An admin can state it in the policy, or record its hardware."))
        }
        @if !sees_everything(&visitor) {
            (alert(Tone::Info, "This is the use that you may see, with your own jobs, against the whole cluster's capacity."))
        }
        (table)
        p.note { "Only runs that have ended count. Jobs that share a node each count it, so nodes can pass 100%." }
    };
    let download = download_button(&moved(&visitor, "/explore/utilisation.csv", &[]), "Download CSV");
    let body = html! {
        section.card.controls aria-label="Period" { (form.field(Field::date("through", "Through").value(last)).submit("Show")) }
        (card_with("Use against capacity", download, figures))
    };
    Ok(page(&visitor, "Utilisation", format!("{} to {}.", day_words(first), day_words(last)), body))
}

fn pool_name(pool: &str) -> String {
    match pool.strip_prefix("gpu:") {
        Some(gpu_type) => format!("GPU type {gpu_type}"),
        None if pool == "all" => "Whole cluster".into(),
        None => pool.replace('+', ", "),
    }
}

pub async fn download(visitor: Visitor, Filters(period): Filters<Period>) -> Shown {
    let pools = visitor.all(api::GetUtilisation { days: period.days(&visitor).2 }).await?;
    let fields = fields!(Utilisation: pool, resource, capacity, used_seconds, capacity_seconds, percent);
    csv_file("utilisation.csv", &fields, &pools)
}
