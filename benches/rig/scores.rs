//! Measuring two sides in turns, and holding figures to their targets.

use super::Cost;

pub enum Target {
    AtMost(f64),
    Under(f64),
    AtLeast(f64),
}

pub struct Scores {
    pub rounds: u32,
    lines: Vec<String>,
    all_met: bool,
}

impl Scores {
    pub fn new(rounds: u32) -> Self {
        Self { rounds, lines: Vec::new(), all_met: true }
    }

    /// In turns, so that a slow spell of the machine falls on both. Gives our time over the baseline's.
    pub fn compare(
        &self,
        [our_name, their_name]: [&str; 2],
        mut ours: impl FnMut() -> anyhow::Result<Cost>,
        mut theirs: impl FnMut() -> anyhow::Result<Cost>,
    ) -> anyhow::Result<f64> {
        let rounds = (0..self.rounds).map(|_| Ok((ours()?, theirs()?)));
        let (ours, theirs): (Vec<_>, Vec<_>) = rounds.collect::<anyhow::Result<_>>()?;
        println!();
        Ok(show(our_name, ours).seconds / show(their_name, theirs).seconds)
    }

    pub fn note(&mut self, what: &str, figure: f64, target: Target) {
        let (is_met, words, bound) = match target {
            Target::AtMost(bound) => (figure <= bound, "at most", bound),
            Target::Under(bound) => (figure < bound, "under", bound),
            Target::AtLeast(bound) => (figure >= bound, "at least", bound),
        };
        self.all_met &= is_met;
        self.lines.push(format!("{what:56}{figure:10.3}  {words} {bound}: {}", if is_met { "met" } else { "MISSED" }));
    }

    /// Whether every target was met.
    pub fn print(&self) -> bool {
        println!("\n{}", self.lines.join("\n"));
        self.all_met
    }
}

/// Prints the rounds of one side, and gives their summary.
pub fn show(name: &str, rounds: Vec<Cost>) -> Cost {
    let each: Vec<_> = rounds.iter().map(|round| format!("{:.3}", round.seconds)).collect();
    let summary @ Cost { seconds, cpu_seconds, peak_mib } = Cost::summary(rounds);
    println!("{name:36}{seconds:9.3} s{cpu_seconds:9.2} s of CPU{peak_mib:7} MiB   rounds: {}", each.join(", "));
    summary
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
