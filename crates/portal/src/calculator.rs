//! What a job would cost, and whether it may run.

use std::cmp::Reverse;

use hourbook_api::{self as api, JobChoices, JobFlags, RunSelection, UserBalance};
use hourbook_app::UseCase;
use hourbook_reports::{quote::Quote, usage::Filter};
use hourbook_slurm::sbatch::read_script;
use hourbook_types::{AccountName, Label, Text};
use maud::{Markup, html};

use super::{
    Filters, Heading, Pages, Sent, Shown, Trouble, Visitor,
    kit::{Field, Tone, account_link, alert, card, count, duration, facts, link, or_dash, sentence, su, tile, tiles},
};

const MAX_SUGGESTED_ACCOUNTS: usize = 8;
const OTHER_FLAGS: [(&str, &str); 14] = [
    ("clusters", "Cluster"),
    ("ntasks_per_node", "Tasks a node"),
    ("ntasks_per_core", "Tasks a core"),
    ("cpus_per_task", "CPUs a task"),
    ("cpus_per_gpu", "CPUs a GPU"),
    ("mincpus", "Least CPUs a node"),
    ("threads_per_core", "Threads a core"),
    ("hint", "Hint"),
    ("gpus_per_node", "GPUs a node"),
    ("gpus_per_task", "GPUs a task"),
    ("tres_per_task", "Resources a task"),
    ("mem_per_cpu", "Memory a CPU"),
    ("mem_per_gpu", "Memory a GPU"),
    ("constraint", "Constraint"),
];

pub(super) fn pages() -> Pages {
    Pages::new().get("/calculator", api::GetQuote::AUDIENCE, show)
}

/// The visitor's accounts that take jobs: that of their latest job first, and then those with the most available.
pub(super) async fn likely_payers(visitor: &Visitor, own: &[UserBalance]) -> Result<Vec<AccountName>, Trouble> {
    let mut open = Vec::from_iter(own.iter().filter(|balance| !balance.is_blocked));
    open.sort_by_key(|balance| Reverse(balance.available));
    let mut names = Vec::from_iter(open.iter().map(|balance| balance.account.clone()));
    let Some(user) = visitor.me.user.clone().filter(|_| own.len() > 1) else { return Ok(names) };
    let filter = Filter { user: Some(user), ..Filter::default() };
    if let Some(run) = visitor.first(1, api::ListRuns { selection: RunSelection::default(), filter }).await?.items.pop()
        && visitor.call(api::GetBalance::now(&run.account)).await.is_ok_and(|detail| !detail.balance.is_blocked)
    {
        names.retain(|name| *name != run.account);
        names.insert(0, run.account);
    }
    Ok(names)
}

/// The first of `accounts` is filled in.
pub(super) fn form(visitor: &Visitor, accounts: Vec<AccountName>, choices: &JobChoices) -> Markup {
    let account = Field::text("account", "Account").required().value(accounts.first().map_or("", AccountName::as_str));
    let fields = [
        account.suggest(accounts),
        Field::text("partition", "Partition").suggest(&choices.partitions).hint("Empty for the default"),
        Field::text("qos", "QOS").suggest(&choices.qos),
        Field::amount("nodes", "Nodes"),
        Field::amount("ntasks", "Tasks").hint("One core each"),
        Field::text("gpus", "GPUs").hint("2, or a100:2"),
        Field::text("mem", "Memory a node").hint("Such as 16G"),
        Field::text("gres", "Other resources").hint("On each node, such as nvme:100"),
        Field::text("licenses", "Licences").hint("Such as ansys:4"),
        Field::text("time", "Time limit").value("1:00:00").hint("H:MM:SS or D-HH"),
        Field::checkbox("exclusive", "Whole nodes"),
    ];
    // An offer may have flags that the form does not usually show.
    let given = Sent::parse(visitor.uri.query().unwrap_or_default().as_bytes());
    let others = OTHER_FLAGS.into_iter().filter(|(name, _)| given.text(name).is_some());
    let others = others.map(|(name, label)| Field::text(name, label));
    visitor.filter_form("/calculator").fields(fields).fields(others).submit("Calculate")
}

async fn show(visitor: Visitor, Filters(flags): Filters<JobFlags>) -> Shown {
    let mut own = Vec::new();
    if let Some(user) = &visitor.me.user {
        let balances = api::ListUserBalances { name: user.clone(), at: None, unit: None };
        own = visitor.first(MAX_SUGGESTED_ACCOUNTS, balances).await?.items;
    }
    let choices = visitor.call(api::GetJobChoices {}).await?.value;
    let answer = match flags.account {
        None => html! {},
        Some(_) => match quote(&visitor, flags, &choices).await {
            Ok(quote) => answer(&visitor, &quote),
            Err(trouble) if trouble.status.is_client_error() => trouble.alert(),
            Err(trouble) => return Err(trouble),
        },
    };
    let form = form(&visitor, likely_payers(&visitor, &own).await?, &choices);
    let heading = Heading::new("Cost calculator").lead("Nothing is submitted or charged.");
    Ok(visitor.page(heading, html! { (answer) (card("The job", form)) }))
}

