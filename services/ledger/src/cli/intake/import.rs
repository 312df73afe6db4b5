use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

use clap::Args;
use hourbook_api::{self as api, Client, ImportOptions, Imported, MAX_UPLOAD_BYTES, Upload};
use hourbook_slurm::SACCT_COMMAND;
use hourbook_types::{Label, Zone};
use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::{
    Done, Exit, Globals, Session, files,
    output::{Format, grouped, pairs, show, warn},
};

const PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// Book sacct text, sacct JSON or saved Kafka messages; a run is charged once, however often it is imported
#[derive(Args)]
#[command(after_help = format!("Example:\n  {SACCT_COMMAND} > sacct.txt\n  hourbook import sacct.txt"))]
pub struct Import {
    /// The dumps, plain or compressed by gzip, bzip2, xz or zstd; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The zone that sacct ran in [default: the ledger's]
    #[arg(long, value_name = "TZ")]
    timezone: Option<Zone>,
    /// The cluster, for a dump that names none
    #[arg(long, value_name = "C")]
    cluster: Option<Label>,
    /// The columns of a dump without a header
    #[arg(long, value_name = "A,B")]
    columns: Option<String>,
    /// What separates the fields [default: found from the dump]
    #[arg(long, value_name = "D")]
    delimiter: Option<String>,
    /// Take a dump even if it looks like known runs, read in another time zone or of a cluster of another name
    #[arg(long)]
    allow_shifted: bool,
    /// Give known runs this dump's times, after an earlier one was read in the wrong time zone
    #[arg(long, conflicts_with = "allow_shifted")]
    correct_times: bool,
    /// The dump has every job from this day or time on, which makes up for a gap in Kafka [default: as its jobs show]
    #[arg(long, value_name = "TIME")]
    covers_from: Option<String>,
    /// And up to this one [default: now]
    #[arg(long, value_name = "TIME", requires = "covers_from")]
    covers_to: Option<String>,
}

impl Import {
    pub fn run(self, globals: &Globals) -> Done {
        let Self { files, timezone, cluster, columns, delimiter, allow_shifted, correct_times, covers_from, covers_to } =
            self;
        let (allow_shifted, correct_times) = (Some(allow_shifted), correct_times.then_some(true));
        let options = ImportOptions {
            timezone,
            cluster,
            columns,
            delimiter,
            allow_shifted,
            correct_times,
            exact: None,
            covers_from,
            covers_to,
        };
        let total_bytes = files.iter().map(|path| Some(path.metadata().ok()?.len())).sum::<Option<u64>>();
        if total_bytes > Some(MAX_UPLOAD_BYTES) {
            anyhow::bail!("an import may have 16 GiB at most; split it");
        }
        let bar = progress_bar(total_bytes.unwrap_or(0));
        let uploads = files.iter().map(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let name = if name == "-" { "standard input".into() } else { name.into_owned() };
            Ok(Upload { name, content: Box::new(bar.wrap_read(files::open_later(path)?)) })
        });
        let uploads = uploads.collect::<anyhow::Result<Vec<_>>>()?;
        Session::run(globals, |session| {
            let imported = std::thread::scope(|scope| {
                let (_importing, ended) = mpsc::channel();
                if io::stderr().is_terminal() {
                    let (names, bar) = (uploads.iter().map(|upload| upload.name.clone()).collect(), &bar);
                    scope.spawn(move || follow(&session.client, bar, names, &ended));
                }
                session.client.import(uploads, api::ImportDumps { options })
            });
            bar.finish_and_clear();
            report(session.output, &imported?)
        })
    }
}

fn progress_bar(total_bytes: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left").expect("a valid template");
    ProgressBar::new(total_bytes).with_style(style).with_message("Sending")
}

/// Once the files are sent, only the service knows how far it has got.
fn follow(client: &Client, bar: &ProgressBar, names: Vec<String>, ended: &mpsc::Receiver<()>) {
    while ended.recv_timeout(PROGRESS_EVERY) == Err(RecvTimeoutError::Timeout) {
        let under_way = client.call(api::ListImports {}).map(|page| page.items).unwrap_or_default();
        if let Some(now) = under_way.iter().find(|now| names.iter().any(|name| name == now.file.as_str())) {
            bar.set_message(format!("{} {}", if now.checking { "Checking" } else { "Booking" }, now.file));
            bar.set_length(now.total_bytes);
            bar.set_position(now.read_bytes);
        }
    }
}

pub fn report(format: Format, imported: &Imported) -> Done {
    let tally = &imported.tally;
    warn(&imported.warnings);
    imported.rejections.iter().for_each(|row| eprintln!("rejected: {}: {}", row.place, row.cause));
    let follow_ups = [
        (tally.rejected, "rejected rows", "rejected list"),
        (tally.unpriced, "runs with no price under the policy", "jobs --status unpriced"),
        (tally.overdue, "jobs shown running long past their limit, and not charged", "jobs --status overdue"),
        (tally.flagged, "reports that contradict another of the same run", "jobs --flagged"),
        (imported.new_accounts as u64, "new accounts, with no credit", "account list --flagged"),
    ];
    for (count, what, command) in follow_ups.into_iter().filter(|(count, ..)| *count > 0 && !imported.dry_run) {
        eprintln!("note: {what}: {count}; see `hourbook {command}`");
    }
    show(format, imported, || {
        let always = [
            ("Charged", tally.charged),
            ("Adjusted", tally.adjusted),
            ("Duplicates", tally.duplicates),
            ("Rejected", tally.rejected),
        ];
        let if_any = [
            ("Unpriced", tally.unpriced),
            ("Running", tally.held),
            ("Waiting", tally.waiting),
            ("Overdue", tally.overdue),
            ("Steps and jobs that never ran", tally.skipped),
        ];
        let rows = always.into_iter().chain(if_any.into_iter().filter(|(_, count)| *count > 0));
        pairs(rows.map(|(label, count)| (label, grouped(&count.to_string()))), true)
    })?;
    Ok(if tally.rejected > 0 { Exit::RowsRejected } else { Exit::Success })
}
