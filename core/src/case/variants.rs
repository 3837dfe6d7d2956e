//! FLEX's observations before variant selection, so that its settings can change without a rerun.

use super::{Location, LocationId, LocationTable, Suite};

keywords!(
    /// How a variant is judged to fail in the same way as the original.
    #[derive(Default)]
    Oracle {
        /// It enters the same sequence of the program's own functions.
        #[default]
        Calls = "calls",
        /// It ends with the same exception type and stack.
        Stack = "stack",
        /// It makes the same calls, and fails with the same message or output.
        Message = "message",
    }
);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variants {
    /// The passing and failing tests that the variants were run for.
    pub tests: Suite,
    /// The default for the program's language.
    pub oracle: Oracle,
    /// The lines that [`Variant::coverage`] refers to.
    pub locations: LocationTable,
    pub variants: Vec<Variant>,
}

/// The program with one condition forced to one value.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub location: Location,
    pub column: u32,
    pub condition: String,
    pub forced: bool,
    /// How many test executions the observation cost.
    pub run_count: u32,
    pub observation: Observation,
    /// For each line whose coverage changed: the number of tests of its side that cover it, minus
    /// that number on the original. Ordered by location id. It may be empty if the variant was
    /// stopped early.
    pub coverage: Vec<(LocationId, i32)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observation {
    /// Forced to the value that it has in the failing tests, and run on the passing tests.
    Passing(PassingRuns),
    /// Forced to the opposite value, and run on the failing tests.
    Failing(FailingRuns),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PassingRuns {
    /// Passing tests that no longer pass.
    pub broken_count: u32,
    /// Tests that were not run because the variant was stopped early.
    pub unrun_count: u32,
}

/// Each `same_` field holds for all failing tests together. `None` means that it was not recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FailingRuns {
    /// Failing tests that now pass.
    pub repaired_count: u32,
    /// Same exit code or signal, and no new timeout.
    pub same_end: Option<bool>,
    pub same_calls: Option<bool>,
    pub same_stack: Option<bool>,
    /// The same message of an exception or a panic, or the same output where that is checked.
    pub same_message: Option<bool>,
    /// The fraction of the original's calls that a diff leaves unchanged; the minimum over failing
    /// tests.
    pub similarity: Option<f64>,
}
