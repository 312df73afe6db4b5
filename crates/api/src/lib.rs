//! The bank's operations, each declared once beside its wire types, and their client.

mod accounts;
mod answers;
mod audit;
mod balances;
mod billing;
mod changes;
mod client;
mod clusters;
mod contacts;
mod corrections;
mod deposits;
mod duplicates;
mod efficiency;
mod entries;
mod errors;
mod explanations;
mod hardware;
mod imports;
mod money;
mod months;
mod moving_in;
mod operation;
mod payments;
mod people;
mod policy;
mod projects;
mod quotes;
mod reallocations;
mod rejections;
mod reports;
mod requests;
mod servers;
mod sign_ins;
mod snapshot;
mod statements;
mod status;
mod tokens;
mod uploads;
mod usage;
mod warnings;
pub mod wire;

pub use self::{
    answers::*,
    client::{Client, Error, prepare_tls},
    errors::{ErrorCode, Problem},
    operation::{Method, Operation, Options, Paging, Shape, Spec, get},
    uploads::Upload,
    wire::{Cached, Content, File},
};

macro_rules! resources {
    ($($file:ident)+) => {
        pub use self::{$($file::*),+};
        /// Every operation, as nested pairs. The server makes a route of each, and so needs a use case for each.
        pub type All = operation::type_list!($($file::Operations),+);
    };
}

resources! {
    accounts audit balances billing changes clusters contacts corrections deposits duplicates efficiency entries explanations hardware imports
    money months moving_in payments people policy projects quotes reallocations rejections reports requests sign_ins snapshot
    statements status tokens usage warnings
}

pub use self::servers::WRITER_QUERY;
