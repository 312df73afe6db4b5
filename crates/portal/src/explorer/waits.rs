//! How long jobs waited before they started.

use hourbook_app::fields;
use hourbook_reports::usage::{Dimension, Measures};
use maud::{Markup, html};

use super::{
    controls::{controls, lead},
    groups::{Grouping, Row, total, usage},
    moved,
    over_time::Axis,
    page,
    question::{Question, name_of},
    usage::no_usage,
};
use crate::{
    Filters, Shown, Trouble, Visitor, csv_file,
    kit::{Column, Series, Table, bar_chart, card, card_with, cells, count, or_dash, percent, tile, tiles},
    staff::{Place, download_button, part_of},
};

/// Rounded down.
fn mean_seconds(measures: &Measures) -> Option<u64> {
    measures.wait_seconds.checked_div(measures.runs)
}

fn mean(measures: &Measures) -> String {
    or_dash(mean_seconds(measures).map(|seconds| match seconds {
        ..60 => format!("{seconds} s"),
        60..3_600 => format!("{} min", seconds / 60),
        _ => format!("{} h {:02} min", count(seconds / 3_600), seconds / 60 % 60),
    }))
}

fn long_share(measures: &Measures) -> String {
    or_dash((measures.runs > 0).then(|| percent(measures.long_waits as f64 / measures.runs as f64)))
}

/// The longest mean wait first.
async fn ranked(visitor: &Visitor, question: &Question) -> Result<(Grouping, Vec<Row>), Trouble> {
    let grouping = Grouping::of(visitor, question, Some(Dimension::Partition)).await?;
    let mut rows = usage(visitor, &question.filter, &[grouping.by]).await?;
    rows.retain(|row| row.measures.runs > 0);
    rows.sort_by_key(|row| std::cmp::Reverse(mean_seconds(&row.measures)));
    Ok((grouping, rows))
}

pub async fn show(visitor: Visitor, question: Question, Filters(place): Filters<Place<usize>>) -> Shown {
    let (grouping, rows) = ranked(&visitor, &question).await?;
    let (total, (shown, more)) = (total(&rows), part_of(&visitor, &rows, place));
    let line =
        |name: Markup, of: &Measures| cells![name, mean(of), count(of.runs), count(of.long_waits), long_share(of)];
    let figures = ["Mean wait", "Runs", "Waited over an hour", "Share of its runs"].map(Column::Figure);
    let named = |row: &Row| html! { .name { (grouping.link(&visitor, row.key.as_deref())) } };
    let table = Table::new("Waits by group", &[&[Column::Text(name_of(grouping.by))], &figures[..]].concat())
        .rows(shown.iter().map(|row| line(named(row), &row.measures)))
        .total(line(html! { "All" }, &total));
    let body = html! {
        (controls(&visitor, &question, vec![grouping.field()]))
        @if rows.is_empty() {
            (no_usage())
        } @else {
            (tiles([
                tile("Mean wait", mean(&total), "From submission to start"),
                tile("Waited over an hour", long_share(&total), format!("{} of the runs", count(total.long_waits))),
                tile("Runs", count(total.runs), "That have ended"),
            ]))
            p.note {
                "A wait includes time on hold, behind a dependency or before a requested start, so it can overstate how \
                 busy the cluster was. It counts on the day the run started. Jobs that still wait or run, or never \
                 started, are left out."
            }
            (chart(&Axis::of(&visitor, &question).await?, &question))
            (card_with(
                format!("By {}", grouping.noun()),
                download_button(&moved(&visitor, "/explore/waits.csv", &[]), "Download CSV"),
                html! { (table) (more) },
            ))
        }
    };
    Ok(page(&visitor, "Queue waits", lead(&visitor, &question), body))
}

fn chart(axis: &Axis, question: &Question) -> Markup {
    let values = axis.totals.iter().map(|total| mean_seconds(total).unwrap_or(0) as f64 / 60.0).collect();
    let title = format!("Mean wait each {}", question.step);
    let bars = bar_chart(&format!("{title}, in minutes"), &axis.labels, &[Series { name: "Minutes".into(), values }]);
    card(title, html! { (bars) (axis.note()) })
}

pub async fn download(visitor: Visitor, question: Question) -> Shown {
    let (grouping, rows) = ranked(&visitor, &question).await?;
    let items: Vec<_> = rows.iter().map(|row| grouping.for_download(row)).collect();
    let fields = [&grouping.key_fields()[..], &fields!(Measures: runs, wait_seconds, long_waits)].concat();
    csv_file(&format!("waits-by-{}.csv", grouping.by), &fields, &items)
}
