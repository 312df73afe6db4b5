//! Clusters, what their admins and the ledger disagreed on, and runs that were charged twice.

use hourbook_api::{self as api, Because, ClusterStatus, DuplicatesOrder, Joining};
use hourbook_app::UseCase;
use hourbook_app::figures::total_of;
use hourbook_types::{JobId, Label};
use maud::{Markup, html};

use super::page;
use crate::{
    Filters, Pages, Sent, Shown, Visitor,
    kit::{
        Column, Field, Table, Tone, account_link, badge, card, cells, counted, empty, or_dash, paging, sentence, su,
    },
    staff::Place,
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/admin/clusters", api::ListClusters::AUDIENCE, list)
        .post("/admin/clusters/retirement", api::RetireCluster::AUDIENCE, retire)
        .post("/admin/clusters/join", api::JoinCluster::AUDIENCE, join)
        .get("/admin/duplicates", api::ListDuplicates::AUDIENCE, duplicates)
        .post("/admin/duplicates", api::CorrectDuplicates::AUDIENCE, correct)
}

async fn list(visitor: Visitor) -> Shown {
    let clusters = visitor.all(api::ListClusters {}).await?;
    let time = |instant: Option<_>| instant.map_or(html! { "Never" }, |instant| visitor.time(instant));
    let rows = clusters.iter().map(|cluster| {
        cells![
            html! { (cluster.name) " " (state(cluster)) },
            time(cluster.reconciled_through),
            time(cluster.synced_at),
            or_dash(cluster.offered.map(su)),
            or_dash(cluster.could_overspend.map(su)),
            html! { @for account in &cluster.deleted_accounts { div { (account_link(account)) } } },
        ]
    });
    let unit = clusters.first().map(|cluster| cluster.unit).unwrap_or_default();
    let amounts = [format!("May still spend, {unit}"), format!("Could overspend, {unit}")];
    let columns = [
        &["Cluster", "Reconciled through", "Last sync"].map(Column::Text)[..],
        &amounts.each_ref().map(|name| Column::Figure(name)),
        &[Column::Text("Accounts deleted there")],
    ];
    let table = Table::new("Clusters", &columns.concat())
        .rows(rows)
        .or(empty("No cluster is known yet", "A run, a dump of its tree or its agent names one."));
    let body = html! {
        @if visitor.may::<api::RetireCluster>() && !clusters.is_empty() {
            section.card.roomy aria-label="Changes" { (forms(&visitor, &clusters)) }
        }
        (card("Clusters", html! {
            (table)
            @if visitor.may::<api::ListDuplicates>() { p { a href="/admin/duplicates" { "Look for runs that were charged twice" } } }
        }))
        (card("Conflicts of the last week", conflicts(&visitor, &clusters)))
    };
    Ok(page(&visitor, "Clusters", "Each is offered a part of every account's credit.", body))
}

fn state(cluster: &ClusterStatus) -> Markup {
    html! {
        @if cluster.retired_at.is_some() { (badge(Tone::Plain, "Retired")) }
        @else if cluster.is_silent { (badge(Tone::Bad, "Silent")) }
    }
}

fn conflicts(visitor: &Visitor, clusters: &[ClusterStatus]) -> Markup {
    let all =
        clusters.iter().flat_map(|cluster| cluster.conflicts.iter().map(move |conflict| (&cluster.name, conflict)));
    let rows = all.map(|(cluster, it)| {
        let stands = it.in_ledger.as_ref().map_or("removed", |value| value.as_str());
        cells![visitor.time(it.at), cluster, account_link(&it.account), it.over, it.in_slurm, stands]
    });
    let columns = ["When", "Cluster", "Account", "Over", "Slurm had", "The ledger's stands"].map(Column::Text);
    Table::new("Conflicts", &columns)
        .rows(rows)
        .or(html! { p.muted { "Slurm and the ledger have not changed the same thing." } })
}

fn forms(visitor: &Visitor, clusters: &[ClusterStatus]) -> Markup {
    let cluster = |name, label| Field::text(name, label).required().suggest(clusters.iter().map(|it| &it.name));
    let reason = || Field::text("reason", "Reason").required();
    let retiring = visitor.form("/admin/clusters/retirement").fields([cluster("name", "Cluster"), reason()]);
    let joining = visitor.form("/admin/clusters/join").fields([
        cluster("name", "Name that goes"),
        cluster("to", "Name that stays"),
        reason(),
    ]);
    html! {
        (retiring.in_a_row().dangerous("Retire this cluster, and release its holds?").folded("Retire a cluster").submit("Retire it"))
        (joining.in_a_row().dangerous("Join these names for good?").folded("Join two names of one cluster").submit("Join them"))
    }
}

async fn retire(visitor: Visitor, sent: Sent) -> Shown {
    let (name, order): (Label, _) = (sent.required("name")?, Because { reason: sent.required("reason")? });
    let retired = visitor.call(api::RetireCluster { name: name.clone(), order }).await?;
    let warnings: String = retired.warnings.iter().map(|warning| format!(" {}", sentence(warning))).collect();
    Ok(visitor.done("/admin/clusters", format!("{name} is retired.{warnings}")))
}

async fn join(visitor: Visitor, sent: Sent) -> Shown {
    let order = Joining { to: sent.required("to")?, reason: sent.required("reason")? };
    let joined = visitor.call(api::JoinCluster { name: sent.required("name")?, order }).await?;
    let runs = counted(joined.duplicates, "run");
    Ok(visitor.done(
        "/admin/clusters",
        format!("They are one cluster. Taken back: {runs}, of {}.", total_of(joined.returned, &joined.by_unit)),
    ))
}

async fn duplicates(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let found = place.page(&visitor, api::ListDuplicates {}).await?;
    let run = |job: &JobId, cluster: &Label, start| html! { (job) " on " (cluster) ", from " (visitor.time(start)) };
    let rows = found.items.iter().map(|it| {
        let (extra, kept) = (run(&it.job, &it.cluster, it.start), run(&it.kept_job, &it.kept_cluster, it.kept_start));
        cells![account_link(&it.account), extra, kept, visitor.credit(it.amount, it.unit)]
    });
    let columns = [
        &["Account", "Extra booking", "The one that stays"].map(Column::Text)[..],
        &[Column::Figure(visitor.credit_heading())],
    ];
    let table = Table::new("Runs charged twice", &columns.concat())
        .rows(rows)
        .or(empty("No run is charged twice", "None is booked under two ids, times or clusters."));
    let form = visitor.form("/admin/duplicates").field(Field::text("reason", "Reason").required());
    let body = card(
        "Runs charged twice",
        html! {
            (table) (paging(&visitor.uri, found.next.as_deref()))
            @if visitor.may::<api::CorrectDuplicates>() && !found.items.is_empty() {
                (form.in_a_row().dangerous("Take every extra booking back?").submit("Take every extra booking back"))
            }
        },
    );
    Ok(page(&visitor, "Clusters", "Runs that the ledger has under two ids, times or clusters.", body))
}

async fn correct(visitor: Visitor, sent: Sent) -> Shown {
    let order = DuplicatesOrder { entries: Vec::new(), reason: sent.required("reason")? };
    let corrected = visitor.call(api::CorrectDuplicates { order }).await?;
    let notice = format!(
        "Taken back: {}, of {}.",
        counted(corrected.runs, "run"),
        total_of(corrected.returned, &corrected.by_unit)
    );
    Ok(visitor.done("/admin/duplicates", notice))
}
