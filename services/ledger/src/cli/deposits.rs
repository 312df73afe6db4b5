use clap::{Args, Subcommand};
use hourbook_api::{
    Recorded,
    accounts::{Deposited, HardwareAdded},
};
use hourbook_core::{
    amount::{Figure, Su},
    calendar::Day,
    command::{Grant, Nodes, Purchase},
    name::{AccountName, Text},
};

use super::{
    Done, Session,
    output::{show, su},
};

#[derive(Args)]
struct Credit {
    /// The account
    name: AccountName,
    /// How many service units
    #[arg(value_name = "SU", allow_negative_numbers = true)]
    amount: Su,
    /// Its first day [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// Why, for the journal
    #[arg(long)]
    reason: Option<Text>,
}

/// Give an account credit
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook grant kelp-lab 25000 --reason 'conference deadline'")]
pub struct GiveGrant {
    #[command(flatten)]
    credit: Credit,
    /// What is left lapses as this day begins [default: as the policy says]
    #[arg(long, value_name = "DATE")]
    expires: Option<Day>,
}

impl GiveGrant {
    pub fn run(self, session: &Session) -> Done {
        let Credit { name, amount, at, reason } = self.credit;
        let grant = Grant { amount, at, expires: self.expires, reason };
        report(session, "Granted", &session.client.post(&["accounts", name.as_str(), "grants"], &grant)?)
    }
}

/// Sell an account credit
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook purchase kelp-lab 50000 --fund NSF-2207 --order PO-1184")]
pub struct Sell {
    #[command(flatten)]
    credit: Credit,
    /// What it costs in all [default: by the policy's price]
    #[arg(long, value_name = "TOTAL", allow_negative_numbers = true)]
    price: Option<Figure>,
    /// What pays for it
    #[arg(long)]
    fund: Option<Text>,
    /// The order's number
    #[arg(long)]
    order: Option<Text>,
}

impl Sell {
    pub fn run(self, session: &Session) -> Done {
        let Self { credit: Credit { name, amount, at, reason }, price, fund, order } = self;
        let purchase = Purchase { amount, at, price, fund, order, reason };
        report(session, "Sold", &session.client.post(&["accounts", name.as_str(), "purchases"], &purchase)?)
    }
}

fn report(session: &Session, verb: &str, deposited: &Deposited) -> Done {
    show(session.output, deposited, || {
        let Deposited { account, amount, starts, .. } = deposited;
        let price = deposited.price.map_or(String::new(), |price| format!(" for {price}"));
        let until = match deposited.expires {
            Some(day) => format!("until {day} begins"),
            None if deposited.lapses_with_period => "to the end of the account's period, if it has a cycle".into(),
            None => "with no expiry".into(),
        };
        let outcome = outcome(&deposited.recorded, deposited.available);
        format!("{verb} {account} {} SU{price}, from {starts} {until}.\n{outcome}", su(*amount))
    })
}

fn outcome(recorded: &Recorded, available: Su) -> String {
    let entry = recorded.entry.unwrap_or(recorded.seq);
    let booked = if recorded.repeated { "Booked before under this key, as entry" } else { "Entry" };
    format!("{booked} {entry}. The account has {} SU available.", su(available))
}

/// Record nodes that an account has bought
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook hardware add kelp-lab --nodes 1 --cores-per-node 48")]
pub enum Hardware {
    /// Add like nodes, which the policy converts into credit
    #[command(
        after_help = "Example:\n  hourbook hardware add kelp-lab --nodes 2 --cores-per-node 32 --gpus-per-node 4 --price 70000"
    )]
    Add {
        /// The account that owns them
        name: AccountName,
        /// How many nodes
        #[arg(long, value_name = "N")]
        nodes: u32,
        /// The cores of each
        #[arg(long, value_name = "N")]
        cores_per_node: u32,
        /// The GPUs of each
        #[arg(long, value_name = "N", default_value_t = 0)]
        gpus_per_node: u32,
        /// What they cost in all
        #[arg(long, value_name = "TOTAL", allow_negative_numbers = true)]
        price: Option<Figure>,
        /// The day their warranty begins [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
    },
}

impl Hardware {
    pub fn run(self, session: &Session) -> Done {
        let Self::Add { name, nodes, cores_per_node, gpus_per_node, price, at } = self;
        let nodes = Nodes { nodes, cores_per_node, gpus_per_node, price, at };
        let added: HardwareAdded = session.client.post(&["accounts", name.as_str(), "hardware"], &nodes)?;
        show(session.output, &added, || {
            let hardware = &added.hardware;
            let earning = match hardware.yearly.zip(hardware.ends) {
                Some((yearly, ends)) => {
                    format!("They earn {} SU a year from {} until {ends}.", su(yearly), hardware.starts)
                }
                None => "The policy converts no hardware into credit.".into(),
            };
            let outcome = outcome(&added.recorded, added.available);
            format!("Added {} cores and {} GPUs to {name}. {earning}\n{outcome}", hardware.cores, hardware.gpus)
        })
    }
}
