//! Runs one of Slurm's or MUNGE's programs, without a shell. Output is returned only if the program succeeded.

use std::{
    io::{self, ErrorKind},
    process::Command,
    time::{Duration, Instant},
};

use subprocess::{Exec, Job, Redirection};

/// Some five million rows of sacct.
const MAX_OUTPUT_BYTES: usize = 1 << 30;
const QUOTED_CHARACTERS: usize = 500;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{program} was not found; install it, or add its folder to PATH")]
    Missing { program: String },
    #[error("{program} did not answer within {} s, and was stopped", timeout.as_secs_f32())]
    TimedOut { program: String, timeout: Duration },
    /// `code` is absent if a signal ended it.
    #[error("{program} failed ({}): {said}", code.map_or("killed".into(), |code| format!("exit {code}")))]
    Exited { program: String, code: Option<u32>, said: String },
    #[error("{program} wrote over 1 GiB, and was stopped; ask it for less at a time")]
    TooLong { program: String },
    #[error("cannot run {program}: {cause}")]
    Broken { program: String, cause: io::Error },
}

/// Takes the program, arguments and environment of `command`, and returns its standard output.
pub fn run(command: &mut Command, input: Option<&[u8]>, timeout: Duration) -> Result<Vec<u8>, Failure> {
    let (program, began) = (command.get_program().to_string_lossy().into_owned(), Instant::now());
    let failed = |cause: io::Error| match (cause.kind(), program.clone()) {
        (ErrorKind::NotFound, program) => Failure::Missing { program },
        (ErrorKind::TimedOut, program) => Failure::TimedOut { program, timeout },
        (_, program) => Failure::Broken { program, cause },
    };
    let mut job = Running(start(command, input).map_err(failed)?);
    let pipes = job.0.communicate().map_err(failed)?;
    let (output, complaints) = pipes.limit_time(timeout).limit_size(MAX_OUTPUT_BYTES).read().map_err(failed)?;
    if output.len() + complaints.len() >= MAX_OUTPUT_BYTES {
        return Err(Failure::TooLong { program });
    }
    let ended = job.0.wait_timeout(timeout.saturating_sub(began.elapsed())).map_err(failed)?;
    let status = ended.ok_or_else(|| failed(ErrorKind::TimedOut.into()))?;
    if status.success() {
        return Ok(output);
    }
    // sacctmgr gives some of its reasons on standard output.
    let said = String::from_utf8_lossy(if complaints.trim_ascii().is_empty() { &output } else { &complaints });
    let said = said.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(QUOTED_CHARACTERS);
    Err(Failure::Exited { program, code: status.code(), said: said.collect::<String>().trim_end().into() })
}

fn start(command: &Command, input: Option<&[u8]>) -> io::Result<Job> {
    let exec = command.get_envs().fold(Exec::cmd(command.get_program()), |exec, (name, value)| match value {
        Some(value) => exec.env(name, value),
        None => exec.env_remove(name),
    });
    let exec = exec.args(command.get_args()).stdin(input.unwrap_or_default().to_vec());
    exec.stdout(Redirection::Pipe).stderr(Redirection::Pipe).start()
}

/// Leaves nothing running, however the call ends.
struct Running(Job);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, timeout_ms: u64) -> Result<Vec<u8>, String> {
        let mut command = Command::new("sh");
        run(command.args(["-c", script]).env("WORD", "two"), Some(b"one"), Duration::from_millis(timeout_ms))
            .map_err(|failure| failure.to_string())
    }

    #[test]
    fn only_a_success_gives_output() {
        assert_eq!(shell("cat; echo $WORD", 60_000).unwrap(), b"onetwo\n");
        assert_eq!(
            shell("echo part; echo ' no\n luck' >&2; exit 3", 60_000).unwrap_err(),
            "sh failed (exit 3): no luck"
        );
        assert_eq!(shell("echo part; kill -9 $$", 60_000).unwrap_err(), "sh failed (killed): part");
        let missing = run(&mut Command::new("no-such-program"), None, Duration::from_secs(60));
        assert!(matches!(missing, Err(Failure::Missing { .. })));
    }

    #[test]
    fn a_program_that_hangs_is_stopped_whether_its_pipes_are_open_or_not() {
        for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
            assert_eq!(shell(script, 100).unwrap_err(), "sh did not answer within 0.1 s, and was stopped");
        }
    }
}
