//! What is wrong with a file, line by line.

use std::fmt;

const FAULTS_SHOWN: usize = 20;

/// As many as one reading finds, so that a file can be mended in one go.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Faults {
    /// Those of the earliest lines, in order.
    shown: Vec<(u64, String)>,
    more: usize,
}

impl Faults {
    pub(crate) fn one(line: u64, cause: impl ToString) -> Self {
        Self { shown: vec![(line, cause.to_string())], more: 0 }
    }

    pub fn add(&mut self, line: u64, cause: impl ToString) {
        self.shown.insert(self.shown.partition_point(|(earlier, _)| *earlier <= line), (line, cause.to_string()));
        if self.shown.len() > FAULTS_SHOWN {
            self.shown.pop();
            self.more += 1;
        }
    }

    pub fn count(&self) -> usize {
        self.shown.len() + self.more
    }

    pub(crate) fn or<T>(self, sound: T) -> Result<T, Self> {
        if self.shown.is_empty() { Ok(sound) } else { Err(self) }
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lines = self.shown.iter().map(|(line, cause)| format!("line {line}: {cause}"));
        let more = (self.more > 0).then(|| format!("and {} more", self.more));
        f.write_str(&lines.chain(more).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Faults {}

/// What was passed over or looks like a slip. Each is said once, with its first line.
#[derive(Default)]
pub(crate) struct Warnings(Vec<(u64, String, usize)>);

impl Warnings {
    /// `warning` must not quote the file, which keeps the list short.
    pub fn add(&mut self, line: u64, warning: impl ToString) {
        let warning = warning.to_string();
        match self.0.iter_mut().find(|(_, known, _)| *known == warning) {
            Some((_, _, more)) => *more += 1,
            None => self.0.push((line, warning, 0)),
        }
    }

    pub fn finish(mut self) -> Vec<String> {
        self.0.sort();
        let said = self.0.into_iter().map(|(line, warning, more)| match more {
            0 => format!("line {line}: {warning}"),
            _ => format!("line {line} and {more} more: {warning}"),
        });
        said.collect()
    }
}
