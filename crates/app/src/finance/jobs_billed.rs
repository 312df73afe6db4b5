//! The jobs behind invoices, as CSV. A month may have millions, so they wait in a temporary file.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Write},
    ops::Range,
    os::unix::fs::FileExt,
};

use hourbook_reports::money::Invoice;
use hourbook_rules::{Book, Command, Entry, EntryKind, Month, State};
use hourbook_types::{AccountName, Day, RunRecord, Su, Unit, spreadsheet::csv_line};

const HEADER: &str =
    "booked_on,kind,cluster,job,user,partition,qos,start,end,cpus,gpus,elapsed_seconds,su,entry,reason";
const BUFFER_BYTES: usize = 8 << 10;

#[derive(Default)]
struct Rows {
    spooled: Vec<Range<u64>>,
    latest: String,
}

pub(super) struct JobsBilled {
    days: Range<Day>,
    /// Whether there is a last column for the unit.
    has_units: bool,
    spool: File,
    spooled_bytes: u64,
    /// By the name that each account has so far, which for a closed month is that of its invoice.
    rows: BTreeMap<(Month, AccountName), Vec<Rows>>,
    last_closed: Option<Month>,
}

impl JobsBilled {
    pub fn new(days: Range<Day>, has_units: bool) -> io::Result<Self> {
        Ok(Self {
            days,
            has_units,
            spool: tempfile::tempfile()?,
            spooled_bytes: 0,
            rows: BTreeMap::new(),
            last_closed: None,
        })
    }

    /// `state` is any from the entry on.
    pub fn take(&mut self, state: &State, entry: &Entry) -> io::Result<()> {
        if let Command::CloseMonth { month, .. } = entry.facts {
            self.last_closed = Some(month);
        }
        if let Command::Rename(from, order) | Command::Merge(from, order) = &entry.facts {
            let open = self.rows.extract_if(.., |(month, name), _| name == from && Some(*month) > self.last_closed);
            for ((month, _), rows) in Vec::from_iter(open) {
                self.rows.entry((month, order.to.clone())).or_default().extend(rows);
            }
        }
        let day = state.booking_day(entry);
        let is_use = entry.facts.outline().run.is_some() || matches!(entry.kind, EntryKind::Fee | EntryKind::Meter);
        if !is_use || !self.days.contains(&day) {
            return Ok(());
        }
        for posting in &entry.postings {
            let Book::Account(name) = &posting.book else { continue };
            let parts = self.rows.entry((Month::of(day), name.clone())).or_default();
            parts.extend(parts.is_empty().then(Rows::default));
            let rows = parts.last_mut().expect("there is one by now");
            rows.latest += &row(entry, day, -posting.amount, self.has_units.then_some(posting.unit));
            if rows.latest.len() >= BUFFER_BYTES {
                self.spool.write_all(rows.latest.as_bytes())?;
                let start = self.spooled_bytes;
                self.spooled_bytes += std::mem::take(&mut rows.latest).len() as u64;
                rows.spooled.push(start..self.spooled_bytes);
            }
        }
        Ok(())
    }

    /// All that the account was charged or refunded in credit in the invoice's month, whatever paid for it.
    pub fn write(&self, invoice: &Invoice, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{HEADER}{}", if self.has_units { ",unit" } else { "" })?;
        for rows in self.rows.get(&(invoice.month, invoice.account.clone())).into_iter().flatten() {
            for part in &rows.spooled {
                let mut bytes = vec![0; (part.end - part.start) as usize];
                self.spool.read_exact_at(&mut bytes, part.start)?;
                out.write_all(&bytes)?;
            }
            out.write_all(rows.latest.as_bytes())?;
        }
        Ok(())
    }
}

fn row(entry: &Entry, day: Day, su: Su, unit: Option<Unit>) -> String {
    let outline = entry.facts.outline();
    let (run, named) = (entry.runs().map(|(run, _)| run).chain(entry.report()).next(), outline.run);
    let of_run = |cell: fn(&RunRecord) -> Option<String>| run.and_then(cell).unwrap_or_default();
    let cells = [
        day.to_string(),
        entry.kind.to_string(),
        named.map(|(cluster, _)| cluster.to_string()).unwrap_or_default(),
        run.map(RunRecord::shown_id).or(named.map(|(_, key)| key.job)).map(|job| job.to_string()).unwrap_or_default(),
        of_run(|run| run.user.as_ref().map(ToString::to_string)),
        of_run(|run| run.partition.as_ref().map(ToString::to_string)),
        of_run(|run| run.qos.as_ref().map(ToString::to_string)),
        of_run(|run| Some(run.start.to_string())),
        of_run(|run| run.end.map(|end| end.to_string())),
        of_run(|run| Some(run.cpus.to_string())),
        of_run(|run| run.gpus.map(|gpus| gpus.to_string())),
        of_run(|run| Some(run.elapsed_seconds.to_string())),
        su.to_string(),
        entry.seq.to_string(),
        outline.reason.map(ToString::to_string).unwrap_or_default(),
    ];
    csv_line(cells.into_iter().chain(unit.map(|unit| unit.to_string())))
}
