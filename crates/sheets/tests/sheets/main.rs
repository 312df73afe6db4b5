//! Each spelling of a file gives the clean file's result, or a fault that says where and what to do.

mod faults;
mod spellings;

use std::sync::LazyLock;

use hourbook_sheets::{
    Faults, Reading,
    openings::{self, Openings},
};
use hourbook_types::{Policy, policy::preset};

const CLEAN: &str = "account,kind,anniversary,bin,grant_used,overdraft,lot,remainder,price,expires
kelp,lab,2021-01-30,75000,41250.5,0,purchased,20000,200,2025-03-01
kelp,lab,2021-01-30,75000,41250.5,0,converted,1234.25,,
wren,lab,2022-02-03,12500,12500,310,,,,
";

static HPC3: LazyLock<Policy> = LazyLock::new(|| Policy::from_toml(preset("hpc3").unwrap()).unwrap());

fn read_with(text: &str, reading: &Reading) -> Result<Openings, Faults> {
    openings::read(text, reading, &HPC3, Default::default(), "2024-07-01".parse().unwrap())
}

fn read(text: &str) -> Result<Openings, Faults> {
    read_with(text, &Reading::default())
}
