use std::{collections::BTreeMap, str::FromStr};

use anyhow::{anyhow, bail};
use clap::{Args, Subcommand};
use hourbook_api::{self as api, Asset, AssetQuery, Days, HardwareChanged, Owner};
use hourbook_reports::utilisation;
use hourbook_rules::{Nodes, RemoveNodes, StorageSale};
use hourbook_types::{AccountName, Day, Figure, Label, Text};
use serde_json::json;

use super::corrections::entry_words;
use crate::cli::{
    Done, Session, WrongUsage,
    output::{Style, columns, grouped, show, su, warn},
    periods::NamedPeriod,
};

/// Keep the register of nodes, from which conversions, shares and capacity follow
#[derive(Subcommand)]
#[command(after_help = "Example:\n  hourbook hardware add kelp-lab --nodes 1 --cores-per-node 48")]
pub enum Hardware {
    /// Add like nodes; those of the account root are the centre's own
    #[command(after_help = "Example:
  hourbook hardware add kelp-lab --nodes 2 --cores-per-node 32 --gpus-per-node 4 --gpu-type a100 \\
    --asset kelp-2026 --fund NSF-2207=50000 --fund startup=20000 --contact ines --split kelp-gpu=75")]
    Add(Box<NewNodes>),
    /// List the register
    #[command(after_help = "Example:\n  hourbook hardware list --account kelp-lab")]
    List {
        /// Only what this account owns all or part of
        #[arg(long, short = 'A', value_name = "NAME")]
        account: Option<AccountName>,
        /// The day to count nodes on [default: today]
        #[arg(long, value_name = "DATE")]
        at: Option<Day>,
    },
    /// Take nodes out of service
    #[command(after_help = "Example:\n  hourbook hardware retire kelp-2026 --nodes 1 --reason 'beyond repair'")]
    Retire(Leaving),
    /// Hand nodes back to their owner, in complete sets
    #[command(after_help = "Example:\n  hourbook hardware return kelp-2026 --reason 'the lab is moving'")]
    Return(Leaving),
}

#[derive(Args)]
pub struct NewNodes {
    /// The account that buys them
    name: AccountName,
    /// How many nodes
    #[arg(long, value_name = "N")]
    nodes: u32,
    /// The cores of each
    #[arg(long, value_name = "N", required_unless_present = "node_type")]
    cores_per_node: Option<u32>,
    /// The GPUs of each
    #[arg(long, value_name = "N", default_value_t = 0)]
    gpus_per_node: u32,
    /// What they cost in all [default: what the funds pay]
    #[arg(long, value_name = "TOTAL", allow_negative_numbers = true)]
    price: Option<Figure>,
    /// The day their warranty begins [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// A name of their own in the register
    #[arg(long, value_name = "NAME")]
    asset: Option<Text>,
    /// One of the policy's types of node
    #[arg(long = "type", value_name = "TYPE")]
    node_type: Option<Label>,
    /// The type of their GPUs
    #[arg(long, value_name = "TYPE")]
    gpu_type: Option<Label>,
    /// A fund and what it pays; give it once for each
    #[arg(long, value_name = "FUND=AMOUNT", value_parser = named_figure::<Text>)]
    fund: Vec<(Text, Figure)>,
    /// The person in charge; needed with several funds
    #[arg(long, value_name = "USER")]
    contact: Option<Text>,
    /// The first day without warranty [default: as the policy says]
    #[arg(long, value_name = "DATE")]
    warranty_ends: Option<Day>,
    /// Another account and the percentage it owns; the buyer keeps the rest
    #[arg(long, value_name = "NAME=PERCENT", value_delimiter = ',', value_parser = named_figure::<AccountName>)]
    split: Vec<(AccountName, Figure)>,
}

fn named_figure<Name: FromStr<Err: std::error::Error + Send + Sync + 'static>>(
    text: &str,
) -> anyhow::Result<(Name, Figure)> {
    let (name, figure) = text.rsplit_once('=').ok_or_else(|| anyhow!("write a name, an equals sign and a number"))?;
    Ok((name.parse()?, figure.trim_end_matches('%').parse()?))
}

fn once_each<Name: Ord>(flag: &str, pairs: Vec<(Name, Figure)>) -> anyhow::Result<BTreeMap<Name, Figure>> {
    let (count, by_name) = (pairs.len(), BTreeMap::from_iter(pairs));
    if by_name.len() < count {
        bail!(WrongUsage(format!("{flag} has a name twice; give each once")));
    }
    Ok(by_name)
}

#[derive(Args)]
pub struct Leaving {
    /// The asset's name or entry
    asset: Text,
    /// How many of its nodes [default: all that are left]
    #[arg(long, value_name = "N")]
    nodes: Option<u32>,
    /// Their first day away [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
    /// Why, for the journal
    #[arg(long)]
    reason: Text,
}

columns! { COLUMNS for Asset:
    entry, hardware.asset, owners = owners, hardware.nodes: Count, in_service: Count,
    hardware.cores_per_node "CORES EACH": Count, hardware.gpus_per_node "GPUS EACH": Count, hardware.gpu_type,
    hardware.price: Count = |asset| Style::Su.show(&json!(asset.hardware.price.map(|price| price.amount))),
    hardware.starts "FROM", hardware.warranty_ends "WARRANTY UNTIL (EXCL.)", yearly "SU A YEAR": Su,
}

