//! Estimates the duration of a long matrix run, and the tests that take the most of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use faultlens_adapter::Reporter;
use faultlens_core::case::TestId;

use crate::baseline::Baseline;

const MIN_REPORTED_DURATION: Duration = Duration::from_secs(600);
const MAX_LISTED_TESTS: usize = 12;
/// The fraction of the total time that a listed test must exceed.
const MIN_LISTED_FRACTION: f64 = 0.02;

/// `pending_tests` yields, for each row, the tests that remain to be run.
pub fn report_forecast<'a>(
    reporter: &dyn Reporter,
    baseline: &Baseline,
    pending_tests: impl Iterator<Item = &'a [TestId]>,
    job_count: usize,
) {
    let mut run_counts = vec![0; baseline.suite.len()];
    pending_tests
        .flatten()
        .for_each(|test| run_counts[test.index()] += 1);
    let get_cost = |(test, run_count)| {
        (
            baseline.suite.name(test),
            baseline.get_min_duration(test) * run_count,
        )
    };
    let costs = baseline.suite.ids().zip(run_counts).map(get_cost);
    if let Some((duration, slowest_tests)) = estimate_duration(costs, job_count) {
        reporter.report_forecast(duration, &slowest_tests);
    }
}

/// Returns the wall time, and the slowest tests with their fractions of it; `None` for a short run.
/// The cases of a parameterised test count together.
fn estimate_duration<'a>(
    costs: impl Iterator<Item = (&'a str, Duration)>,
    job_count: usize,
) -> Option<(Duration, Vec<(String, f64)>)> {
    let mut groups = BTreeMap::<_, Duration>::new();
    for (name, cost) in costs {
        let group = name
            .split_once('[')
            .map_or(name.into(), |(function, _)| format!("{function}*"));
        *groups
            .entry(group.replace(char::is_control, " "))
            .or_default() += cost;
    }
    let total: Duration = groups.values().sum();
    let wall_time = Some(total / job_count as u32).filter(|&time| time > MIN_REPORTED_DURATION)?;
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|&(_, cost)| Reverse(cost));
    groups.truncate(MAX_LISTED_TESTS);
    groups.retain(|&(_, cost)| cost > total.mul_f64(MIN_LISTED_FRACTION));
    let fractions = groups
        .into_iter()
        .map(|(name, cost)| (name, cost.div_duration_f64(total)));
    Some((wall_time, fractions.collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_run_lists_its_slowest_tests() {
        let costs = [
            ("quick", 1),
            ("zones[1]", 36),
            ("zones[2]", 36),
            ("sleeps", 47),
        ]
        .map(|(name, minutes)| (name, Duration::from_mins(minutes)));
        let slowest_tests = vec![("zones*".into(), 0.6), ("sleeps".into(), 47.0 / 120.0)];
        assert_eq!(
            estimate_duration(costs.into_iter(), 1),
            Some((Duration::from_hours(2), slowest_tests))
        );
        assert_eq!(estimate_duration(costs.into_iter(), 16), None);
    }
}
