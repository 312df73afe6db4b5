//! A batch script and sbatch's options. A request prints as flags that give it again, and has a quote under each preset.

#![no_main]

use std::{
    convert::Infallible,
    sync::{Arc, LazyLock},
};

use hourbook_fuzz::{NOW, POLICIES, bank::Bank, plant, the};
use hourbook_reports::quote::{History, JobRequest, Occasion, Ranks, quote};
use hourbook_rules::{Command, Opening};
use hourbook_slurm::sbatch::read_script;
use hourbook_types::{AccountName, Day, Su, Text, Unit};

const SEEDS: [&str; 4] = [
    "#!/bin/sh\n#SBATCH -A kelp -p gpu,standard -q high\n#SBATCH -N 2-4 -n8 -c 2 -t 1-12:00:00\nsrun a\n",
    "#!/bin/sh\n#SBATCH --gres=gpu:a100:2 --mem-per-cpu=4G --exclusive --time=90 -C 'a&(b|c)' # why\n",
    "#!/bin/sh\n#SBATCH -G v100:4 --cpus-per-gpu=6 --mem-per-gpu 16G --ntasks-per-node=2 --array=1-9 -M tern\n",
    "#!/bin/sh\n#SBATCH --gpus-per-task=1 --gpus-per-node=2 --mem=0 --nodes=1-15:4,9 -J \"a b\" -t UNLIMITED\n",
];

static BANKS: LazyLock<Vec<Bank>> = LazyLock::new(|| {
    let mut banks: Vec<Bank> = POLICIES.iter().map(Bank::new).collect();
    for bank in &mut banks {
        bank.ask(Command::OpenAccount(the("kelp"), Opening::default()), *NOW).unwrap();
    }
    banks
});

struct Unused;

impl History for Unused {
    type Error = Infallible;

    fn ranks(&self) -> Result<Arc<Ranks>, Infallible> {
        Ok(Arc::default())
    }

    fn charged(&self, _: &AccountName, _: &Text, _: Unit, _: Option<Day>) -> Result<Su, Infallible> {
        Ok(Su::ZERO)
    }
}

fn request(script: &str) -> Option<JobRequest> {
    read_script(script).ok()?.flags.request().ok()
}

libfuzzer_sys::fuzz_target!(init: plant(SEEDS), |bytes: &[u8]| {
    let Some(job) = request(&String::from_utf8_lossy(bytes)) else { return };
    // They are quoted for a shell, which unlike sbatch keeps a backslash within quotes.
    if !job.flags().contains('\\') {
        assert_eq!(request(&format!("#SBATCH {}", job.flags())).as_ref(), Some(&job), "{}", job.flags());
    }
    let (job, occasion) = (JobRequest { account: Some(the("kelp")), ..job }, Occasion { user: None, at: None, now: *NOW });
    for bank in BANKS.iter() {
        let Ok(quote) = quote(&bank.state, &job, &occasion, &Unused);
        assert!((Su::ZERO..=Su::MAX).contains(&quote.cost));
    }
});
