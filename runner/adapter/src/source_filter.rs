//! Which files are the program's own, and so are ranked: not test, vendored or generated code.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use faultlens_sandbox::tree::compile_globs;
use globset::GlobSet;
use regex::bytes::Regex;

use crate::instrumentation_map::SourceFile;
use crate::workspace::{UnrankedFiles, Workspace};

const TEST_DIRECTORIES: &[&str] = &[
    "test",
    "tests",
    "t",
    "testsuite",
    "testdata",
    "unittest",
    "unittests",
    "unit_tests",
    "unit-tests",
];
const THIRD_PARTY_DIRECTORIES: &[&str] = &[
    "vendor",
    "vendored",
    "_vendor",
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "external",
    "deps",
    "subprojects",
    "gnulib",
    "generated",
];
const PACKAGE_DIRECTORIES: &[&str] = &["node_modules", "site-packages"];
/// At the top of a project, these hold build output.
const OUTPUT_DIRECTORIES: &[&str] = &["build", "dist", "target"];
/// At the top of a project, these hold programs that tests may run, even if a language ranks none.
const TOOL_DIRECTORIES: &[&str] = &["scripts", "tools"];
/// Instrumenting more unranked code than this would slow the build noticeably.
const MAX_PROBED_BYTES: usize = 300_000;
/// At the top of a project, these hold code that is no part of the program.
const AUXILIARY_DIRECTORIES: &[&str] = &[
    "example",
    "examples",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "fuzz",
    "fuzzing",
    "doc",
    "docs",
];
/// Bytes at the start of a file that are searched for a generator's notice.
const MAX_NOTICE_OFFSET: usize = 1000;

static TEST_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"(?i)(^|[-_.])(unit|self|run_?)?tests?([-_.]|\d+\.|$)"));
static GENERATED_NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"(?im)generat.*do not edit|do not edit.*generat|^\W*(@generated|a bison parser, made by|a lexical scanner generated|",
        r"(this (file|code|module) (is|was|has been) |code |file )?(auto-?|automatically |machine[- ])generated|",
        r"(this (file|code|module) (is|was|has been) |code |file )?generated (automatically|by|from|file|code))",
    ))
});

/// Compiles a constant `expression`. Panics if it is invalid.
pub fn compile_regex(expression: &str) -> Regex {
    Regex::new(expression).expect("a valid expression")
}

/// Whether a path's directory or name marks it as a test or a test's data.
pub fn is_test_path(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    is_in_directory(path, TEST_DIRECTORIES) || TEST_NAME.is_match(name.as_bytes())
}

/// Whether `path` alone suggests the program's own code, and not test, vendored, built or tool code.
pub fn is_program_path(path: &str) -> bool {
    let is_auxiliary = |(top, _): (&str, &str)| {
        [OUTPUT_DIRECTORIES, TOOL_DIRECTORIES, AUXILIARY_DIRECTORIES]
            .iter()
            .any(|directories| directories.contains(&top))
    };
    !(is_test_path(path)
        || is_in_directory(path, THIRD_PARTY_DIRECTORIES)
        || is_in_directory(path, PACKAGE_DIRECTORIES)
        || path.split_once('/').is_some_and(is_auxiliary))
}

fn is_in_directory(path: &str, directories: &[&str]) -> bool {
    path.rsplit('/')
        .skip(1)
        .any(|directory| directories.contains(&directory.to_lowercase().as_str()))
}

/// Reads the files to instrument, of those with one of `extensions`: the ranked ones, and any that
/// the workspace probes besides. `is_foreign` is the language's own test for third-party and tool code. The `include`
/// setting overrides every heuristic, and `exclude` overrides that.
pub fn read_ranked_sources(
    workspace: &Workspace,
    extensions: &[&str],
    is_foreign: impl Fn(&str) -> bool,
) -> Result<Vec<SourceFile>> {
    let config = &workspace.config;
    let (include, exclude, tests) = (
        compile_globs(&config.include)?,
        compile_globs(&config.exclude)?,
        compile_globs(&config.tests)?,
    );
    let matches_ancestor =
        |set: &GlobSet, path: &str| Path::new(path).ancestors().any(|part| set.is_match(part));
    let (mut sources, mut unranked) = (Vec::new(), Vec::new());
    for path in &workspace.copy.files {
        let has_extension = path
            .rsplit_once('.')
            .is_some_and(|(_, extension)| extensions.contains(&extension));
        if !has_extension || matches_ancestor(&exclude, path) {
            continue;
        }
        let is_under = |directories: &[&str]| {
            path.split_once('/')
                .is_some_and(|(top, _)| directories.contains(&top))
        };
        let is_included = matches_ancestor(&include, path);
        let is_non_program_code = path.split('/').any(|part| part.starts_with('.'))
            || is_test_path(path)
            || tests.is_match(path)
            || is_in_directory(path, PACKAGE_DIRECTORIES)
            || is_foreign(path) && !is_under(TOOL_DIRECTORIES);
        if is_non_program_code && !is_included {
            continue;
        }
        let source = SourceFile::new(path, workspace.copy.read(path)?);
        let is_first_party = || {
            !(is_under(AUXILIARY_DIRECTORIES)
                || is_in_directory(path, THIRD_PARTY_DIRECTORIES)
                || is_foreign(path)
                || workspace.copy.ignored_files.contains(path)
                || is_generated(&source.text))
        };
        if is_included || include.is_empty() && is_first_party() {
            sources.push(source);
        } else if workspace.options.probes_unranked_files && !is_under(OUTPUT_DIRECTORIES) {
            unranked.push(source);
        }
    }
    unranked.sort_by_key(|source| source.text.len());
    let (mut files, mut total_bytes) = (UnrankedFiles::default(), 0);
    for source in unranked {
        total_bytes += source.text.len();
        if total_bytes <= MAX_PROBED_BYTES {
            files.probed.insert(source.path.clone());
            sources.push(source);
        } else {
            files.unprobed.push(source.path);
        }
    }
    workspace.unranked_files.get_or_init(|| files);
    sources.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(sources)
}

fn is_generated(text: &[u8]) -> bool {
    let start = &text[..text.len().min(MAX_NOTICE_OFFSET)];
    GENERATED_NOTICE.is_match(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_path_has_a_test_directory_or_a_test_word_in_its_name() {
        for path in [
            "tests/a.c",
            "src/Test/a.c",
            "test.c",
            "test_a.py",
            "a-test.c",
            "a.test.c",
            "test2.c",
        ] {
            assert!(is_test_path(path), "{path}");
        }
        for path in ["src/latest.c", "contest/a.c", "testament.c", "attest.c"] {
            assert!(!is_test_path(path), "{path}");
        }
    }

    #[test]
    fn generated_notice_must_start_its_line() {
        assert!(GENERATED_NOTICE.is_match(b"/* Generated by re2c */"));
        assert!(GENERATED_NOTICE.is_match(b"// This file was automatically generated."));
        assert!(GENERATED_NOTICE.is_match(b"# Made with the table generator. DO NOT EDIT."));
        assert!(!GENERATED_NOTICE.is_match(b"# Do not edit these limits without a review."));
        assert!(!GENERATED_NOTICE.is_match(b"/* Parses the tables generated by the encoder. */"));
    }
}
