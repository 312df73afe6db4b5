//! The flags that every list takes. They name columns by their headings, where the API has fields.

use anyhow::bail;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use hourbook_api::Shape;
use hourbook_types::Day;

use super::{
    WrongUsage,
    output::{Column, Style, zone},
};

/// Each by its words on the command line.
const LISTS: [&str; 34] = [
    "account list",
    "audit checkpoints",
    "audit report",
    "balance",
    "close",
    "cluster list",
    "contact list",
    "deposits",
    "duplicates list",
    "efficiency",
    "entries",
    "fairshare",
    "finance costs",
    "finance general-ledger",
    "finance invoices",
    "finance receivables",
    "finance roll-forward",
    "hardware list",
    "jobs",
    "meter list",
    "misuse",
    "payment list",
    "policy list",
    "project list",
    "rejected list",
    "report",
    "request list",
    "role list",
    "sign-in list",
    "token list",
    "usage",
    "utilisation",
    "warnings deliveries",
    "warnings list",
];

#[derive(Args, Default, Clone, PartialEq)]
#[command(next_help_heading = "Options of every list", about = None, long_about = None)]
pub struct Listing {
    /// Order by these columns; -KEY puts the greatest first
    #[arg(long, value_name = "KEY,...", allow_hyphen_values = true)]
    sort: Option<String>,
    /// Only the first so many rows
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    top: Option<u32>,
    /// Only rows like 'available<1000', 'user=ines,omar' or 'account!=pr_*'; give it once for each condition
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<String>,
}

pub fn add_flags(program: Command) -> Command {
    let add = |list: Command| {
        let about = list.get_about().cloned();
        about.into_iter().fold(Listing::augment_args(list), Command::about)
    };
    LISTS.iter().fold(program, |program, words| match words.split_once(' ') {
        Some((group, name)) => program.mut_subcommand(group, |group| group.mut_subcommand(name, add)),
        None => program.mut_subcommand(words, add),
    })
}

impl Listing {
    /// `None` if the command is no list.
    pub fn of(matches: &ArgMatches) -> Option<Self> {
        let commands = Vec::from_iter(std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand()));
        let words = Vec::from_iter(commands.iter().map(|(name, _)| *name)).join(" ");
        Self::from_arg_matches(commands.last().filter(|_| LISTS.contains(&words.as_str()))?.1).ok()
    }

    pub fn shape<T>(&self, columns: &[Column<T>]) -> anyhow::Result<Shape> {
        let sort = self.sort.iter().flat_map(|keys| keys.split(',')).map(str::trim).map(|key| {
            let name = key.trim_start_matches(['-', '+']);
            format!("{}{}", &key[..key.len() - name.len()], column(columns, name).map_or(name, |it| it.field))
        });
        let conditions = self.conditions.iter().flat_map(|text| text.split(';')).map(|text| condition(columns, text));
        let conditions = conditions.collect::<anyhow::Result<Vec<_>>>()?;
        Ok(Shape {
            sort: self.sort.as_ref().map(|_| Vec::from_iter(sort).join(",")),
            top: self.top.map(|top| top as usize),
            conditions: (!conditions.is_empty()).then(|| conditions.join(";")),
        })
    }
}

/// By its heading or its field, or else as the first column of credit.
fn column<'a, T>(columns: &'a [Column<T>], name: &str) -> Option<&'a Column<T>> {
    let plain = |text: &str| {
        text.split('(').next().unwrap_or(text).replace(|sign: char| !sign.is_alphanumeric(), "").to_lowercase()
    };
    let name = plain(name);
    let named = columns.iter().find(|column| column.heading.is_some_and(|heading| plain(heading) == name));
    let named = named.or_else(|| columns.iter().find(|column| plain(column.field) == name));
    named.or_else(|| columns.iter().find(|column| column.style == Style::Su && ["su", "cost"].contains(&name.as_str())))
}

/// A value under a heading is written as that column shows it.
fn condition<T>(columns: &[Column<T>], text: &str) -> anyhow::Result<String> {
    let signs = ['=', '!', '<', '>'];
    let (name, rest) = text.split_at(text.find(signs).unwrap_or(0));
    let value = rest.trim_start_matches(signs);
    let (sign, value) = (&rest[..rest.len() - value.len()], value.trim());
    let Some(column) = column(columns, name) else { return Ok(text.into()) };
    let in_seconds = name.trim() == column.field && column.field.ends_with("_seconds");
    let read = match column.style {
        _ if in_seconds || value.is_empty() || value == "-" => Some(value.to_owned()),
        Style::Text => Some(value.to_owned()),
        Style::Time if value.parse::<Day>().is_ok() => return whole_day(column.field, sign, value.parse()?),
        Style::Time => zone().instant(value).ok().map(|instant| instant.to_string()),
        Style::Duration => hourbook_slurm::duration_seconds(value).map(|seconds| seconds.to_string()),
        Style::Hours => value.replace(',', "").parse::<f64>().ok().map(|hours| (hours * 3_600.0).to_string()),
        // A comma that can stand between thousands does, as in the table.
        Style::Count | Style::Su | Style::Decimals(_) => {
            let plain = value.replace(',', "");
            Some(if value.is_ascii() && super::output::grouped(&plain) == value { plain } else { value.to_owned() })
        }
    };
    let Some(value) = read else {
        bail!(WrongUsage(format!("--where {text}: write the value as the column {} shows it", name.trim())));
    };
    Ok(format!("{}{sign}{value}", column.field))
}

/// A day stands for all of its times.
fn whole_day(field: &str, sign: &str, day: Day) -> anyhow::Result<String> {
    let [begins, ends] = [day, day.plus_days(1)].map(|day| zone().instant(&day.to_string()));
    Ok(match sign {
        "=" | "==" => format!("{field}>={};{field}<{}", begins?, ends?),
        "<" | ">=" => format!("{field}{sign}{}", begins?),
        "<=" => format!("{field}<{}", ends?),
        ">" => format!("{field}>={}", ends?),
        _ => bail!(WrongUsage(format!("--where: compare a time with a day by =, <, <=, > or >=, and not by {sign}"))),
    })
}
