//! The nearest request that would pass: the job mended where it is, or else on another partition.

use hourbook_types::Text;

use super::{History, JobRequest, payer::Payer, places::places};

/// One mend can undo another, as more nodes and a node limit do.
const MAX_MENDS: usize = 8;
const MAX_OTHER_PARTITIONS: usize = 32;

impl<H: History> Payer<'_, H> {
    pub fn nearest(&self, job: &JobRequest) -> Result<Option<JobRequest>, H::Error> {
        if let Some((_, mended)) = self.mend(job.clone())? {
            return Ok(Some(mended));
        }
        let (policy, mut others) = (self.policy, Vec::<&Text>::new());
        let listed = policy.admission.partitions.iter().flat_map(|rules| &rules.names);
        for name in listed.chain(policy.rates.iter().flat_map(|rate| &rate.partitions)) {
            others.extend((others.len() < MAX_OTHER_PARTITIONS && !others.contains(&name)).then_some(name));
        }
        let mut found = Vec::new();
        for name in others {
            let moved = job.with(|job| job.partition = Some(name.clone()));
            if places(&policy.admission, &self.unstated, &moved).iter().any(|place| place.suits_gpus(job)) {
                found.extend(self.mend(moved)?);
            }
        }
        Ok(found.into_iter().min_by_key(|(mends, _)| *mends).map(|(_, job)| job))
    }

    /// A request that was tried and passed, with the number of changes it took.
    fn mend(&self, mut job: JobRequest) -> Result<Option<(usize, JobRequest)>, H::Error> {
        for mends in 0..=MAX_MENDS {
            match self.try_job(&job)?.objections.into_iter().next().map(|objection| objection.mended) {
                None => return Ok(Some((mends, job))),
                Some(Some(mended)) if mended != job => job = mended,
                Some(_) => break,
            }
        }
        Ok(None)
    }
}
