//! Several faults at once: groups of failing tests with different causes, found as FLITSR
//! (Callaghan and Fischer, ISSTA 2023) finds its basis.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use super::spectrum::{self, OCHIAI, Spectrum};
use super::{Scores, Technique, TechniqueCategory};
use crate::Result;
use crate::analysis::{ElementId, FailureGroup, Inquiry};
use crate::case::{PatternId, SparseMatrix, TestId};

/// A line or a mutant that might explain some failing tests.
#[derive(Clone, Copy)]
pub(crate) struct Suspect {
    /// The index of its line, function or file.
    pub element: usize,
    pub pattern: PatternId,
    /// The number of passing tests that cover or kill it.
    pub passing_count: f64,
}

pub(crate) struct SuspectGroup {
    /// The suspect that best fits the group.
    pub best_suspect: Suspect,
    /// The failing tests that cover or kill any suspect of `best_suspect.element`.
    pub tests: Vec<TestId>,
}

/// Visits each pattern that one of `tests` covers or kills, with that test.
fn for_each_kill(cells: &SparseMatrix, tests: &[TestId], mut visit: impl FnMut(PatternId, TestId)) {
    for &test in tests {
        let reached = cells.column(test).filter(|(_, status)| status.is_kill());
        reached.for_each(|(pattern, _)| visit(pattern, test));
    }
}

/// For each pattern, how many of `tests` cover or kill it.
pub(crate) fn count_killers(cells: &SparseMatrix, tests: &[TestId]) -> Vec<u32> {
    let mut counts = vec![0; cells.patterns().len()];
    for_each_kill(cells, tests, |pattern, _| counts[pattern.index()] += 1);
    counts
}

/// The failing tests that cover or kill each pattern, in compressed sparse row form.
struct KillerIndex {
    starts: Vec<usize>,
    tests: Vec<TestId>,
}

impl KillerIndex {
    fn new(cells: &SparseMatrix, failing: &[TestId], counts: &[u32]) -> Self {
        let mut total = 0;
        let accumulate = |&count: &u32| {
            total += count as usize;
            total
        };
        // Each offset begins at its row's end, and is decremented to its start as the row is
        // filled.
        let mut starts: Vec<_> = counts.iter().chain(&[0]).map(accumulate).collect();
        let mut tests = vec![TestId::new(0); total];
        for_each_kill(cells, failing, |pattern, test| {
            starts[pattern.index()] -= 1;
            tests[starts[pattern.index()]] = test;
        });
        Self { starts, tests }
    }

    fn get_tests(&self, pattern: PatternId) -> &[TestId] {
        &self.tests[self.starts[pattern.index()]..self.starts[pattern.index() + 1]]
    }
}

/// Takes the element of the best suspect by Ochiai, removes the failing tests that reach it, and
/// repeats. Then drops each group whose tests the later groups explain, so that every group has a
/// test that is in no other.
pub(crate) fn group_failing_tests(
    cells: &SparseMatrix,
    suspects: &[Suspect],
    failing: &[TestId],
) -> Vec<SuspectGroup> {
    let original_counts = count_killers(cells, failing);
    let killer_index = KillerIndex::new(cells, failing, &original_counts);
    let (mut counts, mut is_removed) = (original_counts.clone(), vec![false; cells.test_count()]);
    let mut rounds = Vec::new();
    let mut patterns_by_element = HashMap::<_, Vec<_>>::default();
    for suspect in suspects {
        let patterns = patterns_by_element.entry(suspect.element).or_default();
        patterns.push(suspect.pattern);
    }
    let mut queue = SuspectQueue::new(suspects, &original_counts);
    while let Some(best_suspect) = queue.pop_best(&counts) {
        let mut tests: Vec<_> = (patterns_by_element[&best_suspect.element].iter())
            .flat_map(|&pattern| killer_index.get_tests(pattern))
            .copied()
            .collect();
        tests.sort_unstable();
        tests.dedup();
        let mut new_tests = tests.clone();
        new_tests.retain(|test| !std::mem::replace(&mut is_removed[test.index()], true));
        for_each_kill(cells, &new_tests, |pattern, _| counts[pattern.index()] -= 1);
        rounds.push((
            SuspectGroup {
                best_suspect,
                tests,
            },
            new_tests,
        ));
    }
    let (mut kept, mut is_explained) = (Vec::new(), vec![false; cells.test_count()]);
    for (group, new_tests) in rounds.into_iter().rev() {
        if new_tests.iter().any(|test| !is_explained[test.index()]) {
            group
                .tests
                .iter()
                .for_each(|test| is_explained[test.index()] = true);
            kept.push(group);
        }
    }
    kept.reverse();
    kept
}

