//! C, Java, Python and Rust, and the instrumentation that they share.
//!
//! A language finds sites, instruments them, builds, lists tests and runs one. It knows nothing of
//! scheduling. To add one, write a module with a [`faultlens_adapter::Language`], and add it to the
//! binary's list.

#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr))]

mod c;
mod commands;
mod infix;
mod instrumentation;
mod java;
mod python;
mod rewrite;
mod rust;
mod syntax;

pub use c::C;
pub use java::Java;
pub use python::Python;
pub use rust::Rust;
