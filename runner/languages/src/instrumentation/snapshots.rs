//! Snapshot assertions on the sample sources in `fixtures/`. They need no compiler and no sandbox.
//!
//! After an intended change, run the tests with `INSTA_UPDATE=always` and review the diff.

use std::fs;
use std::path::Path;

use faultlens_adapter::instrumentation_map::{InstrumentationMap, MutantId, SourceFile};

/// Compares the mutants and the instrumented text of the sample `file_name` with the snapshots
/// `<name>_mutants` and `<name>_source`.
pub(crate) fn assert_snapshots(
    name: &str,
    file_name: &str,
    instrument: impl Fn(&SourceFile) -> (InstrumentationMap, Vec<u8>),
) {
    let fixture_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let text = fs::read(fixture_directory.join(file_name)).unwrap();
    let (instrumentation_map, instrumented_text) = instrument(&SourceFile::new(file_name, text));
    insta::with_settings!({
        snapshot_path => fixture_directory.join("snapshots"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(format!("{name}_mutants"), format_mutants(&instrumentation_map));
        insta::assert_snapshot!(
            format!("{name}_source"),
            String::from_utf8(instrumented_text).unwrap()
        );
    });
}

/// One line per mutant: id, position, operator, original and replacement.
fn format_mutants(instrumentation_map: &InstrumentationMap) -> String {
    let format_mutant = |id| {
        let row = instrumentation_map.to_case_mutant(id, "");
        let (line, column) = (row.line.unwrap(), row.column.unwrap());
        let (operator, original, replacement) = (row.operator, row.original, row.replacement);
        let text = format!("{id} {line}:{column} {operator} `{original}` -> `{replacement}`");
        text.replace('\n', "\\n") + "\n"
    };
    let ids = (0..instrumentation_map.mutants.len() as u32).map(MutantId);
    ids.map(format_mutant).collect()
}
