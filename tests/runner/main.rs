//! The runner, end to end, on the projects in tests/fixtures.

#[macro_use]
mod conformance;

mod build_infection;
mod c;
mod early_answer;
mod engine;
mod history;
mod isolation;
mod java;
mod journal_files;
mod modern;
mod process_state;
mod python;
mod random_edits;
mod refresh;
mod rust;
mod scale;
mod symptoms;
