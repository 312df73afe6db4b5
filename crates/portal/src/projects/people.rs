//! A project's people.

use axum::extract::Path;
use hourbook_api::{self as api, Project};
use hourbook_rules::ProjectChange;
use hourbook_types::{LOGIN_RULE, ProjectRole, Text, is_login};
use maud::{Markup, html};

use super::change;
use crate::{Sent, Shown, Trouble, Visitor, kit::*};

/// A large class, pasted from its roster.
const MAX_LOGINS_AT_ONCE: usize = 1_000;

pub(super) fn card_of(visitor: &Visitor, project: &Project) -> Markup {
    let form = |part| visitor.form(format!("{}/{part}", project_path(project.number)));
    let manages = project.powers >= Some(ProjectRole::Manager);
    let mut people: Vec<_> = project.people.iter().collect();
    people.sort_by_key(|(_, seat)| std::cmp::Reverse(**seat));
    let rows = people.into_iter().map(|(user, seat)| {
        let is_me = visitor.me.user.as_ref() == Some(user);
        let removal = html! {
            @if *seat != ProjectRole::Owner && (manages || is_me) {
                (form("removals").hidden("user", user).dangerous().submit(if is_me { "Leave" } else { "Remove" }))
            }
        };
        cells![user, badge(if *seat == ProjectRole::Member { Tone::Plain } else { Tone::Info }, seat.word()), removal]
    });
    let mut columns = vec![Column::Text("Login"), Column::Text("Role")];
    columns.extend(project.powers.map(|_| Column::Figure("Action")));
    let seats = [
        (ProjectRole::Member, "Member: runs jobs"),
        (ProjectRole::Manager, "Manager: also adds and removes people"),
        (ProjectRole::Owner, "Owner: the present one becomes a manager"),
    ];
    let add = form("people")
        .field(
            Field::textarea("users", "Logins", 2)
                .required()
                .hint("One, or a list. To change a role, give that login alone."),
        )
        .field(Field::select("seat", "Role", seats.into_iter().filter(|(seat, _)| Some(*seat) <= project.powers)));
    let body = html! {
        (Table::new("People", &columns).rows(rows))
        @if manages { h3 { "Add people" } (add.submit("Add to the project")) }
    };
    card("People", body)
}

/// All are checked before any is added, so a slip in a pasted list adds nobody.
fn logins(sent: &Sent) -> Result<Vec<Text>, Trouble> {
    let typed = sent.text("users").unwrap_or_default().split(|sign: char| sign.is_whitespace() || ",;".contains(sign));
    let typed: Vec<_> = typed.filter(|login| !login.is_empty()).collect();
    if !(1..=MAX_LOGINS_AT_ONCE).contains(&typed.len()) {
        return Err(Trouble::field("users", format!("give from 1 to {} logins", count(MAX_LOGINS_AT_ONCE))));
    }
    match typed.iter().find(|login| !is_login(login)) {
        Some(wrong) => Err(Trouble::field("users", format!("\"{wrong}\" is no login: use {LOGIN_RULE}"))),
        None => Ok(typed.into_iter().map(Text::fitted).collect()),
    }
}

pub(super) async fn seat(visitor: Visitor, Path(number): Path<u32>, sent: Sent) -> Shown {
    let (users, seat) = (logins(&sent)?, sent.optional("seat")?.unwrap_or(ProjectRole::Member));
    let notice = match &users[..] {
        [user] => format!("{user} is {} {seat} of the project.", if seat == ProjectRole::Owner { "the" } else { "a" }),
        _ if seat == ProjectRole::Owner => {
            return Err(Trouble::field("users", "a project has one owner; give one login"));
        }
        _ => format!("{} are in the project.", counted(users.len(), seat.word())),
    };
    // A roster may name the owner and managers too, who keep their seats. Those seated already are sent all the same,
    // so that a second click gives each write the key that it had before.
    let project = visitor.call(api::GetProject { project: number }).await?;
    let is_list = users.len() > 1;
    for user in users.into_iter().filter(|user| !is_list || project.people.get(user) <= Some(&seat)) {
        change(&visitor, number, ProjectChange::Seat { user, seat }).await?;
    }
    Ok(visitor.done(&project_path(number), notice))
}

pub(super) async fn remove(visitor: Visitor, Path(number): Path<u32>, sent: Sent) -> Shown {
    let user: Text = sent.required("user")?;
    Ok(match change(&visitor, number, ProjectChange::Remove(user.clone())).await?.project {
        Some(_) => visitor.done(&project_path(number), format!("{user} is no longer in the project.")),
        None => visitor.done("/projects", "You have left the project."),
    })
}
