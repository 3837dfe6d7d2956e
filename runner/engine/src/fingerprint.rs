//! Digests of all that a matrix's cells depend on, separated so that a change invalidates only some of them.
//!
//! A function's body matters only to the runs that enter it, and a test's own definition only to
//! that test. Any other text or data may matter to every run, and so may a body for which that
//! cannot be ruled out.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use faultlens_adapter::instrumentation_map::{BuildStatus, FunctionId, InstrumentationMap};
use faultlens_core::case::TestId;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::adapted_build::Prerequisites;
use crate::baseline::Baseline;
use crate::inputs::Inputs;
use crate::snapshot::Snapshot;
use crate::test_definitions::{self, DefinitionSyntax, LocalRanges, get_function_name};

#[derive(Serialize, Deserialize)]
pub struct Fingerprint {
    /// Digests of what every cell depends on, each under the label to report when it changes.
    common: BTreeMap<String, u64>,
    /// By [`FunctionId`]: a digest of its name and body.
    pub functions: Vec<u64>,
    /// By test: a digest of its name, outcome and definition, the functions that it enters, and the
    /// mutants that would change a value in it.
    pub tests: Vec<u64>,
}

impl Fingerprint {
    pub fn new(
        syntax: &DefinitionSyntax,
        snapshot: &Snapshot,
        inputs: &Inputs,
        prerequisites: &Prerequisites,
        instrumentation_map: &InstrumentationMap,
        baseline: &Baseline,
    ) -> Self {
        let list_entered =
            |test| instrumentation_map.list_entered_functions(&baseline.get_run(test).trace.lines);
        let entered: Vec<_> = baseline.suite.ids().map(list_entered).collect();
        let local_functions = find_local_functions(instrumentation_map, &entered, inputs);
        let mut local_ranges = LocalRanges::new();
        let functions = digest_functions(
            snapshot,
            instrumentation_map,
            &local_functions,
            &mut local_ranges,
        );
        let definitions = test_definitions::digest_definitions(
            syntax,
            snapshot,
            &baseline.suite,
            &mut local_ranges,
        );
        let mutant_names = instrumentation_map.compute_mutant_names();
        let mutants: Vec<_> = (mutant_names.iter().map(|name| xxh3_64(name.as_bytes()))).collect();
        let digest_test = |test: TestId| {
            let (name, outcome) = (baseline.suite.name(test), baseline.suite.outcome(test));
            let preceding = prerequisites.get(name).into_iter().flatten();
            let sequence = preceding.map(String::as_str).chain([name]);
            let sequence = sequence.flat_map(|name| {
                let definition = definitions.get(get_function_name(name));
                [xxh3_64(name.as_bytes()), definition.copied().unwrap_or(0)]
            });
            let entered = entered[test.index()].iter();
            let entered: BTreeSet<_> = entered.map(|id| functions[id.index()]).collect();
            let infected = baseline.get_run(test).trace.infected_mutants.iter();
            let infected = infected.fold(0, |digest, id| digest ^ mutants[id.index()]);
            let parts = sequence
                .chain(entered)
                .chain([infected, xxh3_64(outcome.word().as_bytes())]);
            xxh3_64(&parts.flat_map(u64::to_le_bytes).collect::<Vec<_>>())
        };
        let tests = baseline.suite.ids().map(digest_test).collect();

        let mut common = inputs.digests.clone();
        for (path, text) in &snapshot.code {
            let ranges = local_ranges.remove(&**path).unwrap_or_default();
            common.insert(path.clone(), xxh3_64(&remove_ranges(text, ranges)));
        }
        Self {
            common,
            functions,
            tests,
        }
    }

    /// Returns the label of a difference that may affect every cell.
    pub fn find_global_change<'a>(&'a self, previous: &'a Self) -> Option<&'a str> {
        let mut parts = self.common.keys().chain(previous.common.keys());
        let differs = |part: &&String| self.common.get(*part) != previous.common.get(*part);
        parts.find(differs).map(String::as_str)
    }
}

/// The functions whose body can affect only the runs whose trace enters it. Its probes must work,
/// and its text must reach tests in no other way: through the build, at load time, or as data.
fn find_local_functions(
    instrumentation_map: &InstrumentationMap,
    entered_by_test: &[Vec<FunctionId>],
    inputs: &Inputs,
) -> HashSet<FunctionId> {
    let entered: HashSet<_> = entered_by_test.iter().flatten().collect();
    let running_sources: HashSet<_> = entered
        .iter()
        .map(|&&id| instrumentation_map[id].source)
        .collect();
    let is_local = |&id: &FunctionId| {
        let function = &instrumentation_map[id];
        let has_probes = entered.contains(&id)
            || function.build_status == BuildStatus::Built
                && running_sources.contains(&function.source);
        has_probes
            && !instrumentation_map.build_time_functions.contains(&id)
            && !instrumentation_map.get_location(id, None).is_initializer()
            && !function.name.ends_with('>')
            && !(inputs.files_read_by_tests).contains(&instrumentation_map.get_source(id).path)
    };
    let ids = (0..instrumentation_map.functions.len() as u32).map(FunctionId);
    ids.filter(is_local).collect()
}

/// A body starts at the line of its first probe.
fn digest_functions<'a>(
    snapshot: &Snapshot,
    instrumentation_map: &'a InstrumentationMap,
    local_functions: &HashSet<FunctionId>,
    local_ranges: &mut LocalRanges<'a>,
) -> Vec<u64> {
    let mut first_lines = vec![u32::MAX; instrumentation_map.functions.len()];
    for line in &instrumentation_map.lines {
        let first = &mut first_lines[line.function.index()];
        *first = line.number.min(*first);
    }
    // An enclosing function's body must not hide a nested function that is not local.
    let mut global_starts = BTreeSet::new();
    for (id, function) in (0..).map(FunctionId).zip(&instrumentation_map.functions) {
        if instrumentation_map.build_time_functions.contains(&id) {
            global_starts.insert((function.source, function.span.start));
        }
    }
    let digest = |(id, first_line): (FunctionId, u32)| {
        let (function, source) = (&instrumentation_map[id], instrumentation_map.get_source(id));
        let span = &function.span;
        let name = xxh3_64(
            instrumentation_map
                .get_location(id, None)
                .to_string()
                .as_bytes(),
        );
        let is_unmodified =
            snapshot.code.get(&source.path).map(|text| text.len()) == Some(source.text.len());
        let mut nested =
            global_starts.range((function.source, span.start)..(function.source, span.end));
        let is_local = local_functions.contains(&id) && is_unmodified && nested.next().is_none();
        let start = source.get_offset(first_line, 1).filter(|_| is_local);
        // A signature on the line of the first probe could change how calls resolve, so it is not local.
        match start.filter(|start| (span.start + 1..span.end).contains(start)) {
            Some(start) => {
                let ranges = local_ranges.entry(&source.path).or_default();
                ranges.push(start..span.end);
                xxh3_64_with_seed(&source.text[span.clone()], name)
            }
            None => name,
        }
    };
    (0..).map(FunctionId).zip(first_lines).map(digest).collect()
}

fn remove_ranges(text: &[u8], mut ranges: Vec<Range<usize>>) -> Vec<u8> {
    ranges.sort_by_key(|range| range.start);
    let (mut remainder, mut offset) = (Vec::new(), 0);
    for range in ranges {
        remainder.extend(&text[offset..range.start.max(offset)]);
        offset = offset.max(range.end);
    }
    [&remainder, &text[offset..]].concat()
}
