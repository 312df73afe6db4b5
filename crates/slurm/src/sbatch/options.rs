//! The names of sbatch's options, and which of them take a value.

use std::collections::BTreeSet;

use super::FLAGS;

/// They change what a job is given in ways that a quote does not follow.
const UNFOLLOWED: &str = "bb bbf cores-per-socket core-spec exclude extra-node-info gpus-per-socket gres-flags mem-update \
    nodefile nodelist ntasks-per-gpu ntasks-per-socket ntasks-per-tres overcommit prefer resources segment sockets-per-node \
    spread-job thread-spec time-min use-min-nodes";

const OTHERS_WITH_VALUE: &str = "acctg-freq array batch begin chdir cluster-constraint comment container container-id \
    container-type cpu-freq deadline delay-boot dependency distribution error export export-file extra gid gpu-bind \
    gpu-freq input job-name kill-on-invalid-dep mail-type mail-user mcs-label mem-bind network open-mode output power \
    priority profile reservation signal switches tmp tres-bind uid wait-all-nodes wckey workdir wrap";

/// These take none, or one only after `=`.
const WITHOUT_VALUE: &str = "consolidate-segments contiguous exclusive get-user-env hold ignore-pbs nice no-kill no-requeue \
    oom-kill-step overcommit oversubscribe parsable propagate quiet reboot requeue resv-ports spread-job spread-segments \
    stepmgr test-only use-min-nodes verbose wait";

const SHORT: &str = "A:account a:array B:extra-node-info b:begin C:constraint c:cpus-per-task D:chdir d:dependency \
    e:error F:nodefile G:gpus H:hold i:input J:job-name k:no-kill L:licenses M:clusters m:distribution N:nodes n:ntasks \
    O:overcommit o:output p:partition Q:quiet q:qos S:core-spec s:oversubscribe t:time v:verbose W:wait w:nodelist \
    x:exclude";

fn all() -> impl Iterator<Item = &'static str> {
    [UNFOLLOWED, OTHERS_WITH_VALUE, WITHOUT_VALUE].into_iter().flat_map(str::split_whitespace).chain(FLAGS)
}

/// The options that a name may mean: sbatch takes any beginning that only one has.
pub fn by_name(name: &str) -> Vec<&'static str> {
    let name = match name {
        "tasks-per-node" => "ntasks-per-node",
        "cluster" => "clusters",
        other => other,
    };
    match all().find(|known| *known == name) {
        Some(known) => vec![known],
        None => BTreeSet::from_iter(all().filter(|known| known.starts_with(name))).into_iter().collect(),
    }
}

pub fn by_letter(letter: char) -> Option<&'static str> {
    SHORT.split_whitespace().find_map(|pair| pair.strip_prefix(letter)?.strip_prefix(':'))
}

pub fn needs_value(name: &str) -> bool {
    !WITHOUT_VALUE.split_whitespace().any(|known| known == name)
}

pub fn is_unfollowed(name: &str, value: &str) -> bool {
    match name {
        // Its other values only order the tasks within what the job is given.
        "distribution" => ["arbitrary", "plane", "pack"].iter().any(|word| value.to_ascii_lowercase().contains(word)),
        _ => UNFOLLOWED.split_whitespace().any(|known| known == name),
    }
}
