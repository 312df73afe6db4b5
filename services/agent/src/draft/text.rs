//! The draft as a commented file.

use hourbook_types::{Ratio, policy::Rate};

use super::{
    Cluster,
    entries::{Entry, inline_table, key, list, number, of_partition, of_shape, of_weights, quoted},
};
use crate::billing::{Method, Weights};

/// Where a comment begins, after a key and its value.
const COMMENT_COLUMN: usize = 40;

const PREAMBLE: &str = "\
# One SU is one of Slurm's billing-hours. Slurm knows nothing of credit, so grants, periods and prices in money are still
# to be added: `hourbook policy preset hpc3` shows some. Then run `hourbook policy check` on this file.
# Later, `hourbook-agent doctor` says where Slurm and the policy have drifted apart.";

#[derive(Default)]
struct Lines(Vec<String>);

impl Lines {
    /// After an empty line.
    fn section(&mut self, heading: impl Into<String>) {
        self.0.extend([String::new(), heading.into()]);
    }

    fn pair(&mut self, key: &str, value: Option<String>, comment: &str) {
        let pair = value.map(|value| format!("{key} = {value}"));
        self.0.extend(pair.map(|it| if comment.is_empty() { it } else { format!("{it:COMMENT_COLUMN$} # {comment}") }));
    }

    fn entries(&mut self, entries: impl IntoIterator<Item = Entry>) {
        entries.into_iter().for_each(|entry| self.pair(entry.key, entry.value, entry.source));
    }

    fn rate(&mut self, weights: &Weights, rate: &Rate, method: Method) {
        let free = if weights.is_free() { ", so jobs there are free" } else { "" };
        self.section(format!("# Slurm's weights come to {weights}{free}.\n[[rates]]"));
        self.pair("partitions", list(&rate.partitions), "");
        let largest = rate.compared().into_iter().flat_map(of_weights);
        let largest = inline_table(largest.filter_map(|entry| Some((entry.key.to_owned(), entry.value?))));
        self.pair("largest", largest, &format!("PriorityFlags={}", method.flag().unwrap_or_default()));
        self.entries(of_weights(rate.summed()));
        self.pair("round", rate.round.map(quoted), "As Slurm does; without this, fractions are charged too");
    }
}

impl Cluster {
    pub(super) fn text(&self, zone: Option<&str>) -> anyhow::Result<String> {
        let (name, version) = (&self.name, self.configuration.get("SLURM_VERSION"));
        let mut lines =
            Lines(vec![format!("# Drafted by `hourbook-agent policy` from cluster {name}, under Slurm {version}.")]);
        lines.0.push(PREAMBLE.into());
        lines.0.extend(self.unfollowed().into_iter().map(|what| format!("# {what}.")));
        lines.section(format!("name = {}", quoted(name)));
        lines.pair("timezone", zone.map(quoted), "This machine's. Days end by it, and `init` fixes it for good");
        for (weights, rate) in self.rates()? {
            lines.rate(&weights, &rate, Method::of(&self.configuration));
        }
        let factors = Vec::from_iter(self.qos_factors().filter(|(_, factor)| *factor != Ratio::ONE));
        if !factors.is_empty() {
            lines.section("# Each QOS's UsageFactor.\n[qos_factors]");
            factors.into_iter().for_each(|(name, factor)| lines.pair(&key(&name), Some(number(factor)), ""));
        }
        self.write_admission(&mut lines);
        Ok(lines.0.join("\n") + "\n")
    }

    fn write_admission(&self, lines: &mut Lines) {
        let admission = self.admission();
        lines.section("# The rest changes no charge. Quotes and the submit hook go by it.\n[admission]");
        lines.pair("needs_credit", Some("true".into()), "false only tracks use, and stops no job");
        lines.pair("default_partition", admission.default_partition.as_ref().map(quoted), "");
        lines.pair("slurm_release", admission.slurm_release.as_ref().map(quoted), "");
        for (name, shape) in &admission.nodes {
            lines.section(format!("[admission.nodes.{}]", key(name)));
            lines.entries(of_shape(shape));
        }
        for rules in &admission.partitions {
            lines.section("[[admission.partitions]]");
            lines.pair("names", list(&rules.names), "");
            lines.pair("nodes", list(&rules.nodes), "");
            lines.entries(of_partition(rules));
        }
        for (name, rules) in &admission.qos {
            lines.section(format!("[admission.qos.{}]", key(name)));
            lines.pair("most_hours", rules.most_hours.map(number), "MaxWall");
        }
    }
}
