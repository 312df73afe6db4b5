//! Cuts JSON of any size into its jobs or messages.
//!
//! serde could stream the list too, but could not bound one job, keep its bytes, or go on after a broken one.

use hourbook_types::spelling::quoted;
use serde::Deserialize;

use super::{Kind, job, message_row};
use crate::{
    Options, Refusal, Row, SACCT_COMMAND,
    delivery::{Delivery, Stop},
    fault::Fault,
    input::{Ending, Input, Piece, is_decoration, lossy},
};

pub(super) struct Stream<'a, 'i, 'd> {
    pub input: &'a mut Input<'i>,
    pub options: &'a Options,
    pub delivery: &'a mut Delivery<'d>,
    pub kind: Kind,
}

/// How a list or a document ended.
#[derive(PartialEq, Eq)]
enum Close {
    Closed,
    /// The input ended within an item, which was rejected for it.
    InItem,
    /// The input ended elsewhere, so any number of items may be missing.
    Cut,
}

impl Stream<'_, '_, '_> {
    /// Reads every top-level value, since dumps get concatenated.
    pub fn read(&mut self) -> Result<(), Stop> {
        while self.next_mark()?.is_some() {
            let close = match (self.input.peek(4096)?, self.kind) {
                ([b'{', ..], Kind::Documents) => self.document()?,
                ([b'{', ..], _) => self.item()?,
                // Documents in a list, as from `jq --slurp`, are read as if the brackets were not there.
                (head @ [b'[', ..], Kind::Documents) if super::begins(head) => self.skip_mark(),
                ([b']', ..], _) => self.skip_mark(),
                (head @ [b'[', ..], _) if super::begins(head) => self.list()?,
                _ => self.stray_line()?,
            };
            if close == Close::Cut {
                let cause = "the JSON is cut off, so jobs may be missing; make the dump again and import it";
                self.delivery.row(self.input.line_number(), Row::rejected(cause, *br#"{"jobs":["#))?;
            }
        }
        Ok(())
    }

    /// Commas and colons are not checked: brackets and quotes alone give the structure.
    fn next_mark(&mut self) -> Result<Option<u8>, Stop> {
        Ok(self.input.skip_while(|byte| byte.is_ascii_whitespace() || matches!(byte, b',' | b':' | 0))?)
    }

    fn skip_mark(&mut self) -> Close {
        self.input.skip(1);
        Close::Closed
    }

    fn stray_line(&mut self) -> Result<Close, Stop> {
        match self.input.next_line()? {
            Some(line) if memchr::memmem::find(line.bytes, b"\":").is_some() => {
                let cause = "the JSON is broken above this line; make the dump again and import it";
                return Err(Refusal::at(line.line, cause).into());
            }
            Some(line) if !is_decoration(&lossy(line.bytes)) => self.delivery.pass_over(line.line),
            _ => {}
        }
        Ok(Close::Closed)
    }

    fn document(&mut self) -> Result<Close, Stop> {
        let line = self.input.line_number();
        let (mut has_jobs, mut errors) = (false, String::new());
        self.input.skip(1);
        while self.next_mark()? != Some(b'}') {
            let key = take_value(self.input)?.bytes;
            let (is_jobs, is_errors) = (key == b"\"jobs\"", key == b"\"errors\"");
            match self.next_mark()? {
                None => return Ok(Close::Cut),
                Some(b'[') if is_jobs => match self.list()? {
                    Close::Closed => has_jobs = true,
                    close => return Ok(close),
                },
                Some(_) => {
                    let value = take_value(self.input)?.bytes;
                    if let Some(error) = is_errors.then(|| first_error(value)).flatten() {
                        self.delivery.warn(&format!("sacct reported an error, so jobs may be missing: {error}"));
                        errors = format!(" (sacct reported {error})");
                    }
                }
            }
        }
        if !has_jobs {
            let cause = format!("this JSON has no list of jobs{errors}; make a dump with: {SACCT_COMMAND}");
            return Err(Refusal::at(line, cause).into());
        }
        Ok(self.skip_mark())
    }

    fn list(&mut self) -> Result<Close, Stop> {
        self.input.skip(1);
        loop {
            match self.next_mark()? {
                None => return Ok(Close::Cut),
                Some(b']') => return Ok(self.skip_mark()),
                Some(_) if self.item()? == Close::InItem => return Ok(Close::InItem),
                Some(_) => {}
            }
        }
    }

    fn item(&mut self) -> Result<Close, Stop> {
        let item = take_value(self.input)?;
        if self.kind == Kind::Messages {
            self.delivery.row(item.line, message_row(item, self.options))?;
        } else {
            let read = match item.ending {
                Ending::Whole => job::read(item.bytes, self.options),
                Ending::Open => {
                    Err(Fault::new("the JSON is cut off within this job; make the dump again and import it"))
                }
                Ending::TooLong => Err(Fault::too_long()),
            };
            let closing: &[u8] = if item.ending == Ending::Whole { b"]}\n" } else { b"" };
            match read {
                Ok(report) => self.delivery.run(item.line, report)?,
                Err(fault) => self.delivery.fault(item.line, fault, [br#"{"jobs":["#, item.bytes, closing].concat())?,
            }
        }
        Ok(if item.ending == Ending::Open { Close::InItem } else { Close::Closed })
    }
}

fn first_error(list: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Error {
        description: Option<String>,
        error: Option<String>,
    }
    let first = lossy(list.strip_prefix(b"[")?);
    let Error { description, error } = serde_json::Deserializer::from_str(&first).into_iter().next()?.ok()?;
    Some(quoted(&description.filter(|text| !text.is_empty()).or(error).unwrap_or_default()))
}

/// The next value, found by its brackets and quotes alone. At least one byte, unless the input has ended.
fn take_value<'a>(input: &'a mut Input) -> std::io::Result<Piece<'a>> {
    let mut extent = Extent::default();
    input.take_until(|bytes| extent.find_end(bytes))
}

#[derive(Default)]
struct Extent {
    depth: u64,
    begun: bool,
    in_string: bool,
    escaped: bool,
}

impl Extent {
    fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        for (at, byte) in bytes.iter().enumerate() {
            if self.in_string {
                match byte {
                    _ if self.escaped => self.escaped = false,
                    b'\\' => self.escaped = true,
                    // No string holds a line end, so a lost quote harms only its own job.
                    b'"' | b'\n' if self.depth == 0 => return Some(at + 1),
                    b'"' | b'\n' => self.in_string = false,
                    _ => {}
                }
                continue;
            }
            match byte {
                b',' | b'}' | b']' | b'{' | b'\n' if self.depth == 0 && self.begun => return Some(at),
                b'}' | b']' if self.depth <= 1 => return Some(at + 1),
                b'}' | b']' => self.depth -= 1,
                b'{' | b'[' => self.depth += 1,
                b'"' => self.in_string = true,
                _ => {}
            }
            self.begun = true;
        }
        None
    }
}
