//! Patches, and lists of faulty lines or methods.

#![no_main]

use faultlens_fuzz::{MATRIX, TESTS, fuzz_import};

const FILES: &[&str] = &["1.src.patch", "x.lines", "m.txt"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_import(input, FILES, &[MATRIX, TESTS]));
