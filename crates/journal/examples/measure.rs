//! Times the journal on made-up entries: `cargo run --release -p hourbook-journal --example measure -- ENTRIES`.
//! The files go under `TMPDIR`.

use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use hourbook_journal::{Journal, Options, Reader, leaf_hash};

const BATCH_ENTRIES: u64 = 4000;
const REPEATS: u32 = 2000;

/// About 550 bytes, with the mix of fixed keys and varying figures that a charge has.
fn write_entry(out: &mut Vec<u8>, seq: u64) -> std::io::Result<()> {
    let mut random = leaf_hash(&seq.to_le_bytes()).0.into_iter().map(u64::from);
    let mut below = |limit: u64| random.by_ref().take(3).fold(0, |sum, byte| sum << 8 | byte) % limit;
    let (user, cpus, elapsed, wait) = (below(2000), 1 << below(8), below(86_400), below(3600));
    let (account, partition, job, submit) =
        (user / 10, below(6), 4_000_000 + seq + below(500), 1_767_225_600 + seq * 3);
    let (start, end, amount) = (submit + wait, submit + wait + elapsed, (cpus * elapsed) as f64 / 3600.0);
    writeln!(
        out,
        concat!(
            r#"{{"v":1,"seq":{},"kind":"charge","recorded_at":"2026-06-01T12:00:00Z","effective_at":{},"actor":"import","#,
            r#""source":{{"file":"sacct-2026.txt","line":{}}},"run":{{"cluster":"aurora","job":{},"submit":{},"#,
            r#""start":{},"end":{},"elapsed_seconds":{},"account":"project{}","user":"user{}","partition":"part{}","#,
            r#""qos":"normal","state":"COMPLETED","allocated":{{"cpus":{},"memory_mib":{},"nodes":1}}}},"postings":"#,
            r#"[{{"account":"project{}","amount":"-{:.6}"}},{{"account":"centre:usage","amount":"{:.6}"}}]}}"#
        ),
        seq,
        start,
        seq,
        job,
        submit,
        start,
        end,
        elapsed,
        account,
        user,
        partition,
        cpus,
        cpus * 2048,
        account,
        amount,
        amount
    )
}

fn timed<T>(label: &str, repeats: u32, mut work: impl FnMut(u64) -> T) -> T {
    let started = Instant::now();
    let result = (0..repeats).map(|repeat| black_box(work(repeat.into()))).last();
    println!("{label}: {:.2?}", started.elapsed() / repeats);
    result.expect("at least one repeat")
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let entries: u64 = std::env::args().nth(1).map_or(Ok(1_000_000), |text| text.parse())?;
    let folder = tempfile::tempdir()?;
    let dir = folder.path();

    let mut journal = Journal::create(dir, Options::default())?;
    let (mut batch, mut plain_bytes, mut appending) = (Vec::new(), 0, Duration::ZERO);
    let started = Instant::now();
    for first in (1..=entries).step_by(BATCH_ENTRIES as usize) {
        batch.clear();
        (first..=entries.min(first + BATCH_ENTRIES - 1)).try_for_each(|seq| write_entry(&mut batch, seq))?;
        plain_bytes += batch.len() as u64;
        let started = Instant::now();
        journal.append(&batch)?;
        appending += started.elapsed();
    }
    journal.close()?;
    println!("in append: {appending:.2?}; with making the entries and sealing: {:.2?}", started.elapsed());
    let first_sealed = std::fs::metadata(dir.join("000000000001.jsonl.zst")).map_or(0, |file| file.len());
    let sealed_bytes = first_sealed / Options::default().segment_entries;
    println!("bytes an entry: {} plain, {sealed_bytes} sealed", plain_bytes / entries);

    let mut journal = timed("Journal::open", 1, |_| Journal::open(dir, Options::default()))?;
    let reader = timed("Reader::open", 1, |_| Reader::open(dir))?;
    timed("get", REPEATS, |repeat| reader.get(repeat * 7_368_787 % entries + 1))?;
    timed("read every line", 1, |_| {
        let mut lines = reader.lines(1..=entries);
        while lines.next_line()?.is_some() {}
        Ok::<_, hourbook_journal::Error>(())
    })?;
    assert!(timed("find_damage", 1, |_| reader.find_damage())?.is_none());
    timed("append one entry", REPEATS, |_| journal.append(b"{}\n"))?;
    Ok(())
}
