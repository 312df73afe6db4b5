//! The list of projects, and the creation of one.

mod people;
mod project;

use hourbook_api::{self as api, NewProject, Options, Paging, Project, ProjectChanged, ProjectQuery};
use hourbook_app::UseCase;
use hourbook_rules::ProjectChange;
use hourbook_types::{Appointment, Purpose, Role, Text};
use maud::{Markup, html};

use super::{Filters, Heading, Pages, Sent, Shown, Trouble, Visitor, kit::*};

const PROJECTS_A_PAGE: usize = 50;

pub(super) fn pages() -> Pages {
    Pages::new()
        .get("/projects", api::ListProjects::AUDIENCE, list)
        .get("/projects/new", api::CreateProject::AUDIENCE, ask_for_new)
        .post("/projects/new", api::CreateProject::AUDIENCE, create)
        .get("/projects/{project}", api::GetProject::AUDIENCE, project::show)
        .post("/projects/{project}/title", api::ChangeProject::AUDIENCE, project::retitle)
        .post("/projects/{project}/end", api::ChangeProject::AUDIENCE, project::end)
        .post("/projects/{project}/people", api::ChangeProject::AUDIENCE, people::seat)
        .post("/projects/{project}/removals", api::ChangeProject::AUDIENCE, people::remove)
}

async fn change(visitor: &Visitor, number: u32, change: ProjectChange) -> Result<ProjectChanged, Trouble> {
    visitor.call(api::ChangeProject { project: number, change }).await
}

fn is_admin(visitor: &Visitor) -> bool {
    visitor.me.roles.contains(&Appointment::Staff(Role::Admin))
}

fn place_of(visitor: &Visitor, project: &Project) -> String {
    let names = project.school.iter().chain([&project.department]).map(|name| visitor.title_of(name.as_str()));
    names.collect::<Vec<_>>().join(" / ")
}

fn term_of(project: &Project) -> Markup {
    html! {
        @match project.ends {
            Some(last) if project.has_ended => { (badge(Tone::Bad, "Ended")) " " (day(last)) },
            Some(last) => (day(last)),
            None => "None",
        }
    }
}

async fn list(visitor: Visitor, Filters(query): Filters<ProjectQuery>, Filters(at): Filters<Paging>) -> Shown {
    let page = Options::page(at.cursor, PROJECTS_A_PAGE);
    let projects = visitor.call_with(api::ListProjects { query: query.clone() }, page).await?;
    let may_create = visitor.me.may_create_projects;
    let rows = projects.items.iter().map(|project| {
        let title = html! { a href=(project_path(project.number)) { (project.title) } };
        let (owner, people) = (or_dash(project.owner.as_ref()), count(project.people.len()));
        cells![title, project.number, place_of(&visitor, project), project.purpose, owner, people, term_of(project)]
    });
    let columns = [
        Column::Prose("Project"),
        Column::Figure("Number"),
        Column::Prose("School and department"),
        Column::Text("Purpose"),
        Column::Text("Owner"),
        Column::Figure("People"),
        Column::Text("Until (incl.)"),
    ];
    let nothing = match (query.user.is_some() || query.subtree.is_some(), may_create) {
        (true, _) => empty("No project fits", html! { a href="/projects" { "Show them all" } }),
        (false, true) => {
            empty("No projects yet", "Create one, and it gets an account that its members can run jobs on.")
        }
        (false, false) => empty("You are in no project", "Ask a project's owner or manager to add your login."),
    };
    let search = visitor
        .filter_form("/projects")
        .field(Field::text("user", "Login of someone in it"))
        .field(Field::text("subtree", "School or department"));
    let body = html! {
        section.card {
            @if visitor.may::<api::ListAccounts>() { (search.submit("Filter")) }
            (Table::new("Projects", &columns).rows(rows).or(nothing))
            (paging(&visitor.uri, projects.next.as_deref()))
        }
    };
    let actions = html! { @if may_create { a.button href="/projects/new" { "New project" } } };
    Ok(visitor.page(Heading::new("Projects").lead("Groups of people who share accounts.").actions(actions), body))
}

async fn ask_for_new(visitor: Visitor) -> Shown {
    let heading = Heading::new("New project").under("Projects", "/projects");
    if !visitor.me.may_create_projects {
        let advice = "If you lead a group or teach a course, ask the people who run your cluster for the role owner.";
        return Ok(visitor.page(heading, html! { section.card { (empty("Only PIs create projects", advice)) } }));
    }
    let schools = &visitor.offers.schools;
    let places = if visitor.offers.only_these_schools {
        let pairs = schools.iter().flat_map(|(school, departments)| departments.iter().map(move |it| (school, it)));
        let choices =
            pairs.map(|(school, department)| (format!("{school}/{department}"), format!("{school} / {department}")));
        vec![Field::select("place", "School and department", choices).required()]
    } else {
        let hint = "Pick one that others use, if it is offered, so that reports count you together.";
        vec![
            Field::text("school", "School")
                .required()
                .suggest(schools.keys().map(|name| visitor.title_of(name.as_str())))
                .hint(hint),
            Field::text("department", "Department")
                .required()
                .suggest(schools.values().flatten().map(|name| visitor.title_of(name.as_str()))),
        ]
    };
    let owner = Field::text("owner", "Owner").required().hint("The PI's login on the cluster.");
    let form = visitor
        .form("/projects/new")
        .field(Field::text("title", "Title").required())
        .field(Field::select("purpose", "Purpose", [(Purpose::Research, "Research"), (Purpose::Course, "A course")]))
        .fields(places)
        .fields(is_admin(&visitor).then_some(owner));
    let form = if is_admin(&visitor) { form.asks_first("Create this project, for that owner?") } else { form };
    let heading = heading.lead("It gets a Slurm account at once. You can then add people and ask for more.");
    Ok(visitor.page(heading, html! { section.card.narrow { (form.submit("Create project")) } }))
}

async fn create(visitor: Visitor, sent: Sent) -> Shown {
    let (school, department) = match sent.text("place").and_then(|place| place.split_once('/')) {
        Some((school, department)) => (Text::fitted(school), Text::fitted(department)),
        None => (sent.required("school")?, sent.required("department")?),
    };
    let (title, purpose, owner) = (sent.required("title")?, sent.optional("purpose")?, sent.optional("owner")?);
    let new = NewProject { title, purpose, school, department, owner, number: None };
    let created = visitor.call(api::CreateProject { new }).await?;
    let to = created.project.map_or("/projects".into(), |project| project_path(project.number));
    Ok(visitor.done(&to, "The project is created. Its account reaches Slurm at the next sync."))
}
