//! Cursors name the last item of a page, so that a list may grow while it is being read.

use std::collections::BTreeMap;

use hourbook_api::{DEFAULT_PAGE_ITEMS, MAX_PAGE_ITEMS, Page, Paging};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    error::{Error, Result},
    lists::{MAX_DEPTH, too_deep},
};

/// One page of a list in order of the key `K`.
pub struct Window<K> {
    pub after: Option<K>,
    limit: usize,
}

impl<K: Serialize + DeserializeOwned> Window<K> {
    pub fn new(paging: &Paging) -> Result<Self> {
        Self::up_to(MAX_PAGE_ITEMS, paging)
    }

    pub fn up_to(most: usize, paging: &Paging) -> Result<Self> {
        let limit = paging.limit.unwrap_or(DEFAULT_PAGE_ITEMS);
        if !(1..=most).contains(&limit) {
            return Err(Error::field("limit", format!("give 1 to {most}, and follow `next` for more")));
        }
        let after = paging.cursor.as_ref().map(|cursor| {
            let key = hex::decode(cursor).ok().and_then(|json| serde_json::from_slice(&json).ok());
            key.ok_or_else(Self::wrong_cursor)
        });
        Ok(Self { after: after.transpose()?, limit })
    }

    pub fn wrong_cursor() -> Error {
        Error::field("cursor", "pass on the `next` of the page before, unchanged")
    }

    /// One more than a page holds, to tell whether another follows.
    pub fn wanted(&self) -> usize {
        self.limit + 1
    }

    /// `rest` is what follows the cursor.
    pub fn page<T>(&self, seq: u64, rest: impl IntoIterator<Item = (K, T)>) -> Page<T> {
        let mut rest = rest.into_iter();
        let (keys, items): (Vec<K>, Vec<T>) = rest.by_ref().take(self.limit).unzip();
        let last = keys.last().filter(|_| rest.next().is_some());
        Page { seq, items, next: last.and_then(|key| serde_json::to_vec(key).ok()).map(hex::encode) }
    }

    pub fn is_ahead(&self, key: &K) -> bool
    where
        K: Ord,
    {
        self.after.as_ref().is_none_or(|after| key > after)
    }

    /// `all` is the whole list, in order of key.
    pub fn page_of_all<T>(&self, seq: u64, all: impl IntoIterator<Item = (K, T)>) -> Page<T>
    where
        K: Ord,
    {
        self.page(seq, all.into_iter().filter(|(key, _)| self.is_ahead(key)))
    }

    pub fn page_of_map<T: Clone>(&self, seq: u64, all: &BTreeMap<K, T>) -> Page<T>
    where
        K: Ord + Clone,
    {
        self.page_of_all(seq, all.iter().map(|(key, item)| (key.clone(), item.clone())))
    }
}

impl Window<usize> {
    /// How many items from a list's beginning this page needs, where only its `top` counts.
    pub fn depth(&self, top: Option<usize>) -> Result<usize> {
        let depth = self.after.map_or(0, |after| after.saturating_add(1)).saturating_add(self.wanted());
        let depth = depth.min(top.unwrap_or(usize::MAX));
        if depth > MAX_DEPTH + 1 { Err(too_deep()) } else { Ok(depth) }
    }

    /// For a list that has no key but its order.
    pub fn page_of_rows<T>(&self, seq: u64, all: impl IntoIterator<Item = T>) -> Page<T> {
        self.page_of_all(seq, all.into_iter().enumerate())
    }
}

/// The page with each item made into another.
pub fn try_map<T, U, E>(page: Page<T>, make: impl FnMut(T) -> Result<U, E>) -> Result<Page<U>, E> {
    Ok(Page { seq: page.seq, items: page.items.into_iter().map(make).collect::<Result<_, _>>()?, next: page.next })
}
