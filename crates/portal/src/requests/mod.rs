//! An approver's queue, and each request with its ruling.

mod asking;

use axum::extract::Path;
use hourbook_api::{self as api, Background, NewRuling, Options, Paging, Request, RequestChanged, RequestQuery};
use hourbook_app::UseCase;
use hourbook_types::{RequestKind, Verdict};
use maud::{Markup, html};

use super::{Filters, Heading, Pages, Sent, Shown, Trouble, Visitor, kit::*, sessions::Flash};

const REQUESTS_A_PAGE: usize = 50;
/// Each has a form. The rest of the queue is a list of links.
const FORMS_SHOWN: usize = 5;

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/requests", api::ListRequests::AUDIENCE, list)
        .get("/requests/new", api::Ask::AUDIENCE, asking::offer)
        .post("/requests/new", api::Ask::AUDIENCE, asking::ask)
        .get("/requests/{request}", api::GetRequest::AUDIENCE, show)
        .post("/requests/{request}", api::Rule::AUDIENCE, rule)
}

fn request_path(number: u64) -> String {
    format!("/requests/{number}")
}

fn title_of(Request { wish, ruling, .. }: &Request) -> String {
    let part = wish.given_in_part(ruling.as_ref()).map_or(String::new(), |given| format!("{} of ", su(given)));
    match wish {
        RequestKind::Resource { name, .. } => format!("Access to {name}"),
        RequestKind::Renewal { .. } => "Renewal".into(),
        RequestKind::Qos { name, .. } => format!("QOS {name}"),
        RequestKind::Credit { amount, unit, .. } => {
            format!("Grant of {part}{} {}", su(*amount), unit.unwrap_or_default())
        }
        RequestKind::Purchase { amount, unit, .. } => {
            format!("Purchase of {part}{} {}", su(*amount), unit.unwrap_or_default())
        }
    }
}

fn status_of(request: &Request) -> Markup {
    let tone = match request.ruling.as_ref().map(|ruling| ruling.verdict) {
        None => Tone::Warning,
        Some(Verdict::Approved) => Tone::Good,
        Some(Verdict::Declined) => Tone::Bad,
        Some(Verdict::Withdrawn) => Tone::Plain,
    };
    badge(tone, &request.status)
}

pub(super) fn table<'a>(label: &'a str, visitor: &Visitor, requests: &[Request]) -> Table<'a> {
    let columns = [
        Column::Text("Request"),
        Column::Text("Status"),
        Column::Prose("For"),
        Column::Text("By"),
        Column::Text("Asked"),
    ];
    Table::new(label, &columns).rows(requests.iter().map(|request| {
        let title = html! { a href=(request_path(request.number)) { (title_of(request)) } };
        let subject =
            request.wish.account().map(ToString::to_string).or(request.project_title.as_ref().map(ToString::to_string));
        cells![title, status_of(request), or_dash(subject), request.by, visitor.time(request.at)]
    }))
}

/// An approver may see no more of the project than this, so it is not linked.
fn particulars(visitor: &Visitor, request: &Request) -> Markup {
    let project = request.project.zip(request.project_title.as_ref());
    let mut rows = Vec::from_iter(project.map(|(number, title)| ("Project", html! { (title) " (" (number) ")" })));
    rows.extend(request.wish.account().map(|name| ("Account", html! { (name) })));
    if let RequestKind::Purchase { fund, order, .. } = &request.wish {
        rows.push(("Paid from", html! { (fund) @if let Some(order) = order { ", order " (order) } }));
    }
    rows.push(("Asked", html! { "by " (request.by) ", " (visitor.time(request.at)) }));
    rows.push(("Reason", html! { (request.reason) }));
    if let Some(ruling) = &request.ruling {
        rows.push(("Decided", html! { "by " (ruling.by) ", " (visitor.time(ruling.at)) }));
        rows.extend(
            ruling.amount.map(|amount| ("Given", html! { (su(amount)) " " (request.wish.unit().unwrap_or_default()) })),
        );
        rows.extend(
            ruling.reason.iter().filter(|note| **note != request.reason).map(|note| ("Note", html! { (note) })),
        );
    }
    facts(rows)
}

