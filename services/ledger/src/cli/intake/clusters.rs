use clap::Subcommand;
use hourbook_api::{self as api, Because, ClusterStatus, Joining};
use hourbook_types::Label;

use crate::cli::{
    Done, Session,
    credit::corrections::Why,
    output::{columns, or_dash, total_of, warn},
};

/// List clusters, retire one, or join two names of one
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook cluster list")]
pub enum Clusters {
    /// List every cluster that a run, a tree or an agent has named
    #[command(after_help = "Example:\n  hourbook cluster list")]
    List,
    /// Let months close without a cluster, release its holds, and give its part of all credit to the others
    #[command(after_help = "Example:\n  hourbook cluster retire hpc2 --reason 'switched off in May'")]
    Retire {
        /// The cluster; it counts again if its agent is heard from
        name: Label,
        #[command(flatten)]
        why: Why,
    },
    /// Make one name lead to another, and take back the runs that were charged under both
    #[command(after_help = "Example:\n  hourbook cluster join hpc3-old hpc3 --reason 'a dump named it so' --dry-run")]
    Join {
        /// The name that goes
        name: Label,
        /// The name that stays
        into: Label,
        #[command(flatten)]
        why: Why,
    },
}

columns! { COLUMNS for ClusterStatus:
    name "CLUSTER", reconciled_through "RECONCILED": Time, synced_at "SYNCED": Time,
    agent "SCALE": Count = |cluster| or_dash(&cluster.agent.as_ref().map(|agent| agent.scale)),
    offered: Su, retired_at "RETIRED": Time,
}

impl Clusters {
    pub fn run(self, session: &Session) -> Done {
        match self {
            Self::List => session.list(api::ListClusters {}, COLUMNS),
            Self::Retire { name, why } => {
                let order = Because { reason: why.reason.clone() };
                session.show(api::RetireCluster { name: name.clone(), order }, |retired| {
                    warn(&retired.warnings);
                    format!("{name} is retired. Holds released: {}.", retired.released)
                })
            }
            Self::Join { name, into, why } => {
                let order = Joining { to: into.clone(), reason: why.reason.clone() };
                session.show(api::JoinCluster { name: name.clone(), order }, |joined| {
                    let (runs, returned) = (joined.duplicates, total_of(joined.returned, &joined.by_unit));
                    format!("{name} is a name of {into}. Runs that were booked under both: {runs}; {returned} go back.")
                })
            }
        }
    }
}
