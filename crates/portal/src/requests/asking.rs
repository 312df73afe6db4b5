//! What an owner may ask for: one form for each thing that the policy offers.

use hourbook_api::{self as api, NewRequest, OfferedUnit, Project, RequestChanged, RequestQuery};
use hourbook_types::{AccountName, ProjectRole, RequestKind, Unit, account_name};
use maud::{Markup, html};

use super::{request_path, title_of};
use crate::{Filters, Heading, Sent, Shown, Trouble, Visitor, kit::*};

pub(super) async fn offer(visitor: Visitor, Filters(query): Filters<RequestQuery>) -> Shown {
    let heading = Heading::new("Make a request");
    let (heading, cards) = match (query.project, query.account) {
        (Some(number), _) => {
            let project = visitor.call(api::GetProject { project: number }).await?;
            let cards = for_project(&visitor, &project).into_iter().chain(for_accounts(&visitor, &project.accounts));
            (
                heading.under(&project.title, project_path(number)),
                (project.powers == Some(ProjectRole::Owner)).then(|| cards.collect()),
            )
        }
        (None, Some(name)) => {
            let account = visitor.call(api::GetAccount { name: name.clone() }).await?.value;
            let may_ask =
                visitor.may::<api::ChangeRole>() || account.owner.is_some() && account.owner == visitor.me.user;
            let cards = for_accounts(&visitor, &[account.name]);
            (heading.under(&name, path(&["accounts", name.as_str()])), may_ask.then_some(cards))
        }
        (None, None) => (heading.under("Projects", "/projects"), None),
    };
    let body = match cards {
        None => {
            html! { section.card { (empty("Only an owner makes requests", "Begin on the page of a project or account that you own.")) } }
        }
        Some(cards) if cards.is_empty() => {
            html! { section.card { (empty("There is nothing to ask for", "You have all that the centre's policy offers.")) } }
        }
        Some(cards) => html! { .columns { @for card in cards { (card) } } },
    };
    Ok(visitor.page(heading.lead("An approver decides it. You can withdraw it until then."), body))
}

fn form(
    visitor: &Visitor,
    kind: &str,
    about: (&'static str, Option<String>),
    fields: Vec<Field>,
    words: &str,
) -> Markup {
    let form = visitor.form("/requests/new").hidden("kind", kind);
    let form = about.1.into_iter().fold(form, |form, value| form.hidden(about.0, value));
    let reason = Field::textarea("reason", "Why you need it", 3)
        .required()
        .hint("It is kept for good, so leave out private details.");
    form.fields(fields).field(reason).submit(words)
}

fn for_project(visitor: &Visitor, project: &Project) -> Vec<Markup> {
    let about = || ("project", Some(project.number.to_string()));
    let is_held = |name: &str| account_name(project.number, name).is_some_and(|name| project.accounts.contains(&name));
    let open: Vec<_> = visitor.offers.resources.iter().filter(|(name, _)| !is_held(name.as_str())).collect();
    let resource = (!open.is_empty() && !project.has_ended).then(|| {
        let choice = Field::select("name", "Resource", open.iter().map(|(name, _)| (name, name)));
        let body = html! {
            p.muted { "Approval adds an account with priority there." }
            (facts(open.iter().map(|(name, what)| (name.as_str(), html! { (what) }))))
            (form(visitor, "resource", about(), vec![choice], "Request the resource"))
        };
        card("A special resource", body)
    });
    let renewal = project.ends.map(|last| {
        let form = form(visitor, "renewal", about(), Vec::new(), "Request a renewal");
        card("A renewal", html! { p.muted { "The project's last day is " (day(last)) "." } (form) })
    });
    resource.into_iter().chain(renewal).collect()
}

fn for_accounts(visitor: &Visitor, accounts: &[AccountName]) -> Vec<Markup> {
    let (offers, mut cards) = (&visitor.offers, Vec::new());
    let only = || ("account", accounts.first().filter(|_| accounts.len() == 1).map(ToString::to_string));
    let with = |fields: Vec<Field>| {
        let choice = Field::select("account", "Account", accounts.iter().map(|name| (name, name)));
        (accounts.len() > 1).then_some(choice).into_iter().chain(fields).collect()
    };
    if !offers.qos_on_request.is_empty() {
        let choice = Field::select("name", "QOS", offers.qos_on_request.iter().map(|name| (name, name)));
        let form = form(visitor, "qos", only(), with(vec![choice]), "Request the QOS");
        cards.push(card(
            "A QOS",
            html! { p.muted { "For jobs that need more than the usual limits, such as more time." } (form) },
        ));
    }
    if offers.needs_credit {
        let amount = || visitor.amount_fields(Field::required);
        let grant = form(visitor, "credit", only(), with(amount()), "Request credit");
        cards.push(card("More credit", html! { p.muted { "A grant from the centre, at no cost." } (grant) }));
        let mut paid = amount();
        paid.extend([Field::text("fund", "Fund that pays").required(), Field::text("order", "Order number")]);
        let only_su =
            OfferedUnit { unit: Unit::SU, price_per_su: offers.price_per_su, least_purchase: offers.least_purchase };
        let terms = html! {
            p.muted {
                "Finance records it."
                @for OfferedUnit { unit, price_per_su, least_purchase } in offers.units.iter().chain(offers.units.is_empty().then_some(&only_su)) {
                    @if let Some(price) = price_per_su { " One " (unit) " costs " (price) " " (offers.currency) "." }
                    @if let Some(least) = least_purchase { " The usual minimum is " (su(*least)) " " (unit) "." }
                }
            }
        };
        cards.push(card(
            "A purchase",
            html! { (terms) (form(visitor, "purchase", only(), with(paid), "Request the purchase")) },
        ));
    }
    cards
}

pub(super) async fn ask(visitor: Visitor, sent: Sent) -> Shown {
    let (account, amount) = (|| sent.required("account"), || sent.required_amount("amount"));
    let wish = match sent.text("kind") {
        Some("resource") => RequestKind::Resource { project: sent.required("project")?, name: sent.required("name")? },
        Some("renewal") => RequestKind::Renewal { project: sent.required("project")? },
        Some("qos") => RequestKind::Qos { account: account()?, name: sent.required("name")? },
        Some("credit") => RequestKind::Credit { account: account()?, amount: amount()?, unit: sent.optional("unit")? },
        Some("purchase") => {
            let (fund, order) = (sent.required("fund")?, sent.optional("order")?);
            RequestKind::Purchase { account: account()?, amount: amount()?, unit: sent.optional("unit")?, fund, order }
        }
        _ => return Err(Trouble::field("kind", "the form is out of date; load its page again")),
    };
    let new = NewRequest { wish, reason: sent.required("reason")? };
    let RequestChanged { request, .. } = visitor.call(api::Ask { new }).await?;
    let to = request.project.map_or(request_path(request.number), project_path);
    Ok(visitor.done(&to, format!("{} is requested, and waits for its approver.", title_of(&request))))
}
