use std::{
    fs::Permissions,
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::{self, Path},
};

use anyhow::Context;
use clap::Args;
use hourbook_app::service::Service;
use hourbook_engine::Folder;
use hourbook_types::Policy;
use serde::Serialize;

use super::{init::begin, serve::bind};
use crate::{
    cli::{
        Done, Exit, Globals,
        credit::balances::{BALANCE_COLUMNS, REALLOCATION_COLUMNS},
        files::read_policy,
        jobs::usage::FAIRSHARE_COLUMNS,
        output::{Format, grouped, show, su, table},
    },
    demo::{ADDED_RULES, Broker, Interrupt, Results, play},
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
        // Only to refuse --server. The folder that it gives may be a real ledger's.
        globals.folder(None)?;
        let mut interrupt = Interrupt::listen()?;
        // First, so that a wrong address leaves no ledger behind.
        let listener = bind(self.listen.as_deref().unwrap_or("127.0.0.1:0"))?;
        if let Some(kept) = &globals.data {
            return serve(&path::absolute(kept)?, listener, globals.output, &mut interrupt);
        }
        let private = Permissions::from_mode(0o700);
        let temporary = tempfile::Builder::new().prefix("hourbook-demo-").permissions(private).tempdir();
        let temporary = temporary.context("cannot make a temporary folder; name one with --data")?;
        serve(temporary.path(), listener, globals.output, &mut interrupt)
    }
}

fn serve(data: &Path, listener: TcpListener, format: Format, interrupt: &mut Interrupt) -> Done {
    let (folder, broker) = (Folder::new(data), Broker::start()?);
    let policy = Policy::from_toml(&(read_policy(Path::new("hpc3"))?.0 + ADDED_RULES))?;
    begin(&folder, policy).context("the demo needs a ledger of its own")?;
    let mut server = Server::private(Service::open(&folder)?)?;
    let done = play(&mut server, listener, &broker, interrupt).and_then(|results| {
        let Some(results) = results else {
            eprintln!("Stopped before the whole year was booked.");
            return Ok(Exit::Success);
        };
        let shown = Shown { made_up: true, data: data.display().to_string(), results };
        show(format, &shown, || for_people(&shown)).inspect(|_| interrupt.wait())
    });
    server.stop()?;
    done
}

fn for_people(Shown { data, results, .. }: &Shown) -> String {
    let Results { url, portal, token, published, usage, school, example, .. } = results;
    let [starts, ends, runs, running, entries] =
        [published.start_messages, published.end_messages, usage.runs, results.running, results.seq]
            .map(|count| grouped(&count.to_string()));
    let charged = su(usage.charged);
    let balances = table(BALANCE_COLUMNS, &results.balances);
    let reallocations = table(REALLOCATION_COLUMNS, &results.reallocations);
    let fairshare = table(FAIRSHARE_COLUMNS, &results.fairshare);
    let balance_url = format!("{url}/v1/accounts/{example}/balance");
    let program = std::env::current_exe().map_or("hourbook".into(), |path| path.display().to_string());
    let (balance_url, hourbook) = (quoted(&balance_url), format!("{} --data {}", quoted(&program), quoted(data)));
    format!(
        "\
This data is made up: one year of a campus cluster, under the hpc3 policy.
Published {starts} start and {ends} end messages, in Slurm's format, to a Kafka broker inside this process.
Booked {runs} runs for {charged} SU, and holds for {running} running jobs, in {entries} journal entries.

Balances now, in SU
{balances}

The latest reallocation: every six months, a lab's next grant follows the share it used of the last
{reallocations}

Fairshare in the school of {school}
{fairshare}

Try these in another terminal:
  curl -H 'Authorization: Bearer {token}' {balance_url}
  {hourbook} balance {example}
  {hourbook} usage --by month
  {hourbook} jobs --status held
  {hourbook} audit verify

Open the portal, signed in, and switch between roles there:
  {portal}

Serving on {url} until Ctrl-C."
    )
}

/// So that a line can be pasted into a shell.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}
