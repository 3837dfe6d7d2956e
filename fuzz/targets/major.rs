//! Major's three files, and Defects4J's list of failing tests.

#![no_main]

use faultlens_fuzz::fuzz_import;

const FILES: &[&str] = &["mutants.log", "killMap.csv", "testMap.csv", "trigger_tests"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_import(input, FILES, &[]));
