//! Turns rankings and the results of studies into tables and charts.
//!
//! Most of it is methods on the result types, such as [`Ranking::to_table`](crate::Ranking::to_table).

mod evaluation;
mod experiments;
mod flex_profile;
mod ranking;
mod study_charts;

pub use experiments::{
    build_earlier_versions_table, build_flex_ablation_table, build_flex_overhead_table,
};
pub use study_charts::select_default_pair;
