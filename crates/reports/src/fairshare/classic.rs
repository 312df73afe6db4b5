//! Classic fairshare: 2^(−effective usage / share of the machine).

use super::Association;

pub(super) fn weigh(tree: &mut [Association], dampening: f64) {
    let total_usage = tree[0].standing.usage;
    // Each one's share of the machine and effective usage. Depth-first order puts every account before its rivals.
    let mut weights = vec![(1.0, 1.0); tree.len()];
    for place in 0..tree.len() {
        let (share, effective) = weights[place];
        let all_shares: f64 = tree[place].rivals.iter().filter_map(|rival| tree[*rival].own_shares()).sum();
        for &rival in &tree[place].rivals {
            let used = if total_usage > 0.0 { tree[rival].standing.usage / total_usage } else { 0.0 };
            let fraction = tree[rival].own_shares().map(|own| if own > 0.0 { own / all_shares } else { 0.0 });
            weights[rival] = match fraction {
                Some(fraction) if place == 0 => (fraction, used),
                Some(fraction) => (share * fraction, used + (effective - used) * fraction),
                None if place == 0 => (share, used),
                None => (share, effective),
            };
        }
        tree[place].standing.factor = Some(if share > 0.0 { (-effective / share / dampening).exp2() } else { 0.0 });
    }
}
