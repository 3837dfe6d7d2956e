//! coverage.py's JSON.

#![no_main]

use faultlens_fuzz::fuzz_import;

const FILES: &[&str] = &["c.json"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_import(input, FILES, &[]));
