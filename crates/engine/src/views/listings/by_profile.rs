//! A page of sums, with a row for each profile. One that is read stays packed, so that years of them fit in the cache.

use std::{io, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::HashMap;

use super::bytes_of;
use crate::views::{
    packed::{pack, unpack},
    store::Weighed,
};

pub(crate) trait Sum:
    Default + Copy + PartialEq + BorshSerialize + BorshDeserialize + Send + Sync + 'static
{
}

impl<T: Default + Copy + PartialEq + BorshSerialize + BorshDeserialize + Send + Sync + 'static> Sum for T {}

/// A row that adds up to nothing is as good as none.
#[derive(Default, Clone)]
pub(crate) struct ByProfile<T> {
    stored: Arc<Stored>,
    /// They take the place of stored ones.
    changed: HashMap<u32, T>,
}

#[derive(Default)]
struct Stored {
    /// In order.
    profiles: Vec<u32>,
    /// Where the row of each begins in `packed`, and then where the last ends.
    starts: Vec<u32>,
    packed: Vec<u8>,
}

impl Stored {
    fn row(&self, place: usize) -> &[u8] {
        &self.packed[self.starts[place] as usize..self.starts[place + 1] as usize]
    }

    fn get<T: Sum>(&self, profile: u32) -> Option<T> {
        Some(unpack(self.row(self.profiles.binary_search(&profile).ok()?)))
    }
}

impl<T: Sum> ByProfile<T> {
    /// No fewer than there are.
    pub fn rows_at_most(&self) -> usize {
        self.stored.profiles.len() + self.changed.len()
    }

    pub fn get(&self, profile: u32) -> Option<T> {
        self.changed.get(&profile).copied().or_else(|| self.stored.get(profile)).filter(|sum| *sum != T::default())
    }

    pub fn change(&mut self, profile: u32) -> &mut T {
        self.changed.entry(profile).or_insert_with(|| self.stored.get(profile).unwrap_or_default())
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, T)> {
        self.chosen(|_| Some(())).map(|(profile, (), sum)| (profile, sum))
    }

    /// Those of the profiles that `choose` gives something for. The others are not unpacked.
    pub fn chosen<K>(&self, choose: impl Fn(u32) -> Option<K> + Copy) -> impl Iterator<Item = (u32, K, T)> {
        let stored = self.unchanged().filter_map(move |(profile, row)| Some((profile, choose(profile)?, unpack(row))));
        stored.chain(self.changed().filter_map(move |(profile, sum)| Some((profile, choose(profile)?, *sum))))
    }

    fn unchanged(&self) -> impl Iterator<Item = (u32, &[u8])> {
        let rows = self.stored.profiles.iter().enumerate().filter(|(_, profile)| !self.changed.contains_key(profile));
        rows.map(|(place, profile)| (*profile, self.stored.row(place)))
    }

    fn changed(&self) -> impl Iterator<Item = (u32, &T)> {
        self.changed.iter().filter(|(_, sum)| **sum != T::default()).map(|(profile, sum)| (*profile, sum))
    }
}

impl<T: Sum> Weighed for ByProfile<T> {
    fn bytes(&self) -> usize {
        2 * size_of_val(&self.stored.profiles[..]) + self.stored.packed.len() + bytes_of(&self.changed)
    }
}

/// The steps from each profile to the next, the rows' lengths, and the rows.
type Columns = (Vec<u32>, Vec<u8>, Vec<u8>);

impl<T: Sum> BorshSerialize for ByProfile<T> {
    fn serialize<W: io::Write>(&self, out: &mut W) -> io::Result<()> {
        let mut fresh = Vec::new();
        let places = Vec::from_iter(self.changed().map(|(profile, sum)| (profile, pack(sum, &mut fresh)..fresh.len())));
        let mut rows = Vec::from_iter(self.unchanged());
        rows.extend(places.into_iter().map(|(profile, place)| (profile, &fresh[place])));
        rows.sort_unstable_by_key(|(profile, _)| *profile);
        let (mut columns, mut last) = (Columns::default(), 0);
        for (profile, row) in rows {
            columns.0.push(profile - std::mem::replace(&mut last, profile));
            columns.1.push(row.len() as u8);
            columns.2.extend_from_slice(row);
        }
        columns.serialize(out)
    }
}

impl<T: Sum> BorshDeserialize for ByProfile<T> {
    fn deserialize_reader<R: io::Read>(input: &mut R) -> io::Result<Self> {
        fn totals(steps: impl Iterator<Item = u32>) -> Vec<u32> {
            let mut total = 0;
            let add = |step| {
                total += step;
                total
            };
            steps.map(add).collect()
        }
        let (steps, lengths, packed) = Columns::deserialize_reader(input)?;
        let (profiles, starts) = (totals(steps.into_iter()), totals([0].into_iter().chain(lengths).map(u32::from)));
        Ok(Self { stored: Arc::new(Stored { profiles, starts, packed }), changed: HashMap::default() })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_holds_what_a_map_would_however_often_it_is_stored() {
        let (mut page, mut map) = (ByProfile::<(i128, u8)>::default(), BTreeMap::new());
        for step in 0..600_u32 {
            let (profile, sum) = (step * 7 % 53 * 1_000, [0, 1, -1, i128::MAX, i128::MIN][step as usize % 5]);
            assert_eq!(*page.change(profile), map.remove(&profile).unwrap_or_default());
            *page.change(profile) = (sum, sum as u8);
            map.extend((sum != 0).then_some((profile, (sum, sum as u8))));
            if step % 17 == 0 {
                page = borsh::from_slice(&borsh::to_vec(&page).unwrap()).unwrap();
            }
            assert_eq!((page.iter().count(), BTreeMap::from_iter(page.iter())), (map.len(), map.clone()));
            assert!((0..53).all(|number| page.get(number * 1_000) == map.get(&(number * 1_000)).copied()));
        }
    }
}
