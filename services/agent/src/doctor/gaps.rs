//! Where Slurm's counters cannot equal what the policy charges, and by how much.

use std::collections::BTreeMap;

use hourbook_types::{Exact, Unit};

use super::Findings;
use crate::{billing::Billing, survey::Survey};

const ONE: Exact = Exact::whole(1);
const RAISED: &str = "a sync raises the limit for a waiting job that its account can pay for; use the submit hook too, as \
                      a new job can start on that room first";
const IF_FREE: &str = "such a job waits while its account lacks that credit; make it free by a QOS with a factor of 0 in \
                       [qos_factors], or by a partition of its own";

/// Rounded up to a tenth.
fn percent_over(multiple: &Exact) -> String {
    let tenths = ((multiple.clone() - ONE) * Exact::whole(1_000)).ceil();
    format!("{}%", tenths.rounded().unwrap_or(i128::MAX) as f64 / 10.0)
}

pub fn report(survey: &Survey, billing: &Billing, found: &mut Findings) {
    let mut partitions = BTreeMap::<(String, &str), Vec<&str>>::new();
    for on in &billing.partitions {
        for rate in &on.rates {
            let number = survey.policy().rates.iter().take_while(|it| !std::ptr::eq(*it, *rate)).count() + 1;
            let mut note = |trap: String, remedy| {
                partitions
                    .entry((format!("a job of rate number {number} {trap}"), remedy))
                    .or_default()
                    .push(&on.partition.name);
            };
            if let Some(least) = rate.least_minutes.filter(|least| *least > 1) {
                let trap =
                    format!("with a time limit under {least} minutes costs up to {least} times what Slurm counts");
                note(trap, "use the submit hook, which counts the least time");
            }
            let Some(gap) = billing.gap(on, rate) else { continue };
            if gap.most_price > ONE {
                let (percent, causes) = (percent_over(&gap.most_price), gap.causes_of_less.join(", and "));
                note(
                    format!("costs up to {percent} more than Slurm counts, as {causes}; limits are set lower to match"),
                    RAISED,
                );
            }
            if gap.most_billing != Some(ONE) {
                let remedy = if rate.is_free() { IF_FREE } else { RAISED };
                let by = gap
                    .most_billing
                    .map_or("for what is free".into(), |most| format!("up to {} over its cost", percent_over(&most)));
                note(format!("is counted by Slurm {by}, as {}", gap.causes_of_more.join(", and ")), remedy);
            }
        }
    }
    for ((trap, remedy), names) in partitions {
        found.warning(true, format!("on {}, {trap}", names.join(", ")), remedy);
    }
    units(billing, found);
}

fn units(billing: &Billing, found: &mut Findings) {
    if let Some(gpus) = billing.gpu_unit.as_ref().filter(|gpus| gpus.is_only_gpus) {
        let ((least, most), unit) = (&gpus.prices, gpus.unit);
        let by = (*least > Exact::ZERO)
            .then(|| format!(", up to {} over the cost", percent_over(&(most.clone() / least.clone()))));
        let trap = format!("Slurm counts every GPU at the dearest price in {unit}{}", by.unwrap_or_default());
        found.warning(least != most, trap, RAISED);
    }
    let shared = billing.billed_units();
    let names = Vec::from_iter(shared.iter().map(Unit::as_str)).join(" and ");
    let trap = format!(
        "Slurm has one counter for {names}, so an account's limit follows the one it has least of; a waiting job raises \
         it to its own unit's, and until the next sync a new job of another unit can spend that"
    );
    found.warning(shared.len() > 1, trap, "use the submit hook, which holds each job to its own unit");
}