/// Ochiai squared, without the factor that all suspects share, as an order-preserving integer. The
/// low bits are rounded off, so that values that differ only by rounding error tie.
fn compute_fit(suspect: &Suspect, counts: &[u32]) -> u64 {
    const ROUNDED_BITS: u32 = 6;
    match f64::from(counts[suspect.pattern.index()]) {
        0.0 => 0,
        failing => {
            let fit = failing * failing / (failing + suspect.passing_count);
            (fit.to_bits() + (1 << (ROUNDED_BITS - 1))) >> ROUNDED_BITS
        }
    }
}

/// A priority queue with lazy updates. A fit only falls as tests are removed, so an entry is
/// recomputed only when it reaches the top.
struct SuspectQueue<'a> {
    suspects: &'a [Suspect],
    /// The last computed fit; then, to break ties, the fit to all failing tests, the lowest element
    /// index, and the index in `suspects`.
    heap: BinaryHeap<(u64, u64, Reverse<usize>, usize)>,
}

impl<'a> SuspectQueue<'a> {
    fn new(suspects: &'a [Suspect], counts: &[u32]) -> Self {
        let entries = suspects.iter().enumerate().map(|(index, suspect)| {
            let fit = compute_fit(suspect, counts);
            (fit, fit, Reverse(suspect.element), index)
        });
        let heap = entries.collect();
        Self { suspects, heap }
    }

    /// `counts` holds, for each pattern, how many of the remaining failing tests reach it.
    fn pop_best(&mut self, counts: &[u32]) -> Option<Suspect> {
        loop {
            let (queued_fit, original_fit, element, index) = self.heap.pop()?;
            match compute_fit(&self.suspects[index], counts) {
                0 => {}
                fit if fit == queued_fit => return Some(self.suspects[index]),
                fit => self.heap.push((fit, original_fit, element, index)),
            }
        }
    }
}

/// The lines that a failing test covers. `elements` has an item for each row of the coverage.
pub(crate) fn list_covered_suspects(
    spectrum: &Spectrum,
    elements: impl Iterator<Item = Option<usize>>,
) -> Vec<Suspect> {
    let rows = spectrum
        .coverage
        .cells
        .row_patterns()
        .iter()
        .zip(&spectrum.counts);
    let suspect =
        |((&pattern, counts), element): ((_, &spectrum::SpectrumCounts), Option<usize>)| {
            Some(Suspect {
                element: element.filter(|_| counts.ef > 0.0)?,
                pattern,
                passing_count: counts.ep,
            })
        };
    rows.zip(elements).filter_map(suspect).collect()
}

/// Ochiai, with each group's best suspect moved to the top.
pub(crate) struct Flitsr;

impl Technique for Flitsr {
    fn id(&self) -> String {
        "flitsr".into()
    }

    fn name(&self) -> String {
        "FLITSR".into()
    }

    fn category(&self) -> TechniqueCategory {
        TechniqueCategory::Spectrum
    }

    fn is_evaluated_by_default(&self) -> bool {
        false
    }

    fn check(&self, inquiry: &Inquiry) -> Result<()> {
        OCHIAI.check(inquiry)
    }

    fn score(&self, inquiry: &Inquiry) -> Result<Scores> {
        let spectrum = Spectrum::from_inquiry(inquiry)?;
        let elements = spectrum::get_line_elements(inquiry)?;
        let suspects = list_covered_suspects(
            &spectrum,
            elements
                .0
                .iter()
                .map(|element_id| element_id.map(ElementId::index)),
        );
        let (cells, tests) = (&spectrum.coverage.cells, &spectrum.coverage.tests);
        let failure_groups = group_failing_tests(cells, &suspects, &spectrum.outcomes.failing);

        // Lines with the same coverage are indistinguishable, so all of them are promoted.
        let best_patterns: HashSet<_> = failure_groups
            .iter()
            .map(|group| group.best_suspect.pattern)
            .collect();
        let mut is_promoted = vec![false; inquiry.elements().len()];
        for promoted_suspect in suspects
            .iter()
            .filter(|suspect| best_patterns.contains(&suspect.pattern))
        {
            is_promoted[promoted_suspect.element] = true;
        }
        let mut scores = spectrum.compute_scores(inquiry, OCHIAI)?;
        for (element, score) in &mut scores.values {
            *score += f64::from(is_promoted[element.index()]);
        }
        if failure_groups.len() > 1 {
            let to_failure_group = |group: &SuspectGroup| FailureGroup {
                top_element: ElementId::new(group.best_suspect.element),
                tests: group
                    .tests
                    .iter()
                    .map(|&test| tests.name(test).into())
                    .collect(),
            };
            scores.explanation.failure_groups =
                failure_groups.iter().map(to_failure_group).collect();
        }
        Ok(scores)
    }
}
