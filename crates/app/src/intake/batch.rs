//! Books rows from any feed: reports go to the ledger, and bad rows are kept and recorded.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use hourbook_api::RejectedRow;
use hourbook_engine::{
    Chain, DryRun, Engine, Error, Lane, Outcome, Queued, Settle,
    repeats::{Findings, MANY, Namesake, Screening, Twin, Witness},
};
use hourbook_reports::tally::Tally;
use hourbook_rules::{Command, Rejection, Repetition, Request, Source, State};
use hourbook_slurm::{Rejected, Row};
use hourbook_types::{Digest, Label, RunRecord, Text, Zone};

use crate::Result;

const MAX_BATCH_ROWS: usize = 4_096;
const MAX_BATCH_REJECTED_BYTES: usize = 32 << 20;
/// One is being synced and one decided, so a third must be there to follow.
pub const BATCHES_UNDER_WAY: usize = 3;
pub const REJECTIONS_SHOWN: usize = 20;

/// Rows on their way in, in the order they were read.
#[derive(Default)]
pub struct Batch {
    pub(super) rows: Vec<(Source, Row)>,
    pub rejected: usize,
    rejected_bytes: usize,
    pub(super) skipped: u64,
}

impl Batch {
    pub fn with_room() -> Self {
        Self { rows: Vec::with_capacity(MAX_BATCH_ROWS), ..Self::default() }
    }

    pub fn push(&mut self, source: Source, row: Row) {
        match &row {
            Row::NotARun => return self.skipped += 1,
            Row::Rejected(rejected) => {
                self.rejected += 1;
                self.rejected_bytes += rejected.bytes.len();
            }
            Row::Report(_) => {}
        }
        self.rows.push((source, row));
    }

    pub fn is_full(&self) -> bool {
        self.rows.len() >= MAX_BATCH_ROWS || self.rejected_bytes >= MAX_BATCH_REJECTED_BYTES
    }

    pub fn has_reports(&self) -> bool {
        self.rows.len() > self.rejected
    }

    pub(super) fn reports(&self) -> Vec<&RunRecord> {
        self.rows
            .iter()
            .filter_map(|(_, row)| if let Row::Report(report) = row { Some(report) } else { None })
            .collect()
    }

    pub fn first_rejected(&self) -> Option<RejectedRow> {
        self.rows.iter().find_map(|(source, row)| match row {
            Row::Rejected(rejected) => Some(RejectedRow { place: place(Some(source)), cause: rejected.cause.clone() }),
            _ => None,
        })
    }
}

pub enum Sent<'a> {
    Queued(Queued<'a>),
    Answered(Vec<Request>, Vec<Outcome>),
}

pub struct Intake<'a> {
    engine: &'a Engine,
    actor: Text,
    /// How the rows were read, which a retry must know.
    reading: (Option<Text>, Option<Label>),
    rehearsal: Option<DryRun>,
    chain: Chain,
    /// What screening found of the rows that are being booked.
    pub findings: Findings,
    /// Known runs whose times were corrected.
    pub retimed: u64,
    pub tally: Tally,
    /// The first few.
    pub rejections: Vec<RejectedRow>,
}

impl<'a> Intake<'a> {
    pub fn new(engine: &'a Engine, actor: Text, zone: Option<&Zone>, cluster: Option<Label>) -> Self {
        let reading = (zone.map(|zone| Text::fitted(&zone.to_string())), cluster);
        Self {
            engine,
            actor,
            reading,
            rehearsal: None,
            chain: Chain::default(),
            findings: Findings::default(),
            retimed: 0,
            tally: Tally::default(),
            rejections: Vec::new(),
        }
    }

    /// From here on nothing reaches the ledger.
    pub fn rehearse(&mut self) -> Result<(), Error> {
        self.rehearsal = Some(self.engine.rehearse()?);
        Ok(())
    }

    pub fn state(&self) -> Arc<State> {
        self.rehearsal.as_ref().map_or_else(|| self.engine.state(), |dry| dry.state().clone())
    }

    pub fn screen(&mut self, screening: &mut Screening, reports: &[&RunRecord]) -> Result<(), Error> {
        match &mut self.rehearsal {
            Some(rehearsal) => rehearsal.screen(screening, reports),
            None => self.engine.screen(screening, reports),
        }
    }

    pub fn book_live(&mut self, batch: Batch, settle: Settle, namesakes: &AtomicU64) -> Result<(), Error> {
        self.send_live(batch, settle, namesakes)?.map_or(Ok(()), |sent| self.count(sent))
    }