async fn quote(visitor: &Visitor, flags: JobFlags, choices: &JobChoices) -> Result<Quote, Trouble> {
    check_known("QOS", flags.qos.as_deref(), choices.qos.iter().map(Label::as_str).collect())?;
    check_known("partition", flags.partition.as_deref(), choices.partitions.iter().map(Text::as_str).collect())?;
    // Staff may ask about any account, so rules about its members are applied only on the visitor's own.
    let mut user = None;
    if let Some(Ok(name)) = flags.account.as_ref().map(|name| name.parse())
        && let Ok(account) = visitor.call(api::GetAccount { name }).await
    {
        user = visitor.me.user.clone().filter(|me| account.members.contains_key(me));
    }
    Ok(visitor.call(api::GetQuote { flags, user, at: None }).await?.value)
}

/// A rate that fits any name would give a price for one that Slurm refuses.
fn check_known(what: &str, given: Option<&str>, known: Vec<&str>) -> Result<(), Trouble> {
    let is_known = |name: &&str| known.is_empty() || known.iter().any(|known| known.eq_ignore_ascii_case(name.trim()));
    match given.into_iter().flat_map(|list| list.split(',')).find(|name| !is_known(name)) {
        Some(name) => {
            Err(Trouble::field(what, format!("there is no {what} {name} here; choose one of {}", known.join(", "))))
        }
        None => Ok(()),
    }
}

/// This page for the job that those flags of sbatch describe.
fn address_of(flags: &str) -> Option<String> {
    let script = read_script(&format!("#!/bin/sh\n#SBATCH {flags}\n")).ok()?;
    let value = |value: &str| if value.is_empty() { "true".to_owned() } else { value.to_owned() };
    let query = Vec::from_iter(script.flags.iter().map(|(flag, given)| (flag.replace('-', "_"), value(given))));
    Some(link(&["calculator"], &query))
}

fn answer(visitor: &Visitor, quote: &Quote) -> Markup {
    let limit = duration(quote.limit_seconds.into());
    // A job that is refused costs nothing, and its price would be mistaken for the offer's.
    let cost = tile(format!("Cost in {}", quote.unit), su(quote.cost), format!("if it runs for all of {limit}"));
    let mut figures = Vec::from_iter(quote.allowed.then_some(cost));
    if visitor.offers.needs_credit && (quote.allowed || quote.nearest.is_some()) {
        let on = html! { "for you on " (account_link(&quote.account)) };
        figures.push(tile(format!("Available {}", quote.unit), su(quote.available), on));
    }
    let given = [
        ("Partition", html! { (or_dash(quote.partition.as_ref())) }),
        ("QOS", html! { (or_dash(quote.qos.as_ref())) }),
        ("Nodes", html! { (count(quote.nodes)) }),
        ("Cores", html! { (count(quote.cpus)) }),
        ("GPUs", html! { (count(quote.gpus)) @if let Some(kind) = &quote.gpu_type { " (" (kind) ")" } }),
        ("Memory", html! { (or_dash(quote.memory_mib.map(|mib| count(mib) + " MiB"))) }),
    ];
    let given = given.into_iter().chain(quote.tres.iter().map(|(name, all)| (name.as_str(), html! { (count(*all)) })));
    let why_not = html! {
        ul { @for reason in &quote.reasons { li { (sentence(reason)) } } }
        @if let Some((flags, cost)) = quote.nearest.as_ref().zip(quote.nearest_cost) {
            p { "The nearest request that would pass costs " strong { (su(cost.amount)) " " (cost.unit) } ":" }
            pre { "sbatch " (flags) }
            @if let Some(to) = address_of(flags) { a.button href=(to) { "Calculate that request" } }
        }
    };
    let details = html! { (facts(given)) @for note in &quote.notes { p.hint { (sentence(note)) } } };
    html! {
        @if quote.allowed { (alert(Tone::Good, "This job may run.")) }
        @else { (alert(Tone::Warning, "This job would be refused.")) }
        @if !figures.is_empty() { (tiles(figures)) }
        .columns { @if !quote.allowed { (card("Why not", why_not)) } (card(if quote.allowed { "What it would be given" } else { "What it asks for" }, details)) }
    }
}
