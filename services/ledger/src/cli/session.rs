//! The flags that every command takes, and the way to the ledger that they name.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::bail;
use clap::Args;
use hourbook_api::{Client, Operation, Options, Page, Shape};
use hourbook_app::access::munge::Munge;
use hourbook_engine::Folder;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Done, WrongUsage,
    listing::Listing,
    output::{Column, Format, List, Stdout, ask_for_zone_with, row, show},
    site::Site,
};
use crate::{
    local::{Holder, take_or_find},
    server::Server,
    topic_access::take_topic_on_demand,
};

const DEFAULT_FOLDER: &str = "hourbook-data";

#[derive(Args, Default)]
#[command(next_help_heading = "Options of every command")]
pub struct Globals {
    /// The ledger's folder [env: HOURBOOK_DATA] [default: ./hourbook-data]
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "server")]
    pub data: Option<PathBuf>,
    /// A running service, or several joined by commas, which knows you by HOURBOOK_TOKEN or else by MUNGE [env: HOURBOOK_SERVER]
    #[arg(long, global = true, value_name = "URL")]
    server: Option<String>,
    /// How results are printed
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    pub output: Format,
    /// Say what a write would do, and change nothing
    #[arg(long, global = true)]
    pub dry_run: bool,
    /// Makes a write safe to repeat: the same command with the same key is booked once
    #[arg(long, global = true, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Only a command that prints a list has these flags.
    #[arg(skip)]
    pub listing: Option<Listing>,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

impl Globals {
    pub fn end_dry_run(&self) -> io::Result<()> {
        if self.dry_run && self.output == Format::Table {
            writeln!(Stdout, "This was a dry run: nothing was changed.")?;
        }
        Ok(())
    }

    /// A flag outranks both variables.
    fn named_server(&self) -> Option<String> {
        self.server.clone().or_else(|| variable("HOURBOOK_SERVER").filter(|_| self.data.is_none()))
    }

    /// The site's is for those who name no ledger and have none in their working folder.
    pub fn server(&self) -> anyhow::Result<Option<String>> {
        let has_folder =
            self.data.is_some() || variable("HOURBOOK_DATA").is_some() || Path::new(DEFAULT_FOLDER).exists();
        match self.named_server() {
            None if !has_folder => Ok(Site::read()?.server),
            named => Ok(named),
        }
    }

    /// For a command that works only where the ledger is. `configured` comes after the flag and the variable.
    pub fn folder(&self, configured: Option<PathBuf>) -> anyhow::Result<Folder> {
        let path = self.data.clone().or_else(|| variable("HOURBOOK_DATA").map(PathBuf::from)).or(configured);
        if self.server.is_some() || path.is_none() && self.named_server().is_some() {
            bail!(WrongUsage("this command works on the ledger's folder and not through a server; give --data".into()));
        }
        Ok(Folder::new(path.unwrap_or_else(|| DEFAULT_FOLDER.into())))
    }
}

pub struct Session {
    pub client: Client,
    pub output: Format,
    pub is_dry_run: bool,
    listing: Option<Listing>,
}

impl Session {
    /// With no service running, this process locks the folder and serves the router to itself meanwhile.
    pub fn run(globals: &Globals, command: impl FnOnce(&Self) -> Done) -> Done {
        let with = |client: Client| {
            ask_for_zone_with(client.clone());
            let exit = command(&Self {
                client: client.with_idempotency_key(globals.idempotency_key.clone()).with_dry_run(globals.dry_run),
                output: globals.output,
                is_dry_run: globals.dry_run,
                listing: globals.listing.clone(),
            })?;
            globals.end_dry_run()?;
            Ok(exit)
        };
        if let Some(address) = globals.server()? {
            return with(signed_in(&address)?);
        }
        let folder = globals.folder(None)?;
        match take_or_find(&folder)? {
            Holder::Service(address) => with(address.client()?),
            Holder::ThisProcess(service) => {
                let (replicator, server) = (take_topic_on_demand(&service)?, Server::private(service)?);
                Stdout::hold_back();
                let done = server.client().map_err(Into::into).and_then(with);
                let stopped = server.stop();
                // Whatever ended it, the command's own error has said.
                replicator.try_iter().for_each(|replicator| _ = replicator.finish());
                Stdout::release()?;
                stopped?;
                done
            }
        }
    }

