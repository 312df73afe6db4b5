//! sacct's JSON, and files of messages. The same reader as for text, from other seeds.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hourbook_fuzz::dumps::check_dump(bytes));
