//! The entries of runs, written and read in the one spelling that serde gives them.
//!
//! Nearly every entry is one, and serde takes a third of an audit to look for spellings that no journal has. Any other
//! entry, and any text with an escape, is left to serde. The tests hold the two to the same results.

use std::{
    collections::BTreeMap,
    io::Write,
    num::{NonZeroU32, NonZeroU64},
};

use hourbook_rules::{
    Book, Booking, Command, Correction, Effect, Entry, EntryKind, Position, Posting, Source,
    runs::{Flag, Status},
};
use hourbook_types::{AccountName, Day, Feed, Instant, JobId, Label, RunKey, RunRecord, Su, Text, Unit};

/// Appends the entry's line and returns true, or leaves `line` as it was.
pub(crate) fn write(entry: &Entry, line: &mut Vec<u8>) -> bool {
    let start = line.len();
    let is_written = entry.report().is_some() && entry.put(line).is_some();
    if !is_written {
        line.truncate(start);
    }
    is_written
}

pub(crate) fn read(mut line: &str) -> Option<Entry> {
    Entry::take(&mut line).filter(|_| line.is_empty())
}

/// Both give `None` for what is left to serde.
trait Plain: Sized {
    fn put(&self, out: &mut Vec<u8>) -> Option<()>;
    fn take(rest: &mut &str) -> Option<Self>;
}

#[inline(always)]
fn skip(rest: &mut &str, expected: &str) -> Option<()> {
    rest.strip_prefix(expected).map(|after| *rest = after)
}

fn is_special(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

#[inline]
fn put_quoted(out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
    out.push(b'"');
    out.extend_from_slice(text);
    out.push(b'"');
    Some(())
}

#[inline]
fn take_quoted<'a>(rest: &mut &'a str) -> Option<&'a str> {
    skip(rest, "\"")?;
    let text;
    (text, *rest) = rest.split_at_checked(rest.bytes().position(is_special)?)?;
    skip(rest, "\"").map(|()| text)
}

#[inline]
fn put_within(out: &mut Vec<u8>, opening: &str, value: &impl Plain, closing: &str) -> Option<()> {
    out.extend_from_slice(opening.as_bytes());
    value.put(out).map(|()| out.extend_from_slice(closing.as_bytes()))
}

#[inline]
fn take_within<T: Plain>(rest: &mut &str, opening: &str, closing: &str) -> Option<T> {
    skip(rest, opening)?;
    T::take(rest).filter(|_| skip(rest, closing).is_some())
}

/// For each type: how it is put, and then how it is taken.
macro_rules! plain {
    ($($type:ty),+: |$value:ident, $out:ident| $put:expr, |$rest:ident| $take:expr) => {$(
        impl Plain for $type {
            #[inline]
            fn put(&self, $out: &mut Vec<u8>) -> Option<()> {
                let $value = self;
                $put
            }

            #[inline]
            fn take($rest: &mut &str) -> Option<Self> {
                $take
            }
        }
    )+};
}

plain!(u8, u32, u64, i32, i64:
    |number, out| out.write_all(itoa::Buffer::new().format(*number).as_bytes()).ok(),
    |rest| {
        let digits;
        (digits, *rest) = rest.split_at_checked(rest.bytes().position(|byte| !byte.is_ascii_digit())?)?;
        digits.parse().ok().filter(|_| digits.len() == 1 || !digits.starts_with('0'))
    }
);
plain!(NonZeroU32, NonZeroU64: |number, out| number.get().put(out), |rest| Self::new(Plain::take(rest)?));
plain!(bool: |is_so, out| write!(out, "{is_so}").ok(), |rest| skip(rest, "true").map(|()| true));
plain!(Text, Label, AccountName, Unit:
    |name, out| {
        let has_escape = name.as_str().bytes().fold(false, |found, byte| found | is_special(byte));
        put_quoted(out, Some(name.as_str().as_bytes()).filter(|_| !has_escape)?)
    },
    |rest| take_quoted(rest)?.parse().ok()
);
plain!(EntryKind, Feed, Status, Flag:
    |word, out| put_quoted(out, word.word().as_bytes()),
    |rest| take_quoted(rest).and_then(|text| Self::ALL.iter().copied().find(|known| known.word() == text))
);
plain!(JobId: |job, out| write!(out, "\"{job}\"").ok(), |rest| take_quoted(rest)?.parse().ok());
plain!(Instant, Day: |time, out| put_quoted(out, &time.spelt()), |rest| take_quoted(rest)?.parse().ok());
plain!(Su: |amount, out| put_quoted(out, amount.spelt().as_bytes()), |rest| take_quoted(rest)?.parse().ok());
plain!(Book:
    |book, out| {
        let (side, name) = book.parts();
        name.bytes().all(|byte| !is_special(byte)).then_some(())?;
        ["\"", side, ":", name, "\""].iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
        Some(())
    },
    |rest| take_quoted(rest)?.parse().ok()
);
plain!(Box<RunRecord>: |run, out| RunRecord::put(run, out), |rest| RunRecord::take(rest).map(Box::new));

impl<T: Plain> Plain for Option<T> {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) -> Option<()> {
        self.as_ref()?.put(out)
    }

    #[inline]
    fn take(rest: &mut &str) -> Option<Self> {
        T::take(rest).map(Some)
    }
}

