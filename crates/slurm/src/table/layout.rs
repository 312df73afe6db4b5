//! Which column is where, and how a row's fields are matched to them.

use std::ops::Index;

use super::{
    column::{Column, Role, starts_with_digit},
    fields::Fields,
};

/// One row's cells. That of a column which the dump lacks is empty.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cells<'a>([&'a str; Column::COUNT]);

impl<'a> Index<Column> for Cells<'a> {
    type Output = &'a str;

    fn index(&self, column: Column) -> &Self::Output {
        &self.0[column as usize]
    }
}

/// Columns with no free text between them, so that a stray delimiter shifts all of them or none.
#[derive(Default)]
struct Stretch {
    columns: Vec<(usize, Column)>,
}

pub(crate) struct Layout {
    pub(super) delimiter: String,
    /// As a dump of these columns begins, line end included.
    pub(super) header: String,
    roles: Vec<Role>,
    /// The width without the unnamed columns that a trailing delimiter makes.
    named_width: usize,
    /// Each free-text column begins a new one.
    stretches: Vec<Stretch>,
}

impl Layout {
    pub(super) fn new(names: &[&str], delimiter: &str) -> Self {
        let mut roles = Vec::new();
        let mut stretches = vec![Stretch::default()];
        for (index, name) in names.iter().enumerate() {
            let role = match Role::of(name) {
                role @ Role::Read(_) if roles.contains(&role) => Role::Ignored,
                role => role,
            };
            match (role, stretches.last_mut()) {
                (Role::Read(column), Some(stretch)) => stretch.columns.push((index, column)),
                (Role::FreeText, _) => stretches.push(Stretch::default()),
                _ => {}
            }
            roles.push(role);
        }
        let named_width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        // A header names its own delimiter, unless that could be part of a name.
        let is_told = delimiter.contains(|c: char| c.is_alphanumeric() || c == ' ');
        let told = if is_told { format!("sep={delimiter}\n") } else { String::new() };
        let header = format!("{told}{}\n", names.join(delimiter));
        Self { delimiter: delimiter.to_owned(), header, roles, named_width, stretches }
    }

    pub(super) fn width(&self) -> usize {
        self.roles.len()
    }

    pub(super) fn has(&self, column: Column) -> bool {
        self.roles.contains(&Role::Read(column))
    }

    pub(super) fn known_columns(&self) -> usize {
        self.roles.iter().filter(|role| **role != Role::Ignored).count()
    }

    /// The needed columns that are not there.
    pub(super) fn lacks(&self) -> Option<String> {
        let needs: [(&str, &[Column]); 6] = [
            ("JobIDRaw or JobID", &[Column::JobIdRaw, Column::JobId]),
            ("Account", &[Column::Account]),
            ("Submit", &[Column::Submit]),
            ("Start", &[Column::Start]),
            ("End", &[Column::End]),
            ("AllocTRES or AllocCPUS", &[Column::AllocTres, Column::AllocCpus]),
        ];
        let lacking = needs.iter().filter(|(_, any)| !any.iter().any(|column| self.has(*column)));
        Some(lacking.map(|(name, _)| *name).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
    }

    /// The column in which a row with this many fields ends.
    pub(super) fn ends_in(&self, fields: usize) -> Option<Column> {
        match self.roles.get(fields.min(self.width()).checked_sub(1)?)? {
            Role::Read(column) => Some(*column),
            _ => None,
        }
    }

    /// Whether a line is a good row up to free text, in which it may have ended.
    pub(super) fn reaches_free_text(&self, text: &str, fields: &Fields) -> bool {
        let mut reached = self.roles.iter().take(fields.len().min(self.named_width.saturating_sub(1)));
        reached.any(|role| *role == Role::FreeText) && self.stretches[0].fits(text, fields, 0)
    }

    /// Whether free text can spill into lines of its own, before a whole row or after it.
    pub(super) fn has_free_text_at_an_edge(&self) -> bool {
        let named = &self.roles[..self.named_width];
        [named.first(), named.last()].contains(&Some(&Role::FreeText))
    }

    fn columns(&self) -> impl Iterator<Item = (usize, Column)> {
        self.stretches.iter().flat_map(|stretch| &stretch.columns).copied()
    }

    /// Whether the first id or time is where it should be, or the line ends within it.
    pub(super) fn begins_like_a_row(&self, text: &str, fields: &Fields) -> bool {
        self.columns().find(|(_, column)| column.is_id() || column.is_time()).is_some_and(|(index, column)| {
            let cell = fields.get(text, index);
            fields.len() > 1 && starts_with_digit(cell) && (column.admits(cell) || index + 1 == fields.len())
        })
    }

    /// The cells of a row with one field for each column, give or take trailing delimiters.
    pub(super) fn in_place<'a>(&self, text: &'a str, fields: &Fields) -> Option<Cells<'a>> {
        let has_no_more = (self.named_width..fields.len()).all(|index| fields.get(text, index).is_empty());
        // Between two free texts, one field too many may as well be a delimiter in either.
        let is_doubtful = fields.len() > self.width() && self.stretches.len() > 2;
        if fields.len() < self.named_width || !has_no_more || is_doubtful || fields.overflowed() {
            return None;
        }
        let mut cells = Cells([""; Column::COUNT]);
        for stretch in &self.stretches {
            stretch.fill(&mut cells, text, fields, 0);
        }
        Some(cells)
    }

    /// Those cells, if each looks right.
    pub(super) fn fitting<'a>(&self, text: &'a str, fields: &Fields) -> Option<Cells<'a>> {
        self.in_place(text, fields).filter(|cells| self.misfits(cells) == 0)
    }

    /// How many cells do not look as their columns' do.
    pub(super) fn misfits(&self, cells: &Cells) -> usize {
        self.columns().filter(|(_, column)| !column.admits(cells[*column])).count()
    }

    /// The cells of a row with delimiters in its free text, if there is just one way to place them.
    pub(super) fn realigned<'a>(&self, text: &'a str, fields: &Fields) -> Option<Cells<'a>> {
        let surplus = fields.len().checked_sub(self.width()).filter(|_| !fields.overflowed())?;
        let [first, middle @ .., last] = &self.stretches[..] else { return None };
        if !first.fits(text, fields, 0) || !last.fits(text, fields, surplus) {
            return None;
        }
        let mut least = Cells([""; Column::COUNT]);
        first.fill(&mut least, text, fields, 0);
        last.fill(&mut least, text, fields, surplus);
        // Shifts only grow along a row. If the least that fit and the most that fit agree, no others do.
        let (mut most, mut low, mut high) = (least, 0, surplus);
        for (early, late) in middle.iter().zip(middle.iter().rev()) {
            low = (low..=surplus).find(|shift| early.fits(text, fields, *shift))?;
            high = (0..=high).rfind(|shift| late.fits(text, fields, *shift))?;
            early.fill(&mut least, text, fields, low);
            late.fill(&mut most, text, fields, high);
        }
        (least == most).then_some(least)
    }
}

impl Stretch {
    fn fits(&self, text: &str, fields: &Fields, shift: usize) -> bool {
        self.columns.iter().all(|(index, column)| column.admits(fields.get(text, index + shift)))
    }

    fn fill<'a>(&self, cells: &mut Cells<'a>, text: &'a str, fields: &Fields, shift: usize) {
        for (index, column) in &self.columns {
            cells.0[*column as usize] = fields.get(text, index + shift);
        }
    }
}
