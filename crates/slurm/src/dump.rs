//! Tells a dump's format by its content.

use std::{io::Read, ops::ControlFlow};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{
    Options, Refusal, Row, SACCT_COMMAND, Summary,
    delivery::{Delivery, Stop},
    input::{Ending, Input, Piece, is_decoration, lossy},
    json,
    table::{Search, Table},
};

/// How far down a file its header or first row may be.
const MAX_PREAMBLE_LINES: usize = 1_000;
const MAX_PREAMBLE_BYTES: usize = 1 << 20;

/// Streams sacct's text, sacct's JSON, or messages, calling `each` with every row and its line, in file order.
///
/// A cause of refusal that shows only after the first 256 rows is returned after those rows were delivered.
pub fn read_dump(
    input: impl Read,
    options: &Options,
    mut each: impl FnMut(u64, Row) -> ControlFlow<()>,
) -> Result<Summary, Refusal> {
    let mut decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut delivery = Delivery::new(&mut each);
    let outcome = read(&mut Input::new(&mut decoded), options, &mut delivery);
    delivery.finish(outcome)
}

fn read(input: &mut Input, options: &Options, delivery: &mut Delivery) -> Result<(), Stop> {
    refuse_other_formats(input.peek(8)?)?;
    let mut search = Search::new(options)?;
    let mut preamble = Preamble::default();
    while !preamble.is_full() {
        if json::begins(input.peek(4096)?) {
            return json::read(preamble.lines(), input, options, delivery);
        }
        let Some(line) = input.next_line()? else {
            if preamble.lines().all(|line| is_decoration(&lossy(line.bytes))) {
                return Ok(());
            }
            break;
        };
        if line.bytes.trim_ascii().is_empty() {
            continue;
        }
        let layout = search.layout_from(line.line, &lossy(line.bytes));
        preamble.push(line);
        if let Some(layout) = layout {
            return Table::new(layout, options, delivery).read(preamble.lines(), input);
        }
    }
    Err(search.into_refusal().into())
}

/// The lines read before the format was known. Some may turn out to be rows, as when a dump was sorted.
#[derive(Default)]
struct Preamble {
    lines: Vec<(u64, Vec<u8>, Ending)>,
    bytes: usize,
}

impl Preamble {
    fn push(&mut self, line: Piece) {
        self.bytes += line.bytes.len();
        self.lines.push((line.line, line.bytes.to_vec(), line.ending));
    }

    fn is_full(&self) -> bool {
        self.lines.len() >= MAX_PREAMBLE_LINES || self.bytes >= MAX_PREAMBLE_BYTES
    }

    fn lines(&self) -> impl Iterator<Item = Piece<'_>> {
        self.lines.iter().map(|(line, bytes, ending)| Piece { line: *line, bytes, ending: *ending })
    }
}

fn refuse_other_formats(head: &[u8]) -> Result<(), Refusal> {
    let unpack = |program| format!("the file is compressed; unpack it with {program} first");
    let cause = match head {
        [0x1f, 0x8b, ..] => unpack("gunzip"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => unpack("unzstd"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => unpack("unxz"),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', ..] => unpack("bunzip2"),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => format!(
            "the file is a spreadsheet or a zip archive; save it as CSV or unpack it, \
             or make a dump with: {SACCT_COMMAND}"
        ),
        _ => return Ok(()),
    };
    Err(Refusal::new(cause))
}
