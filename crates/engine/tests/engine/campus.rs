//! Makes up what really happened on a campus, and then what Slurm's feeds would say of it.

use hourbook_rules::{Command, Grant, Nodes, Purchase, Request};
use hourbook_types::{Feed, Instant, JobId, RunRecord};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::{
    ledger::{DAY, HOUR, ask, at, hour, keyed, reject, report, running, the},
    model::{Credit, Deposit, LABS, Ran, day},
};

/// Every job has ended by this day, apart from one that never reports its end.
pub const PRESENT_DAY: i64 = 430;

/// What sacct says of one part of a run.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Row {
    Nothing,
    Whole,
    AlsoClipped,
    // The rest lack something that only the part's message has.
    FewColumns,
    RawIdOnly,
    ShownIdOnly,
    AmbiguousTime,
}

#[derive(Debug, Clone)]
struct Part {
    seconds: i64,
    row: Row,
    message_lost: bool,
}

#[derive(Debug, Clone)]
struct Execution {
    wait_seconds: i64,
    /// More than one if it was resized. Each has half the CPUs of the one before.
    parts: Vec<Part>,
    suspended: bool,
    start_heard: bool,
    seen_running: bool,
}

#[derive(Debug, Clone)]
pub struct Job {
    lab: &'static str,
    user: &'static str,
    partition: &'static str,
    high: bool,
    is_task: bool,
    submit: i64,
    cpus: u32,
    /// More than one if it was requeued.
    executions: Vec<Execution>,
}

#[derive(Debug, Clone)]
pub struct Campus {
    jobs: Vec<Job>,
    pub deposits: Vec<Deposit>,
}

pub fn campus() -> impl Strategy<Value = Campus> {
    use Row::*;
    let row =
        select(&[Nothing, Nothing, Whole, Whole, AlsoClipped, FewColumns, RawIdOnly, ShownIdOnly, AmbiguousTime][..]);
    let part =
        (4..20 * HOUR, row, any::<bool>()).prop_map(|(seconds, row, message_lost)| Part { seconds, row, message_lost });
    let parts = prop_oneof![vec(part.clone(), 1), vec(part, 1..=3)];
    let execution = (prop_oneof![Just(0), 1..600_i64], parts, any::<[bool; 3]>()).prop_map(
        |(wait_seconds, parts, [suspended, start_heard, seen_running])| Execution {
            wait_seconds,
            parts,
            suspended,
            start_heard,
            seen_running,
        },
    );
    let names = (select(&LABS[..]), select(&["ada", "bo"][..]), select(&["standard", "standard", "gpu", "free"][..]));
    let job = (names, any::<[bool; 2]>(), 0..420 * DAY, 4..1_500_u32, vec(execution, 1..=2)).prop_map(
        |((lab, user, partition), [high, is_task], submit, cpus, executions)| Job {
            lab,
            user,
            partition,
            high,
            is_task,
            submit,
            cpus,
            executions,
        },
    );
    let credit = prop_oneof![
        Just(Credit::Grant),
        (1..300_i64).prop_map(Credit::GrantForDays),
        Just(Credit::Purchase),
        Just(Credit::Hardware)
    ];
    let deposit = (select(&LABS[..]), credit, 1..5_i64, 0..600_i64).prop_map(|(lab, credit, size, day)| Deposit {
        lab,
        credit,
        size,
        day,
    });
    (vec(job, 6..14), vec(deposit, 0..6)).prop_map(|(jobs, deposits)| Campus { jobs, deposits })
}

impl Campus {
    /// The runs as they were, and every request that tells of them.
    pub fn tell(&self) -> (Vec<Ran>, Vec<Request>) {
        let (mut truth, mut reports) = (Vec::new(), Vec::new());
        for (number, job) in (0..).zip(&self.jobs) {
            let mut submit = job.submit;
            for execution in &job.executions {
                // Two clusters use the same ids, which lie across the edge of a page of the index.
                let base = RunRecord {
                    cluster: the(["hpc", "annex"][number as usize % 2]),
                    shown: job.is_task.then_some(JobId::Task(100, number / 2)),
                    account: Some(the(job.lab)),
                    user: Some(the(job.user)),
                    partition: Some(the(job.partition)),
                    qos: Some(the(if job.high { "high" } else { "normal" })),
                    gpus: Some(if job.partition == "gpu" { 2 } else { 0 }),
                    start: at(submit + execution.wait_seconds),
                    ..hour(125 + number / 2, submit, job.cpus)
                };
                submit = execution.tell(job, &base, &mut truth, &mut reports);
            }
        }
        reports.push(running(RunRecord { account: Some(the(LABS[0])), ..hour(900, PRESENT_DAY * DAY, 3) }));
        let deposits = self.deposits.iter().enumerate().map(|(key, deposit)| keyed(&key.to_string(), order(deposit)));
        (truth, reports.into_iter().map(report).chain(deposits).chain([reject("{")]).collect())
    }
}

