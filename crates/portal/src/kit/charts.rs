//! Charts in SVG. Places are percentages, so a chart fills any width while its text keeps its size.
//!
//! A chart is one image to a screen reader: its label must say what it shows, and the page must give the figures too.

use maud::{Markup, html};

use super::grouped;

/// The stylesheet has this many colours. Sum the smaller series into a last one.
pub const MAX_SERIES: usize = 8;
/// As many as fit on a phone.
const MAX_LABELS: usize = 4;
const WANTED_GRID_LINES: f64 = 4.0;

/// The vertical axis, which takes in zero and ends on round numbers.
struct Scale {
    step: f64,
    lowest_step: i32,
    highest_step: i32,
}

impl Scale {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values.fold((0.0_f64, 0.0_f64), |(low, high), value| (low.min(value), high.max(value)));
        let rough = if high > low { (high - low) / WANTED_GRID_LINES } else { 1.0 };
        let power = 10_f64.powf(rough.log10().floor());
        let step = power * [1.0, 2.0, 2.5, 5.0].into_iter().find(|round| round * power >= rough).unwrap_or(10.0);
        let lowest_step = (low / step).floor() as i32;
        Self { step, lowest_step, highest_step: ((high / step).ceil() as i32).max(lowest_step + 1) }
    }

    /// From 0 at the top to 100.
    fn y(&self, value: f64) -> f64 {
        100.0 * (f64::from(self.highest_step) - value / self.step) / f64::from(self.highest_step - self.lowest_step)
    }

    fn grid(&self) -> Markup {
        html! {
            @for steps in self.lowest_step..=self.highest_step {
                @let value = f64::from(steps) * self.step;
                @let y = at(self.y(value));
                line.grid.zero[steps == 0] x1="0" x2="100%" y1=(y) y2=(y) {}
                text x="-8" y=(y) dy="4" text-anchor="end" { (brief(value)) }
            }
        }
    }
}

fn at(percent: f64) -> String {
    format!("{percent:.2}%")
}

/// Such as 2.5k.
fn brief(value: f64) -> String {
    let units = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, unit) = units.into_iter().find(|(size, _)| value.abs() >= *size).unwrap_or((1.0, ""));
    format!("{}{unit}", format!("{:.3}", value / size).trim_end_matches('0').trim_end_matches('.'))
}

/// A few of `labels`, evenly spread. `x` gives the place of each.
fn labels_below(labels: &[&str], x: impl Fn(usize) -> f64) -> Markup {
    let every = labels.len().div_ceil(MAX_LABELS).max(1);
    html! {
        @for (index, label) in labels.iter().enumerate().skip((every - 1) / 2).step_by(every) {
            line.grid.zero x1=(at(x(index))) x2=(at(x(index))) y1="100%" y2="102%" {}
            text x=(at(x(index))) y="100%" dy="20" text-anchor="middle" { (label) }
        }
    }
}

fn chart(label: &str, drawing: Markup, legend: Markup) -> Markup {
    html! { figure.chart { .plot { svg role="img" aria-label=(label) { (drawing) } } ul.legend { (legend) } } }
}

/// Evenly spaced points, each with a short label. Those after the first `known` are drawn as a forecast.
pub fn line_chart(label: &str, name: &str, points: &[(String, f64)], known: usize) -> Markup {
    let (scale, known) = (Scale::of(points.iter().map(|point| point.1)), known.min(points.len()));
    let x = |index: usize| 100.0 * index as f64 / (points.len().max(2) - 1) as f64;
    let through = |indices: std::ops::Range<usize>| -> String {
        indices.map(|index| format!("{:.2},{:.2} ", x(index), scale.y(points[index].1))).collect()
    };
    let (last_known, zero, has_forecast) = (known.saturating_sub(1), scale.y(0.0), known < points.len());
    let labels: Vec<_> = points.iter().map(|point| point.0.as_str()).collect();
    let drawing = html! {
        (scale.grid())
        (labels_below(&labels, x))
        svg viewBox="0 0 100 100" preserveAspectRatio="none" {
            polygon.area points=(format!("0,{zero:.2} {}{:.2},{zero:.2}", through(0..known), x(last_known))) {}
            polyline.line points=(through(0..known)) {}
            @if has_forecast { polyline.line.forecast points=(through(last_known..points.len())) {} }
        }
        @if let Some((_, value)) = points.get(last_known) {
            circle.now cx=(at(x(last_known))) cy=(at(scale.y(*value))) r="4" {}
        }
    };
    chart(
        label,
        drawing,
        html! { li { span.key.solid {} (name) } @if has_forecast { li { span.key.dashed {} "Forecast" } } },
    )
}

pub struct Series {
    pub name: String,
    /// One for each period. What is below zero is drawn as zero.
    pub values: Vec<f64>,
}

/// A bar for each period, stacked from up to [`MAX_SERIES`] series. A period's name should be short.
pub fn bar_chart(label: &str, periods: &[String], series: &[Series]) -> Markup {
    let part = |series: &Series, period: usize| series.values.get(period).map_or(0.0, |value| value.max(0.0));
    let stacked = |count: usize, period: usize| series[..count].iter().map(|series| part(series, period)).sum::<f64>();
    let scale = Scale::of((0..periods.len()).map(|period| stacked(series.len(), period)));
    let pitch = 100.0 / periods.len().max(1) as f64;
    let (middle, width) = (|period: usize| pitch * (period as f64 + 0.5), (pitch * 0.76).min(12.0));
    let drawing = html! {
        (scale.grid())
        (labels_below(&periods.iter().map(String::as_str).collect::<Vec<_>>(), middle))
        @for (index, one) in series.iter().enumerate() {
            g class={ "series-" (index % MAX_SERIES) } {
                @for (period, name) in periods.iter().enumerate().filter(|(period, _)| part(one, *period) > 0.0) {
                    @let (top, bottom) = (scale.y(stacked(index + 1, period)), scale.y(stacked(index, period)));
                    rect x=(at(middle(period) - width / 2.0)) y=(at(top)) width=(at(width)) height=(at(bottom - top)) {
                        title { (name) ", " (one.name) ": " (grouped(&format!("{:.1}", part(one, period)))) }
                    }
                }
            }
        }
    };
    let legend = html! {
        @for (index, one) in series.iter().enumerate() {
            li { span class={ "key series-" (index % MAX_SERIES) } {} (one.name) }
        }
    };
    chart(label, drawing, legend)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_takes_in_zero_and_ends_on_round_numbers() {
        let ends = |values: &[f64]| {
            let scale = Scale::of(values.iter().copied());
            [scale.lowest_step, scale.highest_step].map(|steps| brief(f64::from(steps) * scale.step))
        };
        assert_eq!(ends(&[]), ["0", "1"]);
        assert_eq!(ends(&[9_100.0, 300.0]), ["0", "10k"]);
        assert_eq!(ends(&[-120.0, 700.0]), ["-250", "750"]);
        assert_eq!(ends(&[-0.3]), ["-0.3", "0"]);
    }
}
