//! People's roles and contacts.

use hourbook_api::{self as api, Contact, HeldRole, NewContacts, NewLogin, RoleChange};
use hourbook_app::UseCase;
use hourbook_types::{Appointment, Text};
use maud::{Markup, html};

use super::page;
use crate::{
    Filters, Pages, Sent, Shown, Trouble, Visitor,
    kit::{Column, Field, Table, card, cells, empty, or_dash, paging},
    staff::Place,
};

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/admin/roles", api::ListRoles::AUDIENCE, roles)
        .post("/admin/roles", api::ChangeRole::AUDIENCE, change_role)
        .post("/admin/renames", api::RenameUser::AUDIENCE, rename)
        .get("/admin/contacts", api::ListContacts::AUDIENCE, contacts)
        .post("/admin/contacts", api::SetContacts::AUDIENCE, set_contact)
        .post("/admin/contacts/erasure", api::EraseContact::AUDIENCE, erase_contact)
}

const ROLES: [(&str, &str); 6] = [
    ("owner", "Owner: creates projects"),
    ("approver", "Approver: decides requests"),
    ("inspector", "Inspector: sees usage"),
    ("finance", "Finance: sells credit, closes months"),
    ("auditor", "Auditor: reads the books"),
    ("admin", "Admin: does everything"),
];

async fn roles(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let held = place.page(&visitor, api::ListRoles {}).await?;
    let may_change = visitor.may::<api::ChangeRole>();
    let rows = held.items.iter().map(|HeldRole { user, role }| {
        let form = visitor.form("/admin/roles").hidden("user", user).hidden("role", role).hidden("held", false);
        let form = form
            .field(Field::text("reason", "Reason").required())
            .dangerous(format!("Take the role {role} from {user}?"));
        cells![user, role, form.folded("Take away").submit("Take the role away")]
    });
    let columns = ["Login", "Role", "Change"].map(Column::Text);
    let table = Table::new("Roles", &columns[..if may_change { 3 } else { 2 }])
        .rows(rows)
        .or(empty("Nobody has a role yet", "Without one, a person sees only their own accounts and projects."));
    let body = html! {
        @if may_change { (card("Give a role", giving(&visitor))) }
        @if visitor.may::<api::RenameUser>() { section.card.roomy aria-label="Logins" { (renaming(&visitor)) } }
        (card("Roles", html! { (table) (paging(&visitor.uri, held.next.as_deref())) }))
    };
    Ok(page(&visitor, "People", "Who may do what, beyond their own projects. A change counts at once.", body))
}

fn giving(visitor: &Visitor) -> Markup {
    let offers = &visitor.offers;
    let subjects = offers.resources.keys().chain(&offers.qos_on_request).map(|subject| subject.as_str());
    let hint = "For an approver: a resource, a QOS, credit or renewal. For an inspector: a school or department, or \
                nothing for the whole centre.";
    let fields = [
        Field::text("user", "Login").required(),
        Field::select("role", "Role", ROLES),
        Field::text("of", "Of").hint(hint).suggest(subjects.chain(["credit", "renewal"])),
        Field::text("reason", "Reason").required(),
    ];
    visitor
        .form("/admin/roles")
        .hidden("held", true)
        .fields(fields)
        .asks_first("Give this login the role?")
        .submit("Give the role")
}

fn renaming(visitor: &Visitor) -> Markup {
    let fields = [("old", "Login so far"), ("new", "New login"), ("reason", "Reason")]
        .map(|(name, label)| Field::text(name, label).required());
    visitor
        .form("/admin/renames")
        .fields(fields)
        .in_a_row()
        .dangerous("Give all that this person has to the new login?")
        .folded("Change a person's login")
        .submit("Rename them")
}

async fn rename(visitor: Visitor, sent: Sent) -> Shown {
    let (name, to): (Text, Text) = (sent.required("old")?, sent.required("new")?);
    let notice = format!("{name} is {to} now, with all their runs.");
    visitor.call(api::RenameUser { name, order: NewLogin { to, reason: sent.required("reason")? } }).await?;
    Ok(visitor.done("/admin/roles", notice))
}

async fn change_role(visitor: Visitor, sent: Sent) -> Shown {
    let user = sent.required("user")?;
    let role: Appointment = match (sent.required::<String>("role")?.as_str(), sent.text("of")) {
        ("approver", None) => return Err(Trouble::field("of", "name what they approve")),
        (_, None) => sent.required("role")?,
        (role @ ("approver" | "inspector"), Some(of)) => {
            format!("{role}:{of}").parse().map_err(|wrong| Trouble::field("of", wrong))?
        }
        _ => return Err(Trouble::field("of", "this is only for an approver or an inspector; leave it empty")),
    };
    let change = RoleChange { user, role, held: sent.required("held")?, reason: sent.required("reason")? };
    visitor.call(api::ChangeRole { change: change.clone() }).await?;
    let notice =
        format!("{} {} the role {}.", change.user, if change.held { "has" } else { "no longer has" }, change.role);
    // The list is closed to an admin who has just stepped down.
    let is_own_loss = !change.held && visitor.me.user.as_ref() == Some(&change.user);
    Ok(visitor.done(if is_own_loss { "/" } else { "/admin/roles" }, notice))
}

async fn contacts(visitor: Visitor, Filters(place): Filters<Place>) -> Shown {
    let contacts = place.page(&visitor, api::ListContacts {}).await?;
    let rows = contacts.items.iter().map(|Contact { user, name, email }| {
        let erasure = visitor
            .form("/admin/contacts/erasure")
            .hidden("user", user)
            .dangerous(format!("Erase the contact of {user} for good?"))
            .submit("Erase");
        cells![user, or_dash(name.as_ref()), email, erasure]
    });
    let table = Table::new("Contacts", &["Login", "Name", "Email", "Change"].map(Column::Text))
        .rows(rows)
        .or(empty("No contacts yet", "A person needs one to be sent their own warnings."));
    let fields = [
        Field::text("user", "Login").required().hint("It replaces any that they have."),
        Field::text("name", "Name"),
        Field::text("email", "Email").required(),
    ];
    let body = html! {
        (card("Set a contact", html! { .roomy { (visitor.form("/admin/contacts").fields(fields).in_a_row().submit("Save the contact")) } }))
        (card("Contacts", html! { (table) (paging(&visitor.uri, contacts.next.as_deref())) }))
    };
    Ok(page(&visitor, "Contacts", "Names and addresses are kept outside the journal, so they can be erased.", body))
}

async fn set_contact(visitor: Visitor, sent: Sent) -> Shown {
    let contact =
        Contact { user: sent.required("user")?, name: sent.optional("name")?, email: sent.required("email")? };
    visitor.call(api::SetContacts { new: NewContacts::One(contact.clone()) }).await?;
    Ok(visitor.done("/admin/contacts", format!("The contact of {} is saved.", contact.user)))
}

async fn erase_contact(visitor: Visitor, sent: Sent) -> Shown {
    let user: Text = sent.required("user")?;
    visitor.call(api::EraseContact { name: user.clone() }).await?;
    Ok(visitor.done("/admin/contacts", format!("The contact of {user} is erased.")))
}
