//! TCM coverage.

#![no_main]

use faultlens_fuzz::read;

const FILES: &[&str] = &["x.tcm"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| read(input, FILES, &[]));
