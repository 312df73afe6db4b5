use clap::{Args, Subcommand};
use hourbook_api::{self as api, NewRequest, NewRuling, Request, RequestQuery};
use hourbook_types::{AccountName, Label, RequestKind, Su, Text, Unit, Verdict};

use crate::cli::{
    Done, Session,
    output::{columns, pairs, show, su, time},
    session::Length,
};

#[derive(Args)]
pub struct Plea {
    /// Why, for the approver and the journal
    #[arg(long)]
    reason: Text,
}

/// Ask for a special resource, a QOS, credit, a purchase or a renewal; decide what others asked for
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook request resource 3 tandon_gpu --reason 'training runs for the thesis'")]
pub enum Requests {
    /// Ask for a special resource; approval adds the account pr_NUMBER_NAME
    #[command(after_help = "Example:\n  hourbook request resource 3 tandon_gpu --reason 'training runs'")]
    Resource {
        /// The project's number
        project: u32,
        /// One of the policy's special resources
        name: Label,
        #[command(flatten)]
        plea: Plea,
    },
    /// Ask for a QOS that needs approval
    #[command(after_help = "Example:\n  hourbook request qos pr_3_general long --reason 'it cannot checkpoint'")]
    Qos {
        /// The account
        account: AccountName,
        /// The QOS
        name: Label,
        #[command(flatten)]
        plea: Plea,
    },
    /// Ask for a grant
    #[command(after_help = "Example:\n  hourbook request credit kelp-lab 20000 --reason 'a deadline in May'")]
    Credit {
        /// The account
        account: AccountName,
        /// How many SU
        amount: Su,
        /// Which credit, such as gpu-hour [default: the policy's first]
        #[arg(long)]
        unit: Option<Unit>,
        #[command(flatten)]
        plea: Plea,
    },
    /// Ask to buy credit
    #[command(after_help = "Example:\n  hourbook request purchase kelp-lab 50000 --fund NSF-2207 --reason 'new grant'")]
    Purchase {
        /// The account
        account: AccountName,
        /// How many SU
        amount: Su,
        /// Which credit, such as gpu-hour [default: the policy's first]
        #[arg(long)]
        unit: Option<Unit>,
        /// What pays for it
        #[arg(long)]
        fund: Text,
        /// The order's number
        #[arg(long)]
        order: Option<Text>,
        #[command(flatten)]
        plea: Plea,
    },
    /// Ask for another term for a project
    #[command(after_help = "Example:\n  hourbook request renewal 3 --reason 'funded for another year'")]
    Renewal {
        /// The project's number
        project: u32,
        #[command(flatten)]
        plea: Plea,
    },
    /// List the requests that you may see, the latest first
    #[command(after_help = "Example:\n  hourbook request list --queue")]
    List {
        /// Only those that wait
        #[arg(long)]
        waiting: bool,
        /// Only those that wait for you to decide
        #[arg(long)]
        queue: bool,
        /// Only this project's
        #[arg(long, value_name = "NUMBER")]
        project: Option<u32>,
        /// Only this account's
        #[arg(long, short = 'A', value_name = "NAME")]
        account: Option<AccountName>,
        #[command(flatten)]
        length: Length,
    },
    /// Show a request, and how it was decided
    #[command(after_help = "Example:\n  hourbook request show 812")]
    Show {
        /// The request's number
        number: u64,
    },
    /// Approve a request, which also carries it out
    #[command(after_help = "Example:\n  hourbook request approve 812")]
    Approve {
        /// The request's number
        number: u64,
        /// Give less credit than was asked for
        #[arg(long, value_name = "SU")]
        amount: Option<Su>,
        /// A note for the owner and the journal
        #[arg(long)]
        reason: Option<Text>,
    },
    /// Decline a request
    #[command(after_help = "Example:\n  hourbook request decline 812 --reason 'only for members of the school'")]
    Decline {
        /// The request's number
        number: u64,
        /// Why, for the owner and the journal
        #[arg(long)]
        reason: Text,
    },
    /// Take back a request of yours
    #[command(after_help = "Example:\n  hourbook request withdraw 812")]
    Withdraw {
        /// The request's number
        number: u64,
    },
}

columns!(COLUMNS for Request: number "REQUEST", status, summary "FOR", by, at "ASKED": Time, reason);

impl Requests {
    pub fn run(self, session: &Session) -> Done {
        let client = &session.client;
        let ask = |wish, Plea { reason }| client.call(api::Ask { new: NewRequest { wish, reason } });
        let rule = |request, verdict, reason, amount| {
            client.call(api::Rule { request, ruling: NewRuling { verdict, reason, amount } })
        };
        let changed = match self {
            Self::List { waiting, queue, project, account, length } => {
                let query =
                    RequestQuery { waiting: waiting.then_some(true), queue: queue.then_some(true), project, account };
                return session.list_some(api::ListRequests { query }, |_| COLUMNS, length.most());
            }
            Self::Show { number } => return session.show(api::GetRequest { request: number }, |it| in_words(it)),
            Self::Resource { project, name, plea } => ask(RequestKind::Resource { project, name }, plea)?,
            Self::Qos { account, name, plea } => ask(RequestKind::Qos { account, name }, plea)?,
            Self::Credit { account, amount, unit, plea } => ask(RequestKind::Credit { account, amount, unit }, plea)?,
            Self::Purchase { account, amount, unit, fund, order, plea } => {
                ask(RequestKind::Purchase { account, amount, unit, fund, order }, plea)?
            }
            Self::Renewal { project, plea } => ask(RequestKind::Renewal { project }, plea)?,
            Self::Approve { number, amount, reason } => rule(number, Verdict::Approved, reason, amount)?,
            Self::Decline { number, reason } => rule(number, Verdict::Declined, Some(reason), None)?,
            Self::Withdraw { number } => rule(number, Verdict::Withdrawn, None, None)?,
        };
        show(session.output, &changed, || in_words(&changed.request))
    }
}

fn in_words(request: &Request) -> String {
    let mut rows = vec![
        ("Request", format!("{}: {}", request.number, request.summary)),
        ("Asked", format!("by {} at {}: {}", request.by, time(request.at), request.reason)),
        ("Status", request.status.clone()),
    ];
    if let Some(ruling) = &request.ruling {
        let note = ruling.reason.as_ref().filter(|note| **note != request.reason);
        let note = note.map_or(String::new(), |reason| format!(": {reason}"));
        rows.push(("Decided", format!("by {} at {}{note}", ruling.by, time(ruling.at))));
        rows.extend(ruling.amount.map(|amount| {
            ("Given", format!("{} {}, in entry {}", su(amount), request.wish.unit().unwrap_or_default(), ruling.entry))
        }));
    }
    pairs(rows, false)
}
