//! Files that people name on the command line.

use std::{
    fs::File,
    io::{self, Read, Seek},
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use hourbook_api::{DateOrder, DecimalMark, MAX_UPLOAD_BYTES, Reading};
use hourbook_app::intake::import::unpacked;
use hourbook_types::{
    Policy,
    policy::{self, PRESETS},
};

use super::{Done, Exit};

const MAX_TEXT_BYTES: u64 = 8 << 20;
/// One is empty, and the other may be a terminal that a dump is pasted into.
const HARMLESS_DEVICES: [&str; 2] = ["/dev/null", "/dev/stdin"];

/// `-` is standard input.
fn open(path: &Path) -> anyhow::Result<Box<dyn Read + Send>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    if path.is_dir() {
        bail!("{0} is a folder; name the files in it, as in {0}/*", path.display());
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// Checks the file now, and opens it again at its turn: thousands may be named, more than a process may hold open.
pub fn open_later(path: &Path) -> anyhow::Result<Box<dyn Read + Send>> {
    let checked = open(path)?;
    if path.is_file() {
        return Ok(Box::new(Later { path: path.into(), file: None }));
    }
    let is_device = path.metadata().is_ok_and(|it| it.file_type().is_char_device() || it.file_type().is_block_device());
    if is_device && !HARMLESS_DEVICES.iter().any(|name| path == Path::new(name)) {
        bail!("{} is a device, and may never end; name a file or a pipe", path.display());
    }
    // A pipe is read to its end first, so that the ledger is not held while `sacct` thinks.
    let mut copy = tempfile::tempfile()?;
    let bytes = io::copy(&mut checked.take(MAX_UPLOAD_BYTES + 1), &mut copy)
        .with_context(|| format!("cannot copy {} to the temporary folder", path.display()))?;
    if bytes > MAX_UPLOAD_BYTES {
        bail!("{} gives over 16 GiB; split it", path.display());
    }
    copy.rewind()?;
    Ok(Box::new(copy))
}

struct Later {
    path: PathBuf,
    file: Option<File>,
}

impl Read for Later {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = self.file.take().map_or_else(|| File::open(&self.path), Ok)?;
        self.file.insert(file).read(buffer)
    }
}

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let mut decoded =
        DecodeReaderBytesBuilder::new().strip_bom(true).build(unpacked(open(path)?)?).take(MAX_TEXT_BYTES + 1);
    if decoded.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", path.display()))? as u64
        > MAX_TEXT_BYTES
    {
        bail!("{} has over 8 MiB; is it the right file?", path.display());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[derive(Args)]
pub struct Sheet {
    /// A CSV file as a spreadsheet saves it, or - for standard input
    file: PathBuf,
    /// How to read 01/02/2024: dmy, mdy or ymd [default: as the file's other dates show]
    #[arg(long, value_name = "ORDER")]
    dates: Option<DateOrder>,
    /// The decimal mark in 1.234: point or comma [default: as the file's other numbers show]
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// Columns to leave out, by their headings
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
}

impl Sheet {
    pub fn read(self) -> anyhow::Result<(String, Reading)> {
        Ok((read_text(&self.file)?, Reading { dates: self.dates, decimal: self.decimal, ignore: self.ignore }))
    }
}

/// A file that is touched only once all of it has come.
pub struct Download {
    path: PathBuf,
    spool: File,
    is_dry_run: bool,
}

impl Download {
    /// Fails at once if the file has no folder to go in.
    pub fn to(path: PathBuf, is_dry_run: bool) -> anyhow::Result<Self> {
        if path.is_dir() || path.parent().is_some_and(|folder| folder != Path::new("") && !folder.is_dir()) {
            bail!("cannot write {}; name a file in a folder that exists", path.display());
        }
        Ok(Self { path, spool: tempfile::tempfile()?, is_dry_run })
    }

    pub fn save(mut self, mut response: impl Read) -> Done {
        io::copy(&mut response, &mut self.spool).context("the document broke off, and was not saved")?;
        if self.is_dry_run {
            return Ok(Exit::Success);
        }
        self.spool.rewind()?;
        let written = File::create(&self.path).and_then(|mut file| io::copy(&mut self.spool, &mut file));
        written.with_context(|| format!("cannot write {}", self.path.display()))?;
        eprintln!("Saved {}.", self.path.display());
        Ok(Exit::Success)
    }
}

/// The text and rules of a preset, or else of a file.
pub fn read_policy(preset_or_file: &Path) -> anyhow::Result<(String, Policy)> {
    let text = match preset_or_file.to_str().and_then(policy::preset) {
        Some(preset) => preset.to_owned(),
        None => read_text(preset_or_file)
            .with_context(|| format!("the policy is no preset ({}) and no file", preset_names()))?,
    };
    let policy =
        Policy::from_toml(&text).with_context(|| format!("the policy {} is wrong", preset_or_file.display()))?;
    Ok((text, policy))
}

pub fn preset_names() -> String {
    PRESETS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}
