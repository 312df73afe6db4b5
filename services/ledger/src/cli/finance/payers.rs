//! Who pays for an account, and where its invoices go.

use std::str::FromStr;

use anyhow::bail;
use clap::Args;
use hourbook_api::{self as api, AccountBilling, Arrangement, Share};
use hourbook_rules::{
    BillingOrder,
    billing::payers::{Addressee, Billing},
};
use hourbook_types::{AccountName, Day, Text, spelling::quoted};

use super::Remark;
use crate::cli::{
    Done, Session, WrongUsage,
    output::{grid, or_dash, warn},
};

/// Say which funds pay for an account and where its invoices go; without options, show that
#[derive(Args)]
#[command(
    after_help = "What you leave out stays as it is. FUND= before a value gives it to that fund alone, and an empty \
value takes it away.

Example:
  hourbook account billing kelp-lab --payer NSF-2207=60 STARTUP=40 --last-day NSF-2207=2027-06-30
  hourbook account billing kelp-lab --address 'Dept. of Ecology' --address '1 Shore Road' --order NSF-2207=PO-1184"
)]
pub struct SetBilling {
    /// The account
    name: AccountName,
    /// All of its funds, with percentages that make 100
    #[arg(long, value_name = "FUND=PERCENT", num_args = 1.., value_delimiter = ',')]
    payer: Vec<Share>,
    /// Invoice the account itself
    #[arg(long, conflicts_with = "payer")]
    no_payers: bool,
    /// The first day that they pay for [default: all that is not invoiced yet]
    #[arg(long, value_name = "DATE", visible_alias = "first-day")]
    at: Option<Day>,
    /// The last day that a fund pays for
    #[arg(long, value_name = "[FUND=]DATE")]
    last_day: Vec<String>,
    /// The billing address; give it once for each line
    #[arg(long, value_name = "[FUND=]LINE")]
    address: Vec<String>,
    /// The order's number
    #[arg(long, value_name = "[FUND=]NUMBER")]
    order: Vec<String>,
    /// Whom invoices are mailed to, by their login in `hourbook contact` [default: the owner and managers]
    #[arg(long, value_name = "[FUND=]LOGIN")]
    contact: Vec<String>,
    #[command(flatten)]
    remark: Remark,
}

impl SetBilling {
    pub fn run(self, session: &Session) -> Done {
        let details = [&self.last_day, &self.address, &self.order, &self.contact];
        let asked = api::GetBilling { name: self.name.clone() };
        if self.payer.is_empty() && !self.no_payers && details.iter().all(|values| values.is_empty()) {
            return session.show(asked, |billing| for_people(billing));
        }
        let known = session.client.call(asked)?.value;
        let is_about_details = self.payer.is_empty() && !self.no_payers;
        let mut changed = match self.at {
            None if is_about_details => known.open(),
            from if is_about_details => vec![Arrangement { from, ..known.standing(from) }],
            from => vec![Arrangement { from, billing: known.with_payers(&self.payer, from) }],
        };
        self.check_funds(&changed)?;
        changed.iter_mut().try_for_each(|arrangement| self.set_details(&mut arrangement.billing))?;
        let shown = table(&changed, if is_about_details { "the start" } else { "now" });
        let reason = &self.remark.reason;
        let mut orders = Vec::from_iter(changed.into_iter().map(|it| match is_about_details {
            true => it.in_place(reason.clone()),
            false => BillingOrder { billing: it.billing, at: it.from, reason: reason.clone() },
        }));
        let (last, mut has_changed) = (orders.pop().expect("there is one at least"), false);
        // Each is safe to repeat, and a key is for one request.
        let keyless = session.client.clone().with_idempotency_key(None);
        for order in orders {
            let entered = keyless.call(api::SetBilling { name: self.name.clone(), order })?;
            warn(&entered.warnings);
            has_changed |= entered.changed;
        }
        self.remark.show(session, api::SetBilling { name: self.name, order: last }, |entered| {
            let is_earlier_only = has_changed && !entered.changed && !session.is_dry_run;
            let outcome = self.remark.outcome(&entered.recorded, has_changed || entered.changed);
            format!("{shown}\n\n{}", if is_earlier_only { "Saved." } else { &outcome })
        })
    }

