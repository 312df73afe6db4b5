//! Standard output, which can be held back while this process has a ledger's folder.
//!
//! A pipe's reader may be another command that waits for the folder, and then neither would ever finish.

use std::io::{self, Seek, Write};

use parking_lot::Mutex;
use rustix::fs::{FileType, fstat};
use tempfile::SpooledTempFile;

const MAX_BYTES_IN_MEMORY: usize = 16 << 20;

static HELD: Mutex<Option<SpooledTempFile>> = Mutex::new(None);

pub struct Stdout;

impl Stdout {
    /// A file waits for nobody, so it is written at once and a large export needs no second copy.
    pub fn hold_back() {
        let is_file = fstat(io::stdout()).is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_file());
        *HELD.lock() = (!is_file).then(|| SpooledTempFile::new(MAX_BYTES_IN_MEMORY));
    }

    pub fn release() -> io::Result<()> {
        let Some(mut held) = HELD.lock().take() else { return Ok(()) };
        held.rewind()?;
        io::copy(&mut held, &mut io::stdout()).map(drop)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        HELD.lock().as_mut().map_or_else(|| io::stdout().write(bytes), |held| held.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
