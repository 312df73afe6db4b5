//! The command line. Apart from those that make, serve, audit or copy a data folder, each command is a REST client.

mod centre;
mod credit;
mod files;
mod finance;
mod help;
mod intake;
mod jobs;
mod journal;
mod listing;
mod output;
mod people;
mod periods;
mod schema;
mod session;
mod site;

use std::{io, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::session::{Globals, Session};

const HELP_WIDTH: usize = 110;

/// The bank of an HPC centre: Slurm's jobs in; balances, fairshare and reallocations out.
#[derive(Parser)]
#[command(
    name = "hourbook",
    version,
    max_term_width = HELP_WIDTH,
    after_help = "Example:
  hourbook init --policy hpc3
  hourbook account open kelp-lab
  hourbook import sacct.txt
  hourbook balance kelp-lab

Exit codes: 0 success, 1 failure or a failed audit, 2 wrong usage, 3 done with rows rejected."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    Demo(centre::demo::Demo),
    Init(centre::init::Init),
    Serve(centre::serve::Serve),
    Status(centre::status::ShowStatus),
    Import(intake::import::Import),
    #[command(subcommand)]
    Rejected(intake::rejected::Rejected),
    #[command(subcommand)]
    Account(credit::accounts::Accounts),
    #[command(subcommand)]
    Cluster(intake::clusters::Clusters),
    #[command(subcommand)]
    Duplicates(intake::duplicates::Duplicates),
    #[command(subcommand)]
    User(people::users::Users),
    #[command(subcommand)]
    Confirm(centre::confirm::Confirm),
    #[command(subcommand)]
    Project(people::projects::Projects),
    #[command(subcommand)]
    Request(people::requests::Requests),
    #[command(subcommand)]
    Role(people::roles::Roles),
    #[command(subcommand)]
    Contact(people::contacts::Contacts),
    #[command(subcommand)]
    SignIn(people::sign_ins::SignIns),
    #[command(subcommand)]
    Warnings(people::warnings::Warnings),
    MoveIn(credit::moving_in::MoveIn),
    Compare(credit::moving_in::Compare),
    Grant(credit::deposits::GiveGrant),
    Extend(credit::deposits::ExtendCredit),
    Purchase(credit::deposits::Sell),
    #[command(subcommand)]
    Hardware(credit::hardware::Hardware),
    Storage(credit::hardware::SellStorage),
    Refund(credit::corrections::Refund),
    MoveCharge(credit::corrections::MoveCharge),
    Transfer(credit::corrections::Transfer),
    Reverse(credit::corrections::Reverse),
    Reprice(credit::corrections::Reprice),
    Balance(credit::balances::ShowBalance),
    Quote(Box<jobs::quote::AskQuote>),
    Reallocate(credit::balances::Reallocate),
    Usage(jobs::usage::Usage),
    Jobs(jobs::usage::Jobs),
    Efficiency(jobs::efficiency::ShowEfficiency),
    Report(credit::reports::Report),
    Deposits(credit::deposits::ListDeposits),
    Explain(jobs::explain::Explain),
    Why(jobs::why::Why),
    Fairshare(jobs::usage::Fairshare),
    Utilisation(credit::hardware::Utilisation),
    Misuse(jobs::misuse::Misuse),
    Simulate(centre::simulate::Simulate),
    #[command(subcommand)]
    Policy(centre::policy::Policies),
    #[command(subcommand)]
    Token(people::tokens::Tokens),
    Entries(journal::entries::Entries),
    Statement(finance::statements::ShowStatement),
    Receipt(finance::statements::ShowReceipt),
    Charge(finance::charges::ChargeAccount),
    #[command(subcommand)]
    Meter(finance::meters::Meters),
    Payment(finance::payments::Payments),
    WriteOff(finance::payments::WriteOff),
    Close(finance::months::CloseMonth),
    #[command(subcommand)]
    Finance(finance::money::Finance),
    Export(journal::entries::Export),
    #[command(subcommand)]
    Audit(journal::audit::Audit),
    Backup(journal::backup::Backup),
    Restore(journal::backup::Restore),
    Promote(journal::promote::Promote),
    Schema(schema::Schema),
    #[command(after_help = "Example:\n  hourbook completions bash > /etc/bash_completion.d/hourbook")]
    Completions(hourbook_manual::Completions),
    #[command(after_help = "Example:\n  hourbook man-pages /usr/local/share/man/man1")]
    ManPages(hourbook_manual::ManPages),
}

