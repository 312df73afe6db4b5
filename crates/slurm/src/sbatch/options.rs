//! The names of sbatch's options, and which of them take a value.

use super::FLAGS;

/// They change what a job is given in ways that a quote does not follow.
const UNFOLLOWED: &str = "array cores-per-socket core-spec exclude extra-node-info gpus-per-socket hint mincpus nodefile \
    nodelist ntasks-per-core ntasks-per-gpu ntasks-per-socket sockets-per-node thread-spec threads-per-core tres-per-task";

const OTHERS_WITH_VALUE: &str = "acctg-freq batch bb bbf begin chdir cluster-constraint comment container container-id \
    cpu-freq deadline delay-boot dependency distribution error export export-file extra gid gpu-bind gpu-freq gres-flags \
    input job-name kill-on-invalid-dep licenses mail-type mail-user mcs-label mem-bind network open-mode output prefer \
    priority profile reservation segment signal switches time-min tmp tres-bind uid wait-all-nodes wckey workdir wrap";

/// These take none, or one only after `=`.
const WITHOUT_VALUE: &str = "contiguous exclusive get-user-env hold ignore-pbs nice no-kill no-requeue oom-kill-step \
    overcommit oversubscribe parsable propagate quiet reboot requeue resv-ports spread-job stepmgr test-only \
    use-min-nodes verbose wait";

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
        None => all().filter(|known| known.starts_with(name)).collect(),
    }
}

pub fn by_letter(letter: char) -> Option<&'static str> {
    SHORT.split_whitespace().find_map(|pair| pair.strip_prefix(letter)?.strip_prefix(':'))
}

pub fn needs_value(name: &str) -> bool {
    !WITHOUT_VALUE.split_whitespace().any(|known| known == name)
}

pub fn is_unfollowed(name: &str) -> bool {
    UNFOLLOWED.split_whitespace().any(|known| known == name)
}
