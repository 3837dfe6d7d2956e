//! Per-test LCOV.

#![no_main]

use faultlens_fuzz::{TESTS, read};

const FILES: &[&str] = &["a.info"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| read(input, FILES, &[TESTS]));
