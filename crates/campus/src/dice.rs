//! Whole-number draws. `rand`'s distributions may change between releases, and floats between machines.

use std::ops::RangeInclusive;

use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};

pub struct Dice(ChaCha8Rng);

impl Dice {
    /// The streams of one seed are independent.
    pub fn new(seed: u64, stream: u8) -> Self {
        let mut key = [stream; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        Self(ChaCha8Rng::from_seed(key))
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.0.next_u64()) * u128::from(bound)) >> 64) as u64
    }

    pub fn within(&mut self, range: RangeInclusive<u64>) -> u64 {
        range.start() + self.below(range.end() - range.start() + 1)
    }

    pub fn chance(&mut self, percent: u64) -> bool {
        self.below(100) < percent
    }

    pub fn weighted<T: Clone>(&mut self, choices: &[(u64, T)]) -> T {
        let (drawn, mut so_far) = (self.below(choices.iter().map(|(weight, _)| weight).sum()), 0);
        let chosen = choices.iter().find(|(weight, _)| {
            so_far += weight;
            drawn < so_far
        });
        chosen.expect("the draw is below the sum").1.clone()
    }

    /// From a histogram.
    pub fn spread(&mut self, bars: &[(u64, RangeInclusive<u64>)]) -> u64 {
        let bar = self.weighted(bars);
        self.within(bar)
    }
}
