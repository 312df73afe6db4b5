//! Ids, times, durations, counts, TRES and host lists: the first byte picks the cell of a good row that the rest replaces.

#![no_main]

use hourbook_fuzz::{
    dumps::{check_rows, options, rows},
    plant,
};
use hourbook_slurm::Row;
use hourbook_types::hosts;

const CELLS: [(&str, &str); 12] = [
    ("NodeList", "r[1-2]n[01-04,07],login1"),
    ("JobID", "4400_7"),
    ("State", "CANCELLED by 1000"),
    ("Submit", "2026-10-25T02:30:00"),
    ("Start", "25 Oct 2026 02:40:00 +02:00"),
    ("End", "1792900000"),
    ("Elapsed", "00:10:00"),
    ("Timelimit", "1-00:00:00"),
    ("NNodes", ""),
    ("AllocTRES", "billing=68,cpu=1.5K,gres/gpu:a100=2,gres/gpu=2,mem=8G"),
    ("Account", "kelp"),
    ("Partition", "gpu,standard"),
];

libfuzzer_sys::fuzz_target!(
    init: plant((0..).zip(CELLS).map(|(place, (_, cell))| [&[place], cell.as_bytes()].concat())),
    |bytes: &[u8]| {
        if let Some((place, cell)) = bytes.split_first() {
            check(usize::from(*place) % CELLS.len(), &String::from_utf8_lossy(cell));
        }
    }
);

fn check(place: usize, cell: &str) {
    let (header, mut row) = (CELLS.map(|(name, _)| name), CELLS.map(|(_, cell)| cell));
    row[place] = cell;
    let read = rows(format!("{}\n{}\n", header.join("|"), row.join("|")).as_bytes(), &options()).unwrap_or_default();
    assert!(cell != CELLS[place].1 || matches!(read[..], [Row::Report(_)]), "the good row does not read: {read:?}");
    check_rows(&read, cell.len());
    // Slurm's reader counts a list, and core spells it out.
    if let ([Row::Report(report)], 0) = (&read[..], place)
        && let Some((list, nodes @ ..=1_000)) = report.node_list.as_ref().zip(report.nodes)
        && let Some(names) = hosts::expand(list.as_str()).filter(|_| !cell.contains('|'))
    {
        assert_eq!(names.len(), nodes as usize, "{list}");
    }
}
