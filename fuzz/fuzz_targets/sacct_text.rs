//! sacct's text, with its header, delimiters and rows over several lines.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hourbook_fuzz::dumps::check_dump(bytes));
