//! Finds the functions whose text can affect a test that never enters them.

use std::fs;
use std::sync::LazyLock;

use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::workspace::Workspace;
use regex::bytes::Regex;
use xxhash_rust::xxh3::xxh3_64;

use super::functions::FunctionDefinition;
use super::macros::MacroTable;
use super::tokens::TokenizedSource;

static SOURCE_PATH: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"\.(c|h|inc|inl|def|tab)$"));
/// Occurs in every file that Faultlens rewrote, and in copies of one.
static REWRITE_MARKER: LazyLock<Regex> = LazyLock::new(|| compile_regex("FLENS|flens_"));

/// Whether the body of `definition` can change how code outside it is compiled or linked.
pub(crate) fn affects_other_code(
    definition: &FunctionDefinition,
    tokens: &TokenizedSource,
    macros: &MacroTable,
) -> bool {
    let body = definition.body;
    let directives = tokens.get_directives_in(&(body[0].start..definition.span.end));
    let is_conditional =
        |name: &str| name.starts_with("if") || name.starts_with("el") || name == "endif";
    let later_code = tokens.get_tokens_in(&(definition.span.end..usize::MAX));
    directives
        .iter()
        .any(|directive| !is_conditional(directive.name()))
        || body
            .iter()
            .any(|token| macros.has_global_effect(token.text))
        || later_code.iter().any(|token| token.text == "__LINE__")
}

/// One line with the path and digest of each source file that the build generated. A script may
/// derive such a file from a function's text, which then affects tests that never enter the
/// function.
pub(crate) fn describe_generated_sources(workspace: &Workspace) -> String {
    let describe_file = |path: String| {
        let text = read_generated_file(workspace, &path)?;
        Some(format!("{path} {}\n", xxh3_64(&text)))
    };
    let paths = workspace.copy.list_files().into_iter();
    paths
        .filter(|path| is_source_path(path))
        .filter_map(describe_file)
        .collect()
}

pub(crate) fn is_source_path(path: &str) -> bool {
    SOURCE_PATH.is_match(path.as_bytes())
}

/// The content of the copy's file at `path`, unless it is the user's or Faultlens rewrote it.
pub(crate) fn read_generated_file(workspace: &Workspace, path: &str) -> Option<Vec<u8>> {
    let text = workspace.copy.read(path).ok()?;
    let is_generated = !REWRITE_MARKER.is_match(&text)
        && !fs::read(workspace.project_directory.join(path)).is_ok_and(|original| original == text);
    is_generated.then_some(text)
}

#[cfg(test)]
mod tests {
    use super::super::functions;
    use super::*;

    #[test]
    fn directives_sections_counters_and_line_numbers_affect_other_code() {
        let source = b"#define SECTION __attribute__((section(\"table\")))\n\
            #define REGISTER(x) static int entry SECTION = x\n\
            void shifts_line(void) { ; }\n\
            int reads_line(void) { return __LINE__; }\n\
            void defines(void) {\n#define LIMIT 3\n; }\n\
            void includes(void) {\n#include \"part.h\"\n; }\n\
            void registers(void) { REGISTER(1); }\n\
            int counts(void) { return __COUNTER__; }\n\
            int conditional(void) {\n#if A\nreturn 1;\n#else\nreturn LIMIT;\n#endif\n}\n";
        let macros = MacroTable::from_sources([source.to_vec()].into_iter());
        let tokens = TokenizedSource::from_source(source);
        let mut definitions = functions::find_definitions(&tokens.code, &macros);
        definitions.retain(|definition| !affects_other_code(definition, &tokens, &macros));
        let names: Vec<_> = definitions.iter().map(|function| &function.name).collect();
        assert_eq!(names, ["reads_line", "conditional"]);
    }
}
