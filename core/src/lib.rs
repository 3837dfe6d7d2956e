//! Fault localisation from kill matrices and coverage.
//!
//! The crate touches no file, clock, process or DOM: bytes and a seed go in, plain data comes out.
//!
//! ```
//! use faultlens_core::{Analysis, Case, Files, Observed, Query, Silent};
//!
//! let mut files = Files::default();
//! files.add_bytes("kill-matrix.csv", "mutant,function,t1,t2\nm1,parse,1,0\nm2,print,1,1\n")?;
//! let analysis = Analysis::new(Case::read(&files)?);
//! let query = Query { observed: Observed::Failing(vec!["t1".into()]), ..Query::of("soft") };
//! let ranking = analysis.rank(&query, &Silent)?;
//! assert_eq!(&*ranking.row(&ranking.entries[0]).location.function, "parse");
//! # Ok::<(), faultlens_core::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | supply bytes, in memory or streamed | [`Files`], and [`format::Source`] |
//! | import other tools' reports | [`import::convert`] |
//! | read or write a case | [`Case::read`], [`Case::outputs`] |
//! | rank | [`Analysis::rank`] with a [`Query`]; keep the analysis, since it caches work for later queries |
//! | show the evidence | [`explain`] |
//! | score techniques on known faults | [`Study`] and the functions of [`study`] |
//! | print or draw a result | [`presentation`], [`table`], [`chart`] |
//! | add a technique | [`technique::Technique`] |
//!
//! Long computations report to a [`Progress`], which can cancel them; [`Silent`] does neither.
//! Invalid input is an [`Error`] that names the file and row.

#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr))]

#[macro_use]
mod macros;

pub mod analysis;
pub mod case;
pub mod chart;
pub mod checkpoint;
mod error;
pub mod explain;
pub mod format;
pub mod import;
pub mod limits;
mod model;
mod parallel;
pub mod presentation;
mod progress;
mod sarif;
pub mod statistics;
pub mod study;
pub mod table;
pub mod technique;
pub mod text;

pub use analysis::{Analysis, Candidates, Evidence, Observed, Query, Ranking, Settings};
pub use case::{Case, Level, Location};
pub use error::{Error, InputErrorKind, Result};
pub use format::Files;
pub use progress::{Progress, Silent};
pub use study::Study;
