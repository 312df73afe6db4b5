//! One job, tried in each place that it might run.

use std::cmp::Reverse;

use hourbook_rules::runs::pricing::{Unpriced, price};
use hourbook_types::{Feed, Label, RunRecord, Su, Text, policy::Rate};

use super::{
    History, JobRequest, Objection,
    allocation::Size,
    fit::narrow,
    payer::Payer,
    places::{Place, places},
};

pub(super) struct Trial {
    pub partition: Option<Text>,
    pub qos: Option<Label>,
    pub gpu_type: Option<Label>,
    pub given: Size,
    pub minutes: u32,
    pub cost: Su,
    pub objections: Vec<Objection>,
    pub notes: Vec<String>,
}

impl Trial {
    pub fn object(&mut self, reason: String, mended: Option<JobRequest>) {
        self.objections.push(Objection { reason, mended });
    }
}

impl<H: History> Payer<'_, H> {
    /// Slurm may start a job that lists several QOS in any of them, so the worst one decides.
    pub fn try_job(&self, job: &JobRequest) -> Result<Trial, H::Error> {
        let listed = job.qos.iter().flat_map(|list| list.as_str().split(',')).filter_map(|name| name.parse().ok());
        let trials = listed.map(|qos: Label| self.try_with_one_qos(&job.with(|job| job.qos = Some(qos))));
        let trials = trials.collect::<Result<Vec<_>, _>>()?;
        let mut trial = match trials.into_iter().min_by_key(|trial| Reverse((trial.objections.len(), trial.cost))) {
            Some(worst) => worst,
            None => self.try_with_one_qos(job)?,
        };
        trial.objections.extend(self.shortfalls(job, trial.cost, trial.minutes));
        Ok(trial)
    }

    /// In the dearest place that takes the job or, if none does, in the dearest with the fewest objections.
    fn try_with_one_qos(&self, job: &JobRequest) -> Result<Trial, H::Error> {
        let places = places(&self.policy.admission, &self.unstated, job);
        let mut trials = places.iter().map(|place| self.try_in(place, job)).collect::<Result<Vec<_>, _>>()?;
        trials.sort_by_key(|trial| (trial.objections.len(), -trial.cost));
        let mut trial = trials.remove(0);
        let mut others: Vec<&str> = Vec::new();
        for other in trials.iter().filter(|other| other.objections.is_empty() && other.partition != trial.partition) {
            others.extend(other.partition.as_ref().map(Text::as_str).filter(|name| !others.contains(name)));
        }
        if !others.is_empty() {
            let others = others.join(" or ");
            trial.notes.push(format!("It may run on {others} instead, for no more; the charge follows where it runs."));
        }
        Ok(trial)
    }

    fn try_in(&self, place: &Place, job: &JobRequest) -> Result<Trial, H::Error> {
        let asked = place.asked(job);
        let given = place.given(job, asked);
        let mut trial = Trial {
            partition: place.partition.and_then(|name| name.parse().ok()),
            qos: job.qos.clone(),
            gpu_type: place.shape.gpu_type.clone().or(job.gpu_type.clone()).filter(|_| given.gpus > 0),
            given,
            minutes: 0,
            cost: Su::ZERO,
            objections: place.misfits(&self.policy.admission, job, asked),
            notes: Vec::new(),
        };
        self.gate(place, job, &mut trial)?;
        self.limit_nodes(place, job, asked, &mut trial);
        self.limit_group(place, job, asked, &mut trial)?;
        self.limit_time(place, job, &mut trial);
        self.cost(place, job, &mut trial);
        Ok(trial)
    }

    fn cost(&self, place: &Place, job: &JobRequest, trial: &mut Trial) {
        let mut priced = self.price_as_run(job, trial);
        if priced == Err(Unpriced::NoRate) && trial.gpu_type.is_none() && trial.given.gpus > 0 {
            // The rates go by type and Slurm may give any, so the dearest is assumed.
            let mut dearest = None;
            for name in self.policy.rates.iter().flat_map(|rate| rate.gpu_types.keys()) {
                trial.gpu_type = Some(name.clone());
                dearest = dearest.max(self.price_as_run(job, trial).ok().map(|cost| (cost, name)));
            }
            trial.gpu_type = dearest.map(|(_, name)| name.clone());
            priced = dearest.map(|(cost, _)| cost).ok_or(Unpriced::NoRate);
        }
        match priced {
            Ok(cost) => trial.cost = cost,
            Err(cause) => {
                let remedy = "check its partition, QOS, cluster and GPU type against `hourbook policy show`";
                trial.object(format!("The job has no price on {}, as {cause}; {remedy}.", place.name()), None);
            }
        }
        let any_rate = |test: fn(&Rate) -> bool| self.policy.rates.iter().any(test);
        let Size { nodes, tasks, .. } = trial.given;
        let doubts = [
            (
                job.tasks_per_node.is_some_and(|each| u64::from(each) * nodes > tasks) && !place.is_whole(job),
                "The tasks do not fill --ntasks-per-node on every node. Slurm may give the cores for that many, and charge them.",
            ),
            (
                place.is_whole(job) && place.shape.cores.is_none(),
                "The policy does not say how many cores these nodes have, so whole nodes may cost more.",
            ),
            (
                trial.given.memory_mib.is_none() && any_rate(|rate| !rate.memory_gib.is_zero()),
                "The policy prices memory, and the quote counts none; give a size with --mem.",
            ),
            (any_rate(|rate| !rate.billing.is_zero()), "Slurm's billing figure is taken to be the count of cores."),
        ];
        trial.notes.extend(doubts.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.into()));
    }

    /// Through the report that Slurm would send, so that the quote is the charge.
    fn price_as_run(&self, job: &JobRequest, trial: &Trial) -> Result<Su, Unpriced> {
        let (given, seconds, start) = (trial.given, trial.minutes.saturating_mul(60), self.occasion.now);
        let label = |name: &str| name.parse::<Label>().expect("a plain word");
        let run = RunRecord {
            feed: Feed::Sacct,
            cluster: job.cluster.clone().unwrap_or_else(|| label("(any)")),
            job: None,
            shown: None,
            submit: start,
            other_submit: None,
            start,
            end: None,
            elapsed_seconds: seconds,
            limit_seconds: Some(seconds),
            state: None,
            account: Some(self.name.clone()),
            user: self.occasion.user.clone(),
            partition: trial.partition.clone(),
            // Slurm's own default.
            qos: Some(trial.qos.clone().unwrap_or_else(|| label("normal"))),
            cpus: narrow(given.cpus),
            nodes: Some(narrow(given.nodes)),
            gpus: Some(narrow(given.gpus)),
            gpu_types: trial.gpu_type.iter().map(|name| (name.clone(), narrow(given.gpus))).collect(),
            memory_mib: given.memory_mib,
            billing: Some(given.cpus),
            node_list: None,
            seen_at: None,
            tres: Default::default(),
            earlier_seconds: None,
        };
        price(self.policy, &run, self.day, seconds).map(|priced| priced.amount)
    }
}
