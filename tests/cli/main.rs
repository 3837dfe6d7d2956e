//! The commands that read cases, as a user runs them.

mod import;
mod learn;
mod manual;
mod merge;
mod outputs;
mod provenance;
mod rank;
mod stored;
mod train;
mod why;

use faultlens_tests::{Project, get_binary_path};

/// Asserts that `faultlens` with `arguments` exits with code 1, or 2 for an option's invalid value,
/// and that its stderr contains each of `expected_values`.
#[track_caller]
fn assert_fails(project: &Project, arguments: &[&str], expected_values: &[&str]) {
    let output = project
        .create_command(get_binary_path())
        .args(arguments)
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let expected_code = if stderr.starts_with("error: invalid value") {
        2
    } else {
        1
    };
    assert_eq!(
        output.status.code(),
        Some(expected_code),
        "{arguments:?}: {stderr}"
    );
    for value in expected_values {
        assert!(
            stderr.contains(value),
            "{arguments:?} does not name {value}: {stderr}"
        );
    }
}