    /// Asks, and prints the answer. `for_people` is what the table format shows of it.
    pub fn show<O>(&self, operation: O, for_people: impl FnOnce(&O::Output) -> String) -> Done
    where
        O: Operation<Output: Serialize + DeserializeOwned>,
    {
        let answer = self.client.call(operation)?;
        show(self.output, &answer, || for_people(&answer))
    }

    pub fn list<T: DeserializeOwned>(
        &self,
        operation: impl Operation<Output = Page<T>>,
        columns: &[Column<T>],
    ) -> Done {
        self.list_some(operation, |_| columns, None)
    }

    /// What `--sort`, `--top` and `--where` ask of a list with these columns.
    pub fn shape<T>(&self, columns: &[Column<T>]) -> anyhow::Result<Shape> {
        self.listing.as_ref().map_or(Ok(Shape::default()), |listing| listing.shape(columns))
    }

    pub fn is_shaped(&self) -> bool {
        self.listing.as_ref().is_some_and(|listing| *listing != Listing::default())
    }

    /// A list to its end, for a command that sums it up.
    pub fn all<T: DeserializeOwned>(
        &self,
        operation: impl Operation<Output = Page<T>> + Clone,
        shape: Shape,
    ) -> anyhow::Result<Vec<T>> {
        let most = shape.page_items();
        let mut options = Options { shape, ..Options::page(None, most) };
        let mut items = Vec::new();
        loop {
            let page = self.client.call_with(operation.clone(), &options)?;
            items.extend(page.items);
            let Some(next) = page.next else { return Ok(items) };
            options.paging.cursor = Some(next);
        }
    }

    /// Prints up to `most` items, page by page, with the columns that suit those of the first.
    pub fn list_some<'a, Item: DeserializeOwned, T: TryFrom<Item, Error: Into<anyhow::Error>> + 'a>(
        &self,
        operation: impl Operation<Output = Page<Item>>,
        columns: impl Fn(&[T]) -> &'a [Column<T>],
        most: Option<usize>,
    ) -> Done {
        debug_assert!(self.listing.is_some(), "the command is not among listing::LISTS");
        let shape = self.shape(columns(&[]))?;
        let mut left = most.filter(|_| shape.top.is_none()).unwrap_or(usize::MAX);
        let (mut cursor, mut begun) = (None, None);
        loop {
            // JSON and CSV pass on the server's own fields, which may be those of a later release.
            let options = Options { shape: shape.clone(), ..Options::page(cursor, left.min(shape.page_items())) };
            let page: Page<Value> = self.client.answer(&operation, &options)?.json()?;
            let read = page.items.iter().filter(|_| self.output == Format::Table);
            let read = read.map(|json| T::try_from(Item::deserialize(json)?).map_err(Into::into));
            let typed = read.collect::<anyhow::Result<Vec<T>>>()?;
            let (columns, mut list) =
                begun.unwrap_or_else(|| (columns(&typed), List::new(self.output, columns(&typed))));
            match self.output {
                Format::Table => {
                    list.rows.extend(typed.iter().zip(&page.items).map(|(it, json)| row(columns, it, json)))
                }
                Format::Json | Format::Csv => list.push(page.seq, &page.items)?,
            }
            left = left.saturating_sub(page.items.len());
            if page.next.is_none() || left == 0 {
                let done = list.finish();
                page.next.inspect(|_| eprintln!("There are more; raise --limit, or give --all."));
                return done;
            }
            (cursor, begun) = (page.next, Some((columns, list)));
        }
    }
}

/// With the token if there is one, or else by MUNGE.
fn signed_in(address: &str) -> anyhow::Result<Client> {
    if let Some(token) = variable("HOURBOOK_TOKEN") {
        return Ok(Client::over_tcp(address, Some(token))?);
    }
    let munge = Munge::find(Site::read()?.munge_socket);
    Ok(Client::over_tcp(address, None)?.signed_by(move |method, target| {
        munge.credential(method, target).map(|credential| format!("Munge {credential}")).map_err(|failure| {
            format!(
                "there is no token, and MUNGE cannot say who you are; work on a login node, or set HOURBOOK_TOKEN \
                 to a token from `hourbook token create`: {failure}"
            )
        })
    }))
}

/// How much of a long list to print.
#[derive(Args)]
pub struct Length {
    /// How many to print
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl Length {
    pub fn most(&self) -> Option<usize> {
        (!self.all).then_some(self.limit as usize)
    }
}
