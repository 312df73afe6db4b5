//! The question that a quote answers.

use hourbook_types::{calendar::Day, name::Text};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

/// sbatch's long flags, with values as sbatch takes them.
#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JobFlags {
    /// Needed, unless the caller signs in by MUNGE and has one open account.
    pub account: Option<String>,
    /// One cluster, where rates differ between them.
    pub clusters: Option<String>,
    /// One, or several joined by commas. The policy's default, if left out.
    pub partition: Option<String>,
    pub qos: Option<String>,
    /// A count, or a range such as `2-4`.
    pub nodes: Option<String>,
    pub ntasks: Option<String>,
    pub ntasks_per_node: Option<String>,
    pub cpus_per_task: Option<String>,
    pub cpus_per_gpu: Option<String>,
    /// `[TYPE:]COUNT`, in all.
    pub gpus: Option<String>,
    /// `[TYPE:]COUNT`
    pub gpus_per_node: Option<String>,
    /// `[TYPE:]COUNT`
    pub gpus_per_task: Option<String>,
    /// On each node, such as `gpu:a100:2`.
    pub gres: Option<String>,
    /// On each node, such as `16G`.
    pub mem: Option<String>,
    pub mem_per_cpu: Option<String>,
    pub mem_per_gpu: Option<String>,
    pub constraint: Option<String>,
    /// `true` for whole nodes.
    pub exclusive: Option<String>,
    /// `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. The longest allowed, if left out.
    pub time: Option<String>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Asker {
    /// Who would submit it. Left out, the rules about single users are passed over.
    pub user: Option<Text>,
    /// As this day begins. Now, if left out.
    pub at: Option<Day>,
}
