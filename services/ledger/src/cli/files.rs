//! Files that people name on the command line.

use std::{
    fs::File,
    io::{self, Read, Seek},
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use hourbook_api::MAX_UPLOAD_BYTES;
use hourbook_types::{
    Policy,
    policy::{self, PRESETS},
};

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
    let mut decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(open(path)?).take(MAX_TEXT_BYTES + 1);
    if decoded.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", path.display()))? as u64
        > MAX_TEXT_BYTES
    {
        bail!("{} has over 8 MiB; is it the right file?", path.display());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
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