fn owners(asset: &Asset) -> String {
    let each = asset.owners.iter().map(|Owner { account, percent }| match *percent == 100.into() {
        true => account.to_string(),
        false => format!("{account} {percent}%"),
    });
    each.collect::<Vec<_>>().join(", ")
}

impl Hardware {
    pub fn run(self, session: &Session) -> Done {
        let (client, returned) = (&session.client, matches!(self, Self::Return(_)));
        let changed = match self {
            Self::List { account, at } => {
                return session.list(api::ListHardware { query: AssetQuery { account, at } }, COLUMNS);
            }
            Self::Add(new) => {
                let nodes = Nodes {
                    nodes: new.nodes,
                    cores_per_node: new.cores_per_node.unwrap_or(0),
                    gpus_per_node: new.gpus_per_node,
                    price: new.price,
                    at: new.at,
                    asset: new.asset,
                    node_type: new.node_type,
                    gpu_type: new.gpu_type,
                    funds: once_each("--fund", new.fund)?,
                    contact: new.contact,
                    warranty_ends: new.warranty_ends,
                    split: once_each("--split", new.split)?,
                };
                client.call(api::AddHardware { name: new.name, nodes })?
            }
            Self::Retire(Leaving { asset, nodes, at, reason }) | Self::Return(Leaving { asset, nodes, at, reason }) => {
                client.call(api::RemoveHardware { name: asset, order: RemoveNodes { returned, nodes, at, reason } })?
            }
        };
        warn(&changed.warnings);
        show(session.output, &changed, || for_people(&changed))
    }
}

fn for_people(HardwareChanged { recorded, hardware: asset, .. }: &HardwareChanged) -> String {
    let nodes = &asset.hardware;
    let entry = entry_words(recorded);
    if let Some(removal) = nodes.removals.last() {
        return format!(
            "Nodes that leave as {} begins: {}; that stay: {}. {entry}",
            removal.day,
            removal.nodes,
            nodes.nodes_kept()
        );
    }
    let earning = match asset.yearly.zip(asset.ends) {
        Some((yearly, ends)) => {
            format!("They earn {} {} a year until {ends} begins.", su(yearly), asset.unit.unwrap_or_default())
        }
        None => "They convert into no credit.".into(),
    };
    let shape = format!("{} × ({} cores, {} GPUs)", nodes.nodes, nodes.cores_per_node, nodes.gpus_per_node);
    format!(
        "Added {shape} from {}, under warranty until {} begins. {earning}\n{entry}",
        nodes.starts, nodes.warranty_ends
    )
}

/// Record a sale of storage, for finance; it earns neither credit nor shares
#[derive(Args)]
#[command(after_help = "Example:\n  hourbook storage kelp-lab 20 --backup --price 3200 --fund NSF-2207")]
pub struct SellStorage {
    /// The account
    name: AccountName,
    /// How many terabytes, of 10^12 bytes
    #[arg(value_name = "TB")]
    terabytes: u32,
    /// With a backup copy
    #[arg(long)]
    backup: bool,
    /// What it costs in all [default: by the policy's prices]
    #[arg(long, value_name = "TOTAL", allow_negative_numbers = true)]
    price: Option<Figure>,
    /// What pays for it
    #[arg(long)]
    fund: Option<Text>,
    /// The order's number
    #[arg(long)]
    order: Option<Text>,
    /// The day of the sale [default: today]
    #[arg(long, value_name = "DATE")]
    at: Option<Day>,
}

impl SellStorage {
    pub fn run(self, session: &Session) -> Done {
        let Self { name, terabytes, backup, price, fund, order, at } = self;
        let sale = StorageSale { terabytes, backup, price, fund, order, at };
        let sold = session.client.call(api::SellStorage { name: name.clone(), sale })?;
        warn(&sold.warnings);
        let price = sold.storage.price.map_or("with no price on record".into(), |price| format!("for {price}"));
        let entry = entry_words(&sold.recorded);
        show(session.output, &sold, || format!("Sold {name} {} TB {price}. {entry}", grouped(&terabytes.to_string())))
    }
}

/// Show use against the capacity that the policy, or else the hardware register, gives
#[derive(Args)]
#[command(
    after_help = "Example:\n  hourbook utilisation --from 2026-01-01 --to 2026-04-01",
    visible_alias = "utilization"
)]
pub struct Utilisation {
    /// The first day that counts [default: 30 days before --to]
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// The first day that no longer counts [default: tomorrow]
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
    #[command(flatten)]
    period: NamedPeriod,
}

impl Utilisation {
    pub fn run(self, session: &Session) -> Done {
        columns! { COLUMNS for utilisation::Utilisation:
            pool, resource, capacity: Count, used_seconds "HOURS USED": Hours, capacity_seconds "HOURS THERE": Hours,
            percent: Decimals(1),
        }
        let (from, to) = self.period.or(session, self.from, self.to)?;
        session.list(api::GetUtilisation { days: Days { from, to } }, COLUMNS)
    }
}
