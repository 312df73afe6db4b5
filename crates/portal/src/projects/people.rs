//! A project's people.

use axum::extract::Path;
use hourbook_api::{self as api, Options, Project, Roster, Seated};
use hourbook_rules::ProjectChange;
use hourbook_types::{ProjectRole, Text};
use maud::{Markup, html};

use super::change;
use crate::{Sent, Shown, Visitor, kit::*};

pub(super) fn card_of(visitor: &Visitor, project: &Project) -> Markup {
    let form = |part| visitor.form(format!("{}/{part}", project_path(project.number)));
    let manages = project.powers >= Some(ProjectRole::Manager);
    let mut people: Vec<_> = project.people.iter().collect();
    people.sort_by_key(|(_, seat)| std::cmp::Reverse(**seat));
    let rows = people.into_iter().map(|(user, seat)| {
        let is_me = visitor.me.user.as_ref() == Some(user);
        let question = if is_me { "Leave this project?".into() } else { format!("Remove {user} from this project and its accounts?") };
        let removal = html! {
            @if *seat != ProjectRole::Owner && (manages || is_me) {
                (form("removals").hidden("user", user).dangerous(question).submit(if is_me { "Leave" } else { "Remove" }))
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

/// One login that joins as a member or manager is added at once. All else is shown first.
pub(super) async fn seat(visitor: Visitor, Path(number): Path<u32>, sent: Sent) -> Shown {
    let typed = sent.text("users").unwrap_or_default().split(|sign: char| sign.is_whitespace() || ",;".contains(sign));
    let users = Vec::from_iter(typed.filter(|login| !login.is_empty()).map(Text::fitted));
    let seat = sent.optional("seat")?.unwrap_or(ProjectRole::Member);
    let adding = api::AddPeople { project: number, roster: Roster { users, seat } };
    let mut people = visitor.call_without_key(adding.clone(), Options::dry_run(true)).await?.items;
    // A roster may name the owner and managers too, who keep their seats. One login alone is given the seat.
    if let [only] = &mut people[..] {
        only.after = seat;
    }
    let is_routine =
        matches!(&people[..], [only] if only.before.is_none_or(|had| had <= seat) && seat != ProjectRole::Owner);
    if !is_routine && !sent.is_confirmed() {
        return Ok(visitor.ask_to_confirm(&sent, &question(&people), preview(&people), "Confirm"));
    }
    let notice = match &people[..] {
        [Seated { user, .. }] => {
            change(&visitor, number, ProjectChange::Seat { user: user.clone(), seat }).await?;
            format!("{user} is {} {seat} of the project.", if seat == ProjectRole::Owner { "the" } else { "a" })
        }
        _ => {
            visitor.call(adding).await?;
            format!("{} are in the project.", counted(people.len(), "login"))
        }
    };
    Ok(visitor.done(&project_path(number), notice))
}

fn question(people: &[Seated]) -> String {
    match people {
        [Seated { user, after: ProjectRole::Owner, .. }] => {
            format!("Give this project to {user}? Only they or an admin can give it back.")
        }
        [Seated { user, after, .. }] => format!("Make {user} a {after} only?"),
        _ => format!(
            "Add {} to this project?",
            counted(people.iter().filter(|it| it.before.is_none()).count(), "new login")
        ),
    }
}

fn preview(people: &[Seated]) -> Markup {
    let strangers = people.iter().filter(|person| !person.is_known).count();
    let rows = people.iter().map(|Seated { user, before, after, is_known }| {
        let change = match before {
            None => format!("Joins as {after}"),
            Some(before) if before == after => format!("Stays {before}"),
            Some(before) => format!("Is {before}, and becomes {after}"),
        };
        cells![html! { (user) @if !is_known { " " (badge(Tone::Warning, "unknown login")) } }, change]
    });
    html! {
        @if strangers > 0 {
            (alert(Tone::Warning, format!("No account here has the marked login yet ({strangers}). Check the spelling.")))
        }
        (Table::new("People", &[Column::Text("Login"), Column::Text("Change")]).rows(rows))
    }
}

pub(super) async fn remove(visitor: Visitor, Path(number): Path<u32>, sent: Sent) -> Shown {
    let user: Text = sent.required("user")?;
    Ok(match change(&visitor, number, ProjectChange::Remove(user.clone())).await?.project {
        Some(_) => visitor.done(&project_path(number), format!("{user} is no longer in the project.")),
        None => visitor.done("/projects", "You have left the project."),
    })
}
