//! The policy: its versions, and setting a new one once its difference has been seen.

use hourbook_api::{self as api, NewPolicy, Options, PolicyVersion};
use hourbook_app::{UseCase, access::hash_of};
use hourbook_types::{Day, policy::Difference};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::json;

use super::page;
use crate::{
    Filters, Form, Heading, Pages, Sent, Shown, Trouble, Visitor,
    kit::{
        Column, Field, Table, Tone, alert, badge, card, cells, day, day_words, empty, link, or_dash, sentence,
        with_warnings,
    },
};

const HERE: &str = "/admin/policy";
const PREVIEW: &str = "Show the difference";

pub(super) fn pages() -> Pages {
    Pages::new().get(HERE, api::GetPolicy::AUDIENCE, show).post(HERE, api::SetPolicy::AUDIENCE, propose)
}

#[derive(Deserialize)]
struct At {
    at: Option<Day>,
}

async fn show(visitor: Visitor, Filters(at): Filters<At>) -> Shown {
    let shown = visitor.call(api::GetPolicy { at: at.at }).await?;
    let versions = visitor.all(api::ListPolicies {}).await?;
    let present = versions.iter().rfind(|each| each.version.from <= Some(visitor.offers.today));
    let rows = versions.iter().rev().map(|PolicyVersion { version, .. }| {
        let at = version.from.unwrap_or(Day::FIRST);
        let from = version.from.map_or(html! { "The beginning" }, day);
        let is_present = present.is_some_and(|present| present.version.entry == version.entry);
        cells![
            html! { a href=(link(&["admin", "policy"], &[("at", at)])) { (from) } " " @if is_present { (badge(Tone::Good, "In force")) } },
            versions.iter().find_map(|later| later.version.from.filter(|from| *from > at)).map_or(html! { "–" }, day),
            or_dash(version.name.as_ref()),
            version.entry,
        ]
    });
    let table = Table::new(
        "Versions",
        &[Column::Text("From"), Column::Text("Until (excl.)"), Column::Text("Name"), Column::Figure("Entry")],
    )
    .rows(rows);
    let text = shown.policy.to_toml();
    let title = at.at.map_or("In force today".into(), |_| format!("As entry {} set it", shown.version.entry));
    let body = html! {
        @if visitor.may::<api::SetPolicy>() {
            section.card aria-label="Changes" {
                (form(&visitor, &NewPolicy { toml: text.clone(), from: None, reason: None }).folded("Set a new policy").submit(PREVIEW))
            }
        }
        (card("Versions", html! { (table) }))
        (card(title, html! { pre { (text) } p.note { "The journal keeps a policy's settings, but not its file's comments." } }))
    };
    Ok(page(&visitor, "Policy", "The centre's rates and rules. A new one leaves booked charges as they are.", body))
}

/// Both steps have this one form, so a refusal at either brings back what was typed.
fn form<'a>(visitor: &'a Visitor, NewPolicy { toml, from, reason }: &NewPolicy) -> Form<'a> {
    let typed = |value: Option<String>| value.unwrap_or_default();
    visitor.form(HERE).fields([
        Field::textarea("toml", "Policy, as TOML", 16).required().value(toml),
        Field::date("from", "Takes effect on").hint("If empty, today.").value(typed(from.map(|day| day.to_string()))),
        Field::text("reason", "Reason").value(typed(reason.as_ref().map(ToString::to_string))),
    ])
}

async fn propose(visitor: Visitor, sent: Sent) -> Shown {
    let toml = sent.untrimmed("toml").ok_or_else(|| Trouble::field("toml", "paste the policy's text"))?.into();
    let new = NewPolicy { toml, from: sent.optional("from")?, reason: sent.optional("reason")? };
    let from = new.from.unwrap_or(visitor.offers.today);
    let tried = visitor.call_with(api::SetPolicy { new: new.clone() }, Options::dry_run(true)).await?;
    // It confirms only the difference that was shown, even if the text or the policy in force has changed since.
    let seen = hash_of(&json!([from, tried.items]).to_string()).to_string();
    if sent.text("confirmed") == Some(&seen) {
        visitor.call(api::SetPolicy { new }).await?;
        let notice = with_warnings(format!("The policy is set, from {}.", day_words(from)), &tried.warnings);
        return Ok(visitor.done(HERE, notice));
    }
    let form = form(&visitor, &new).or_button("confirmed", seen, "Confirm: set this policy");
    let body = html! {
        @for warning in &tried.warnings { (alert(Tone::Warning, sentence(warning))) }
        (card(format!("What would change from {}", day_words(from)), differences(&tried.items)))
        (card("Confirm it, or edit it further", form.submit(PREVIEW)))
    };
    let heading = Heading::new("A new policy").under("Admin", "/admin").under("Policy", HERE);
    Ok(visitor.page(heading.lead("Nothing has changed yet."), body))
}

fn differences(items: &[Difference]) -> Markup {
    let wrapped = |text: String| html! { .name.third { (text) } };
    let rows = items
        .iter()
        .map(|it| [it.setting.clone(), or_dash(it.before.as_ref()), or_dash(it.after.as_ref())].map(wrapped).into());
    Table::new("Differences", &["Setting", "Before", "After"].map(Column::Text))
        .rows(rows)
        .or(empty("No setting differs", "It is the policy that this day has already."))
}
