//! Running a program, and what it cost.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, ensure};
use wait4::Wait4;

#[derive(Clone, Copy)]
pub struct Cost {
    /// From the start of the process to its exit.
    pub seconds: f64,
    /// User and system, on all cores.
    pub cpu_seconds: f64,
    /// Resident, as the kernel counted it. Rounded up.
    pub peak_mib: u64,
}

impl Cost {
    /// The round of median time, with the highest memory of any.
    pub fn summary(mut rounds: Vec<Self>) -> Self {
        let peak_mib = rounds.iter().map(|round| round.peak_mib).max().unwrap_or(0);
        rounds.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        Self { peak_mib, ..rounds.swap_remove(rounds.len() / 2) }
    }
}

/// Its standard output and its cost. Anything but success is an error.
pub fn run(command: &mut Command) -> anyhow::Result<(String, Cost)> {
    run_into(command, Stdio::piped())
}

/// The output is returned only if it goes to a pipe.
pub fn run_into(command: &mut Command, stdout: Stdio) -> anyhow::Result<(String, Cost)> {
    let began = Instant::now();
    let spawned = command.stdin(Stdio::null()).stdout(stdout).stderr(Stdio::piped()).spawn();
    let mut child = spawned.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    // Standard error is a pipe too, so that no progress bar is drawn in one run and not in another.
    let stderr = child.stderr.take().context("the child has no pipe")?;
    let complaints = std::thread::spawn(|| io::read_to_string(stderr).unwrap_or_default());
    let output = child.stdout.take().map(io::read_to_string).transpose()?.unwrap_or_default();
    let ended = child.wait4()?;
    let seconds = began.elapsed().as_secs_f64();
    ensure!(ended.status.success(), "{command:?}: {}\n{}", ended.status, complaints.join().unwrap_or_default());
    let used = ended.rusage;
    let (cpu_seconds, peak_mib) = ((used.utime + used.stime).as_secs_f64(), used.maxrss.div_ceil(1 << 20));
    Ok((output, Cost { seconds, cpu_seconds, peak_mib }))
}

/// The blocks of everything under `path`, as `du` counts them.
pub fn bytes_on_disk(path: &Path) -> io::Result<u64> {
    let found = fs::symlink_metadata(path)?;
    let below: io::Result<u64> =
        if found.is_dir() { fs::read_dir(path)?.map(|entry| bytes_on_disk(&entry?.path())).sum() } else { Ok(0) };
    Ok(found.blocks() * 512 + below?)
}
