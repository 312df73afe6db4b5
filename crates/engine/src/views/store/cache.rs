//! Decoded values that the writer and all readers share, up to so many bytes.

use std::{any::Any, hash::Hash, sync::Arc};

use quick_cache::{OptionsBuilder, Weighter};

use crate::Error;

/// It sizes only the memory of what was evicted.
const USUAL_ITEMS: usize = 4_096;
const OVERHEAD_BYTES: usize = 256;

pub(crate) trait Weighed: Any + Send + Sync {
    /// About how much memory it takes.
    fn bytes(&self) -> usize;
}

#[derive(Clone)]
struct Scales;

impl<K> Weighter<K, Arc<dyn Weighed>> for Scales {
    fn weight(&self, _: &K, value: &Arc<dyn Weighed>) -> u64 {
        (value.bytes() + OVERHEAD_BYTES) as u64
    }
}

pub(crate) struct Cache<K>(quick_cache::sync::Cache<K, Arc<dyn Weighed>, Scales>);

impl<K: Eq + Hash> Cache<K> {
    pub fn new(bytes: usize) -> Self {
        // One shard, since each would refuse a value that is larger than its own part.
        let mut options = OptionsBuilder::new();
        let options = options.shards(1).estimated_items_capacity(USUAL_ITEMS).weight_capacity(bytes as u64).build();
        let options = options.expect("a capacity is given");
        Self(quick_cache::sync::Cache::with_options(options, Scales, Default::default(), Default::default()))
    }

    /// Two callers may both make it, so that neither waits for the other.
    pub fn get_or_make<T: Weighed>(&self, key: K, make: impl FnOnce() -> Result<T, Error>) -> Result<Arc<T>, Error> {
        if let Some(kept) = self.0.get(&key).and_then(|kept| Arc::downcast(kept as Arc<dyn Any + Send + Sync>).ok()) {
            return Ok(kept);
        }
        let made = Arc::new(make()?);
        self.keep(key, made.clone());
        Ok(made)
    }

    pub fn keep(&self, key: K, value: Arc<dyn Weighed>) {
        self.0.insert(key, value);
    }

    pub fn forget(&self, key: &K) {
        self.0.remove(key);
    }
}
