//! The year as `sacct -a -D -P --noconvert` prints it, with `-X` or with steps.

use std::{
    fmt::{self, Display},
    io::{self, BufWriter, Write},
};

use jiff::{Timestamp, tz::TimeZone};

use crate::{CLUSTER, Campus, Job, Outcome, Shape, Totals, dice::Dice, job::optional};

const HEADER: &str = "Cluster|JobID|JobIDRaw|User|Account|Partition|QOS|State|Submit|Start|End|ElapsedRaw|\
    TimelimitRaw|NNodes|AllocCPUS|NodeList|AllocTRES";
const MEASURES_STREAM: u8 = 200;

/// How a dump spells its times.
#[derive(Debug, Clone)]
pub enum Times {
    /// `2026-01-30T08:00:00`, as sacct does unless told otherwise.
    Local(TimeZone),
    /// As under `SLURM_TIME_FORMAT=%s`.
    Epoch,
}

impl Default for Times {
    /// Local, in the zone of the `hpc3` policy.
    fn default() -> Self {
        Self::Local(TimeZone::get("America/Los_Angeles").expect("the zones are bundled"))
    }
}

impl Times {
    fn spell(&self, time: Option<Timestamp>, missing: &'static str) -> impl Display {
        fmt::from_fn(move |f| match (time, self) {
            (None, _) => f.write_str(missing),
            (Some(time), Self::Local(zone)) => zone.to_datetime(time).fmt(f),
            (Some(time), Self::Epoch) => time.as_second().fmt(f),
        })
    }
}

impl Campus {
    /// A header and a row for every job. Returns the totals of what it wrote.
    pub fn write_sacct(&self, out: impl Write, times: &Times) -> io::Result<Totals> {
        let (mut out, mut totals) = (BufWriter::new(out), Totals::default());
        writeln!(out, "{HEADER}")?;
        for job in self.jobs() {
            write_row(&mut out, &job, times, "", "")?;
            totals.add(&job);
        }
        out.flush()?;
        Ok(totals)
    }

    /// The jobs that ended from `since` on, each with a batch step that says what it used.
    pub fn write_sacct_with_steps(&self, out: impl Write, times: &Times, since: Timestamp) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        writeln!(out, "{}", HEADER.replace("|NNodes", "|TotalCPU|MaxRSS|NTasks|NNodes"))?;
        for job in self.jobs().filter(|job| job.end >= since) {
            if !job.ran() || job.outcome == Outcome::Running {
                write_row(&mut out, &job, times, "", "00:00:00|||")?;
                continue;
            }
            let mut dice = Dice::new(job.id, MEASURES_STREAM);
            let [cpu, memory] =
                [[(7, 800..=999), (3, 10..=500)], [(3, 600..=950), (7, 10..=400)]].map(|bars| dice.spread(&bars));
            let seconds = job.shape.cpus * job.elapsed_seconds() * cpu / 1_000;
            let time = format!(
                "{}-{:02}:{:02}:{:02}",
                seconds / 86_400,
                seconds / 3_600 % 24,
                seconds / 60 % 60,
                seconds % 60
            );
            let kib = (job.shape.memory_gib << 20) * memory / 1_000;
            write_row(&mut out, &job, times, "", &format!("{time}|||"))?;
            write_row(&mut out, &job, times, ".batch", &format!("{time}|{kib}K|1|"))?;
        }
        out.flush()
    }
}

fn write_row(out: &mut impl Write, job: &Job, times: &Times, step: &str, measured: &str) -> io::Result<()> {
    let Shape { partition, qos, cpus, nodes, memory_gib, gpus } = job.shape;
    match job.task {
        Some((array, task)) => write!(out, "{CLUSTER}|{array}_{task}{step}|")?,
        None => write!(out, "{CLUSTER}|{}{step}|", job.id)?,
    }
    let canceller = matches!(job.outcome, Outcome::Cancelled | Outcome::CancelledPending).then(|| job.user_id());
    write!(
        out,
        "{}{step}|{}|{}|{partition}|{qos}|{}{}|{}|{}|{}|{}|{}|{measured}{nodes}|",
        job.id,
        job.user(),
        job.account.name,
        job.state(),
        optional(canceller, |f, id| write!(f, " by {id}")),
        times.spell(Some(job.submit), ""),
        times.spell(job.ran().then_some(job.start), "None"),
        times.spell((job.outcome != Outcome::Running).then_some(job.end), "Unknown"),
        job.elapsed_seconds(),
        job.limit_seconds / 60,
    )?;
    if !job.ran() {
        return writeln!(out, "0|None assigned|");
    }
    writeln!(
        out,
        "{cpus}|{}|{}cpu={cpus},{}mem={}M,node={nodes}",
        job.node_list(),
        optional(Some(job.shape.billing()).filter(|billing| *billing > 0), |f, rate| write!(f, "billing={rate},")),
        optional(gpus, |f, (model, count)| write!(f, "gres/gpu:{model}={count},gres/gpu={count},")),
        memory_gib * 1_024,
    )
}
