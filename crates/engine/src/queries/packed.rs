//! Sums of small numbers, in a quarter of their usual room. A question by user and day has millions of them.

use std::marker::PhantomData;

use borsh::{BorshDeserialize, BorshSerialize};

const WORD_BYTES: usize = 8;

/// Each value is its count of words, and then each word, in LEB128.
pub(super) struct Packed<T> {
    bytes: Vec<u8>,
    plain: Vec<u8>,
    of: PhantomData<T>,
}

impl<T> Default for Packed<T> {
    fn default() -> Self {
        Self { bytes: Vec::new(), plain: Vec::new(), of: PhantomData }
    }
}

impl<T: BorshSerialize + BorshDeserialize> Packed<T> {
    /// Returns its place.
    pub fn push(&mut self, value: &T) -> usize {
        let Self { bytes, plain, .. } = self;
        plain.clear();
        value.serialize(plain).expect("writing to memory cannot fail");
        plain.resize(plain.len().next_multiple_of(WORD_BYTES), 0);
        let (place, (words, _)) = (bytes.len(), plain.as_chunks::<WORD_BYTES>());
        for word in [words.len() as u64].into_iter().chain(words.iter().copied().map(u64::from_le_bytes)) {
            leb128::write::unsigned(bytes, word).expect("writing to memory cannot fail");
        }
        place
    }

    pub fn get(&self, place: usize) -> T {
        let mut rest = &self.bytes[place..];
        let mut word = || leb128::read::unsigned(&mut rest).expect("`push` gave the place");
        let plain = Vec::from_iter((0..word()).map(|_| word().to_le_bytes()));
        T::deserialize(&mut plain.as_flattened()).expect("`push` wrote it")
    }

    /// Room that is never used costs no memory, whereas growing would hold all of them twice.
    pub fn expect(&mut self, values: usize) {
        _ = self.bytes.try_reserve_exact(values * size_of::<T>() / 2);
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }
}
