//! The interface between the engine and the languages, which never import each other.

#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr))]

pub mod build_artifacts;
pub mod config;
pub mod conventions;
pub mod executor;
pub mod failure;
pub mod git;
pub mod ignored_files;
pub mod instrumentation_map;
mod language;
pub mod log;
pub mod operators;
mod package_caches;
pub mod parallel;
pub mod project_copy;
mod reporter;
pub mod run;
pub mod source_filter;
pub mod test_command;
pub mod test_sandbox;
pub mod trace_buffer;
pub mod trace_header;
pub mod workspace;

pub use language::{Build, Language, Project, TestRunner};
pub use reporter::{ProgressIndicator, Reporter, SilentReporter};
