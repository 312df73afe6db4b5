//! What the demo shows, read as any client would read it: over TCP, with the token that is printed.

use anyhow::{Context, ensure};
use hourbook_api::{self as api, AccountQuery, Client, FairshareQuery, LedgerStatus, ReallocationQuery};
use hourbook_campus::{Campus, Totals};
use hourbook_reports::{
    fairshare::Standing,
    money::Receivable,
    usage::{Filter, Measures},
};
use hourbook_rules::balance::{Balance, Reallocation};
use hourbook_types::{AccountName, Su};
use serde::Serialize;

use super::broker::Published;

#[derive(Serialize)]
pub struct Results {
    pub url: String,
    /// Opens the portal, signed in. Whoever has it can take any role in the demo.
    pub portal: String,
    pub token: String,
    /// The last entry that the figures reflect.
    pub seq: u64,
    pub published: Published,
    pub usage: Measures,
    pub running: u64,
    pub balances: Vec<Balance>,
    /// Each account's latest.
    pub reallocations: Vec<Reallocation>,
    /// The part of the tree that `fairshare` lists.
    pub school: AccountName,
    pub fairshare: Vec<Standing>,
    /// Of a centre that bills afterwards.
    pub receivables: Vec<Receivable>,
    /// The account that the examples name.
    #[serde(skip)]
    pub example: AccountName,
}

impl Results {
    /// Fails unless the ledger holds exactly what was published.
    pub(super) fn read(
        url: String,
        entrance: &str,
        token: String,
        campus: &Campus,
        published: Published,
    ) -> anyhow::Result<Self> {
        let client = Client::over_tcp(&url, Some(token.clone()))?;
        let status = client.call(api::GetStatus {})?;
        let usage = client.call(api::GetUsage { by: None, filter: Filter::default() })?.items.pop();
        let usage = usage.map(|total| total.measures).unwrap_or_default();
        let accounts = client.call(api::ListAccounts { query: AccountQuery::default() })?.items;
        let mut balances =
            client.call(api::ListBalances { query: AccountQuery::default(), at: None, unit: None })?.items;
        // Schools have no credit of their own.
        balances.retain(|balance| accounts.iter().any(|it| it.name == balance.account && it.opened.is_some()));
        check(&published.totals, &status, &usage, balances.iter().map(|balance| balance.held).sum())?;

        let busiest = campus.accounts().first().context("the campus has no accounts")?;
        let (example, school): (AccountName, AccountName) = (busiest.name.parse()?, busiest.school.parse()?);
        let query = FairshareQuery { subtree: Some(school.clone()), ..FairshareQuery::default() };
        Ok(Self {
            reallocations: client.call(api::ListReallocations { query: ReallocationQuery::default() })?.items,
            fairshare: client.call(api::GetFairshare { query })?.items,
            seq: status.seq,
            running: status.running,
            portal: format!("{url}{entrance}"),
            url,
            token,
            published,
            usage,
            balances,
            school,
            example,
            receivables: Vec::new(),
        })
    }
}

fn check(made: &Totals, status: &LedgerStatus, usage: &Measures, held: Su) -> anyhow::Result<()> {
    let Totals { ended: runs, cpu_seconds, gpu_seconds, node_seconds, running, .. } = *made;
    let charged = made.charged().parse()?;
    let wanted = Measures { runs, cpu_seconds, gpu_seconds, node_seconds, charged, unpriced: 0, ..*usage };
    ensure!(*usage == wanted, "the ledger booked {usage:?}, and the messages add up to {wanted:?}");
    ensure!(
        (status.running, held) == (running, made.held().parse()?),
        "the ledger holds {held} SU for {} jobs, and the messages add up to {} SU for {running}",
        status.running,
        made.held()
    );
    let (rejected, gaps) = (status.open_rejections, status.gaps);
    ensure!((rejected, gaps) == (0, 0), "the ledger rejected {rejected} messages and found {gaps} gaps");
    Ok(())
}
