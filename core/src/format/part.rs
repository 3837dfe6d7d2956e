//! The groups into which a case's files fall.

use super::name;

/// Files that are measured together, and so are replaced together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CasePart {
    /// What `mutate` writes.
    Reference,
    /// What `locate` writes.
    Failing,
    /// What `mutate --faulty` writes.
    Changes,
    /// What `train` writes.
    Models,
    /// What people and other tools add.
    Annotations,
}

impl CasePart {
    pub const ALL: [Self; 5] = [
        Self::Reference,
        Self::Failing,
        Self::Changes,
        Self::Models,
        Self::Annotations,
    ];

    /// The names of its files and directories. case.toml belongs to no part.
    pub fn file_names(self) -> &'static [&'static str] {
        use name::*;
        match self {
            Self::Reference => &[KILL_MATRIX, KILL_TESTS, KILL_SIGNATURES, REFERENCE_SOURCES],
            Self::Failing => &[
                TESTS,
                NEW_KILL_MATRIX,
                NEW_KILL_TESTS,
                COVERAGE,
                COVERAGE_TESTS,
                VARIANTS,
                VARIANTS_TESTS,
                VARIANTS_LINES,
                FEATURES,
                STACKS,
                SIGNATURES,
                MOVES,
                SOURCES,
            ],
            Self::Changes => &[CHANGE_MATRIX, CHANGE_TESTS],
            Self::Models => &[MODELS],
            Self::Annotations => &[SCORES, FAULTS],
        }
    }
}
