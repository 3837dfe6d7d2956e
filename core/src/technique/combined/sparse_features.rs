//! Signals that are sparse: stacks, edits, the change matrix and other tools' scores.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::signal::log_ratio_to_mean;
use super::units::UnitIndex;
use crate::analysis::{AlignedOutcomes, Inquiry, rank_scores};
use crate::case::TestStackFrame;
use crate::technique::change::ChangeCounts;
use crate::{Analysis, Location, Result};

/// The mean over the failing tests of 1 / (1 + depth), taken at the unit's innermost frame.
pub(crate) fn compute_stack_signal(
    frames: &[&TestStackFrame],
    units: &UnitIndex,
    failing_count: usize,
) -> Vec<Option<f64>> {
    let mut depths = BTreeMap::new();
    for frame in frames {
        if let Some(unit) = units.find(&frame.location) {
            let depth = depths.entry((unit, &frame.test)).or_insert(frame.depth);
            *depth = frame.depth.min(*depth);
        }
    }
    let mut values = vec![0.0; units.count()];
    for ((unit, _), depth) in depths {
        values[unit] += 1.0 / (1.0 + f64::from(depth)) / failing_count as f64;
    }
    values.into_iter().map(Some).collect()
}

/// The lines in the case's tables that were edited since the reference version, each with a
/// confidence from 0 to 1.
pub(crate) struct EditedLines(pub Vec<(Location, f64)>);

impl EditedLines {
    pub(crate) fn get_cached(analysis: &Analysis) -> Result<Arc<Self>> {
        analysis.cache.get_or_try_insert_with((), || {
            let (case, maps) = (analysis.case(), analysis.line_maps());
            let (mut edits, mut known_lines) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
            let has_both = !case.reference_sources.is_empty() && !case.sources.is_empty();
            for location in analysis.iter_locations().take_while(|_| has_both) {
                let file = &*location.file;
                if let Some(line) = location.line.filter(|_| maps.contains_key(file)) {
                    known_lines.entry(file).or_default().push((line, location));
                } else if case.sources.contains_key(file)
                    && !case.reference_sources.contains_key(file)
                {
                    // The file is new, or was not mutated.
                    edits.push((location.clone(), 0.5));
                }
            }
            for (file, mut known_lines) in known_lines {
                known_lines.sort_unstable();
                for &line in &maps[file].changed_lines {
                    edits.extend(
                        find_nearby_lines(&known_lines, line)
                            .map(|(location, confidence)| (location.clone(), confidence)),
                    );
                }
            }
            Ok(Self(edits))
        })
    }
}

/// The known lines that an edit of `line` may belong to. A line that no table lists may be the
/// rest of a statement, a signature, or the brace after a deleted last statement.
fn find_nearby_lines<'a>(
    known_lines: &[(u32, &'a Location)],
    line: u32,
) -> impl Iterator<Item = (&'a Location, f64)> {
    const MAX_DISTANCE: u32 = 2;
    let start = known_lines.partition_point(|&(known_line, _)| known_line < line);
    let end = known_lines.partition_point(|&(known_line, _)| known_line <= line);
    let neighbours = &known_lines[start.saturating_sub(1)..known_lines.len().min(end + 1)];
    let is_inside =
        matches!(neighbours, [(_, before), (_, after)] if before.function == after.function);
    neighbours.iter().filter_map(
        move |&(known_line, location)| match known_line.abs_diff(line) {
            0 => Some((location, 1.0)),
            _ if start < end => None,
            _ if is_inside => Some((location, 0.8)),
            distance => (distance <= MAX_DISTANCE).then_some((location, 0.5)),
        },
    )
}

pub(crate) fn compute_metallaxis_signal(
    inquiry: &Inquiry,
    outcomes: &AlignedOutcomes,
    units: &UnitIndex,
) -> Result<Vec<Option<f64>>> {
    let matrix = inquiry.get_change_matrix()?;
    let unit_indices = units.find_all(matrix.mutants.locations().as_slice());
    let scored = matrix
        .mutants
        .ids()
        .zip(ChangeCounts::count_by_mutant(&matrix.cells, outcomes))
        .map(|(mutant, change_counts)| {
            let score = change_counts.score_metallaxis(outcomes.failing.len());
            (
                unit_indices[matrix.mutants.location_id(mutant).index()],
                score * score,
            )
        });
    Ok(log_ratio_to_mean(&units.max_by_unit(scored)))
}

/// −ln of the unit's best rank by any tool, since the tools' scores have no common scale.
pub(crate) fn compute_supplied_signal(analysis: &Analysis, units: &UnitIndex) -> Vec<Option<f64>> {
    let scores = &analysis.case().scores;
    let mut scores_by_tool = BTreeMap::<_, Vec<_>>::new();
    for (row, score) in scores.iter().enumerate() {
        scores_by_tool
            .entry(&score.technique)
            .or_default()
            .push((crate::analysis::ElementId::new(row), score.score));
    }
    let entries = scores_by_tool.into_values().flat_map(rank_scores);
    units.max_by_unit(entries.map(|entry| {
        (
            units.find(&scores[entry.element.index()].location),
            -libm::log(entry.rank.into()),
        )
    }))
}
