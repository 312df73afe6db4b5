use clap::Subcommand;
use hourbook_api::{self as api, NewProject, Project, ProjectQuery};
use hourbook_rules::ProjectChange;
use hourbook_types::{AccountName, Day, ProjectRole, Purpose, Text};

use crate::cli::{
    Done, Session,
    output::{columns, pairs, show, table},
};

/// Create and run projects: people who share the accounts pr_NUMBER_*
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook project create 'Kelp genomics' --school science --department biology")]
pub enum Projects {
    /// Create a project, with the account pr_NUMBER_general
    #[command(after_help = "Example:\n  hourbook project create 'Kelp genomics' --school science --department biology")]
    Create {
        /// What it is called
        title: Text,
        /// Its school, which becomes an account below root if it is none yet
        #[arg(long)]
        school: Text,
        /// Its department, which becomes an account below the school if it is none yet
        #[arg(long)]
        department: Text,
        /// It is a course, not research
        #[arg(long)]
        course: bool,
        /// Its PI; only an admin may name another [default: you]
        #[arg(long, value_name = "LOGIN")]
        owner: Option<Text>,
        /// For an admin: take over the accounts pr_NUMBER_* that are there, and their members
        #[arg(long)]
        number: Option<u32>,
    },
    /// List the projects that you may see
    #[command(after_help = "Example:\n  hourbook project list --subtree science")]
    List {
        /// Only those that this user is in
        #[arg(long, short, value_name = "LOGIN")]
        user: Option<Text>,
        /// Only those of this school or department
        #[arg(long, value_name = "NAME")]
        subtree: Option<AccountName>,
    },
    /// Show a project, its people and its accounts
    #[command(after_help = "Example:\n  hourbook project show 3")]
    Show {
        /// The project's number
        number: u32,
    },
    /// Add people to a project and all its accounts, or change one's seat
    #[command(
        after_help = "Example:\n  hourbook project add 3 tomo --as manager\n  hourbook project add 3 $(cat class.txt)"
    )]
    Add {
        /// The project's number
        number: u32,
        /// Their login names; of several, nobody loses a higher seat
        #[arg(required = true, value_name = "USER")]
        users: Vec<Text>,
        /// member, manager or owner; a new owner leaves the old one a manager [default: their seat, or else member]
        #[arg(long = "as")]
        seat: Option<ProjectRole>,
    },
    /// Remove a person from a project and all its accounts
    #[command(after_help = "Example:\n  hourbook project remove 3 tomo")]
    Remove {
        /// The project's number
        number: u32,
        /// Their login name
        user: Text,
    },
    /// Change a project's title
    #[command(after_help = "Example:\n  hourbook project retitle 3 'Kelp and urchin genomics'")]
    Retitle {
        /// The project's number
        number: u32,
        /// What it is called from now on
        title: Text,
    },
    /// Set a project's last day, after which no job starts; only an admin may make it later
    #[command(after_help = "Example:\n  hourbook project end 3 --after 2027-05-31")]
    End {
        /// The project's number
        number: u32,
        /// Its last day [default: yesterday, so that it ends now]
        #[arg(long, value_name = "DATE")]
        after: Option<Day>,
        /// Let it go on without end
        #[arg(long, conflicts_with = "after")]
        never: bool,
    },
}

columns!(SEATED for api::Seated: user, before "WAS", after "IS", is_known "KNOWN HERE");
columns!(COLUMNS for Project: number "PROJECT", title, purpose, school, department, owner, ends "UNTIL (INCL.)");

impl Projects {
    pub fn run(self, session: &Session) -> Done {
        let client = &session.client;
        let change = |project, change| client.call(api::ChangeProject { project, change });
        let changed = match self {
            Self::List { user, subtree } => {
                return session.list(api::ListProjects { query: ProjectQuery { user, subtree } }, COLUMNS);
            }
            Self::Show { number } => return session.show(api::GetProject { project: number }, |it| in_words(it)),
            Self::Create { title, school, department, course, owner, number } => {
                let purpose = course.then_some(Purpose::Course);
                client.call(api::CreateProject {
                    new: NewProject { title, purpose, school, department, owner, number },
                })?
            }
            Self::Add { number, users, seat } if users.len() > 1 => {
                let roster = api::Roster { users, seat: seat.unwrap_or(ProjectRole::Member) };
                return session.show(api::AddPeople { project: number, roster }, |added| table(SEATED, &added.items));
            }
            Self::Add { number, mut users, seat } => {
                let user = users.remove(0);
                let held = client.call(api::GetProject { project: number })?.people.get(&user).copied();
                change(number, ProjectChange::Seat { user, seat: seat.or(held).unwrap_or(ProjectRole::Member) })?
            }
            Self::Remove { number, user } => change(number, ProjectChange::Remove(user))?,
            Self::Retitle { number, title } => change(number, ProjectChange::Title(title))?,
            Self::End { number, after: None, never: false } => {
                let today = client.call(api::GetOffers {})?.today;
                change(number, ProjectChange::Ends(Some(today.plus_days(-1))))?
            }
            Self::End { number, after, .. } => change(number, ProjectChange::Ends(after))?,
        };
        show(session.output, &changed, || {
            changed.project.as_ref().map_or("You have left the project.".into(), in_words)
        })
    }
}

fn in_words(project: &Project) -> String {
    let seated = |seat| {
        let logins = project.people.iter().filter(|(_, held)| **held == seat).map(|(user, _)| user.as_str());
        logins.collect::<Vec<_>>().join(", ")
    };
    let place = project.school.iter().chain([&project.department]).map(AccountName::as_str);
    let term = match project.ends {
        Some(last) if project.has_ended => format!("{} to {last}; it has ended, so no job starts", project.began),
        Some(last) => format!("{} to {last}", project.began),
        None => format!("since {}", project.began),
    };
    let rows = [
        ("Project", format!("{}: {}", project.number, project.title)),
        ("Purpose", project.purpose.to_string()),
        ("Belongs to", place.collect::<Vec<_>>().join(" / ")),
        ("Term", term),
        ("Owner", seated(ProjectRole::Owner)),
        ("Managers", seated(ProjectRole::Manager)),
        ("Members", seated(ProjectRole::Member)),
        ("Accounts", project.accounts.iter().map(AccountName::as_str).collect::<Vec<_>>().join(", ")),
    ];
    pairs(rows.into_iter().filter(|(_, value)| !value.is_empty()), false)
}
