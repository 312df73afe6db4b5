//! Finds a dump's layout: in its header, or else from the given columns and its first row.

use super::{
    column::{Column, Role},
    fields::Fields,
    layout::Layout,
};
use crate::{Options, Refusal, SACCT_COMMAND, input::is_decoration};

const USUAL_DELIMITERS: [&str; 5] = ["|", "\x1f", "\t", ";", ","];
const MAX_COLUMNS: usize = 1_024;
const MAX_HEADER_BYTES: usize = 32 << 10;
/// Each rejected row is kept under a header, which repeats it for every column.
const MAX_DELIMITER_BYTES: usize = 32;

/// The layout that a line names, if it is a header. It may lack needed columns.
pub(super) fn read(line: &str, delimiter: Option<&str>) -> Option<Layout> {
    let line = line.trim_start_matches(['\u{feff}', '#']);
    // The command that made a dump lists the same names.
    let is_command = line.contains('=') || line.contains("sacct ") || line.trim_start().starts_with('-');
    if is_command || line.len() > MAX_HEADER_BYTES {
        return None;
    }
    let mut fields = Fields::default();
    let candidates = delimiter.into_iter().chain(after_first_name(line)).chain(USUAL_DELIMITERS);
    let layouts = candidates.filter_map(|delimiter| {
        fields.split(line, delimiter);
        (fields.len() <= MAX_COLUMNS).then(|| Layout::new(&fields.iter(line).collect::<Vec<_>>(), delimiter))
    });
    let best = layouts.reduce(|best, next| if next.known_columns() > best.known_columns() { next } else { best });
    best.filter(|layout| layout.known_columns() >= 3)
}

/// `sacct --delimiter` takes any text, and the header shows which.
fn after_first_name(line: &str) -> Option<&str> {
    let is_of_name = |c: char| c.is_alphanumeric() || matches!(c, '"' | ' ');
    let after = line.trim_start_matches(|c| !is_of_name(c)).trim_start_matches(is_of_name);
    after.split(is_of_name).next().filter(|delimiter| !delimiter.is_empty())
}

pub(super) fn lack_refusal(line: u64, lacking: &str) -> Refusal {
    Refusal::at(line, format!("the dump has no column for {lacking}; make it with: {SACCT_COMMAND}"))
}

/// The look down a file's first lines.
pub(crate) struct Search<'a> {
    delimiter: Option<String>,
    columns: Option<Vec<&'a str>>,
    /// What to say if no later line does better.
    bad_header: Option<Refusal>,
    bad_row: Option<Refusal>,
}

impl<'a> Search<'a> {
    pub fn new(options: &'a Options) -> Result<Self, Refusal> {
        let columns = options.columns.as_ref().filter(|columns| !columns.is_empty());
        let search = Self {
            delimiter: options.delimiter.as_deref().filter(|given| !given.is_empty()).map(spelt_delimiter),
            columns: columns.map(|columns| columns.iter().flat_map(|names| names.split(',')).map(str::trim).collect()),
            bad_header: None,
            bad_row: None,
        };
        let is_too_wide = |names: &[&str]| names.len() > MAX_COLUMNS || names.concat().len() > MAX_HEADER_BYTES;
        if search.columns.as_deref().is_some_and(is_too_wide) {
            return Err(Refusal::new("--columns may have 1,024 names and 32 KiB at most; give the dump's own columns"));
        }
        if search.delimiter.as_ref().is_some_and(|given| given.len() > MAX_DELIMITER_BYTES) {
            return Err(Refusal::new("--delimiter may have 32 bytes at most; give what stands between two fields"));
        }
        Ok(search)
    }

    /// A header outranks the given columns, which may be meant for another file of the same import.
    pub fn layout_from(&mut self, number: u64, line: &str) -> Option<Layout> {
        if let Some(told) = line.strip_prefix("sep=").filter(|told| (1..=MAX_DELIMITER_BYTES).contains(&told.len())) {
            self.delimiter.get_or_insert_with(|| told.to_owned());
        } else if let Some(layout) = read(line, self.delimiter.as_deref()) {
            let Some(lacking) = layout.lacks() else { return Some(layout) };
            self.bad_header.get_or_insert_with(|| lack_refusal(number, &lacking));
        } else if is_fixed_width(line) {
            let cause = format!("this is sacct's fixed-width layout, which cuts values; use: {SACCT_COMMAND}");
            self.bad_header.get_or_insert(Refusal::at(number, cause));
        } else if !is_decoration(line) {
            return self.layout_from_row(number, line);
        }
        None
    }

    fn layout_from_row(&mut self, number: u64, line: &str) -> Option<Layout> {
        let columns = self.columns.as_ref()?;
        let mut fields = Fields::default();
        let mut most_fields = 0;
        for delimiter in self.delimiter.as_deref().map_or(USUAL_DELIMITERS.to_vec(), |given| vec![given]) {
            fields.split(line, delimiter);
            if delimiter == "," && fields.len() > columns.len() {
                fields.rejoin_lists(line);
            }
            most_fields = most_fields.max(fields.len());
            let layout = Layout::new(columns, delimiter);
            if let Some(lacking) = layout.lacks() {
                let cause = format!("--columns names no column for {lacking}; make a dump with: {SACCT_COMMAND}");
                self.bad_row = Some(Refusal::new(cause));
                return None;
            }
            // `sacct --parsable` ends each row with a delimiter.
            let trailing = Layout::new(&[&columns[..], &[""]].concat(), delimiter);
            if fields.len() == trailing.width() && trailing.fitting(line, &fields).is_some() {
                return Some(trailing);
            } else if layout.fitting(line, &fields).or_else(|| layout.realigned(line, &fields)).is_some() {
                return Some(layout);
            }
        }
        let cause = format!(
            "no row fits the {} names in --columns, and this line has {most_fields} fields; \
             give every column in the dump's order, and --delimiter if it is unusual",
            columns.len()
        );
        self.bad_row.get_or_insert(Refusal::at(number, cause));
        None
    }

    pub fn into_refusal(self) -> Refusal {
        self.bad_header.or(self.bad_row).unwrap_or_else(|| {
            Refusal::new(format!(
                "the file is not JSON and has no header with sacct's column names; \
                 name its columns with --columns, or make a dump with: {SACCT_COMMAND}"
            ))
        })
    }
}

fn is_fixed_width(line: &str) -> bool {
    let roles = || line.split_whitespace().take(MAX_COLUMNS).map(Role::of);
    let has_id = roles().any(|role| matches!(role, Role::Read(Column::JobId | Column::JobIdRaw)));
    has_id && roles().filter(|role| *role != Role::Ignored).count() >= 3
}

/// Control characters are hard to type.
fn spelt_delimiter(given: &str) -> String {
    let hex = given.strip_prefix("0x").or(given.strip_prefix("\\x"));
    match hex.and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
        Some(code) => char::from(code).into(),
        None if given == "\\t" || given.eq_ignore_ascii_case("tab") => "\t".into(),
        None => given.into(),
    }
}
