//! JSON: sacct's documents, and jobcomp's messages.

mod job;
pub(crate) mod message;
mod scalar;
mod steps;
mod stream;

use crate::{
    Options, Refusal, Row, SACCT_COMMAND,
    delivery::{Delivery, Stop},
    fault::Fault,
    input::{Ending, Input, Piece, is_decoration, lossy},
};

/// How much of a file is searched for a key that tells its kind.
const HEAD_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// `{"meta": …, "jobs": […]}`
    Documents,
    /// Jobs that were taken out of their document, as by `jq '.jobs[]'`.
    Jobs,
    Messages,
}

/// Whether JSON starts on this line, and not a prompt such as `[root@head ~]#`.
pub(crate) fn begins(head: &[u8]) -> bool {
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    let is_blank_line = matches!(head.iter().find(|byte| !matches!(byte, b' ' | b'\t')), Some(b'\n' | b'\r'));
    !is_blank_line
        && matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']')))
}

pub(crate) fn read<'a>(
    preamble: impl Iterator<Item = Piece<'a>>,
    input: &mut Input,
    options: &Options,
    delivery: &mut Delivery,
) -> Result<(), Stop> {
    let line = input.line_number();
    let head = input.peek(HEAD_BYTES)?.trim_ascii();
    let kind =
        kind_of(head).map_err(|cause| Refusal::at(line, format!("{cause}; make a dump with: {SACCT_COMMAND}")))?;
    let first_line = head.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or(head).trim_ascii();
    let is_one_a_line = first_line.starts_with(b"{") && first_line.len() > 1;
    for line in preamble {
        if kind == Kind::Messages {
            message_line(line, options, delivery)?;
        } else if !is_decoration(&lossy(line.bytes)) {
            delivery.pass_over(line.line);
        }
    }
    if kind != Kind::Messages || !is_one_a_line {
        return stream::Stream { input, options, delivery, kind }.read();
    }
    // By lines and not by brackets, so that a message that was cut takes no other with it.
    while let Some(line) = input.next_line()? {
        message_line(line, options, delivery)?;
    }
    Ok(())
}

fn message_line(line: Piece, options: &Options, delivery: &mut Delivery) -> Result<(), Stop> {
    if !line.bytes.starts_with(b"{") && line.ending != Ending::TooLong && is_decoration(&lossy(line.bytes)) {
        return Ok(());
    }
    delivery.row(line.line, message_row(line, options))
}

fn message_row(message: Piece, options: &Options) -> Row {
    match message.ending {
        Ending::TooLong => Row::rejected(Fault::too_long(), message.bytes),
        _ => message::read_message(message.bytes, options.cluster.as_ref(), options.now),
    }
}

/// By the first telling key. A script cannot fake one, as the quotes in it are escaped.
fn kind_of(head: &[u8]) -> Result<Kind, &'static str> {
    let position = |key: &str| {
        let is_key = |at: &usize| head[at + key.len()..].trim_ascii_start().starts_with(b":");
        memchr::memmem::find_iter(head, key).find(is_key)
    };
    let keys = [
        ("\"jobs\"", Kind::Documents),
        ("\"meta\"", Kind::Documents),
        ("\"errors\"", Kind::Documents),
        ("\"job_id\"", Kind::Jobs),
        ("\"jobid\"", Kind::Messages),
        ("\"@submit\"", Kind::Messages),
        ("\"elapsed_seconds\"", Kind::Messages),
    ];
    match keys.iter().filter_map(|(key, kind)| Some((position(key)?, *kind))).min_by_key(|(at, _)| *at) {
        Some((_, Kind::Messages)) => Ok(Kind::Messages),
        Some(_) if position("\"job_state\"").is_some() => Err("this JSON is from squeue or scontrol, not from sacct"),
        Some((_, kind)) => Ok(kind),
        None if head == b"[]" => Ok(Kind::Jobs),
        None => Err("this JSON holds neither sacct's jobs nor jobcomp's messages"),
    }
}

/// Parses an object. The cause has only a place, since serde's own words may quote a script.
fn parse<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T, Fault> {
    let cause = match text.starts_with('{').then(|| serde_json::from_str(text)) {
        Some(Ok(object)) => return Ok(object),
        Some(Err(error)) if error.is_eof() => "its JSON is cut off".to_owned(),
        Some(Err(error)) => {
            let what = if error.is_data() { "has a repeated key or a value of the wrong type" } else { "is not valid" };
            format!("its JSON {what} at its line {}, column {}", error.line(), error.column())
        }
        None => "it is not a JSON object".to_owned(),
    };
    Err(Fault::new(format!("{cause}; import the job again from sacct")))
}
