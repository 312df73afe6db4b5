use clap::Args;
use hourbook_api::{self as api, ClusterStatus, JournalTopicStatus, KafkaStatus, MachineRole};
use hourbook_rules::clusters::Conflict;
use hourbook_types::{AccountName, Swept};

use crate::cli::{
    Done, Session,
    output::{grouped, pairs, su, time},
};

/// Show what is booked, what needs attention and how far Kafka has been read
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook status")]
pub struct ShowStatus {}

impl ShowStatus {
    pub fn run(self, session: &Session) -> Done {
        session.show(api::GetStatus {}, |status| {
            let count = |count: u64| grouped(&count.to_string());
            let is_copy = !status.writes && status.role != MachineRole::Writer;
            let unread = if is_copy { "not being read here; only the writer reads it" } else { "not being read" };
            let mut rows = vec![
                ("Policy", status.policy.as_ref().map_or("unnamed".into(), ToString::to_string)),
                ("Today", format!("{} in {}", status.today, status.timezone)),
                ("Entries", count(status.seq)),
                ("Accounts", count(status.accounts as u64)),
                ("Runs charged", count(status.charged_runs)),
                ("Jobs running", count(status.running)),
                ("Kafka", status.kafka.as_ref().map_or(unread.into(), kafka)),
            ];
            rows.extend(status.troubles.iter().map(|trouble| ("TROUBLE", trouble.clone())));
            rows.extend(status.role_in_words().map(|role| ("Role", role.into())));
            rows.extend(status.journal_topic.as_ref().map(|status| ("Journal topic", journal_topic(status))));
            let swept =
                |(cluster, swept): (_, &Swept)| ("Reconciled", format!("{cluster}, through {}", time(swept.through)));
            rows.extend(status.sweeps.iter().map(swept));
            rows.extend(status.clusters.iter().flat_map(cluster));
            rows.extend(names(&status.waiting_for_credit).map(|names| ("Waiting for credit", names)));
            let attention = [
                ("Flagged accounts", status.flagged_accounts as u64, "account list --flagged"),
                ("Unpriced runs", status.unpriced_runs, "jobs --status unpriced"),
                ("Waiting runs", status.waiting_runs, "jobs --status waiting"),
                ("Overdue jobs", status.overdue_runs, "jobs --status overdue"),
                ("Rejections", status.open_rejections, "rejected list"),
                ("Possible gaps", status.gaps, "entries --kind gap"),
            ];
            let found = attention.into_iter().filter(|(_, found, _)| *found > 0);
            rows.extend(found.map(|(label, found, command)| (label, format!("{} (hourbook {command})", count(found)))));
            pairs(rows, false)
        })
    }
}

/// `--output json` has them all.
fn names(accounts: &[AccountName]) -> Option<String> {
    const SHOWN: usize = 20;
    let first = Vec::from_iter(accounts.iter().take(SHOWN).map(AccountName::as_str)).join(", ");
    let more = if accounts.len() > SHOWN { format!(" and {} more", accounts.len() - SHOWN) } else { String::new() };
    (!accounts.is_empty()).then_some(first + &more)
}

fn cluster(status: &ClusterStatus) -> Vec<(&'static str, String)> {
    let name = &status.name;
    let silence = status.synced_at.zip(status.could_overspend).map(|(since, amount)| {
        let risk =
            format!("it could overspend {} {} once that credit lapses or its counters decay", su(amount), status.unit);
        ("Silent", format!("{name}, since {}, keeps its part;\n{risk} (hourbook cluster retire {name})", time(since)))
    });
    let deleted = names(&status.deleted_accounts)
        .map(|names| ("Deleted in Slurm", format!("on {name}: {names} (hourbook account close)")));
    let conflicts = status.conflicts.iter().map(|Conflict { at, account, over, in_slurm, in_ledger }| {
        let matter = match in_ledger {
            Some(stands) => {
                format!("the {over} of {account} became {in_slurm} on {name}; the ledger's {stands} stands")
            }
            None => format!("{in_slurm} in {account} was changed on {name}; their removal stands"),
        };
        ("Conflict", format!("{matter} ({})", time(*at)))
    });
    silence.into_iter().chain(deleted).chain(conflicts).collect()
}

fn kafka(status: &KafkaStatus) -> String {
    let lag: i64 = status.partitions.iter().map(|partition| partition.lag).sum();
    let reading = || format!("reading; partitions: {}, messages behind: {lag}", status.partitions.len());
    let state = status.trouble.clone().unwrap_or_else(reading);
    let state = status.notes.iter().fold(state, |state, note| format!("{state}\nNote: {note}"));
    status.warning.iter().fold(state, |state, warning| format!("{state}\nWARNING: {warning}"))
}

fn journal_topic(JournalTopicStatus { topic, trouble, confirmed, lag, warnings }: &JournalTopicStatus) -> String {
    let state =
        trouble.clone().unwrap_or_else(|| format!("{topic}, agreed through entry {confirmed}; entries behind: {lag}"));
    warnings.iter().fold(state, |state, warning| format!("{state}\nWARNING: {warning}"))
}