async fn background(visitor: &Visitor, request: &Request) -> Result<Markup, Trouble> {
    let Background { accounts, earlier } = visitor.call(api::GetBackground { request: request.number }).await?.value;
    let accounts = accounts.iter().map(|it| {
        let figures = html! {
            @if visitor.offers.needs_credit { (usable(it.available, it.is_blocked)) " " (it.unit) " available. " }
            "Used " (su(it.used_lately)) " " (it.unit) " in the last 30 days, and " (su(it.used_in_a_year)) " in the last year."
        };
        (it.account.as_str(), figures)
    });
    let earlier = html! {
        @for other in &earlier { div { (title_of(other)) ", " (visitor.time(other.at)) " " (status_of(other)) } }
        @if earlier.is_empty() { "None" }
    };
    Ok(facts(accounts.chain([("Earlier requests", earlier)])))
}

fn decision(visitor: &Visitor, request: &Request) -> Markup {
    let is_credit = matches!(request.wish, RequestKind::Credit { .. } | RequestKind::Purchase { .. });
    let less = Field::amount("amount", "Give less")
        .hint(format!("In {}. Leave it empty to give what was asked.", request.wish.unit().unwrap_or_default()));
    visitor
        .form(request_path(request.number))
        // In a field of one line, Enter would approve what the note was meant to decline.
        .field(Field::textarea("reason", "Note to the owner", 2).hint("Needed to decline."))
        .fields(is_credit.then_some(less))
        .or_button("verdict", Verdict::Declined, "Decline")
        .submit("Approve")
}

async fn list(visitor: Visitor, Filters(query): Filters<RequestQuery>, Filters(at): Filters<Paging>) -> Shown {
    let requests =
        |queue, project| api::ListRequests { query: RequestQuery { queue, project, ..RequestQuery::default() } };
    let mut queue = visitor.all(requests(Some(true), None)).await?;
    queue.reverse();
    let (oldest, rest) = queue.split_at(queue.len().min(FORMS_SHOWN));
    let mut forms = Vec::new();
    for request in oldest {
        let body = html! { .columns { (particulars(&visitor, request)) (background(&visitor, request).await?) } (decision(&visitor, request)) };
        forms.push(card_with(title_of(request), status_of(request), body));
    }
    let all = visitor.call_with(requests(None, query.project), Options::page(at.cursor, REQUESTS_A_PAGE)).await?;
    let advice = "Owners make requests on the page of their project or account.";
    let body = html! {
        @for form in forms { (form) }
        @if !rest.is_empty() { (card("Also waiting for you, the oldest first", html! { (table("Queue", &visitor, rest)) })) }
        (card("All that you may see", html! {
            (table("Requests", &visitor, &all.items).or(empty("No requests", advice)))
            (paging(&visitor.uri, all.next.as_deref()))
        }))
    };
    let lead = match visitor.me.to_decide {
        0 => "Nothing is waiting for you.".into(),
        waiting => format!("Waiting for you: {}, the oldest first.", counted(waiting, "request")),
    };
    Ok(visitor.page(Heading::new("Requests").lead(lead), body))
}

async fn show(visitor: Visitor, Path(number): Path<u64>) -> Shown {
    let request = visitor.call(api::GetRequest { request: number }).await?;
    let withdrawal =
        visitor.form(request_path(number)).hidden("verdict", Verdict::Withdrawn).dangerous("Withdraw this request?");
    let body = html! {
        (particulars(&visitor, &request))
        @if request.may_decide { (background(&visitor, &request).await?) (decision(&visitor, &request)) }
        @if request.may_withdraw { (withdrawal.submit("Withdraw the request")) }
    };
    let heading = Heading::new(title_of(&request)).under("Requests", "/requests");
    Ok(visitor.page(heading, card_with(format!("Request {number}"), status_of(&request), body)))
}

async fn rule(visitor: Visitor, Path(number): Path<u64>, sent: Sent) -> Shown {
    let verdict = sent.optional("verdict")?.unwrap_or(Verdict::Approved);
    let amount = if verdict == Verdict::Approved { sent.amount("amount")? } else { None };
    let ruling = NewRuling { verdict, reason: sent.optional("reason")?, amount };
    let RequestChanged { request, .. } = visitor.call(api::Rule { request: number, ruling }).await?;
    let notice = format!("{}, asked by {}, is {verdict}.", title_of(&request), request.by);
    Ok(match request.project.filter(|_| verdict == Verdict::Withdrawn) {
        Some(project) => visitor.done(&project_path(project), notice),
        // Back in the queue, the next request's button would lie under the pointer.
        None => visitor.leave(&request_path(number), Flash::Linked(notice, "Back to the requests", "/requests".into())),
    })
}