/// How a command that ran to its end turned out.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Exit {
    Success = 0,
    Failure = 1,
    RowsRejected = 3,
}

/// Flags that do not go together, in a way that the parser cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongUsage(String);

type Done = anyhow::Result<Exit>;

pub fn main() -> ExitCode {
    let Cli { command, globals } = parse();
    start_logging(matches!(command, Command::Serve(_)));
    // Files are dated by a coarser clock, which may still show the last second.
    let began = hourbook_engine::system_clock().epoch_seconds() - 1;
    let done = run(command, &globals);
    if let Some(folder) = globals.folder(None).ok().filter(|folder| folder.require_ledger().is_ok())
        && let Err(error) = crate::owner::hand_back(folder.path(), began)
    {
        eprintln!("warning: files in {} may now be root's ({error}); give them to its owner", folder.path().display());
    }
    match done {
        Ok(exit) => ExitCode::from(exit as u8),
        // The reader has what it wanted, as with `| head`.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::from(128 + 13)
        }
        Err(error) => {
            eprintln!("error: {}", explain(&error));
            if error.is::<WrongUsage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    }
}

/// The headings take time to lay out, so only a command line that is answered with help or an error pays for them.
fn parse() -> Cli {
    let matches = program().try_get_matches().unwrap_or_else(|_| help::with_headings(program()).get_matches());
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    cli.globals.listing = listing::Listing::of(&matches);
    cli
}

fn program() -> clap::Command {
    listing::add_flags(Cli::command())
}

/// The error and its causes, without those that it already quotes.
fn explain(error: &anyhow::Error) -> String {
    error
        .chain()
        .skip(1)
        .map(ToString::to_string)
        .fold(error.to_string(), |said, cause| if said.contains(&cause) { said } else { format!("{said}: {cause}") })
}

