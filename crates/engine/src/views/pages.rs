//! A write-back cache of one kind of page. sled is quick with few large values and slow with many small ones.

use std::{collections::hash_map::Entry, hash::Hash};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::HashMap;

use super::store::{Staged, Store};
use crate::Error;

const LOADS_BETWEEN_TRIMS: usize = 64;
/// A busy day's page is so large that a few of them fill a cache.
const TRIMS_A_CACHEFUL: usize = 4;

pub(crate) trait Page: Default + Clone + BorshSerialize + BorshDeserialize {
    type Key: Clone + Eq + Hash + BorshSerialize;
    /// Keeps the kinds of page apart in the store.
    const TAG: u8;
    /// How many rows of such pages may stay in memory.
    const CACHED_ROWS: usize;

    fn rows(&self) -> usize;
}

struct Cached<P> {
    page: P,
    changed: bool,
    last_use: u64,
}

/// Where a dry run reads the pages that it has not changed.
type Base<P> = Box<dyn Fn(&<P as Page>::Key) -> Result<P, Error> + Send>;

pub(crate) struct Pages<P: Page> {
    base: Option<Base<P>>,
    cached: HashMap<P::Key, Cached<P>>,
    uses: u64,
    loads_since_trim: usize,
    rows_since_trim: usize,
}

impl<P: Page> Default for Pages<P> {
    fn default() -> Self {
        Self { base: None, cached: HashMap::default(), uses: 0, loads_since_trim: 0, rows_since_trim: 0 }
    }
}

/// Reversed, so that numbers are big-endian and a new page lies beside the last. sled reads, caches and rewrites a
/// value together with its neighbours.
fn store_key<P: Page>(key: &P::Key) -> Vec<u8> {
    let mut bytes = borsh::to_vec(&(key, P::TAG)).expect("writing to memory cannot fail");
    bytes.reverse();
    bytes
}

impl<P: Page> Pages<P> {
    pub fn over(base: impl Fn(&P::Key) -> Result<P, Error> + Send + 'static) -> Self {
        Self { base: Some(Box::new(base)), ..Self::default() }
    }

    fn load(&mut self, store: &Store, key: &P::Key) -> Result<&mut Cached<P>, Error> {
        self.uses += 1;
        if self.loads_since_trim >= store.cache_share(LOADS_BETWEEN_TRIMS)
            || self.rows_since_trim > P::CACHED_ROWS / TRIMS_A_CACHEFUL
        {
            self.trim(store.cache_share(P::CACHED_ROWS));
        }
        let cached = match self.cached.entry(key.clone()) {
            Entry::Occupied(found) => found.into_mut(),
            Entry::Vacant(place) => {
                self.loads_since_trim += 1;
                let page = match (store.get(&store_key::<P>(key))?, &self.base) {
                    (Some(page), _) => page,
                    (None, Some(base)) => base(key)?,
                    (None, None) => P::default(),
                };
                self.rows_since_trim += page.rows();
                place.insert(Cached { page, changed: false, last_use: 0 })
            }
        };
        cached.last_use = self.uses;
        Ok(cached)
    }

    /// A page that was never written is empty.
    pub fn read(&mut self, store: &Store, key: &P::Key) -> Result<&P, Error> {
        Ok(&self.load(store, key)?.page)
    }

    pub fn change(&mut self, store: &Store, key: &P::Key) -> Result<&mut P, Error> {
        let cached = self.load(store, key)?;
        cached.changed = true;
        Ok(&mut cached.page)
    }

    /// Whether changed pages alone fill the cache, so that it is time to commit.
    pub fn is_full(&self, store: &Store) -> bool {
        self.cached.values().filter(|cached| cached.changed).map(|cached| cached.page.rows()).sum::<usize>()
            > store.cache_share(P::CACHED_ROWS)
    }

    pub fn stage(&mut self, staged: &mut Staged) -> Result<(), Error> {
        for (key, cached) in self.cached.iter_mut().filter(|(_, cached)| cached.changed) {
            staged.push(store_key::<P>(key), &cached.page)?;
            cached.changed = false;
            self.rows_since_trim += cached.page.rows();
        }
        Ok(())
    }

    /// Drops the unchanged pages that have gone unused longest.
    fn trim(&mut self, most_rows: usize) {
        (self.loads_since_trim, self.rows_since_trim) = (0, 0);
        let mut by_age: Vec<_> = self.cached.values().map(|cached| (cached.last_use, cached.page.rows() + 1)).collect();
        by_age.sort_unstable();
        let mut kept_rows = 0;
        let too_old = by_age.iter().rev().find(|(_, rows)| {
            kept_rows += rows;
            kept_rows > most_rows
        });
        if let Some((newest_dropped, _)) = too_old {
            self.cached.retain(|_, cached| cached.changed || cached.last_use > *newest_dropped);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default, Clone, BorshSerialize, BorshDeserialize)]
    struct Rows(u32);

    impl Page for Rows {
        type Key = u8;
        const TAG: u8 = b't';
        const CACHED_ROWS: usize = 1_000;

        fn rows(&self) -> usize {
            self.0 as usize
        }
    }

    #[test]
    fn large_pages_do_not_pile_up_whether_written_or_read() {
        let (mut store, mut pages) = (Store::scratch(&std::env::temp_dir(), 100).unwrap(), Pages::<Rows>::default());
        let rows = |pages: &Pages<Rows>| pages.cached.values().map(|cached| cached.page.rows()).sum::<usize>();
        for day in 0..40 {
            pages.change(&store, &day).unwrap().0 = 300;
            if pages.is_full(&store) {
                let mut staged = store.staging().unwrap();
                pages.stage(&mut staged).unwrap();
                store.commit([staged], &()).unwrap();
            }
            assert!(rows(&pages) <= 2_100, "after writing day {day}");
        }
        for day in 0..40 {
            assert_eq!(pages.read(&store, &day).unwrap().0, 300);
            assert!(rows(&pages) <= 1_200, "after reading day {day}");
        }
    }
}
