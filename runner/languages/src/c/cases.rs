//! Splitting a test program into its cases, so that each is a column of the matrix.
//!
//! Each call of a framework's macro is guarded by a check of an environment variable. The checks
//! embed the case names in the executable, from which they are listed.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::sync::LazyLock;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::SourceFile;
use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::workspace::Workspace;
use regex::bytes::Regex;

use super::runtime;
use super::tokens::TokenizedSource;
use crate::commands::CommandTest;

/// The macros of Unity, greatest and the two MinUnits. Each runs one test function.
static RUN_TEST_MACRO: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"(?-u)\b(RUN_TEST|MU_RUN_TEST|mu_run_test)\b"));
/// Holds the names of the cases to run, each between spaces.
const SELECTION_VARIABLE: &str = "FAULTLENS_CASES";
/// Captures the ordinal of a macro use, and the name of its case.
static CASE_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"(?-u)FLENS case (\d+) (\w+) \x00"));

/// Guards the macro calls in the copy's `.c` files, except in `ranked_sources`.
pub(crate) fn insert_case_guards(
    workspace: &Workspace,
    ranked_sources: &[SourceFile],
) -> Result<()> {
    let is_test = |path: &&String| {
        path.ends_with(".c") && !ranked_sources.iter().any(|source| source.path == **path)
    };
    let prelude = format!(
        "#ifndef FLENS_CASE\n\
         extern char *flens_getenv(const char *) __asm__(\"getenv\");\n\
         #define FLENS_CASE(ordinal, name) (!flens_getenv(\"{SELECTION_VARIABLE}\") \
         || __builtin_strstr(flens_getenv(\"{SELECTION_VARIABLE}\"), ({{ \
         static const volatile char flens_name[] = \"FLENS case \" #ordinal name; \
         (const char *)flens_name + sizeof flens_name - sizeof name; }})))\n\
         #endif"
    );
    let mut use_count = 0;
    for path in workspace.copy.files.iter().filter(is_test) {
        let text = workspace.copy.read(path)?;
        if let Some(text) = RUN_TEST_MACRO
            .is_match(&text)
            .then(|| guard_macro_calls(&text, &mut use_count))
            .flatten()
        {
            workspace
                .copy
                .write(path, &runtime::suppress_warnings(path, &prelude, &text, ""))?;
        }
    }
    Ok(())
}

/// Returns `None` if `text` has no macro call. `use_count` numbers the calls across all files.
fn guard_macro_calls(text: &[u8], use_count: &mut usize) -> Option<Vec<u8>> {
    let (mut guarded, mut copied_length) = (Vec::new(), 0);
    for tokens in TokenizedSource::from_source(text).code.windows(4) {
        let [previous_token, call, parenthesis, name] = [0, 1, 2, 3].map(|index| tokens[index]);
        let starts_statement = matches!(previous_token.text, ";" | "{" | "}" | ")" | "else");
        if starts_statement
            && RUN_TEST_MACRO.is_match(call.text.as_bytes())
            && parenthesis.text == "("
            && name.is_name()
        {
            guarded.extend(&text[copied_length..call.start]);
            let condition = format!("FLENS_CASE({use_count}, \" {} \")", name.text);
            guarded.extend(format!("if (!{condition}) {{}} else ").bytes());
            *use_count += 1;
            copied_length = call.start;
        }
    }
    (copied_length > 0).then(|| [&guarded, &text[copied_length..]].concat())
}

/// The names of the cases of `test` in source order, if it starts such a program directly and
/// passes by exiting with 0.
pub(crate) fn list_cases(workspace: &Workspace, test: &CommandTest) -> Vec<String> {
    let command = &test.command;
    let program = workspace
        .sandbox_directory
        .join(&command.directory)
        .join(&command.program);
    let has_default_oracle = test.expected_stdout.is_none()
        && test.expected_exit_code == 0
        && test.parse_status.is_none()
        && !test.expects_failure;
    let program = program
        .strip_prefix(&workspace.sandbox_directory)
        .ok()
        .filter(|_| has_default_oracle)
        .and_then(|path| fs::read(workspace.copy.host_directory.join(path)).ok())
        .unwrap_or_default();
    let names_by_ordinal: BTreeMap<usize, String> = CASE_NAME
        .captures_iter(&program)
        .filter_map(|captures| {
            let [ordinal, name] = [1, 2].map(|group| String::from_utf8_lossy(&captures[group]));
            Some((ordinal.parse().ok()?, name.into_owned()))
        })
        .collect();
    let mut listed_names = HashSet::new();
    names_by_ordinal
        .into_values()
        .filter(|name| listed_names.insert(name.clone()))
        .collect()
}

/// `program`, restricted to the cases with `case_names`.
pub(crate) fn select_cases<'a>(
    program: &CommandTest,
    case_names: impl IntoIterator<Item = &'a str>,
) -> CommandTest {
    let case_names: Vec<_> = case_names.into_iter().collect();
    let selection = format!(" {} ", case_names.join(" "));
    CommandTest {
        command: program
            .command
            .clone()
            .with_env(SELECTION_VARIABLE, selection),
        ..program.clone()
    }
}
