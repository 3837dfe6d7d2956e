//! Derives a fault's locations from its fix.

use std::collections::BTreeSet;

use faultlens_adapter::instrumentation_map::{FunctionId, InstrumentationMap, LineId, SourceFile};
use faultlens_core::Location;
use faultlens_core::analysis::LineMap;
use faultlens_core::case::Outcome;

use crate::baseline::Baseline;

/// The statements of the faulty program that the fix changes, in the functions that a failing test
/// runs. For missing code, it is the statement at the position of the insertion.
pub fn derive_fault_locations(
    instrumentation_map: &InstrumentationMap,
    baseline: &Baseline,
    fixed_sources: &[SourceFile],
) -> Vec<Location> {
    let failing = baseline.list_tests_with_outcome(Outcome::Fail);
    let covered = failing
        .iter()
        .flat_map(|&test| &baseline.get_run(test).trace.lines);
    let executed_functions: BTreeSet<_> = covered
        .map(|&line| instrumentation_map[line].function)
        .collect();
    let (mut statements, mut lines_outside_functions) = (BTreeSet::new(), Vec::new());
    for fixed in fixed_sources {
        let Some(faulty) = instrumentation_map
            .sources
            .iter()
            .find(|source| source.path == fixed.path)
        else {
            continue;
        };
        let changed = LineMap::new(&fixed.text, &faulty.text).changed_lines;
        for &line_number in &changed {
            match find_enclosing_function(instrumentation_map, faulty, line_number) {
                Some(function) => statements.extend(find_statement(
                    instrumentation_map,
                    function,
                    line_number,
                    &changed,
                )),
                None => {
                    lines_outside_functions.push(Location::new(&faulty.path, "", Some(line_number)))
                }
            }
        }
    }
    // A fix also changes imports, comments and other functions, which matter only if nothing else does.
    if statements
        .iter()
        .any(|&line| executed_functions.contains(&instrumentation_map[line].function))
    {
        statements.retain(|&line| executed_functions.contains(&instrumentation_map[line].function));
    }
    match statements.is_empty() {
        true => lines_outside_functions,
        false => statements
            .iter()
            .map(|&line| instrumentation_map.get_line_location(line))
            .collect(),
    }
}

/// The innermost function around a line.
fn find_enclosing_function(
    instrumentation_map: &InstrumentationMap,
    source: &SourceFile,
    line_number: u32,
) -> Option<FunctionId> {
    let ids = (0..instrumentation_map.functions.len() as u32).map(FunctionId);
    ids.filter(|&function| instrumentation_map.get_source(function).path == source.path)
        .filter(|&function| {
            source
                .get_line_range(&instrumentation_map[function].span)
                .contains(&line_number)
        })
        .min_by_key(|&function| instrumentation_map[function].span.len())
}

/// Returns the statement of `function` on `line_number`. If none of its statements starts on a changed
/// line, returns the one that the line continues or, for a line of the signature, the first.
fn find_statement(
    instrumentation_map: &InstrumentationMap,
    function: FunctionId,
    line_number: u32,
    changed: &[u32],
) -> Option<LineId> {
    let ids = (0..instrumentation_map.lines.len() as u32).map(LineId);
    let function_lines: Vec<_> = ids
        .filter(|&line| instrumentation_map[line].function == function)
        .collect();
    let is_any_changed = function_lines
        .iter()
        .any(|&line| changed.contains(&instrumentation_map[line].number));
    let get_line_number = |line: &LineId| instrumentation_map[*line].number;
    let nearest = function_lines.into_iter().min_by_key(|line| {
        (
            get_line_number(line) > line_number,
            get_line_number(line).abs_diff(line_number),
        )
    });
    nearest.filter(|line| get_line_number(line) == line_number || !is_any_changed)
}
