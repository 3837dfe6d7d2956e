//! The instrumentation logic that all languages share.
//!
//! Each language's `Instrumenter` walks its own syntax tree, and adds functions, probes and mutants
//! to a [`SiteCollector`]. A compiled language then puts the [`Site`]s into a [`MutantSchema`], and
//! [`build_with_retries`] drops those that do not compile.

mod build_trace;
mod compile_retry;
mod literals;
mod schema;
mod site;
#[cfg(test)]
pub(crate) mod snapshots;

pub(crate) use build_trace::{BuildTrace, drop_build_time_mutants};
pub(crate) use compile_retry::{SchemaBuilder, build_with_retries};
pub(crate) use literals::format_float;
pub(crate) use schema::{MutantSchema, SiteFilter, SiteId};
pub(crate) use site::{MAX_ORIGINAL_LENGTH, Site, SiteCollector};
