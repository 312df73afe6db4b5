//! Events on their way out, in numbered files of one a line. A file is removed once all of it is delivered.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use hourbook_types::RunRecord;

use crate::home::replace;

/// Some weeks of polls. Past it the sweep is left to book what happens.
const MAX_FILES: usize = 200_000;
const MAX_EVENTS: usize = 4_096;

pub struct Spool(pub PathBuf);

impl Spool {
    /// Only one thread may add.
    pub fn add(&self, events: &[&RunRecord]) -> anyhow::Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let numbers = self.numbers()?;
        ensure!(numbers.len() < MAX_FILES, "the spool {} is full; mend the delivery of events", self.0.display());
        for (number, events) in (numbers.last().map_or(1, |last| last + 1)..).zip(events.chunks(MAX_EVENTS)) {
            let lines = events.iter().map(|event| Ok(serde_json::to_string(event)? + "\n"));
            replace(&self.path(number), lines.collect::<anyhow::Result<String>>()?.as_bytes())?;
        }
        Ok(())
    }

    /// Hands over all that is there, oldest first, and returns how many events that was.
    pub fn drain(&self, mut deliver: impl FnMut(Vec<RunRecord>) -> anyhow::Result<()>) -> anyhow::Result<usize> {
        let (mut files, mut count) = (self.numbers()?.into_iter().map(|number| self.path(number)).peekable(), 0);
        while files.peek().is_some() {
            let (mut events, mut taken) = (Vec::new(), Vec::new());
            while let Some(path) = files.next_if(|_| events.len() < MAX_EVENTS) {
                if let Some(more) = read_or_set_aside(&path)? {
                    events.extend(more);
                    taken.push(path);
                }
            }
            count += events.len();
            deliver(events)?;
            taken.iter().try_for_each(fs::remove_file)?;
        }
        Ok(count)
    }

    fn path(&self, number: u64) -> PathBuf {
        self.0.join(format!("{number:012}.jsonl"))
    }

    fn numbers(&self) -> anyhow::Result<Vec<u64>> {
        let mut numbers = Vec::new();
        for entry in fs::read_dir(&self.0).with_context(|| format!("cannot read {}", self.0.display()))? {
            let name = entry?.file_name();
            numbers.extend(name.to_str().and_then(|name| name.strip_suffix(".jsonl")?.parse::<u64>().ok()));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }
}

/// One damaged file must not hold up the rest.
fn read_or_set_aside(path: &Path) -> anyhow::Result<Option<Vec<RunRecord>>> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let events: Result<_, _> = serde_json::Deserializer::from_slice(&bytes).into_iter().collect();
    if let Err(cause) = &events {
        let aside = path.with_extension(format!("{}.damaged", crate::slurm::now().epoch_seconds()));
        fs::rename(path, &aside)?;
        tracing::error!(%cause, "set {} aside; the sweep will book its jobs", aside.display());
    }
    Ok(events.ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(job: u32) -> RunRecord {
        let time = "2026-01-01T00:00:00Z";
        let event = serde_json::json!({
            "feed": "sacct", "cluster": "lab", "job": job, "submit": time, "start": time, "elapsed_seconds": 0, "cpus": 1
        });
        serde_json::from_value(event).unwrap()
    }

    #[test]
    fn events_stay_until_delivered_and_a_damaged_file_holds_up_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let (spool, events) = (Spool(folder.path().into()), Vec::from_iter((1..=5_000).map(event)));
        spool.add(&[&event(0)]).unwrap();
        spool.add(&Vec::from_iter(&events)).unwrap();
        assert!(spool.drain(|_| anyhow::bail!("away")).is_err());
        fs::write(spool.path(1), "{\"feed\":").unwrap();
        let mut delivered = Vec::new();
        assert_eq!(
            spool
                .drain(|more| {
                    delivered.extend(more);
                    Ok(())
                })
                .unwrap(),
            5_000
        );
        assert_eq!(delivered, events);
        assert_eq!((spool.drain(|_| panic!()).unwrap(), fs::read_dir(folder.path()).unwrap().count()), (0, 1));
    }
}
