//! Builds a program in a scratch copy, and runs its tests on mutants and variants.
//!
//! The entry points are [`mutate`], [`locate`], [`add_fault`] and [`replay`]. The engine knows no
//! language: it reaches one only through the traits of [`faultlens_adapter`].

#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr))]

mod adapted_build;
mod baseline;
mod batch;
mod commands;
mod detection;
mod features;
mod fingerprint;
mod flex;
mod forecast;
mod ground_truth;
mod history;
mod host;
mod inputs;
mod journal;
mod last_passing_commit;
mod matrix;
mod mutant_inputs;
mod new_columns;
mod open_tracing;
mod pool;
mod project_under_test;
mod rebuild_per_mutant;
mod reconcile;
mod redaction;
mod reference;
mod revision;
mod row;
mod sampling;
mod selection;
mod settings_digest;
mod signature;
mod similarity;
mod snapshot;
mod source_version;
mod test_definitions;
mod uninstrumented_results;
mod uninstrumented_run;
mod unranked_code;

#[cfg(test)]
mod tests;

pub use commands::add_fault::{AddFaultOptions, AddedFault, add_fault};
pub use commands::locate::{FlexOptions, locate};
pub use commands::merge::merge_shards;
pub use commands::mutate::{MutateOptions, MutateSummary, mutate};
pub use commands::replay::{ReplayedTest, replay};
pub use detection::detect_language;
pub use host::{CaseStore, Host, Target};
pub use selection::Shard;
