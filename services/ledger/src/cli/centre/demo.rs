use std::{
    fs::Permissions,
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::{self, Path},
};

use anyhow::Context;
use clap::Args;
use hourbook_app::service::Service;
use hourbook_campus::Times;
use hourbook_engine::Folder;
use serde::Serialize;

use super::{init::begin, serve::bind};
use crate::{
    cli::{
        Done, Exit, Globals,
        credit::balances::{BALANCE_COLUMNS, REALLOCATION_COLUMNS},
        finance::payments::RECEIVABLES,
        jobs::usage::FAIRSHARE_COLUMNS,
        output::{Format, Stdout, grouped, show, su, table},
    },
    demo::{Broker, Interrupt, Results, Scheme, campus, play},
    server::Server,
};

/// Book a made-up year of a campus cluster through Kafka, show the results, and serve them until Ctrl-C
#[derive(Args)]
#[command(
    after_help = "The ledger is made in a temporary folder, which is removed at the end. With --data it is made \
    there and kept; that folder must hold no ledger yet. HOURBOOK_DATA and HOURBOOK_SERVER are ignored.\n\n\
    Example:\n  hourbook demo --listen 127.0.0.1:8470"
)]
pub struct Demo {
    /// The address to answer on [default: a free port on 127.0.0.1]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Show a centre that bills afterwards, with payers, storage, invoices and payments
    #[arg(long)]
    billing: bool,
    /// Only print the made-up year as `sacct` would, to try `hourbook import` on
    #[arg(long, conflicts_with = "listen")]
    dump: bool,
}

#[derive(Serialize)]
struct Shown {
    made_up: bool,
    data: String,
    #[serde(flatten)]
    results: Results,
}

impl Demo {
    pub fn run(self, globals: &Globals) -> Done {
        if self.dump {
            campus(hourbook_engine::system_clock()).write_sacct(Stdout, &Times::Epoch)?;
            return Ok(Exit::Success);
        }
        let scheme = if self.billing { Scheme::Billing } else { Scheme::Prepaid };
        // Only to refuse --server. The folder that it gives may be a real ledger's.
        globals.folder(None)?;
        let mut interrupt = Interrupt::listen()?;
        // First, so that a wrong address leaves no ledger behind.
        let listener = bind(self.listen.as_deref().unwrap_or("127.0.0.1:0"))?;
        if let Some(kept) = &globals.data {
            return serve(scheme, &path::absolute(kept)?, listener, globals.output, &mut interrupt);
        }
        let private = Permissions::from_mode(0o700);
        let temporary = tempfile::Builder::new().prefix("hourbook-demo-").permissions(private).tempdir();
        let temporary = temporary.context("cannot make a temporary folder; name one with --data")?;
        serve(scheme, temporary.path(), listener, globals.output, &mut interrupt)
    }
}

fn serve(scheme: Scheme, data: &Path, listener: TcpListener, format: Format, interrupt: &mut Interrupt) -> Done {
    let (folder, broker) = (Folder::new(data), Broker::start()?);
    begin(&folder, scheme.policy()?).context("the demo needs a ledger of its own")?;
    let mut server = Server::private(Service::open(&folder)?)?;
    let done = play(scheme, &mut server, listener, &broker, interrupt).and_then(|results| {
        let Some(results) = results else {
            eprintln!("Stopped before the whole year was booked.");
            return Ok(Exit::Success);
        };
        let shown = Shown { made_up: true, data: data.display().to_string(), results };
        let text = for_people(scheme, &shown)?;
        show(format, &shown, || text).inspect(|_| interrupt.wait())
    });
    server.stop()?;
    done
}

fn for_people(scheme: Scheme, Shown { data, results, .. }: &Shown) -> anyhow::Result<String> {
    let Results { url, portal, token, published, usage, school, example, .. } = results;
    let [starts, ends, runs, running, entries] =
        [published.start_messages, published.end_messages, usage.runs, results.running, results.seq]
            .map(|count| grouped(&count.to_string()));
    let charged = su(usage.charged);
    let balances = table(BALANCE_COLUMNS, &results.balances);
    let fairshare = table(FAIRSHARE_COLUMNS, &results.fairshare);
    let balance_url = format!("{url}/v1/accounts/{example}/balance");
    let program = std::env::current_exe().map_or("hourbook".into(), |path| path.display().to_string());
    let (balance_url, hourbook) = (quoted(&balance_url), format!("{} --data {}", quoted(&program), quoted(data)));
    let (heading, rows, commands) = match scheme {
        Scheme::Prepaid => (
            "The latest reallocation: every six months, a lab's next grant follows the share it used of the last",
            table(REALLOCATION_COLUMNS, &results.reallocations),
            ["usage --by month".into(), "jobs --status held".into()],
        ),
        Scheme::Billing => {
            let (last, open) =
                results.receivables.last().map(|last| (last.number, last.month.next())).context("nothing is owed")?;
            (
                "Invoices that are not paid yet. Last month is still open",
                table(RECEIVABLES, &results.receivables),
                [format!("finance invoice {last}"), format!("close {open} --dry-run")],
            )
        }
    };
    let ([first, second], preset) = (commands, scheme.preset());
    Ok(format!(
        "\
This data is made up: one year of a campus cluster, under the {preset} policy.
Published {starts} start and {ends} end messages, in Slurm's format, to a Kafka broker inside this process.
Booked {runs} runs for {charged} SU, and holds for {running} running jobs, in {entries} journal entries.

Balances now, in SU
{balances}

{heading}
{rows}

Fairshare in the school of {school}
{fairshare}

Try these in another terminal:
  curl -H 'Authorization: Bearer {token}' {balance_url}
  {hourbook} balance {example}
  {hourbook} {first}
  {hourbook} {second}
  {hourbook} audit verify

Open the portal, signed in, and switch between roles there:
  {portal}

Serving on {url} until Ctrl-C."
    ))
}

/// So that a line can be pasted into a shell.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}
