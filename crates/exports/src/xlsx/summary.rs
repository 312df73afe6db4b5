//! Each account's opening balance, movements and closing balance, in one unit.

use hourbook_rules::{Book, Centre, State};
use hourbook_types::{Su, Text, Unit};
use rust_xlsxwriter::{Format as Style, FormatAlign, FormatBorder, Worksheet, XlsxError};

use super::title_style;
use crate::{
    Heading,
    totals::{Sums, Totals},
};

const TITLES_ROW: u32 = 7;
const AMOUNT_PATTERN: &str = "#,##0.00;-#,##0.00;\"–\"";

fn title(movement: Option<Centre>) -> &'static str {
    match movement {
        Some(Centre::Granted) => "Granted",
        Some(Centre::Converted) => "Converted",
        Some(Centre::Sold) => "Purchased",
        Some(Centre::Used) => "Charged",
        Some(Centre::Lapsed) => "Lapsed",
        Some(Centre::Forfeited) => "Forfeited",
        Some(Centre::Refunded) => "Refunded",
        Some(Centre::Repaid) => "Repaid",
        Some(Centre::Opening) => "Moved in",
        Some(Centre::Metered) => "Metered",
        Some(Centre::Fees) => "Other charges",
        Some(Centre::Billed) => "Billed",
        Some(Centre::History) => "History",
        Some(Centre::Forgiven) => "Forgiven",
        None => "Transferred",
    }
}

/// Those of billing are there only where they are used, so that earlier months' workbooks stay as they were.
fn movements(totals: &Totals) -> Vec<Option<Centre>> {
    let is_shown =
        |centre: &Centre| *centre <= Centre::Opening || totals.books().any(|(book, ..)| *book == Book::Centre(*centre));
    Centre::ALL.iter().copied().filter(is_shown).map(Some).chain([None]).collect()
}

fn figures(sums: &Sums, movements: &[Option<Centre>]) -> Vec<Su> {
    let moved = movements.iter().map(|movement| sums.moved.get(movement).copied().unwrap_or_default());
    [sums.opening].into_iter().chain(moved).chain([sums.closing()]).collect()
}

pub(super) fn write(
    sheet: &mut Worksheet,
    heading: &Heading,
    totals: &Totals,
    state: &State,
    unit: Unit,
) -> Result<(), XlsxError> {
    let organisation = state.policies.on(totals.last_day()).finance.organisation.as_ref();
    let what = unit.named().map_or("service units (SU)".into(), |unit| unit.to_string());
    let name = format!("{}: accounts in {what}", organisation.map_or("Hourbook", Text::as_str));
    sheet.write_string_with_format(0, 0, name, &Style::new().set_bold().set_font_size(14))?;
    for (row, (label, value)) in (2..).zip(heading.lines()) {
        sheet.write_string_with_format(row, 0, label, &Style::new().set_bold())?.write_string(row, 1, value)?;
    }

    let movements = movements(totals);
    let accounts = totals.books().filter(|(_, its, _)| *its == unit).filter_map(|(book, _, sums)| match book {
        Book::Account(name) => Some((name.as_str(), figures(sums, &movements))),
        Book::Centre(_) => None,
    });
    let accounts: Vec<_> = accounts.collect();
    let titles: Vec<_> =
        ["Opening"].into_iter().chain(movements.iter().copied().map(title)).chain(["Closing"]).collect();
    let total_row = TITLES_ROW + 1 + accounts.len() as u32;
    let (amount, total) =
        (Style::new().set_num_format(AMOUNT_PATTERN), Style::new().set_bold().set_border_top(FormatBorder::Thin));

    let longest_name = accounts.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    sheet.set_column_width(0, longest_name.clamp(14, 50) as u8 + 2)?;
    sheet.write_string_with_format(TITLES_ROW, 0, "Account", &title_style())?;
    for (row, (name, _)) in (TITLES_ROW + 1..).zip(&accounts) {
        sheet.write_string(row, 0, *name)?;
    }
    sheet.write_string_with_format(total_row, 0, "Total", &total)?;

    let (title, total) = (title_style().set_align(FormatAlign::Right), total.set_num_format(AMOUNT_PATTERN));
    for (place, name) in titles.iter().enumerate() {
        let (column, amounts) = (place as u16 + 1, || accounts.iter().map(|(_, figures)| figures[place]));
        sheet.write_string_with_format(TITLES_ROW, column, *name, &title)?;
        for (row, figure) in (TITLES_ROW + 1..).zip(amounts()) {
            sheet.write_number_with_format(row, column, figure.approximate(), &amount)?;
        }
        let sum: Su = amounts().sum();
        sheet.write_number_with_format(total_row, column, sum.approximate(), &total)?;
        // A number that does not fit is shown as ####.
        let digits = amounts().chain([sum]).map(|figure| format!("{:.0}", figure.approximate()).len()).max();
        sheet.set_column_width(column, (digits.unwrap_or(0) * 4 / 3 + 6).max(12) as u8)?;
    }
    sheet.set_freeze_panes(TITLES_ROW + 1, 1)?.set_repeat_rows(TITLES_ROW, TITLES_ROW)?;
    sheet.set_landscape().set_print_fit_to_pages(1, 0).set_footer("&L&A&RPage &P of &N");
    Ok(())
}
