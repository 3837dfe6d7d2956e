//! The status of a whole TAP test, by the rules of `meson test`.

use std::sync::LazyLock;

use faultlens_adapter::source_filter::compile_regex;
use faultlens_sandbox::ProcessExit;
use regex::bytes::Regex;

use crate::commands::CommandStatus;

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"(?m-u)^(?:Bail out!|1\.\.(?<plan>\d+)",
        r"|(?<result>ok|not ok)[ \t]*(?<number>\d+)?[^#\n]*",
        r"(?:#[ \t]*(?i:(?<skip>skip)|(?<todo>todo)\b))?)",
    ))
});

pub(crate) fn parse_status(exit: ProcessExit, output: &[u8]) -> CommandStatus {
    let parse_number = |digits: regex::bytes::Match| {
        let digits = String::from_utf8_lossy(digits.as_bytes());
        digits.parse().unwrap_or(usize::MAX)
    };
    // The planned count, and the count of test points before the plan.
    let mut plan = None;
    let (mut test_count, mut last_number, mut max_number) = (0, 0_usize, 0);
    let (mut has_failure, mut has_result) = (false, false);
    for line in LINE.captures_iter(output) {
        match (line.name("result"), line.name("plan")) {
            (Some(result), _) => {
                test_count += 1;
                last_number = line
                    .name("number")
                    .map_or(last_number.saturating_add(1), parse_number);
                max_number = max_number.max(last_number);
                let is_ok = result.as_bytes() == b"ok";
                has_failure |= is_ok == line.name("todo").is_some();
                has_result |= !is_ok || line.name("skip").is_none();
            }
            (None, Some(planned)) if plan.is_none() => {
                plan = Some((parse_number(planned), test_count))
            }
            _ => return CommandStatus::Error,
        }
    }
    let matches_plan = plan.is_none_or(|(planned_count, count_before)| {
        planned_count == test_count && (count_before == 0 || count_before == test_count)
    });
    if !matches_plan || max_number != test_count {
        CommandStatus::Error
    } else if has_failure {
        CommandStatus::Fail
    } else if exit != ProcessExit::Code(0) {
        CommandStatus::Error
    } else if has_result {
        CommandStatus::Pass
    } else {
        CommandStatus::Skip
    }
}
