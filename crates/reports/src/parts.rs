//! Divides what an account may spend among the places that can spend it, so that together they never spend more.
//!
//! A place is a cluster or, within one, an association.

use hourbook_types::{Instant, Su};

/// Anything that can spend from a pool.
#[derive(Debug, Default, Clone, Copy)]
pub struct Outlet {
    /// What it can still spend, by the limit that it has now.
    pub room: Su,
    /// It does not answer, so it keeps its room and gets no more.
    pub is_silent: bool,
}

/// A job that waits at an outlet. They are served in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waiter {
    pub submit: Instant,
    pub outlet: usize,
    pub cost: Su,
    /// Slurm holds it back for credit, so it may cost more than it seems to.
    pub lacks_credit: bool,
}

/// What each outlet should come to. Waiting jobs get their cost, the oldest first, and the rest is shared equally.
pub fn targets(available: Su, outlets: &[Outlet], mut waiting: Vec<Waiter>) -> Vec<Su> {
    let mut targets =
        Vec::from_iter(outlets.iter().map(|outlet| if outlet.is_silent { outlet.room } else { Su::ZERO }));
    let mut free = (available - targets.iter().copied().sum()).max(Su::ZERO);
    let mut neediest = None;
    waiting.sort();
    for Waiter { outlet, cost, lacks_credit, .. } in waiting {
        if cost <= free && !outlets[outlet].is_silent {
            (targets[outlet], free) = (targets[outlet] + cost, free - cost);
            neediest = neediest.or(lacks_credit.then_some(outlet));
        }
    }
    let heirs = (0..outlets.len()).filter(|place| neediest.map_or(!outlets[*place].is_silent, |it| it == *place));
    let heirs = Vec::from_iter(heirs);
    let each = Su::from_ratio(free.millionths() / heirs.len().max(1) as i128, 1).unwrap_or_default();
    heirs.into_iter().for_each(|place| targets[place] += each);
    targets
}

/// What `own` may be given now: its target, as far as no other outlet still has that credit.
pub fn part(available: Su, outlets: &[Outlet], own: usize, target: Su) -> Su {
    let others: Su = outlets.iter().enumerate().filter(|(place, _)| *place != own).map(|(_, it)| it.room).sum();
    if available <= Su::ZERO { available } else { target.min(available - others).max(Su::ZERO) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Outlets as their room, negative if silent. Jobs as age, outlet and cost, negative if held back for credit.
    fn divide(available: u64, rooms: &[i64], jobs: &[(i64, usize, i64)]) -> Vec<(String, String)> {
        let su = |amount: i64| Su::whole(amount.unsigned_abs());
        let outlets = Vec::from_iter(rooms.iter().map(|room| Outlet { room: su(*room), is_silent: *room < 0 }));
        let waiting = jobs.iter().map(|(submit, outlet, cost)| Waiter {
            submit: Instant::EPOCH.plus_seconds(*submit),
            outlet: *outlet,
            cost: su(*cost),
            lacks_credit: *cost < 0,
        });
        let available = Su::whole(available);
        let targets = targets(available, &outlets, waiting.collect()).into_iter().enumerate();
        targets.map(|(own, target)| (target.to_string(), part(available, &outlets, own, target).to_string())).collect()
    }

    #[test]
    fn credit_goes_to_the_oldest_job_once_no_other_outlet_has_it() {
        for (found, expected) in [
            (divide(100, &[0, 0], &[]), [("50", "50"), ("50", "50")]),
            (divide(100, &[100, 0], &[]), [("50", "50"), ("50", "0")]),
            (divide(100, &[50, 50], &[(2, 0, -60), (1, 1, -100)]), [("0", "0"), ("100", "50")]),
            (divide(100, &[0, 50], &[(2, 0, -60), (1, 1, -100)]), [("0", "0"), ("100", "100")]),
            (divide(100, &[0, 0], &[(1, 0, -101), (2, 1, 20)]), [("40", "40"), ("60", "60")]),
            (divide(100, &[0, 0], &[(1, 0, 30), (2, 1, -20)]), [("30", "30"), ("70", "70")]),
            (divide(100, &[0, -30], &[(1, 1, -10)]), [("70", "70"), ("30", "30")]),
            (divide(20, &[0, -30], &[]), [("0", "0"), ("30", "20")]),
        ] {
            assert_eq!(found, expected.map(|(target, part)| (target.into(), part.into())));
        }
    }
}
