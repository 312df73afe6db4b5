//! Long lists that are worked out whole, kept while someone reads their pages.

use std::{
    any::Any,
    fmt::Debug,
    sync::Arc,
    time::{Duration, Instant},
};

use hourbook_api::Page;
use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::{Call, Result};

/// A shorter list is worked out again for each page, and so is always up to date.
const MIN_BYTES: usize = 256 << 10;
/// Of all but the latest.
const MAX_BYTES: usize = 64 << 20;
const KEPT_UNREAD: Duration = Duration::from_secs(60);

struct Kept {
    seq: u64,
    list: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    read_at: Instant,
}

/// By caller and question, the one that was read longest ago first.
#[derive(Default)]
pub struct KeptLists(Mutex<IndexMap<String, Kept>>);

impl KeptLists {
    pub fn drop_unread(&self) {
        self.0.lock().retain(|_, kept| kept.read_at.elapsed() < KEPT_UNREAD);
    }

    fn keep(&self, key: String, kept: Kept) {
        let mut all = self.0.lock();
        while all.values().map(|kept| kept.bytes).sum::<usize>() > MAX_BYTES {
            all.shift_remove_index(0);
        }
        all.insert(key, kept);
    }
}

impl Call {
    /// A page of a list that `make` gives whole, with the entry that it reflects and its size in memory.
    pub(crate) fn page_of_kept<L: Any + Send + Sync, T>(
        &self,
        question: &impl Debug,
        make: impl FnOnce() -> Result<(u64, L, usize)>,
        page: impl FnOnce(u64, &L) -> Page<T>,
    ) -> Result<Page<T>> {
        let key = format!("{:?} {:?} {question:?}", self.caller.actor, self.scope());
        self.lists.drop_unread();
        let known = self.lists.0.lock().shift_remove(&key).filter(|_| self.options.paging.cursor.is_some());
        let Kept { seq, list, bytes, .. } = match known.filter(|kept| kept.list.is::<L>()) {
            Some(kept) => kept,
            None => {
                make().map(|(seq, list, bytes)| Kept { seq, list: Arc::new(list), bytes, read_at: Instant::now() })?
            }
        };
        let page = page(seq, list.downcast_ref().expect("it was looked at"));
        if page.next.is_some() && bytes >= MIN_BYTES {
            self.lists.keep(key, Kept { seq, list, bytes, read_at: Instant::now() });
        }
        Ok(page)
    }

    /// As `page_of_kept`, for rows that have no key but their order.
    pub(crate) fn page_of_kept_rows<T: Clone + Send + Sync + 'static>(
        &self,
        question: &impl Debug,
        make: impl FnOnce() -> Result<(u64, Vec<T>)>,
    ) -> Result<Page<T>> {
        let window = self.window::<usize>()?;
        let first = window.after.map_or(0, |after| after.saturating_add(1));
        let weighed = || {
            let (seq, rows) = make()?;
            let bytes = size_of_val(&rows[..]);
            Ok((seq, rows, bytes))
        };
        self.page_of_kept(question, weighed, |seq, rows| {
            window.page(seq, rows.iter().enumerate().skip(first).map(|(place, row)| (place, row.clone())))
        })
    }
}
