//! The case's smaller tables.

use std::sync::Arc;

use super::{Location, SparseMatrix, Suite};

/// `cells` has a row for each of the distinct `lines` and a column for each test.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    pub tests: Suite,
    pub lines: Vec<Location>,
    pub cells: SparseMatrix,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Features {
    pub functions: Vec<Location>,
    pub columns: Vec<FeatureColumn>,
}

impl Features {
    /// The column of this name, in any letter case, if it was measured for any function.
    pub fn find_column(&self, name: &str) -> Option<&FeatureColumn> {
        let mut matching_columns = self
            .columns
            .iter()
            .filter(|column| column.name.eq_ignore_ascii_case(name));
        matching_columns.find(|column| column.values.iter().any(Option::is_some))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FeatureColumn {
    pub name: String,
    /// One value per function; `None` if it was not measured.
    pub values: Vec<Option<f64>>,
}

/// One row of another tool's ranking. Higher is more suspicious.
#[derive(Clone, Debug, PartialEq)]
pub struct SuppliedScore {
    pub technique: Arc<str>,
    pub location: Location,
    pub score: f64,
}

/// A frame of a failing test's stack trace that lies in the program under test.
#[derive(Clone, Debug, PartialEq)]
pub struct TestStackFrame {
    pub test: String,
    /// 0 is the innermost.
    pub depth: u32,
    pub location: Location,
}

/// Maps `reference_line` to `line` in the failing version. The same offset applies to the following
/// lines, up to the next move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineMove {
    pub file: String,
    pub reference_line: u32,
    pub line: u32,
}
