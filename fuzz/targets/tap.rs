//! TAP, and lists of failing tests.

#![no_main]

use faultlens_fuzz::{MATRIX, fuzz_import};

const FILES: &[&str] = &["r.tap", "failing.txt"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_import(input, FILES, &[MATRIX]));
