//! The time to rank a new failing set: `cargo bench -p faultlens-core --bench rerank -- CASE`.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use faultlens_core::case::TestId;
use faultlens_core::format::name;
use faultlens_core::{Analysis, Case, Files, Level, Observed, Query, Silent};

const TECHNIQUES: [&str; 8] = [
    "combined",
    "soft",
    "em-f",
    "em-fp",
    "pm-mul-f",
    "pm-mul-fp",
    "pm-add-f",
    "pm-add-fp",
];

fn main() -> Result<(), Box<dyn Error>> {
    let Some(directory) = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'))
        .map(PathBuf::from)
    else {
        return Ok(());
    };
    let mut files = Files::default();
    for name in [name::KILL_MATRIX, name::KILL_TESTS] {
        files.add_bytes(name, std::fs::read(directory.join(name))?)?;
    }
    let analysis = Analysis::new(Case::read(&files)?);
    let tests = &analysis.case().kills.as_ref().ok_or("no matrix")?.tests;
    println!("| Technique | Level | First, ms | Median of the next 20, ms |\n|---|---|--:|--:|");
    for level in [Level::Function, Level::Line] {
        for technique in TECHNIQUES {
            let mut times = Vec::new();
            for round in 0..=20 {
                let failing = (0..=round % 5).map(|offset| {
                    tests
                        .name(TestId::new((round * 977 + offset) % tests.len()))
                        .into()
                });
                let query = Query {
                    level,
                    observed: Observed::Failing(failing.collect()),
                    ..Query::of(technique)
                };
                let start = Instant::now();
                std::hint::black_box(analysis.rank(&query, &Silent)?);
                times.push(start.elapsed().as_secs_f64() * 1e3);
            }
            times[1..].sort_by(f64::total_cmp);
            println!(
                "| {technique} | {level} | {:.1} | {:.1} |",
                times[0], times[10]
            );
        }
    }
    Ok(())
}
