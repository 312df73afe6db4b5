//! Slurm's reasons in plain words.

/// The limits by which the agent enforces the bank's decisions.
const OF_THE_BANK: [(&str, &str); 4] = [
    ("AssocGrpBillingMinutes", "the account's credit, or the user's cap on it, does not cover the whole time limit"),
    (
        "AssocGrpGRESMinutes",
        "the account's credit for GPUs, or the user's cap on it, does not cover the whole time limit",
    ),
    (
        "AssocGrpJobsLimit",
        "the account or user may start no more jobs, as when it is frozen or a fairshare gate is shut",
    ),
    ("AssocGrpNodeLimit", "the group would be using more nodes than it may at once"),
];

const RESERVATION_IS_GONE: &str = "its reservation is gone or closed to it; give it another, or cancel it";

/// By how the reason begins. The first that fits is taken.
const OTHERS: [(&str, &str); 32] = [
    ("None", "the scheduler has not looked at it yet"),
    ("Priority", "jobs of higher priority are ahead of it"),
    ("Resources", "it is next, and waits for nodes to come free"),
    ("DependencyNeverSatisfied", "a job that it depends on ended the wrong way, so it will never start; cancel it"),
    ("Dependency", "it waits for a job that it depends on"),
    ("BeginTime", "its earliest start has not come"),
    ("JobHeldUser", "it was put on hold; `scontrol release` lets it go"),
    ("JobHeldAdmin", "an administrator put it on hold; ask the centre"),
    ("JobArrayTaskLimit", "its array is running as many tasks at once as it asked to"),
    ("PartitionTimeLimit", "its time limit is longer than the partition allows"),
    ("PartitionNodeLimit", "it asks for more or fewer nodes than the partition allows"),
    ("PartitionConfig", "it asks for something that the partition does not have or allow"),
    ("Partition", "its partition is not starting jobs"),
    ("ReqNodeNotAvail", "nodes that it needs are down, or reserved before it would end"),
    ("Nodes required", "nodes that it needs are down, or kept for other partitions"),
    ("NodeDown", "a node that it needs is down"),
    ("BadConstraints", "no nodes fit what it asks for"),
    ("ReservationDeleted", RESERVATION_IS_GONE),
    ("ReservationInvalid", RESERVATION_IS_GONE),
    ("Reservation ", RESERVATION_IS_GONE),
    ("Reservation", "its reservation has not begun, or has no room"),
    ("Licenses", "it waits for a licence"),
    ("InvalidAccount", "Slurm no longer lets the user charge its account"),
    ("InvalidQOS", "Slurm no longer lets the user have its QOS"),
    ("AccountNotAllowed", "its partition does not take its account"),
    ("QOSNotAllowed", "its partition does not take its QOS"),
    ("AssocMax", "it is past a limit that Slurm sets on each job or user of the account"),
    ("Assoc", "the account has reached one of Slurm's limits on its jobs together"),
    ("QOS", "a limit of its QOS is in the way"),
    ("MaxMemPerLimit", "it asks for more memory than the partition allows a CPU or a node"),
    ("MaxPoweredUpNodes", "the cluster has as many nodes powered up as it may"),
    ("Max", "a limit of its QOS on each account or user is in the way"),
];

pub fn meaning(reason: &str) -> Option<&'static str> {
    OF_THE_BANK.iter().chain(&OTHERS).find(|(code, _)| reason.starts_with(code)).map(|(_, meaning)| *meaning)
}

pub fn is_of_the_bank(reason: &str) -> bool {
    OF_THE_BANK.iter().any(|(code, _)| *code == reason)
}
