//! Sums of small numbers, in a quarter of their usual room. A large centre has millions of them.
//!
//! A packed value is its count of words, and then each word, in LEB128.

use borsh::{BorshDeserialize, BorshSerialize};

const WORD_BYTES: usize = 8;
/// Few enough that a packed value's length fits in a byte.
const MAX_WORDS: usize = 16;

/// Appends the value, and returns where it begins.
pub(crate) fn pack<T: BorshSerialize>(value: &T, packed: &mut Vec<u8>) -> usize {
    const { assert!(size_of::<T>() <= MAX_WORDS * WORD_BYTES) };
    let (mut words, place) = ([[0; WORD_BYTES]; MAX_WORDS], packed.len());
    let mut room = words.as_flattened_mut();
    value.serialize(&mut room).expect("sums are no larger in Borsh than in memory");
    let count = MAX_WORDS - room.len() / WORD_BYTES;
    packed.push(count as u8);
    for word in &words[..count] {
        leb128::write::unsigned(packed, u64::from_le_bytes(*word)).expect("writing to memory cannot fail");
    }
    place
}

/// The value that the bytes begin with.
pub(crate) fn unpack<T: BorshDeserialize>(packed: &[u8]) -> T {
    let (mut words, mut rest) = ([[0; WORD_BYTES]; MAX_WORDS], &packed[1..]);
    for word in &mut words[..packed[0].into()] {
        *word = leb128::read::unsigned(&mut rest).expect("`pack` wrote it").to_le_bytes();
    }
    T::deserialize(&mut words.as_flattened()).expect("`pack` wrote it")
}