fn put_each<T>(
    out: &mut Vec<u8>,
    [opening, closing]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    put: impl Fn(T, &mut Vec<u8>) -> Option<()>,
) -> Option<()> {
    out.push(opening);
    items.into_iter().try_for_each(|item| put(item, out).map(|()| out.push(b',')))?;
    out.pop_if(|last| *last == b',');
    out.push(closing);
    Some(())
}

fn take_each(
    rest: &mut &str,
    [opening, closing]: [&str; 2],
    mut take: impl FnMut(&mut &str) -> Option<()>,
) -> Option<()> {
    skip(rest, opening)?;
    if !rest.starts_with(closing) {
        take(rest)?;
        while skip(rest, ",").is_some() {
            take(rest)?;
        }
    }
    skip(rest, closing)
}

impl<T: Plain> Plain for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) -> Option<()> {
        put_each(out, *b"[]", self, T::put)
    }

    fn take(rest: &mut &str) -> Option<Self> {
        let mut items = Self::new();
        take_each(rest, ["[", "]"], |rest| T::take(rest).map(|item| items.push(item))).map(|()| items)
    }
}

impl<T: Plain> Plain for BTreeMap<Label, T> {
    fn put(&self, out: &mut Vec<u8>) -> Option<()> {
        put_each(out, *b"{}", self, |(key, value), out| key.put(out).and_then(|()| put_within(out, ":", value, "")))
    }

    fn take(rest: &mut &str) -> Option<Self> {
        let mut map = Self::new();
        let pair = |rest: &mut &str| {
            map.insert(Label::take(rest)?, take_within(rest, ":", "")?);
            Some(())
        };
        take_each(rest, ["{", "}"], pair).map(|()| map)
    }
}

/// A struct's fields in serde's order. One with `or` is left out while it has that value.
macro_rules! object {
    ($type:ident { $($field:ident $(or $usual:expr)?),+ }) => {
        plain!($type:
            |value, out| {
                out.push(b'{');
                $(if true $(&& value.$field != $usual)? {
                    put_within(out, concat!("\"", stringify!($field), "\":"), &value.$field, ",")?;
                })+
                out.pop();
                out.write_all(b"}").ok()
            },
            |rest| {
                skip(rest, "{")?;
                let mut goes_on = true;
                let value = Self {$(
                    $field: if goes_on && skip(rest, concat!("\"", stringify!($field), "\":")).is_some() {
                        let given = Plain::take(rest)?;
                        goes_on = skip(rest, ",").is_some();
                        given
                    } else {
                        None$(.or(Some($usual)))??
                    },
                )+};
                skip(rest, "}").filter(|()| !goes_on).map(|()| value)
            }
        );
    };
}

object!(Entry { v, seq, kind, recorded_at, effective_at, actor, source or None, facts, effect or None, postings });
object!(RunRecord {
    feed, cluster, job or None, shown or None, submit, other_submit or None, start, end or None, elapsed_seconds,
    limit_seconds or None, state or None, account or None, user or None, partition or None, qos or None, cpus,
    nodes or None, gpus or None, gpu_types or BTreeMap::new(), memory_mib or None, billing or None, node_list or None,
    seen_at or None, tres or BTreeMap::new(), earlier_seconds or None, cpu_used or None, mib_used or None
});
object!(Booking { run or None, status, day, amount, unit or Unit::SU, policy, flags or Vec::new(), moved or false });
object!(Correction { seq, run, account, status, day, amount, unit or Unit::SU, moved or false });
object!(Posting { book, amount, unit or Unit::SU });
object!(Position { topic, partition, offset, crc32 });
object!(RunKey { job, submit });

plain!(Source:
    |source, out| match source {
        Self::File { name, line } => {
            put_within(out, r#"{"file":{"name":"#, name, "")?;
            put_within(out, r#","line":"#, line, "}}")
        }
        Self::Kafka(position) => put_within(out, r#"{"kafka":"#, position, "}"),
        Self::Key(_) => None,
    },
    |rest| match skip(rest, r#"{"file":{"name":"#) {
        Some(()) => Some(Self::File { name: Text::take(rest)?, line: take_within(rest, r#","line":"#, "}}")? }),
        None => take_within(rest, r#"{"kafka":"#, "}").map(Self::Kafka),
    }
);
plain!(Command:
    |command, out| if let Self::Report(report) = command { put_within(out, r#"{"report":"#, &**report, "}") } else { None },
    |rest| take_within(rest, r#"{"report":"#, "}").map(Self::report)
);
plain!(Effect:
    |effect, out| {
        let Self::Runs { mends, booked } = effect else { return None };
        out.extend_from_slice(br#"{"runs":{"#);
        if !mends.is_empty() {
            put_within(out, r#""mends":"#, mends, ",")?;
        }
        put_within(out, r#""booked":"#, booked, "}}")
    },
    |rest| {
        skip(rest, r#"{"runs":{"#)?;
        let mends = if rest.starts_with(r#""mends""#) { take_within(rest, r#""mends":"#, ",")? } else { Vec::new() };
        Some(Self::Runs { mends, booked: take_within(rest, r#""booked":"#, "}}")? })
    }
);

#[cfg(test)]
mod tests;
