//! How the ledger, its feeds and its audits are doing.

use hourbook_api::{self as api, ClusterStatus, KafkaStatus, KeptCheckpoint, LastAudit, LedgerStatus};
use hourbook_app::UseCase;
use maud::{Markup, html};

use super::{page, warnings};
use crate::{
    Pages, Shown, Visitor,
    kit::{Column, Table, Tone, alert, badge, card, cells, count, empty, facts, message, or_dash, tile, tiles},
};

const ACCOUNTS_NAMED: usize = 10;

pub(super) fn pages() -> Pages {
    Pages::new().get("/admin", api::GetStatus::AUDIENCE, show)
}

async fn show(visitor: Visitor) -> Shown {
    let status = visitor.call(api::GetStatus {}).await?;
    let checkpoints = visitor.first(1, api::ListCheckpoints {}).await?;
    let body = html! {
        @for trouble in &status.troubles { (alert(Tone::Bad, message(trouble))) }
        (tiles([
            tile("Accounts", count(status.accounts), ""),
            tile("Runs charged", count(status.charged_runs), ""),
            tile("Jobs running", count(status.running), ""),
            tile("Journal entries", count(status.seq), ""),
        ]))
        .columns {
            (card("Needs attention", attention(&visitor, &status)))
            (card("Feeds", html! { (role(&status)) (kafka(&status)) (sweeps(&visitor, &status)) }))
            (card("Last audit", audit(&visitor, status.last_audit.as_ref())))
            (card("Latest signed checkpoint", checkpoint(checkpoints.items.first())))
        }
        (warnings::summary(&visitor).await?)
    };
    let lead = format!("Hourbook {}, under the policy {}.", status.version, or_dash(status.policy.as_ref()));
    Ok(page(&visitor, "Overview", lead, body))
}

fn attention(visitor: &Visitor, status: &LedgerStatus) -> Markup {
    let of_clusters = |count: fn(&ClusterStatus) -> usize| status.clusters.iter().map(count).sum::<usize>() as u64;
    let first =
        Vec::from_iter(status.waiting_for_credit.iter().take(ACCOUNTS_NAMED).map(|name| name.as_str())).join(", ");
    let without_credit = format!("Slurm has users in them, and no paid job starts. The first: {first}.");
    let matters = [
        (status.open_rejections, "Rejected rows", "/admin/rejected", "They could not be booked."),
        (status.unpriced_runs, "Unpriced runs", "/admin/unpriced", "The policy has no rate for them."),
        (
            status.waiting_runs,
            "Parts of resized jobs",
            "/admin/unpriced?status=waiting",
            "A sweep gives their start or end.",
        ),
        (
            status.overdue_runs,
            "Overdue jobs",
            "/admin/unpriced?status=overdue",
            "Long past their limit, with no end reported.",
        ),
        (
            status.flagged_accounts as u64,
            "Flagged accounts",
            "/admin/accounts?flagged=true",
            "Only runs have named them.",
        ),
        (status.waiting_for_credit.len() as u64, "Accounts without credit", "/admin/deposits", &without_credit),
        (
            of_clusters(|it| it.is_silent.into()),
            "Silent clusters",
            "/admin/clusters",
            "Each keeps what it was offered.",
        ),
        (
            of_clusters(|it| it.deleted_accounts.len()),
            "Accounts deleted in Slurm",
            "/admin/clusters",
            "They keep their credit.",
        ),
        (of_clusters(|it| it.conflicts.len()), "Conflicts with Slurm", "/admin/clusters", "The ledger's values stand."),
        (
            status.gaps,
            "Possible gaps",
            "",
            "Kafka may have lost messages. A sweep or a dump of that time makes up for it.",
        ),
    ];
    let found: Vec<_> = matters.into_iter().filter(|matter| matter.0 > 0).collect();
    if found.is_empty() {
        return alert(Tone::Good, "Nothing needs attention: every run that came is booked and priced.");
    }
    html! {
        ul.items {
            @for (number, name, to, why) in found {
                li {
                    @if visitor.may_open(to) { a href=(to) { (name) } } @else { (name) }
                    " " (badge(Tone::Warning, count(number)))
                    p.note { (why) }
                }
            }
        }
    }
}

fn role(status: &LedgerStatus) -> Markup {
    let topic = status.journal_topic.as_ref();
    html! {
        @if let Some(role) = status.role_in_words() { p { "This machine is a " (role) "." } }
        @if let Some(trouble) = topic.and_then(|topic| topic.trouble.as_ref()) { (alert(Tone::Bad, message(trouble))) }
        @for warning in topic.iter().flat_map(|topic| &topic.warnings) { (alert(Tone::Warning, message(warning))) }
    }
}

fn kafka(status: &LedgerStatus) -> Markup {
    let Some(KafkaStatus { trouble, warning, notes, partitions }) = &status.kafka else {
        let how = if status.writes { "Runs arrive by the agent or by import." } else { "Only the writer reads it." };
        return html! { p.muted { "Kafka is not being read. " (how) } };
    };
    let rows = partitions.iter().map(|at| cells![at.topic, at.partition, count(at.lag)]);
    let columns = [Column::Text("Topic"), Column::Figure("Partition"), Column::Figure("Messages behind")];
    html! {
        @match trouble {
            Some(trouble) => (alert(Tone::Bad, message(trouble))),
            None => p { "Kafka " (badge(Tone::Good, "Being read")) },
        }
        @if let Some(warning) = warning { (alert(Tone::Warning, message(warning))) }
        @for note in notes { p.note { (message(note)) } }
        (Table::new("Kafka's lag", &columns).rows(rows).or(html! {}))
    }
}

fn sweeps(visitor: &Visitor, status: &LedgerStatus) -> Markup {
    let rows = status.sweeps.iter().map(|(cluster, swept)| cells![cluster, visitor.time(swept.through)]);
    Table::new("Sweeps", &["Cluster", "Reconciled with sacct through"].map(Column::Text))
        .rows(rows)
        .or(html! { p.muted { "No cluster has been reconciled with sacct yet. The agent's sweep does that." } })
}

fn audit(visitor: &Visitor, last: Option<&LastAudit>) -> Markup {
    let Some(last) = last else {
        let advice =
            html! { "Run " code { "hourbook audit verify" } " on the data folder, and its verdict appears here." };
        return empty("No audit is on record", advice);
    };
    let verdict = match (&last.failure, last.failed_entry) {
        (None, _) => alert(Tone::Good, "Passed: every entry was decided again, with the same result."),
        (Some(cause), Some(entry)) => alert(Tone::Bad, format!("Failed at entry {entry}: {cause}")),
        (Some(cause), None) => alert(Tone::Bad, format!("Failed: {cause}")),
    };
    html! {
        (verdict)
        (facts([("When", visitor.time(last.at)), ("By", html! { (last.by) }), ("Entries read", html! { (count(last.entries)) })]))
    }
}

fn checkpoint(latest: Option<&KeptCheckpoint>) -> Markup {
    let Some(latest) = latest else { return empty("None is kept yet", "The service signs one each hour.") };
    html! {
        @if !latest.matches { (alert(Tone::Bad, "The journal no longer gives this root. It was restored or rewritten.")) }
        p { "It covers the first " (count(latest.size)) " entries. Keep a copy where the operator cannot reach it." }
        pre { (latest.note) }
    }
}