fn run(command: Command, globals: &Globals) -> Done {
    match command {
        Command::Demo(_) | Command::Serve(_) | Command::ManPages(_) if globals.dry_run => {
            anyhow::bail!(WrongUsage("this command has no dry run; leave out --dry-run".into()))
        }
        Command::Demo(demo) => demo.run(globals),
        Command::Init(init) => init.run(globals),
        Command::Serve(serve) => serve.run(globals),
        Command::Audit(audit) => audit.run(globals),
        Command::Backup(backup) => backup.run(globals),
        Command::Restore(restore) => restore.run(globals),
        Command::Promote(promote) => promote.run(globals),
        Command::Policy(policy) => policy.run(globals),
        Command::Schema(schema) => schema.run(),
        Command::Completions(completions) => completions.print(program()).map(|()| Exit::Success),
        Command::ManPages(pages) => pages.write(program()).map(|()| Exit::Success),
        Command::Quote(quote) => quote.run(globals),
        Command::Why(why) => why.run(globals),
        Command::Misuse(misuse) => Session::run(globals, |session| misuse.run(session)),
        Command::Simulate(simulate) => simulate.run(globals),
        Command::Storage(storage) => Session::run(globals, |session| storage.run(session)),
        Command::Refund(refund) => Session::run(globals, |session| refund.run(session)),
        Command::MoveCharge(order) => Session::run(globals, |session| order.run(session)),
        Command::Efficiency(efficiency) => Session::run(globals, |session| efficiency.run(session)),
        Command::Report(report) => Session::run(globals, |session| report.run(session)),
        Command::Deposits(deposits) => Session::run(globals, |session| deposits.run(session)),
        Command::Transfer(transfer) => Session::run(globals, |session| transfer.run(session)),
        Command::Reverse(reverse) => Session::run(globals, |session| reverse.run(session)),
        Command::Reprice(reprice) => Session::run(globals, |session| reprice.run(session)),
        Command::Explain(explain) => Session::run(globals, |session| explain.run(session)),
        Command::Utilisation(utilisation) => Session::run(globals, |session| utilisation.run(session)),
        Command::MoveIn(move_in) => move_in.run(globals),
        Command::Compare(compare) => compare.run(globals),
        Command::Import(import) => import.run(globals),
        Command::Status(status) => Session::run(globals, |session| status.run(session)),
        Command::Rejected(rejected) => Session::run(globals, |session| rejected.run(session)),
        Command::Account(accounts) => accounts.run(globals),
        Command::Cluster(clusters) => Session::run(globals, |session| clusters.run(session)),
        Command::Duplicates(duplicates) => Session::run(globals, |session| duplicates.run(session)),
        Command::User(users) => Session::run(globals, |session| users.run(session)),
        Command::Confirm(confirm) => Session::run(globals, |session| confirm.run(session)),
        Command::Project(projects) => Session::run(globals, |session| projects.run(session)),
        Command::Request(requests) => Session::run(globals, |session| requests.run(session)),
        Command::Role(roles) => Session::run(globals, |session| roles.run(session)),
        Command::SignIn(sign_ins) => Session::run(globals, |session| sign_ins.run(session)),
        Command::Contact(contacts) => Session::run(globals, |session| contacts.run(session)),
        Command::Warnings(warnings) => Session::run(globals, |session| warnings.run(session)),
        Command::Extend(extend) => Session::run(globals, |session| extend.run(session)),
        Command::Grant(grant) => grant.run(globals),
        Command::Purchase(purchase) => Session::run(globals, |session| purchase.run(session)),
        Command::Hardware(hardware) => Session::run(globals, |session| hardware.run(session)),
        Command::Balance(balance) => Session::run(globals, |session| balance.run(session)),
        Command::Reallocate(reallocate) => Session::run(globals, |session| reallocate.run(session)),
        Command::Usage(usage) => Session::run(globals, |session| usage.run(session)),
        Command::Jobs(jobs) => Session::run(globals, |session| jobs.run(session)),
        Command::Fairshare(fairshare) => Session::run(globals, |session| fairshare.run(session)),
        Command::Token(tokens) => Session::run(globals, |session| tokens.run(session)),
        Command::Entries(entries) => Session::run(globals, |session| entries.run(session)),
        Command::Statement(statement) => Session::run(globals, |session| statement.run(session)),
        Command::Receipt(receipt) => Session::run(globals, |session| receipt.run(session)),
        Command::Charge(charge) => Session::run(globals, |session| charge.run(session)),
        Command::Meter(meters) => meters.run(globals),
        Command::Payment(payments) => payments.run(globals),
        Command::WriteOff(write_off) => Session::run(globals, |session| write_off.run(session)),
        Command::Close(close) => Session::run(globals, |session| close.run(session)),
        Command::Finance(finance) => Session::run(globals, |session| finance.run(session)),
        Command::Export(export) => Session::run(globals, |session| export.run(session)),
    }
}

/// To standard error. `HOURBOOK_LOG` takes a filter such as `debug` or `hourbook::kafka=debug`.
fn start_logging(is_service: bool) {
    use io::IsTerminal;

    // sled's own complaints are answered by a rebuild, which is logged.
    let filter = std::env::var("HOURBOOK_LOG")
        .unwrap_or_else(|_| format!("{},sled=off", if is_service { "info" } else { "warn" }));
    let logger =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).with_ansi(io::stderr().is_terminal());
    if is_service { logger.init() } else { logger.without_time().with_target(false).init() }
}
