//! Credit across many accounts: the tree rolled up, and the accounts to keep an eye on.

use axum::response::Response;
use hourbook_api::{self as api, Days};
use hourbook_app::UseCase;
use hourbook_reports::watch_lists::{WatchList, Watched};
use hourbook_types::{AccountName, Day};
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    Filters, Heading, Pages, Shown, Visitor,
    kit::{
        Column::{self, Figure, Text},
        Field, Table, cells, count, day, empty, or_dash, paging, su,
    },
    staff::{Place, tabbed},
};

pub(super) fn pages() -> Pages {
    Pages::new().get("/reports", api::ListWatched::AUDIENCE, watched).get(
        "/reports/tree",
        api::ListRollUps::AUDIENCE,
        tree,
    )
}

fn name(list: WatchList) -> &'static str {
    match list {
        WatchList::Unused => "Unused credit",
        WatchList::Lapsing => "About to lapse",
        WatchList::Idle => "Idle",
        WatchList::RunningOut => "Running out",
    }
}

pub(super) fn page(visitor: &Visitor, shown: &str, lead: &str, body: Markup) -> Response {
    let lists = WatchList::ALL.iter().map(|list| (name(*list), format!("/reports?list={list}")));
    let views = [("All", "/accounts".into()), ("Tree", "/reports/tree".into())].into_iter().chain(lists);
    tabbed(visitor, Heading::new("Accounts").lead(lead), views, shown, body)
}

#[derive(Deserialize)]
struct Wanted {
    list: Option<WatchList>,
    subtree: Option<AccountName>,
    days: Option<u16>,
    from: Option<Day>,
    through: Option<Day>,
}

async fn watched(visitor: Visitor, Filters(wanted): Filters<Wanted>, Filters(place): Filters<Place>) -> Shown {
    let list = wanted.list.unwrap_or(WatchList::Unused);
    let days = wanted.days.unwrap_or(list.usual_days());
    let unit = visitor.chosen_unit();
    let found =
        place.page(&visitor, api::ListWatched { list, subtree: wanted.subtree, days: Some(days), unit }).await?;
    let (lead, own_columns): (_, [Column; 2]) = match list {
        WatchList::Unused => (
            format!("Those that used under a quarter of what they have available, in {days} days."),
            [Figure("Used"), Text("Last used")],
        ),
        WatchList::Lapsing => {
            (format!("Credit that lapses within {days} days."), [Figure("Lapsing"), Text("Until (excl.)")])
        }
        WatchList::Idle => {
            (format!("Those on which nothing has run for {days} days."), [Figure("Used"), Text("Last used")])
        }
        WatchList::RunningOut => {
            (format!("Those whose pace uses up their credit within {days} days."), [Figure("A day"), Text("Runs out")])
        }
    };
    let rows = found.items.iter().map(|row @ Watched { account, owner, available, .. }| {
        let (amount, when) = match list {
            WatchList::Unused | WatchList::Idle => (row.used, row.last_used),
            WatchList::Lapsing => (row.lapsing, row.lapses_on),
            WatchList::RunningOut => (row.pace, row.runs_out),
        };
        let when = when.map_or(html! { "Never" }, day);
        cells![visitor.account_link_in_unit(account), su(*available), su(amount), when, or_dash(owner.as_ref())]
    });
    let available = format!("Available {}", visitor.unit());
    let columns = [&[Text("Account"), Figure(&available)][..], &own_columns, &[Text("Owner")]].concat();
    let form = visitor.filter_form("/reports").hidden("list", list).field(Field::amount("days", "Days").value(days));
    let within = visitor.may::<api::ListRollUps>().then(|| Field::text("subtree", "Within account"));
    let body = html! {
        (visitor.unit_switch())
        section.card {
            (form.fields(within).fields(visitor.unit_field()).submit("Show"))
            (Table::new(name(list), &columns).rows(rows).or(empty("No such account", "Try another number of days.")))
            (paging(&visitor.uri, found.next.as_deref()))
        }
    };
    Ok(page(&visitor, name(list), &lead, body))
}

async fn tree(visitor: Visitor, Filters(wanted): Filters<Wanted>, Filters(place): Filters<Place>) -> Shown {
    let days = Days { from: wanted.from, to: wanted.through.map(|last| last.plus_days(1)) };
    let shown = days.or_lately(visitor.offers.today);
    let found =
        place.page(&visitor, api::ListRollUps { subtree: wanted.subtree, days, unit: visitor.chosen_unit() }).await?;
    let rows = found.items.iter().map(|row| {
        let name = html! {
            @for _ in 0..row.depth { span.indent {} }
            @if row.account == AccountName::ROOT { "The centre" } @else { (visitor.account_link_in_unit(&row.account)) }
        };
        cells![name, count(row.accounts_below), su(row.available), su(row.held), su(row.used)]
    });
    let available = format!("Available {}", visitor.unit());
    let columns = [Text("Account"), Figure("Accounts below"), Figure(&available), Figure("Held"), Figure("Used")];
    let fields = [
        Field::text("subtree", "Within account"),
        Field::date("from", "Used from").value(shown.start),
        Field::date("through", "Through").value(shown.end.plus_days(-1)),
    ];
    let body = html! {
        section.card {
            (visitor.filter_form("/reports/tree").fields(fields).fields(visitor.unit_field()).submit("Show"))
            (Table::new("Tree", &columns).rows(rows).or(empty("No accounts yet", "They appear as Slurm reports jobs.")))
            (paging(&visitor.uri, found.next.as_deref()))
        }
    };
    Ok(page(&visitor, "Tree", "Each account's credit and use, with those of all below it.", body))
}
