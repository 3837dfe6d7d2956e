//! The similarity of two runs' call sequences.

use faultlens_adapter::instrumentation_map::FunctionId;
use faultlens_adapter::run::RunResult;

/// The fraction of the calls of `before` that a diff leaves unchanged.
pub fn compute_call_similarity(before: &RunResult, after: &RunResult) -> Option<f64> {
    if before.trace.call_digest == after.trace.call_digest {
        return Some(1.0);
    }
    let (before, after) = (
        before.trace.calls.as_deref()?,
        after.trace.calls.as_deref()?,
    );
    Some(if before.is_empty() {
        1.0
    } else {
        count_unchanged_calls(before, after) as f64 / before.len() as f64
    })
}

/// A diff takes quadratic time on traces that differ much. So the differing part is diffed in
/// chunks of `CHUNK_SIZE` calls, which can only lower the count.
fn count_unchanged_calls(before: &[FunctionId], after: &[FunctionId]) -> usize {
    const CHUNK_SIZE: usize = 4000;
    let prefix = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let (before, after) = (&before[prefix..], &after[prefix..]);
    let suffix = before
        .iter()
        .rev()
        .zip(after.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let (before, after) = (
        &before[..before.len() - suffix],
        &after[..after.len() - suffix],
    );
    let count_equal = |(before, after)| -> usize {
        let operations =
            similar::capture_diff_slices::<FunctionId>(similar::Algorithm::Myers, before, after);
        operations
            .iter()
            .filter(|operation| operation.tag() == similar::DiffTag::Equal)
            .map(|operation| operation.old_range().len())
            .sum()
    };
    prefix
        + suffix
        + before
            .chunks(CHUNK_SIZE)
            .zip(after.chunks(CHUNK_SIZE))
            .map(count_equal)
            .sum::<usize>()
}
