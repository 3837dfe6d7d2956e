//! Native tables, and hand-typed grids, scores and ranks.

#![no_main]

use faultlens_fuzz::fuzz_import;

const FILES: &[&str] = &[
    "kill-matrix.csv",
    "kill-tests.csv",
    "tests.csv",
    "faults.csv",
    "features.csv",
    "case.toml",
    "coverage.csv",
    "variants-tests.csv",
    "variants.csv",
    "variants-lines.csv",
    "stacks.csv",
    "reference-src/a.c",
    "src/a.c",
    "g.csv",
    "o.csv",
    "r.csv",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz_import(input, FILES, &[]));
