//! Made-up people with roles, projects and requests, so that each page of the portal has something to show.

use hourbook_api::{self as api, Client, CloseOrder, NewRequest};
use hourbook_campus::Campus;
use hourbook_portal::Persona;
use hourbook_rules::{Month, ProjectChange};
use serde_json::{from_value, json};

const OWNER: &str = "kelp-u1";
const RESEARCHER: &str = "kelp-u2";
const OTHER_OWNER: &str = "heron-u1";
const APPROVER: &str = "juniper";

pub const CAST: [Persona; 6] = [
    Persona { role: "PI and owner", login: OWNER, page: "/" },
    Persona { role: "Researcher", login: RESEARCHER, page: "/" },
    Persona { role: "Approver", login: APPROVER, page: "/requests" },
    Persona { role: "Inspector", login: "indigo", page: "/explore" },
    Persona { role: "Finance", login: "fennel", page: "/finance" },
    Persona { role: "Admin", login: "alder", page: "/admin" },
];

const ROLES: [(&str, &[&str]); 6] = [
    (OWNER, &["owner"]),
    (OTHER_OWNER, &["owner"]),
    (APPROVER, &["approver:credit", "approver:renewal", "approver:long", "approver:new_gpus"]),
    ("indigo", &["inspector"]),
    ("fennel", &["finance"]),
    ("alder", &["admin"]),
];

/// Everyone acts for themselves, through the API at `url`, so the journal names them.
pub fn populate(admin: &Client, url: &str, campus: &Campus) -> anyhow::Result<()> {
    for (user, roles) in ROLES {
        for role in roles {
            let change = json!({ "user": user, "role": role, "held": true, "reason": "Made up for the demo" });
            admin.call(api::ChangeRole { change: from_value(change)? })?;
        }
    }
    for account in campus.accounts() {
        let change = json!({ "change": { "owner": account.logins.first() }, "reason": "Leads the group" });
        admin.call(api::AmendAccount { name: account.name.parse()?, amendment: from_value(change)? })?;
    }
    let as_person = |user: &str| -> anyhow::Result<Client> {
        let issued = admin.call(api::CreateToken { new: from_value(json!({ "name": "laptop", "user": user }))? })?;
        Ok(Client::over_tcp(url, Some(issued.token))?)
    };
    let (owner, other_owner, approver) = (as_person(OWNER)?, as_person(OTHER_OWNER)?, as_person(APPROVER)?);
    found_projects(admin, &owner)?;
    make_requests(&owner, &other_owner, &approver)?;
    close_earlier_months(admin)
}

/// Two labs move into projects with their year of jobs. The course is new.
fn found_projects(admin: &Client, owner: &Client) -> anyhow::Result<()> {
    for (number, lab, title, school, department, lead) in [
        (1, "ember-lab", "Kelp forest genomics", "biology", "ecology", OWNER),
        (2, "heron-lab", "Dark matter in dwarf galaxies", "physics", "astronomy", OTHER_OWNER),
    ] {
        let rename = json!({ "to": format!("pr_{number}_general"), "reason": "It becomes a project" });
        admin.call(api::RenameAccount { name: lab.parse()?, order: from_value(rename)? })?;
        let project =
            json!({ "number": number, "title": title, "school": school, "department": department, "owner": lead });
        admin.call(api::CreateProject { new: from_value(project)? })?;
    }
    let course = json!({
        "title": "Computing for biologists", "purpose": "course", "school": "biology", "department": "ecology"
    });
    owner.call(api::CreateProject { new: from_value(course)? })?;
    for (project, user, seat) in
        [(1, RESEARCHER, "member"), (1, "ember-u1", "manager"), (3, "sorrel", "manager"), (3, "tansy", "member")]
    {
        let change = ProjectChange::Seat { user: user.parse()?, seat: seat.parse()? };
        owner.call(api::ChangeProject { project, change })?;
    }
    Ok(())
}

fn make_requests(owner: &Client, other_owner: &Client, approver: &Client) -> anyhow::Result<()> {
    let credit = |account, amount| json!({ "credit": { "account": account, "amount": amount } });
    let new_gpus = |project| json!({ "resource": { "project": project, "name": "new_gpus" } });
    let long = json!({ "qos": { "account": "kelp-lab", "name": "long" } });
    let purchase = json!({ "purchase": { "account": "pr_2_general", "amount": "25000", "fund": "made-up-fund" } });
    let declined = json!({ "verdict": "declined", "reason": "Please save checkpoints, and stay within 14 days" });
    for (asker, wish, reason, ruling) in [
        (owner, credit("pr_3_general", "5000"), "Exercises for forty students", Some(json!({ "verdict": "approved" }))),
        (owner, long, "One assembly needs three weeks", Some(declined)),
        (owner, credit("pr_1_general", "20000"), "The reviewers asked for another set of samples", None),
        (other_owner, new_gpus(2), "Our largest simulation no longer fits on the older GPUs", None),
        (other_owner, purchase, "For the survey's second data release", None),
    ] {
        let asked = asker.call(api::Ask { new: NewRequest { wish: from_value(wish)?, reason: reason.parse()? } })?;
        if let Some(ruling) = ruling {
            approver.call(api::Rule { request: asked.request.number, ruling: from_value(ruling)? })?;
        }
    }
    Ok(())
}

/// Last month stays open, for the visitor to close.
fn close_earlier_months(admin: &Client) -> anyhow::Result<()> {
    let today = admin.call(api::GetOffers {})?.today;
    let month = Month::of(today.first_of_month().plus_days(-1).first_of_month().plus_days(-1));
    admin.call(api::CloseMonth { order: CloseOrder { month, overriding: None, dry_run: false } })?;
    Ok(())
}
