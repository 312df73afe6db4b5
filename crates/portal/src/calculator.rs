//! What a job would cost, and whether it may run.

use hourbook_api::{self as api, JobFlags};
use hourbook_app::UseCase;
use hourbook_reports::quote::Quote;
use maud::{Markup, html};

use super::{
    Filters, Heading, Pages, Shown, Visitor,
    kit::{Field, Tone, account_link, alert, card, count, duration, facts, or_dash, sentence, su, tile, tiles},
};

const MAX_SUGGESTED_ACCOUNTS: usize = 8;

pub(super) fn pages() -> Pages {
    Pages::new().get("/calculator", api::GetQuote::AUDIENCE, show)
}

/// The first of `accounts` is filled in.
pub(super) fn form(visitor: &Visitor, accounts: Vec<String>) -> Markup {
    let account = Field::text("account", "Account").required().value(accounts.first().map_or("", String::as_str));
    let partitions = visitor.offers.partitions.iter();
    let fields = [
        account.suggest(accounts),
        Field::text("partition", "Partition").suggest(partitions).hint("Empty for the default"),
        Field::text("qos", "QOS"),
        Field::amount("nodes", "Nodes"),
        Field::amount("ntasks", "Tasks").hint("One core each"),
        Field::text("gpus", "GPUs").hint("2, or a100:2"),
        Field::text("mem", "Memory a node").hint("Such as 16G"),
        Field::text("gres", "Other resources").hint("On each node, such as nvme:100"),
        Field::text("licenses", "Licences").hint("Such as ansys:4"),
        Field::text("time", "Time limit").value("1:00:00").hint("H:MM:SS or D-HH"),
        Field::checkbox("exclusive", "Whole nodes"),
    ];
    visitor.filter_form("/calculator").fields(fields).submit("Calculate")
}

async fn show(visitor: Visitor, Filters(flags): Filters<JobFlags>) -> Shown {
    let mut accounts = Vec::new();
    if let Some(user) = &visitor.me.user {
        let own = visitor
            .first(MAX_SUGGESTED_ACCOUNTS, api::ListUserBalances { name: user.clone(), at: None, unit: None })
            .await?;
        accounts.extend(own.items.iter().map(|balance| balance.account.to_string()));
    }
    // Staff may ask about any account, so rules about its members are applied only on the visitor's own.
    let user = visitor.me.user.clone().filter(|_| accounts.iter().any(|own| Some(own) == flags.account.as_ref()));
    let answer = match flags.account {
        None => html! {},
        Some(_) => match visitor.call(api::GetQuote { flags, user, at: None }).await {
            Ok(quote) => answer(&visitor, &quote),
            Err(trouble) if trouble.status.is_client_error() => trouble.alert(),
            Err(trouble) => return Err(trouble),
        },
    };
    let heading = Heading::new("Cost calculator").under("Home", "/").lead("Nothing is submitted or charged.");
    Ok(visitor.page(heading, html! { (answer) (card("The job", form(&visitor, accounts))) }))
}

fn answer(visitor: &Visitor, quote: &Quote) -> Markup {
    let limit = duration(quote.limit_seconds.into());
    let mut figures =
        vec![tile(format!("Cost in {}", quote.unit), su(quote.cost), format!("if it runs for all of {limit}"))];
    if visitor.offers.needs_credit {
        figures.push(tile(
            format!("Available {}", quote.unit),
            su(quote.available),
            html! { "on " (account_link(&quote.account)) },
        ));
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
        @if let Some(flags) = &quote.nearest { p { "The nearest request that would pass:" } pre { "sbatch " (flags) } }
    };
    let details = html! { (facts(given)) @for note in &quote.notes { p.hint { (sentence(note)) } } };
    html! {
        @if quote.allowed { (alert(Tone::Good, "This job may run.")) }
        @else { (alert(Tone::Warning, "This job would be refused.")) }
        (tiles(figures))
        .columns { @if !quote.allowed { (card("Why not", why_not)) } (card("What it would be given", details)) }
    }
}
