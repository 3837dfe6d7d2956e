//! The stored signature of a test's failure.

use faultlens_adapter::run::{RunResult, TestStatus};
use faultlens_core::case::Signature;

/// Returns `None` unless `run` failed.
pub fn compute_signature(test_name: &str, run: &RunResult) -> Option<Signature> {
    // These strings are hashed into stored signatures, and must never change.
    let failure_kind = match run.status {
        TestStatus::Fail => "Fail",
        TestStatus::Crash => "Crash",
        // Where a run is stopped at a limit is not deterministic.
        TestStatus::LimitExceeded => return Some(Signature::new(test_name, 0)),
        TestStatus::Pass | TestStatus::Skip | TestStatus::NotRun => return None,
    };
    let key = format!(
        "{test_name} {failure_kind} {} {}",
        run.exit_reason, run.trace.location_digest
    );
    Some(Signature::new(&key, run.trace.message_digest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_equal_those_of_format_1_cases() {
        let format_signature = |status| {
            let mut run = RunResult {
                status,
                exit_reason: "exit 1".into(),
                ..RunResult::not_run()
            };
            (run.trace.location_digest, run.trace.message_digest) = (42, 0x1234_5678);
            compute_signature("tests/a.sh", &run).map(|signature| signature.to_string())
        };
        for (status, expected) in [
            (TestStatus::Fail, Some("#8471de5678")),
            (TestStatus::Crash, Some("#3bd1e75678")),
            (TestStatus::LimitExceeded, Some("#fae5040000")),
            (TestStatus::Pass, None),
            (TestStatus::Skip, None),
            (TestStatus::NotRun, None),
        ] {
            assert_eq!(format_signature(status).as_deref(), expected);
        }
    }
}
