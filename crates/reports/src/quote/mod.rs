//! What a job would be given, what it would cost, and whether it may run.

mod allocation;
mod cores;
mod fit;
mod history;
mod limits;
mod memory;
mod nearest;
mod payer;
mod places;
mod request;
mod resources;
pub mod snapshot;
mod trial;

use std::collections::BTreeMap;

use hourbook_rules::State;
use hourbook_types::{AccountName, Day, Instant, Label, Su, Text, Unit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::{fit::narrow, payer::Payer};
pub use self::{
    history::{History, Ranks},
    limits::whole_minutes,
    request::{JobRequest, Memory, Per, TimeLimit, clock},
};

/// Who asks, and when.
#[derive(Debug, Clone)]
pub struct Occasion {
    /// Without one, the rules about members are passed over.
    pub user: Option<Text>,
    /// As this day begins, rather than now.
    pub at: Option<Day>,
    pub now: Instant,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Quote {
    /// Under its present name.
    pub account: AccountName,
    pub allowed: bool,
    /// The charge if it runs to its time limit; 0 if it has no price.
    pub cost: Su,
    /// What the account has for new jobs, or what the user's cap leaves if that is less.
    pub available: Su,
    /// The dearest of those where it may run.
    pub partition: Option<Text>,
    pub qos: Option<Label>,
    pub nodes: u32,
    pub cpus: u32,
    pub gpus: u32,
    pub gpu_type: Option<Label>,
    /// Over all its nodes; null if neither the job nor the policy says.
    pub memory_mib: Option<u64>,
    /// Licences and generic resources other than GPUs, such as `gres/nvme`. Left out if it has none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = Object)]
    pub tres: BTreeMap<Label, u64>,
    pub limit_seconds: u32,
    /// Every reason against it; none if it is allowed.
    pub reasons: Vec<String>,
    /// The nearest request that passes, as sbatch's flags; null if this one does, or none was found.
    pub nearest: Option<String>,
    /// What that request would cost, in its own unit. Left out if there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nearest_cost: Option<Credit>,
    /// What the quote assumed, and what else bears on the job.
    pub notes: Vec<String>,
    /// What `cost` and `available` are in. Left out for SU.
    #[serde(default, skip_serializing_if = "Unit::is_su")]
    pub unit: Unit,
}

struct Objection {
    reason: String,
    /// The job with the least change that answers it.
    mended: Option<JobRequest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Credit {
    pub amount: Su,
    pub unit: Unit,
}

/// It fails only if `history` does.
pub fn quote<H: History>(state: &State, job: &JobRequest, occasion: &Occasion, history: &H) -> Result<Quote, H::Error> {
    let account = job.account.clone().unwrap_or(AccountName::NONE);
    let payer = Payer::new(state, &account, occasion, history);
    let (trial, mut reasons) = (payer.try_job(job)?, payer.bars());
    let nearest = if reasons.is_empty() && !trial.objections.is_empty() { payer.nearest(job)? } else { None };
    let nearest_cost = nearest.as_ref().map(|job| payer.try_job(job)).transpose()?;
    reasons.extend(trial.objections.into_iter().map(|objection| objection.reason));
    Ok(Quote {
        account: payer.name.clone(),
        allowed: reasons.is_empty(),
        cost: trial.cost,
        available: payer.available(trial.unit)?,
        nearest_cost: nearest_cost.map(|tried| Credit { amount: tried.cost, unit: tried.unit }),
        partition: trial.partition,
        qos: trial.qos,
        nodes: narrow(trial.given.nodes),
        cpus: narrow(trial.given.cpus),
        gpus: narrow(trial.given.gpus),
        gpu_type: trial.gpu_mix.keys().next().filter(|_| trial.gpu_mix.len() == 1).cloned(),
        memory_mib: trial.given.memory_mib,
        tres: trial.tres,
        limit_seconds: trial.minutes.saturating_mul(60),
        reasons,
        nearest: nearest.map(|job| job.flags()),
        notes: trial.notes,
        unit: trial.unit,
    })
}
