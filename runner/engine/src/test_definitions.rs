//! Finds the source text that defines each test, by its name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use faultlens_adapter::conventions::ConventionSet;
use faultlens_adapter::source_filter::compile_regex;
use faultlens_core::case::Suite;
use regex::bytes::Regex;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::snapshot::Snapshot;

static WORD: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"(?-u)\w+"));
static TEST_MARKER: LazyLock<Regex> = LazyLock::new(|| compile_regex("(?i-u)test"));

/// By file: the byte ranges that do not matter to every run.
pub type LocalRanges<'a> = BTreeMap<&'a str, Vec<Range<usize>>>;

/// The regular expressions that find test functions, built from the languages' conventions.
pub struct DefinitionSyntax {
    /// From the blank lines and one-line attributes before a function to its name. It captures the
    /// indentation and the name.
    function_head: Regex,
    global_declaration: Regex,
}

impl DefinitionSyntax {
    pub fn new(conventions: &ConventionSet) -> Self {
        let join_literals = |literals: Vec<&&str>| {
            Vec::from_iter(literals.into_iter().map(|literal| regex::escape(literal))).join("|")
        };
        let keywords = join_literals(conventions.merge(|member| member.function_keywords));
        let attributes = join_literals(conventions.merge(|member| member.attribute_prefixes));
        let declarations = conventions.merge(|member| member.global_declaration_patterns);
        let declarations = Vec::from_iter(declarations.into_iter().copied()).join("|");
        Self {
            function_head: compile_regex(&format!(
                r"(?m-u)^(?:[ \t]*(?:(?:{attributes}).*)?\r?\n)*([ \t]*)(?:[a-z]+ )*(?:{keywords}) (\w+)\("
            )),
            global_declaration: compile_regex(&format!("(?-u){declarations}")),
        }
    }
}

/// The names of the functions whose name or attributes mark them as tests.
pub fn list_test_functions<'a>(
    syntax: &DefinitionSyntax,
    snapshot: &'a Snapshot,
) -> HashSet<&'a [u8]> {
    let heads = snapshot
        .code
        .values()
        .flat_map(|text| syntax.function_head.captures_iter(text));
    heads
        .filter(|head| TEST_MARKER.is_match(&head[0]))
        .filter_map(|head| Some(head.get(2)?.as_bytes()))
        .collect()
}

/// The function that a test is named after, without its class and parameters.
pub fn get_function_name(test: &str) -> &[u8] {
    let name = test.split(['(', '[', ' ']).next().unwrap_or(test);
    name.rsplit("::").next().unwrap_or(name).as_bytes()
}

/// A digest of the definitions of each test's function, unless other code uses its name.
pub fn digest_definitions<'a>(
    syntax: &DefinitionSyntax,
    snapshot: &'a Snapshot,
    tests: &Suite,
    local_ranges: &mut LocalRanges<'a>,
) -> HashMap<Vec<u8>, u64> {
    let mut usages: HashMap<&[u8], (usize, Vec<_>)> = HashMap::new();
    usages.extend(
        tests
            .iter()
            .map(|test| (get_function_name(test.0), Default::default())),
    );
    for (path, text) in &snapshot.code {
        for word in WORD.find_iter(text) {
            if let Some((use_count, _)) = usages.get_mut(word.as_bytes()) {
                *use_count += 1;
            }
        }
        for head in syntax.function_head.captures_iter(text) {
            // A method such as `close` may be called without its name appearing anywhere.
            if TEST_MARKER.is_match(&head[0])
                && let Some((_, definitions)) = usages.get_mut(&head[2])
            {
                let span = head.get_match().range();
                let end = find_block_end(text, span.end, head[1].len());
                definitions.push((&**path, &text[span.start..end], span.start..end));
            }
        }
    }
    let mut digests = HashMap::new();
    for (name, (use_count, definitions)) in usages {
        let is_local =
            (definitions.iter()).all(|(_, text, _)| !syntax.global_declaration.is_match(text));
        if use_count == definitions.len() && is_local {
            let digest: &mut u64 = digests.entry(name.to_vec()).or_default();
            for (path, text, span) in definitions {
                *digest = xxh3_64_with_seed(text.trim_ascii(), *digest);
                local_ranges.entry(path).or_default().push(span);
            }
        }
    }
    digests
}

/// Finds a block's end by indentation. An end that is too early is safe: the rest counts as global.
fn find_block_end(text: &[u8], offset: usize, indent: usize) -> usize {
    let mut lines = text[offset..].split_inclusive(|&byte| byte == b'\n');
    let mut end = offset + lines.next().map_or(0, <[u8]>::len);
    let mut next = end;
    for line in lines {
        next += line.len();
        let depth = line.len() - line.trim_ascii_start().len();
        match line.trim_ascii() {
            b"" => {}
            b"}" if depth == indent => return next,
            content if depth > indent || content == b"{" => end = next,
            _ => break,
        }
    }
    end
}
