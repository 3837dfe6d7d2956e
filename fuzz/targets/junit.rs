//! JUnit XML.

#![no_main]

use faultlens_fuzz::{MATRIX, read};

const FILES: &[&str] = &["r.xml"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| read(input, FILES, &[MATRIX]));
