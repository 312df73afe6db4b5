//! One payload from Kafka.

#![no_main]

use hourbook_fuzz::{NOW, dumps::check_rows};
use hourbook_slurm::read_message;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check_rows(&[read_message(bytes, None, *NOW)], bytes.len()));
