//! The app's flows in real browsers. They need `scripts/build`; `scripts/test` runs it first.

mod chart_files;
mod charts;
mod classroom;
mod consistency;
mod determinism;
mod end_to_end;
mod explanation;
mod file_input;
mod flex;
mod import;
mod matrix;
mod open;
mod persistence;
mod rank_table;
mod reports;
mod saved_models;
mod study;
mod study_edit;

/// The names in the rank table, top first.
const NAMES: &str = ".ranks td.element .mono";
const RANKS: &str = ".ranks td.rank";
const CALENDAR: &str = "#/rank?open=example-calendar";