    /// For messages and events. They cannot be refused, so once `namesakes` are many, each further one is rejected.
    pub fn send_live(
        &mut self,
        mut batch: Batch,
        settle: Settle,
        namesakes: &AtomicU64,
    ) -> Result<Option<Sent<'a>>, Error> {
        let mut screening = Screening::new(Witness::Live);
        if batch.has_reports() {
            self.screen(&mut screening, &batch.reports())?;
        }
        self.findings = screening.finish();
        if let Some(found) = self.findings.namesake.take() {
            let runs = namesakes.fetch_add(found.runs, Ordering::Relaxed) + found.runs;
            let cause = Namesake { runs, ..found }.to_string();
            for (_, row) in batch.rows.iter_mut().filter(|_| runs >= MANY) {
                if let Row::Report(report) = row
                    && let Some(Twin::OnCluster(_)) = self.findings.twin_of(report)
                {
                    *row = refused(report, cause.clone());
                }
            }
        }
        self.send(batch, settle)
    }

    fn book(&mut self, batch: Batch, settle: Settle) -> Result<(), Error> {
        self.send(batch, settle)?.map_or(Ok(()), |sent| self.count(sent))
    }

    /// Each is queued before earlier answers are counted, so that the writer never waits. None is settled.
    pub fn book_all(&mut self, batches: impl IntoIterator<Item = Batch>) -> Result<(), Error> {
        let mut under_way = VecDeque::new();
        let sent = batches.into_iter().try_for_each(|batch| {
            under_way.extend(self.send(batch, Settle::Later)?);
            let is_enough = under_way.len() == BATCHES_UNDER_WAY;
            under_way.pop_front_if(|_| is_enough).map_or(Ok(()), |sent| self.count(sent))
        });
        // What is queued is booked even after a failure, and so must be counted.
        under_way.into_iter().map(|sent| self.count(sent)).fold(sent, Result::and)
    }

    /// `None` if it has no rows.
    fn send(&mut self, batch: Batch, settle: Settle) -> Result<Option<Sent<'a>>, Error> {
        self.tally.skipped += batch.skipped;
        let mut requests = Vec::with_capacity(batch.rows.len());
        for (source, row) in batch.rows {
            let command = match row {
                Row::Report(report) => match self.findings.twin_of(&report) {
                    Some(Twin::Stands) => {
                        self.tally.duplicates += 1;
                        continue;
                    }
                    // A charge is taken back only for another, and not for the start that comes before that.
                    Some(twin @ Twin::Mistimed { has_ended, .. }) if report.end.is_some() || !has_ended => {
                        requests.extend(retiming(twin, report).into_iter().map(|command| {
                            let source = matches!(command, Command::Report(_)).then(|| source.clone());
                            Request { actor: self.actor.clone(), source, command }
                        }));
                        continue;
                    }
                    Some(Twin::Mistimed { .. } | Twin::OnCluster(_)) | None => Command::report(report),
                },
                Row::Rejected(rejected) => self.rejection(&source, rejected)?,
                Row::NotARun => continue,
            };
            requests.push(Request { actor: self.actor.clone(), source: Some(source), command });
        }
        Ok(match &mut self.rehearsal {
            _ if requests.is_empty() => None,
            Some(rehearsal) => Some(rehearsal.submit(&requests).map(|outcomes| Sent::Answered(requests, outcomes))?),
            None => Some(Sent::Queued(self.engine.queue_in(&self.chain, Lane::Bulk, requests, settle)?)),
        })
    }

    /// Waits until the batch is durable.
    pub fn count(&mut self, sent: Sent) -> Result<(), Error> {
        let (requests, outcomes) = match sent {
            Sent::Queued(queued) => queued.wait().map(|receipt| (receipt.requests, receipt.outcomes))?,
            Sent::Answered(requests, outcomes) => (requests, outcomes),
        };
        // The ledger may refuse a report that read well. It is then kept like any other bad row.
        let (mut rejections, mut was_retimed) = (Batch::default(), false);
        for (request, outcome) in requests.into_iter().zip(outcomes) {
            let withdraws = matches!(request.command, Command::Withdraw(_))
                && outcome.as_ref().is_ok_and(|it| it.appended().is_some());
            let is_retimed = std::mem::replace(&mut was_retimed, withdraws);
            let Command::Report(report) = request.command else { continue };
            match (request.source, outcome) {
                (_, Ok(_)) if is_retimed => {
                    (self.retimed, self.tally.adjusted) = (self.retimed + 1, self.tally.adjusted + 1)
                }
                (_, Ok(decision)) => self.tally.count(&decision),
                (Some(source), Err(refusal)) => rejections.push(source, refused(&report, refusal.to_string())),
                (None, Err(_)) => {}
            }
        }
        self.book(rejections, Settle::Later)
    }

    fn rejection(&mut self, source: &Source, Rejected { cause, bytes }: Rejected) -> Result<Command, Error> {
        let id = if self.rehearsal.is_some() {
            Digest([0; 32])
        } else {
            self.engine.folder().keep_rejected(source, &bytes)?
        };
        let (timezone, cluster) = self.reading.clone();
        let rejection = Rejection { id, cause: Text::fitted(&cause), timezone, cluster };
        self.tally.rejected += 1;
        if self.rejections.len() < REJECTIONS_SHOWN {
            self.rejections.push(RejectedRow { place: place(Some(source)), cause });
        }
        Ok(Command::Reject(rejection))
    }
}

fn refused(report: &RunRecord, cause: String) -> Row {
    Row::Rejected(Rejected { cause, bytes: serde_json::to_vec(report).expect("every report has a JSON form") })
}

/// The commands that book a report in the place of its twin. They go in one batch, so that the run is never in the books
/// twice, nor missing, nor on an account that an admin had moved it from.
pub(super) fn retiming(twin: &Twin, right: RunRecord) -> Vec<Command> {
    let Twin::Mistimed { cluster, run, moved_to, .. } = twin else { return vec![Command::report(right)] };
    let reason = Text::fitted("it was booked with its times in the wrong zone");
    let withdrawal = Repetition { cluster: cluster.clone(), run: *run, retimed_as: Some(right.key()), reason };
    let reason = Text::fitted("it had been moved before its times were corrected");
    let move_again =
        moved_to.clone().map(|to| Command::MoveCharge { cluster: cluster.clone(), run: right.key(), to, reason });
    [Command::Withdraw(withdrawal), Command::report(right)].into_iter().chain(move_again).collect()
}

pub fn place(source: Option<&Source>) -> String {
    match source {
        Some(Source::File { name, line }) => format!("{name}, line {line}"),
        Some(Source::Kafka(at)) => format!("topic {}, partition {}, offset {}", at.topic, at.partition, at.offset),
        Some(Source::Key(_)) | None => "a request".into(),
    }
}
