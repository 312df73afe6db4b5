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
    output::{grid, or_dash},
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
        let standing = session.client.call(asked)?.standing(self.at);
        // A change of details alone must not move the day on which these payers begin.
        let is_about_details = self.payer.is_empty() && !self.no_payers;
        let at = self.at.or(standing.from.filter(|_| is_about_details));
        let billing = self.changed(standing.billing)?;
        let shown = table(&[Arrangement { from: at, billing: billing.clone() }], "now");
        let order = BillingOrder { billing, at, reason: self.remark.reason.clone() };
        self.remark.show(session, api::SetBilling { name: self.name, order }, |entered| {
            format!("{shown}\n\n{}", self.remark.outcome(&entered.recorded, entered.changed))
        })
    }

    fn changed(&self, mut billing: Billing) -> anyhow::Result<Billing> {
        if self.no_payers || !self.payer.is_empty() {
            Share::assign(&self.payer, &mut billing);
        }
        for (payer, mut days) in by_payer::<Day>(&billing, "--last-day", &self.last_day)? {
            if billing.payers.is_empty() {
                bail!(WrongUsage("--last-day is a fund's; name the funds with --payer".into()));
            }
            let (day, places) = (days.pop(), payer.map_or(0..billing.payers.len(), |place| place..place + 1));
            billing.payers[places].iter_mut().for_each(|payer| payer.last_day = day);
        }
        for (payer, lines) in by_payer(&billing, "--address", &self.address)? {
            addressee(&mut billing, payer).address = lines;
        }
        for (payer, mut orders) in by_payer(&billing, "--order", &self.order)? {
            addressee(&mut billing, payer).order = orders.pop();
        }
        for (payer, logins) in by_payer(&billing, "--contact", &self.contact)? {
            addressee(&mut billing, payer).contacts = logins;
        }
        Ok(billing)
    }
}

fn addressee(billing: &mut Billing, payer: Option<usize>) -> &mut Addressee {
    match payer {
        Some(place) => &mut billing.payers[place].addressee,
        None => &mut billing.addressee,
    }
}

type ByPayer<T> = std::collections::BTreeMap<Option<usize>, Vec<T>>;

/// A flag's values under the place of the payer that each names, if it names one.
fn by_payer<T: FromStr<Err: ToString>>(billing: &Billing, flag: &str, values: &[String]) -> anyhow::Result<ByPayer<T>> {
    let mut found = ByPayer::new();
    for given in values {
        let (fund, value) = given.split_once('=').unwrap_or(("", given));
        let payer = billing.payers.iter().position(|payer| payer.fund.as_str() == fund.trim());
        if payer.is_none() && !fund.is_empty() {
            let fund = quoted(fund);
            bail!(WrongUsage(format!(
                "{flag}: {fund} is no payer; correct it, or begin with = if it is part of the text"
            )));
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
    let heads = ["From", "Payer", "Part", "Last day", "Order", "Address", "Contacts"];
    grid(&heads.map(|head| (head.into(), head == "Part")), rows.collect())
}
