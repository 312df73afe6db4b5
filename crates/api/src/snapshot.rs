//! What Slurm's submit hook reads.

use hourbook_types::Label;

use crate::{operation::operations, wire::File};

operations! {
    tag = "clusters";

    /// The policy and every enforced account, as the cluster's `job_submit.lua` reads them. Store it unchanged.
    GetSnapshot { path name: Label } -> File = get("/v1/clusters/{name}/snapshot").gives(&["text/plain"]);
}
