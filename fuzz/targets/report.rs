//! The mutation-testing report schema.

#![no_main]

use faultlens_fuzz::{TESTS, fuzz_import};

const FILES: &[&str] = &["r.json"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_import(input, FILES, &[TESTS]));