impl Execution {
    /// Returns when it ended.
    fn tell(&self, job: &Job, base: &RunRecord, truth: &mut Vec<Ran>, reports: &mut Vec<RunRecord>) -> i64 {
        let (first_start, is_whole) = (base.start - at(0), self.parts.len() == 1);
        reports.extend(self.start_heard.then(|| running(RunRecord { feed: Feed::Message, ..base.clone() })));
        let mut start = first_start;
        for (place, part) in self.parts.iter().enumerate() {
            let (end, is_last) = (start + part.seconds, place + 1 == self.parts.len());
            let paused = if self.suspended && is_whole && part.row != Row::Nothing { part.seconds / 3 } else { 0 };
            let (cpus, gpus, seconds) = (job.cpus >> place, base.gpu_count(), part.seconds - paused);
            let Job { lab, user, partition, high, .. } = *job;
            truth.push(Ran { lab, user, partition, high, start, seconds, cpus: cpus.into(), gpus: gpus.into() });

            let state = Some(the(if is_last { "COMPLETED" } else { "RESIZING" }));
            let ended = RunRecord { end: Some(at(end)), cpus, state, ..base.clone() };
            let row = RunRecord {
                submit: if place == 0 { base.submit } else { at(start) },
                elapsed_seconds: (end - first_start - paused) as u32,
                ..ended.clone()
            };
            reports.extend(self.seen_running.then(|| running(row.clone())));
            reports.extend(rows(part, row, is_whole));
            if !(part.message_lost && matches!(part.row, Row::Whole | Row::AlsoClipped)) {
                let (start, elapsed_seconds) = if is_last { (start, (end - first_start) as u32) } else { (end, 0) };
                reports.push(RunRecord { feed: Feed::Message, start: at(start), elapsed_seconds, ..ended });
            }
            start = end;
        }
        start
    }
}

fn rows(part: &Part, row: RunRecord, is_whole: bool) -> Vec<RunRecord> {
    let early = |instant: Instant| instant.plus_seconds(-HOUR);
    match part.row {
        Row::Nothing => vec![],
        Row::AlsoClipped => {
            let (end, edge) = (row.end.unwrap(), row.end.unwrap().plus_seconds(-part.seconds / 2));
            let before = RunRecord { end: Some(edge), elapsed_seconds: (edge - row.start) as u32, ..row.clone() };
            vec![before, RunRecord { start: edge, elapsed_seconds: (end - edge) as u32, ..row.clone() }, row]
        }
        Row::FewColumns => vec![RunRecord { gpus: None, qos: None, partition: None, user: None, ..row }],
        Row::RawIdOnly => vec![RunRecord { shown: None, ..row }],
        Row::ShownIdOnly if row.shown.is_some() => vec![RunRecord { job: None, ..row }],
        Row::AmbiguousTime if is_whole => {
            let (submit, start, end) = (early(row.submit), early(row.start), row.end.map(early));
            vec![RunRecord { submit, other_submit: Some(row.submit), start, end, ..row }]
        }
        Row::AmbiguousTime => vec![RunRecord { submit: early(row.submit), other_submit: Some(row.submit), ..row }],
        _ => vec![row],
    }
}

fn order(deposit: &Deposit) -> Request {
    let (lab, amount, at) = (the(deposit.lab), the(&deposit.amount().to_string()), Some(day(deposit.day)));
    ask(match deposit.credit {
        Credit::Grant => Command::Grant(lab, Grant { amount, at, ..Grant::default() }),
        Credit::GrantForDays(days) => {
            Command::Grant(lab, Grant { amount, at, expires: Some(day(deposit.day + days)), ..Grant::default() })
        }
        Credit::Purchase => Command::Purchase(lab, Purchase { amount, at, ..Purchase::default() }),
        Credit::Hardware => Command::AddHardware(
            lab,
            Box::new(Nodes { nodes: deposit.size as u32, cores_per_node: 1, at, ..Nodes::default() }),
        ),
    })
}
