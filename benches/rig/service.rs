//! A running `hourbook serve`.

use std::{
    fs,
    process::{Child, Command},
    time::Duration,
};

use anyhow::{bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

/// It is killed when dropped, so that a failed benchmark leaves nothing running.
pub struct Service {
    child: Child,
    pub url: String,
}

impl Service {
    /// Returns once it listens.
    pub fn start(serve: &mut Command) -> anyhow::Result<Self> {
        // A file, since a pipe that nobody reads would stall it.
        let log = NamedTempFile::new()?;
        let mut service = Self { child: serve.stderr(log.reopen()?).spawn()?, url: String::new() };
        while service.url.is_empty() {
            std::thread::sleep(Duration::from_millis(5));
            let said = fs::read_to_string(log.path())?;
            if let Some(ended) = service.child.try_wait()? {
                bail!("hourbook serve: {ended}\n{said}");
            }
            let address = said.split_once("listening on ").and_then(|(_, rest)| rest.split_once([' ', '\n']));
            service.url.extend(address.map(|(url, _)| url));
        }
        Ok(service)
    }

    /// Resident, since its start.
    pub fn peak_mib(&self) -> anyhow::Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kib = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(kib.unwrap_or_default().parse::<u64>()?.div_ceil(1 << 10))
    }

    pub fn stop(mut self) -> anyhow::Result<()> {
        kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        let stopped = self.child.wait()?;
        ensure!(stopped.success(), "hourbook serve: {stopped}");
        Ok(())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The one that was built with the benchmark, unless another is named for comparison.
pub fn binary() -> String {
    std::env::var("HOURBOOK_BINARY").unwrap_or(env!("CARGO_BIN_EXE_hourbook").into())
}
