//! What a job would cost, and why one waits.

use hourbook_reports::{quote::Quote, waiting::Wait};
use hourbook_types::{Day, Label, Su, Text};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{answers::Stated, operation::operations};

operations! {
    tag = "quotes";

    /// What a job would be given, what it would cost and whether it may run. One that may not is answered with 200 too.
    GetQuote {
        query flags: JobFlags,
        /// Who would submit it. Left out, the rules about single users are passed over.
        param user: Option<Text>,
        /// As this day begins. Now, if left out.
        param at: Option<Day>,
    } -> Stated<Quote> = get("/v1/quote").errors(&[UnknownAccount, NotFound, InvalidInput]);

    /// The partitions and the QOS that the policy names or that runs have had.
    GetJobChoices {} -> Stated<JobChoices> = get("/v1/job-choices");

    /// What a pending job lacks, whose jobs hold the credit, the longest time limit that would do, and the next credit.
    GetWait {
        query flags: JobFlags,
        /// Whose job it is. Left out, the rules about single users are passed over.
        param user: Option<Text>,
        /// What the other components of a heterogeneous job need of the same account, in the same unit.
        param beside: Option<Su>,
    } -> Stated<Wait> = get("/v1/waiting").errors(&[UnknownAccount, NotFound, InvalidInput]);
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct JobChoices {
    pub partitions: Vec<Text>,
    pub qos: Vec<Label>,
}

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
    /// The least CPUs on each node.
    pub mincpus: Option<String>,
    pub threads_per_core: Option<String>,
    pub ntasks_per_core: Option<String>,
    /// Such as `nomultithread`.
    pub hint: Option<String>,
    /// `[TYPE:]COUNT`, in all.
    pub gpus: Option<String>,
    /// `[TYPE:]COUNT`
    pub gpus_per_node: Option<String>,
    /// `[TYPE:]COUNT`
    pub gpus_per_task: Option<String>,
    /// On each node, such as `gpu:a100:2,nvme:100`.
    pub gres: Option<String>,
    /// Such as `cpu=4,gres/nvme=10`.
    pub tres_per_task: Option<String>,
    /// Such as `ansys:4`.
    pub licenses: Option<String>,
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
