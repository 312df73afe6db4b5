//! Cuts a row at its delimiters.

use std::ops::Range;

/// sacct has about 120 columns. The rest is room for delimiters in free text.
pub(super) const MAX_FIELDS: usize = 4_096;

/// Where a row's fields lie in its text. One is reused for every row.
#[derive(Default)]
pub(super) struct Fields(Vec<Range<usize>>);

impl Fields {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether the row has more fields than were kept.
    pub fn overflowed(&self) -> bool {
        self.len() > MAX_FIELDS
    }

    /// Without padding. Empty past the last field.
    pub fn get<'a>(&self, text: &'a str, index: usize) -> &'a str {
        let field = self.0.get(index).map_or("", |range| &text[range.clone()]);
        match field.as_bytes() {
            [..=b' ', ..] | [.., ..=b' '] => field.trim_matches([' ', '\t', '\0']),
            _ => field,
        }
    }

    pub fn iter<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(move |index| self.get(text, index))
    }

    /// As sacct writes: a quote is a character like any other.
    pub fn split_plain(&mut self, text: &str, delimiter: &str) {
        self.0.clear();
        let mut start = 0;
        let mut cut = |at| {
            self.0.push(start..at);
            start = at + delimiter.len();
        };
        match delimiter.as_bytes() {
            [byte] => memchr::memchr_iter(*byte, text.as_bytes()).take(MAX_FIELDS).for_each(cut),
            _ => text.match_indices(delimiter).take(MAX_FIELDS).for_each(|(at, _)| cut(at)),
        }
        self.0.push(start..text.len());
    }

    /// As a spreadsheet writes, except that a quote which does not close before a delimiter is plain text.
    ///
    /// A CSV reader would let one such quote in a comment swallow the rows below it.
    pub fn split(&mut self, text: &str, delimiter: &str) {
        if memchr::memchr(b'"', text.as_bytes()).is_none() {
            return self.split_plain(text, delimiter);
        }
        self.0.clear();
        let mut start = 0;
        while start <= text.len() && !self.overflowed() {
            let (field, end) = quoted_field(text, start, delimiter).unwrap_or_else(|| {
                let end = text[start..].find(delimiter).map_or(text.len(), |length| start + length);
                (start..end, end)
            });
            self.0.push(field);
            start = end + delimiter.len();
        }
    }

    /// Joins again the TRES lists and host ranges that `sacct --delimiter=,` left unquoted.
    pub fn rejoin_lists(&mut self, text: &str) {
        self.0.dedup_by(|next, list| {
            let (joined, entry) = (&text[list.clone()], &text[next.clone()]);
            let adjoins = list.end + 1 == next.start && joined.len() < 4_096;
            let continues = adjoins && (continues_tres(joined, entry) || continues_hosts(joined, entry));
            if continues {
                list.end = next.end;
            }
            continues
        });
    }
}

/// The inside of a quoted field, and where the field ends. Doubled quotes stay, as only free text has them.
fn quoted_field(text: &str, start: usize, delimiter: &str) -> Option<(Range<usize>, usize)> {
    let padding: &[char] = if delimiter.starts_with(' ') { &[] } else { &[' '] };
    let mut rest = text[start..].trim_start_matches(padding).strip_prefix('"')?;
    let inside = text.len() - rest.len();
    loop {
        rest = rest.split_once('"')?.1;
        match rest.strip_prefix('"') {
            Some(after_doubled) => rest = after_doubled,
            None => break,
        }
    }
    let after = rest.trim_start_matches(padding);
    let closes = after.is_empty() || after.starts_with(delimiter);
    closes.then(|| (inside..text.len() - rest.len() - 1, text.len() - after.len()))
}

/// sacct sorts a list by name, so `billing` or a second `cpu` begins the next one.
fn continues_tres(list: &str, entry: &str) -> bool {
    let is_resource = |entry: &str| {
        let name = entry.split_once('=').map_or("", |(name, _)| name);
        matches!(name, "billing" | "cpu" | "energy" | "mem" | "node" | "pages" | "vmem") || name.contains('/')
    };
    let begins_another = entry.starts_with("billing=") || (entry.starts_with("cpu=") && list.contains("cpu="));
    is_resource(list) && is_resource(entry) && !begins_another
}

fn continues_hosts(list: &str, entry: &str) -> bool {
    let is_range =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit() || b"-,".contains(&byte));
    list.rsplit_once('[').is_some_and(|(_, open)| is_range(open)) && entry.starts_with(|c: char| c.is_ascii_digit())
}