    fn check_funds(&self, changed: &[Arrangement]) -> anyhow::Result<()> {
        let payers = || changed.iter().flat_map(|arrangement| &arrangement.billing.payers);
        let all = [&self.last_day, &self.address, &self.order, &self.contact].into_iter().flatten();
        let mut named = all.map(|given| split(given).0).filter(|fund| !fund.is_empty());
        if let Some(fund) = named.find(|fund| payers().all(|payer| payer.fund.as_str() != *fund)) {
            let fund = quoted(fund);
            bail!(WrongUsage(format!("{fund} is no payer; correct it, or begin with = if it is part of the text")));
        }
        if self.last_day.iter().any(|given| split(given).0.is_empty()) && (changed.len() > 1 || payers().count() == 0) {
            bail!(WrongUsage("--last-day is a fund's; write FUND=DATE".into()));
        }
        Ok(())
    }

    fn set_details(&self, billing: &mut Billing) -> anyhow::Result<()> {
        for (payer, mut days) in by_payer::<Day>(billing, "--last-day", &self.last_day)? {
            let (day, places) = (days.pop(), payer.map_or(0..billing.payers.len(), |place| place..place + 1));
            billing.payers[places].iter_mut().for_each(|payer| payer.last_day = day);
        }
        for (payer, lines) in by_payer(billing, "--address", &self.address)? {
            addressee(billing, payer).address = lines;
        }
        for (payer, mut orders) in by_payer(billing, "--order", &self.order)? {
            addressee(billing, payer).order = orders.pop();
        }
        for (payer, logins) in by_payer(billing, "--contact", &self.contact)? {
            addressee(billing, payer).contacts = logins;
        }
        Ok(())
    }
}

fn addressee(billing: &mut Billing, payer: Option<usize>) -> &mut Addressee {
    match payer {
        Some(place) => &mut billing.payers[place].addressee,
        None => &mut billing.addressee,
    }
}

type ByPayer<T> = std::collections::BTreeMap<Option<usize>, Vec<T>>;

/// The fund that a value is for, which may be empty, and the value.
fn split(given: &str) -> (&str, &str) {
    given.split_once('=').map_or(("", given), |(fund, value)| (fund.trim(), value))
}

/// A flag's values under the place of the payer that each names, if it names one. Those of other funds are left out.
fn by_payer<T: FromStr<Err: ToString>>(billing: &Billing, flag: &str, values: &[String]) -> anyhow::Result<ByPayer<T>> {
    let mut found = ByPayer::new();
    for given in values {
        let (fund, value) = split(given);
        let payer = billing.payers.iter().position(|payer| payer.fund.as_str() == fund);
        if payer.is_none() && !fund.is_empty() {
            continue;
        }
        let lines = value.lines().map(str::trim).filter(|line| !line.is_empty());
        let read = lines
            .map(|line| line.parse().map_err(|wrong: T::Err| WrongUsage(format!("{flag}: {}", wrong.to_string()))));
        found.entry(payer).or_default().extend(read.collect::<Result<Vec<T>, _>>()?);
    }
    Ok(found)
}

fn for_people(AccountBilling { account, arrangements, .. }: &AccountBilling) -> String {
    if arrangements.is_empty() {
        return format!("{account} has no payers and no billing address, so it is invoiced under its own name.");
    }
    table(arrangements, "the start")
}

fn table(arrangements: &[Arrangement], undated: &str) -> String {
    let rows = arrangements.iter().flat_map(|Arrangement { from, billing }| {
        billing.parts().map(move |(fund, percent, last_day)| {
            let Addressee { address, order, contacts } = billing.addressee_of(fund).unwrap_or_default();
            let lines =
                |texts: Vec<Text>| or_dash(&texts.iter().map(Text::to_string).reduce(|all, one| all + "\n" + &one));
            vec![
                from.map_or(undated.into(), |day| day.to_string()),
                fund.map_or("the account".into(), Text::to_string),
                format!("{percent}%"),
                or_dash(&last_day),
                or_dash(&order),
                lines(address),
                lines(contacts),
            ]
        })
    });
    let heads = ["From", "Payer", "Part", "Until (incl.)", "Order", "Address", "Contacts"];
    grid(&heads.map(|head| (head.into(), head == "Part")), rows.collect())
}
