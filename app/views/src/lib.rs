//! The app's view models and reports. The crate has no DOM dependency, so it is tested natively,
//! and `faultlens report` runs the same code as the page's worker.
//!
//! The page sends a [`Request`] by name. [`dispatch`] passes it to its view's module, which
//! computes the response from the [`Session`].

#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr))]

pub mod chart_view;
pub mod classroom;
pub mod dispatch;
mod example;
pub mod fault;
pub mod file_import;
pub mod flex;
mod json;
pub mod layout;
pub mod matrix;
pub mod open;
pub mod panel;
pub mod paths;
pub mod rank_table;
mod ranking_params;
pub mod registry;
pub mod report;
mod request;
mod route;
mod session;
pub mod source;
pub mod study_edit;
pub mod test_picker;
pub mod why;

pub use example::{EXAMPLES, Example};
pub use json::{from_json, to_json};
pub use ranking_params::RankingParams;
pub use request::Request;
pub use route::{Route, param};
pub use session::{Download, Host, InMemoryHost, READING_STAGE, Session};
