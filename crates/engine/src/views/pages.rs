//! One kind of page: those that have changed since the last save, over the store's. sled is quick with few large values
//! and slow with many small ones.
//!
//! A clone costs nothing, and shares each page until one side changes it.

use std::{any::Any, collections::hash_map::Entry, hash::Hash, sync::Arc};

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::HashMap;

use super::store::{Serial, Staged, Store, Weighed};
use crate::Error;

pub(crate) trait Page: Default + Clone + BorshSerialize + BorshDeserialize + Weighed {
    type Key: Clone + Eq + Hash + BorshSerialize + Send + Sync;
    /// Keeps the kinds of page apart in the store.
    const TAG: u8;
    /// Whether one takes too long to read back after a save, and too much room to hold twice during it.
    const IS_LARGE: bool = false;
}

#[derive(Clone)]
pub(crate) struct Pages<P: Page> {
    changed: Arc<HashMap<P::Key, Arc<P>>>,
    /// As the store has it. Most reads are of the same page as the one before.
    last_read: Option<(P::Key, Arc<P>)>,
}

impl<P: Page> Default for Pages<P> {
    fn default() -> Self {
        Self { changed: Arc::default(), last_read: None }
    }
}

/// Reversed, so that numbers are big-endian and a new page lies beside the last. sled reads, caches and rewrites a
/// value together with its neighbours.
fn store_key<P: Page>(key: &P::Key) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(32);
    (key, P::TAG).serialize(&mut bytes).expect("writing to memory cannot fail");
    bytes.reverse();
    bytes
}

/// A page that was never written is empty.
fn stored<'a, P: Page>(
    last_read: &'a mut Option<(P::Key, Arc<P>)>,
    store: &Store,
    key: &P::Key,
) -> Result<&'a Arc<P>, Error> {
    let kept = match last_read.take_if(|(last, _)| last == key) {
        Some(kept) => kept,
        None => (key.clone(), store.get(&store_key::<P>(key))?.unwrap_or_default()),
    };
    Ok(&last_read.insert(kept).1)
}

impl<P: Page> Pages<P> {
    pub fn read(&mut self, store: &Store, key: &P::Key) -> Result<&Arc<P>, Error> {
        self.changed.get(key).map_or_else(|| stored(&mut self.last_read, store, key), Ok)
    }

    pub fn change(&mut self, store: &Store, key: &P::Key) -> Result<&mut P, Error> {
        Ok(Arc::make_mut(match Arc::make_mut(&mut self.changed).entry(key.clone()) {
            Entry::Occupied(found) => found.into_mut(),
            Entry::Vacant(place) => {
                let page = stored(&mut self.last_read, store, key)?.clone();
                self.last_read = None;
                place.insert(page)
            }
        }))
    }

    /// What names the page's contents, unless it has changed since the last save. One that was never written has 0.
    pub fn serial_of(&self, store: &Store, key: &P::Key) -> Option<Serial> {
        (!self.changed.contains_key(key)).then(|| store.serial_of(&store_key::<P>(key)).unwrap_or(0))
    }
}

/// What saving needs of pages of any kind.
pub(crate) trait Unsaved: Any {
    fn bytes(&self) -> usize;
    fn stage(&self, staged: &mut Staged) -> Result<(), Error>;
    /// Lets go of the pages that have not changed since `saved`, a clone of these, was taken.
    fn forget(&mut self, saved: &dyn Unsaved);
}

impl<P: Page> Unsaved for Pages<P> {
    fn bytes(&self) -> usize {
        self.changed.values().map(|page| page.bytes() + size_of::<P>()).sum()
    }

    fn stage(&self, staged: &mut Staged) -> Result<(), Error> {
        self.changed.iter().try_for_each(|(key, page)| staged.push(store_key::<P>(key), page, P::IS_LARGE))
    }

    fn forget(&mut self, saved: &dyn Unsaved) {
        let saved: &Self = (saved as &dyn Any).downcast_ref().expect("kinds of page are listed in one order");
        let is_saved = |key: &P::Key, page: &Arc<P>| saved.changed.get(key).is_some_and(|it| Arc::ptr_eq(it, page));
        Arc::make_mut(&mut self.changed).retain(|key, page| !is_saved(key, page));
    }
}
