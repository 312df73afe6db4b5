//! Seeded requests for the cluster of `drafting`, and what Slurm gives each on idle nodes.

use std::{fs, thread};

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

use crate::lab::Lab;

/// A line of flags at a time, and each only once the one before has ended. It prints the job's id, or a dash for one
/// that Slurm refuses or keeps waiting, as on idle nodes it would for ever.
const ONE_BY_ONE: &str = r#"
while read -r flags; do
  id=$(sbatch --parsable --output=/dev/null $flags --wrap true 2>/dev/null </dev/null) || { echo -; continue; }
  for _ in $(seq 300); do
    state=$(squeue -h -j "$id" -o '%T %r')
    case $state in '' | *Resources | *BadConstraints | *MaxMemPerLimit | *PartitionConfig | *JobHeld*) break ;; esac
    sleep 0.1
  done
  if [ -z "$state" ]; then echo "$id"; else scancel "$id"; echo -; fi
done <"$1"
"#;

struct Flags<'a>(&'a mut StdRng, Vec<String>);

impl Flags<'_> {
    fn maybe(&mut self, chance: f64, flag: &str, choices: &str) -> bool {
        let is_given = self.0.random_bool(chance);
        if is_given {
            self.1.push(format!("--{flag}={}", Vec::from_iter(choices.split(' ')).choose(self.0).unwrap()));
        }
        is_given
    }
}

/// As sbatch's flags. Slurm 22.05 has no `--tres-per-task`.
pub fn request(dice: &mut StdRng) -> String {
    let mut flags = Flags(dice, Vec::new());
    let is_for_gpus = flags.maybe(0.35, "partition", "gpu gpu gcap");
    _ = is_for_gpus || flags.maybe(0.7, "partition", "smt cap cap cap whole");
    flags.maybe(0.85, "time", "1 7 30 59");
    flags.maybe(0.2, "qos", "rush spare");
    flags.maybe(0.4, "nodes", if is_for_gpus { "1" } else { "1 1 2 2 3" });
    flags.maybe(0.55, "ntasks", if is_for_gpus { "1 2 3 4" } else { "1 2 3 4 5 6 7 10 17 33 40" });
    flags.maybe(0.2, "ntasks-per-node", "1 2 3 4 5");
    let has_cpus = flags.maybe(0.35, "cpus-per-task", "1 2 3 4 5");
    flags.maybe(0.12, "mincpus", "2 3 5 8");
    _ = flags.maybe(0.12, "hint", "nomultithread nomultithread multithread compute_bound")
        || flags.maybe(0.08, "threads-per-core", "1")
        || flags.maybe(0.1, "ntasks-per-core", "1 1 2");
    let has_gpus = is_for_gpus
        && (flags.maybe(0.3, "gpus", "1 3 kepler:1 volta:2")
            || flags.maybe(0.6, "gpus-per-node", "2 kepler:2 volta:1 volta:2")
            || flags.maybe(0.4, "gpus-per-task", "kepler:1 volta:1"));
    _ = has_gpus && !has_cpus && flags.maybe(0.25, "cpus-per-gpu", "1 2 3 5");
    _ = flags.maybe(0.25, "mem", "500 3G 9000 17000 50000 0")
        || flags.maybe(0.3, "mem-per-cpu", "500 3000 4001 9G")
        || has_gpus && flags.maybe(0.2, "mem-per-gpu", "3000 70G");
    flags.maybe(0.12, "gres", "nvme:100 nvme:750");
    flags.maybe(0.1, "licenses", "ansys ansys:3");
    if flags.0.random_bool(0.06) {
        flags.1.push("--exclusive".into());
    }
    flags.1.join(" ")
}

/// Each one's job id, unless Slurm would not run it. Those for the GPU node run beside the others.
pub fn run_all(lab: &Lab, requests: &[String]) -> Vec<Option<String>> {
    fs::write(lab.path("one-by-one"), ONE_BY_ONE).unwrap();
    let is_for_gpus = |flags: &String| flags.starts_with("--partition=g");
    let lane = |for_gpus: bool| {
        let list = lab.path(&format!("requests-{for_gpus}"));
        let own = requests.iter().filter(|flags| is_for_gpus(flags) == for_gpus);
        fs::write(&list, own.map(|flags| format!("{flags}\n")).collect::<String>()).unwrap();
        let ran = lab.run(&format!("as alice bash {} {}", lab.path("one-by-one").display(), list.display())).exits(0);
        Vec::from_iter(ran.stdout.lines().map(|id| (id != "-").then(|| id.to_owned()))).into_iter()
    };
    let mut ids =
        thread::scope(|scope| [false, true].map(|it| scope.spawn(move || lane(it))).map(|it| it.join().unwrap()));
    requests.iter().map(|flags| ids[usize::from(is_for_gpus(flags))].next().unwrap()).collect()
}
