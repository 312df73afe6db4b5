//! One job, tried in each place that it might run.

use std::{cmp::Reverse, collections::BTreeMap};

use hourbook_rules::runs::pricing::{Priced, Unpriced, price};
use hourbook_types::{
    Feed, Label, RunRecord, Su, Text, Unit,
    policy::{Rate, Weights},
};

use super::{
    History, JobRequest, Objection,
    allocation::Size,
    fit::narrow,
    payer::Payer,
    places::{Place, places},
    resources::GpuMix,
};

pub(super) struct Trial {
    pub partition: Option<Text>,
    pub qos: Option<Label>,
    pub given: Size,
    pub gpu_mix: GpuMix,
    pub tres: BTreeMap<Label, u64>,
    pub minutes: u32,
    pub cost: Su,
    pub unit: Unit,
    pub objections: Vec<Objection>,
    pub notes: Vec<String>,
}

impl Trial {
    pub fn object(&mut self, reason: String, mended: Option<JobRequest>) {
        self.objections.push(Objection { reason, mended });
    }

    /// `others` are the job's trials in the other places that take it.
    fn note_choices(&mut self, others: &[Trial]) {
        let partitions = |is_wanted: &dyn Fn(&Trial) -> bool| {
            let mut names: Vec<&str> = Vec::new();
            for other in others.iter().filter(|other| other.partition != self.partition && is_wanted(other)) {
                names.extend(other.partition.as_ref().map(Text::as_str).filter(|name| !names.contains(name)));
            }
            Some(names.join(" or ")).filter(|names| !names.is_empty())
        };
        let alike = partitions(&|other| other.unit == self.unit)
            .map(|names| format!("It may run on {names} instead, for no more; the charge follows where it runs."));
        let unlike = partitions(&|other| other.unit != self.unit)
            .map(|names| format!("It may run on {names} instead, and then draws on another unit than {}.", self.unit));
        let differs =
            |other: &Trial| other.partition == self.partition && (other.given, other.cost) != (self.given, self.cost);
        let by_node =
            "The partition has several kinds of node, and the quote is for the dearest; -C or a GPU's type chooses.";
        let by_node = others.iter().any(differs).then(|| by_node.into());
        self.notes.extend([alike, unlike, by_node].into_iter().flatten());
    }
}

impl<H: History> Payer<'_, H> {
    /// Slurm may start a job in any place that takes it, and in any QOS that it lists, so the worst of them decides.
    pub fn try_job(&self, job: &JobRequest) -> Result<Trial, H::Error> {
        let listed = job.qos.iter().flat_map(|list| list.as_str().split(',')).filter_map(|name| name.parse().ok());
        let mut choices = Vec::from_iter(listed.map(|qos: Label| job.with(|job| job.qos = Some(qos))));
        choices.extend(choices.is_empty().then(|| job.clone()));
        let mut outcomes = Vec::new();
        for choice in &choices {
            let mut trials = self.try_with_one_qos(choice)?;
            let shortfalls = trials.iter().map(|trial| self.shortfalls(job, trial)).collect::<Result<Vec<_>, _>>()?;
            let by_place = shortfalls.into_iter().enumerate();
            let worst = by_place.min_by_key(|(place, shortfalls)| Reverse((shortfalls.len(), trials[*place].cost)));
            let (place, shortfalls) = worst.expect("a job has a place");
            let mut trial = trials.remove(place);
            trials.retain(|other| other.objections.is_empty());
            trials.sort_by_key(|other| -other.cost);
            trial.note_choices(&trials);
            outcomes.push((trial, shortfalls));
        }
        let worst = outcomes
            .into_iter()
            .min_by_key(|(it, shortfalls)| Reverse((it.objections.len(), shortfalls.len(), it.cost)));
        let (mut trial, shortfalls) = worst.expect("a job has a QOS");
        trial.objections.extend(shortfalls);
        Ok(trial)
    }

    /// In the places that take the job or, if none does, in those with the fewest objections.
    fn try_with_one_qos(&self, job: &JobRequest) -> Result<Vec<Trial>, H::Error> {
        let places = places(&self.policy.admission, &self.unstated, job);
        let mut trials = places.iter().map(|place| self.try_in(place, job)).collect::<Result<Vec<_>, _>>()?;
        let fewest = trials.iter().map(|trial| trial.objections.len()).min();
        trials.retain(|trial| Some(trial.objections.len()) == fewest);
        Ok(trials)
    }

    fn try_in(&self, place: &Place, job: &JobRequest) -> Result<Trial, H::Error> {
        let asked = place.asked(job);
        let (given, doubts) = place.given(job, asked);
        let mut trial = Trial {
            partition: place.partition.and_then(|name| name.parse().ok()),
            qos: job.qos.clone(),
            given,
            gpu_mix: GpuMix::new(),
            tres: place.other_tres(job, given),
            minutes: 0,
            cost: Su::ZERO,
            unit: self.policy.first_unit(),
            objections: place.misfits(&self.policy.admission, job, asked),
            notes: Vec::new(),
        };
        self.gate(place, job, &mut trial)?;
        self.limit_nodes(place, job, asked, &mut trial);
        self.limit_group(place, job, asked, &mut trial)?;
        self.limit_time(place, job, &mut trial);
        trial.notes.extend(doubts.into_iter().map(|doubt| doubt.note().into()));
        self.cost(place, job, &mut trial);
        Ok(trial)
    }

    /// With the dearest GPUs that Slurm may give it.
    fn cost(&self, place: &Place, job: &JobRequest, trial: &mut Trial) {
        let all_weights = || self.policy.rates.iter().flat_map(Rate::weights);
        let priced = |mix: GpuMix| (self.price_as_run(job, trial, &mix), mix);
        let mut prices = Vec::from_iter(place.gpu_mixes(job, trial.given).into_iter().map(priced));
        let goes_by_type = prices.iter().any(|(price, _)| *price != prices[0].0);
        if matches!(&prices[..], [(Err(Unpriced::NoRate), mix)] if mix.is_empty()) && trial.given.gpus > 0 {
            // The rates go by type, and the policy does not say which are there.
            let types = all_weights().flat_map(|weights| weights.gpu_types.keys());
            let typed = types.map(|name| priced([(name.clone(), narrow(trial.given.gpus))].into()));
            prices.extend(typed.filter(|(price, _)| price.is_ok()));
        }
        let (price, mix) =
            prices.into_iter().max_by_key(|(price, mix)| (price.ok(), mix.clone())).expect("it has a mix");
        trial.gpu_mix = mix;
        match price {
            Ok(Priced { amount, unit }) => (trial.cost, trial.unit) = (amount, unit),
            Err(cause) => {
                let remedy = "check its partition, QOS, cluster and GPU type against `hourbook policy show`";
                trial.object(format!("The job has no price on {}, as {cause}; {remedy}.", place.name()), None);
            }
        }
        let any_rate = |test: fn(Weights) -> bool| all_weights().any(test);
        let doubts = [
            (
                goes_by_type,
                "The nodes have several types of GPU, and the quote is for the dearest; name one to be sure.",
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
    fn price_as_run(&self, job: &JobRequest, trial: &Trial, gpu_mix: &GpuMix) -> Result<Priced, Unpriced> {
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
            gpu_types: gpu_mix.clone(),
            memory_mib: given.memory_mib,
            billing: Some(given.cpus),
            node_list: None,
            seen_at: None,
            tres: trial.tres.iter().map(|(name, count)| (name.clone(), Some(*count))).collect(),
            earlier_seconds: None,
            cpu_used: None,
            mib_used: None,
        };
        price(self.policy, &run, self.day, seconds)
    }
}
