//! GZoltar's old and new layouts, and matching its methods to a matrix's.

#![no_main]

use faultlens_fuzz::{MATRIX, fuzz_import};

const FILES: &[&str] = &["spectra.csv", "matrix.txt", "tests.csv"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_import(input, FILES, &[MATRIX]));
