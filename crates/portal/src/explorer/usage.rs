//! Usage over time, and its totals by group.

use hourbook_app::fields;
use hourbook_reports::usage::Measures;
use maud::{Markup, html};

use super::{
    controls::{controls, lead},
    groups::{Grouping, Row, total, usage},
    moved, over_time, page,
    question::{Measure, Question, name_of},
};
use crate::{
    Filters, Shown, Trouble, Visitor, csv_file,
    kit::{Column, Field, Table, card_with, count, empty, meter, percent, tile, tiles},
    staff::{Place, download_button, part_of},
};

const FIELDS: [&str; 6] = fields!(Measures: charged, runs, cpu_seconds, gpu_seconds, node_seconds, unpriced);

/// The largest first.
async fn ranked(visitor: &Visitor, question: &Question, grouping: &Grouping) -> Result<Vec<Row>, Trouble> {
    let mut rows = usage(visitor, &question.filter, &[grouping.by]).await?;
    rows.sort_by(|a, b| question.measure.size(&b.measures).total_cmp(&question.measure.size(&a.measures)));
    Ok(rows)
}

pub async fn show(visitor: Visitor, question: Question, Filters(place): Filters<Place<usize>>) -> Shown {
    let grouping = Grouping::of(&visitor, &question, None).await?;
    let rows = ranked(&visitor, &question, &grouping).await?;
    let total = total(&rows);
    let measure = question.measure;
    let unit = visitor.unit();
    let choices = vec![
        grouping.field(),
        Field::select("measure", "Measure", Measure::ALL.iter().map(|measure| (measure, measure.name(&unit)))),
        Field::select("step", "Bars", [("", "Automatic"), ("month", "By month"), ("day", "By day")]),
    ];
    let note = |of| match total.unpriced {
        unpriced @ 1.. if of == Measure::Su => format!("Runs without a price yet: {}", count(unpriced)),
        _ => String::new(),
    };
    let download = |to, words| download_button(&moved(&visitor, to, &[]), words);
    let body = html! {
        (visitor.unit_switch())
        (controls(&visitor, &question, choices))
        @if rows.is_empty() {
            (no_usage())
        } @else {
            (tiles(Measure::ALL.iter().map(|each| tile(each.name(&unit), each.figure(&total), note(*each)))))
            (card_with(
                format!("{} each {}", measure.name(&unit), question.step),
                download("/explore/over-time.csv", "Download over time"),
                over_time::chart(&visitor, &question, &grouping, &rows).await?,
            ))
            (card_with(
                format!("By {}", grouping.noun()),
                download("/explore/usage.csv", "Download totals"),
                table(&visitor, &grouping, measure, &rows, place),
            ))
        }
    };
    Ok(page(&visitor, "Over time", lead(&visitor, &question), body))
}

pub fn no_usage() -> Markup {
    empty("No usage here", "A job counts once it has ended. Choose a longer period, or take a filter away.")
}

fn table(visitor: &Visitor, grouping: &Grouping, measure: Measure, rows: &[Row], place: Place<usize>) -> Markup {
    let (total, (shown, more)) = (total(rows), part_of(visitor, rows, place));
    let unit = visitor.unit();
    // The chosen measure comes first, so that a phone shows it without scrolling.
    let others = || Measure::ALL.iter().copied().filter(|other| *other != measure);
    let share_of = format!("Share of {}", measure.name(&unit));
    let mut columns =
        vec![Column::Text(name_of(grouping.by)), Column::Figure(measure.name(&unit)), Column::Figure(&share_of)];
    columns.extend(others().map(|other| Column::Figure(other.name(&unit))));
    let line = |name: Markup, measures: &Measures| {
        let share = measure.size(measures) / measure.size(&total);
        let share = html! { @if share.is_finite() { (percent(share)) " " (meter(share)) } @else { "–" } };
        let figure = |of: Measure| html! { (of.figure(measures)) };
        [name, figure(measure), share].into_iter().chain(others().map(figure)).collect()
    };
    let named = |row: &Row| html! { .name { (grouping.link(visitor, row.key.as_deref())) } };
    let table = Table::new("Usage by group", &columns)
        .rows(shown.iter().map(|row| line(named(row), &row.measures)))
        .total(line(html! { "Total" }, &total));
    html! {
        (table)
        (more)
        p.note { "Choose a name to look within it. A run's charge counts on the day it started, its hours on the days it ran." }
    }
}

/// The charges in a file are in one unit, which only its name says.
fn file_name(visitor: &Visitor, by: impl std::fmt::Display) -> String {
    let unit = visitor.chosen_unit().map_or(String::new(), |unit| format!("-in-{}", unit.code().to_lowercase()));
    format!("usage-by-{by}{unit}.csv")
}

pub async fn download(visitor: Visitor, question: Question) -> Shown {
    let grouping = Grouping::of(&visitor, &question, None).await?;
    let items: Vec<_> =
        ranked(&visitor, &question, &grouping).await?.iter().map(|row| grouping.for_download(row)).collect();
    csv_file(&file_name(&visitor, grouping.by), &[&grouping.key_fields()[..], &FIELDS].concat(), &items)
}

/// Every group in every period, where the chart has only the largest.
pub async fn download_over_time(visitor: Visitor, question: Question) -> Shown {
    let (grouping, step) = (Grouping::of(&visitor, &question, None).await?, question.step.word());
    let rows = usage(&visitor, &question.filter, &[question.step.dimension(), grouping.by]).await?;
    let items: Vec<_> = rows.iter().map(|row| grouping.for_download(row)).collect();
    let fields = [&[step], &grouping.key_fields()[..], &FIELDS].concat();
    csv_file(&file_name(&visitor, format!("{}-and-{step}", grouping.by)), &fields, &items)
}
