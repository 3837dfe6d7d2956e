//! The case format: bytes to a [`Case`](crate::Case) and back.

mod annotations;
mod cells;
mod consistency;
mod coverage;
pub(crate) mod csv_reader;
pub(crate) mod encoding;
mod files;
pub mod junit;
mod matrix;
mod models;
mod mutation_report;
mod output;
mod part;
mod read;
pub(crate) mod source_text;
mod suite;
mod tables;
pub mod test_log;
pub(crate) mod test_results;
mod variants;
pub(crate) mod versioned;
mod write;
pub(crate) mod xml;

pub(crate) use cells::{GridCellParser, is_cross, is_grid_cell, is_marked_cell, is_tick};
pub(crate) use consistency::count_misplaced_mutants;
pub(crate) use files::matches_file_name;
pub use files::{Files, Source, split_path};
pub(crate) use output::OptionalCell;
pub use output::{GeneratedFile, create_zip};
pub use part::CasePart;
pub(crate) use read::describe_missing_case;
pub(crate) use suite::parse_outcome_word;

keywords!(
    /// How kills and coverage are laid out.
    #[derive(Default)]
    MatrixForm {
        /// One column of test ids; the file size is proportional to the number of kills.
        #[default]
        List = "list",
        /// One column for each test.
        Grid = "grid",
    }
);

/// The names of a case's files.
pub mod name {
    pub const MANIFEST: &str = "case.toml";
    pub const KILL_MATRIX: &str = "kill-matrix.csv";
    pub const KILL_TESTS: &str = "kill-tests.csv";
    pub const KILL_SIGNATURES: &str = "kill-signatures.csv";
    pub const NEW_KILL_MATRIX: &str = "new-kills.csv";
    pub const NEW_KILL_TESTS: &str = "new-kills-tests.csv";
    pub const MODELS: &str = "models.bin";
    pub const TESTS: &str = "tests.csv";
    pub const COVERAGE: &str = "coverage.csv";
    pub const COVERAGE_TESTS: &str = "coverage-tests.csv";
    pub const VARIANTS: &str = "variants.csv";
    pub const VARIANTS_TESTS: &str = "variants-tests.csv";
    pub const VARIANTS_LINES: &str = "variants-lines.csv";
    pub const CHANGE_MATRIX: &str = "change-matrix.csv";
    pub const CHANGE_TESTS: &str = "change-tests.csv";
    pub const FEATURES: &str = "features.csv";
    pub const STACKS: &str = "stacks.csv";
    pub const SIGNATURES: &str = "signatures.csv";
    pub const MOVES: &str = "moved-lines.csv";
    pub const SCORES: &str = "scores.csv";
    pub const FAULTS: &str = "faults.csv";
    pub const REFERENCE_SOURCES: &str = "reference-src";
    pub const SOURCES: &str = "src";
    /// In a case: has a subdirectory for each earlier reference version.
    pub const EARLIER: &str = "earlier";
    /// In a study's project: has a subdirectory for each kill matrix that its faults share.
    pub const MATRICES: &str = "@matrices";
    /// In a study: ranks that other tools supplied.
    pub const RANKS: &str = "ranks.csv";
}
