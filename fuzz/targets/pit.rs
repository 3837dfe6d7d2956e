//! PIT's mutations.xml.

#![no_main]

use faultlens_fuzz::{TESTS, fuzz_import};

const FILES: &[&str] = &["m.xml"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_import(input, FILES, &[TESTS]));
