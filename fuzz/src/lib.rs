//! What the fuzzers share.

pub mod bank;
pub mod dumps;
pub mod story;

use std::{env, fmt::Debug, fs, path::Path, str::FromStr, sync::LazyLock};

use hourbook_types::{Instant, Policy, policy::PRESETS};

/// After every fixture.
pub static NOW: LazyLock<Instant> = LazyLock::new(|| the("2027-01-01T00:00:00Z"));
pub static POLICIES: LazyLock<Vec<Policy>> =
    LazyLock::new(|| PRESETS.iter().map(|(_, text)| Policy::from_toml(text).unwrap()).collect());

pub fn the<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

/// Adds seeds to the corpus that `fuzz/run` names. It is for a target's `init`, which comes before the corpus is read.
pub fn plant(seeds: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let Some(corpus) = env::var_os("HOURBOOK_FUZZ_CORPUS") else { return };
    for (number, seed) in seeds.into_iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("planted-{number}")), seed).unwrap();
    }
}

/// So many bytes at a place give way to these. A fuzzer could never make a hash or a signature, so it damages real ones.
pub type Edit = (u16, u8, Vec<u8>);

pub fn damage(bytes: &mut Vec<u8>, (place, removed, inserted): &Edit) {
    let start = usize::from(*place) % (bytes.len() + 1);
    let end = if *removed == u8::MAX { bytes.len() } else { bytes.len().min(start + usize::from(*removed)) };
    bytes.splice(start..end, inserted.iter().copied());
}
