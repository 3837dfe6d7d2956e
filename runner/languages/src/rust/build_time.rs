//! Finds the functions whose text can affect a test that never enters them.
//!
//! The checks are textual, and include a function when in doubt.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::SourceFile;
use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::workspace::Workspace;
use regex::bytes::Regex;

use super::fragment::Fragment;
use super::items::CallableDefinition;
use super::{attributes, sites};
use crate::syntax::descendants;

/// Macros of std, log, tracing and anyhow that declare no item, and the keywords that may precede `!(`.
const INERT_MACROS: &str = "assert assert_eq assert_matches assert_ne cfg concat dbg debug_assert \
    debug_assert_eq debug_assert_ne env eprint eprintln file format format_args include_bytes \
    include_str matches module_path option_env panic pin print println stringify thread_local todo \
    try unimplemented unreachable vec write writeln trace debug info warn error anyhow bail ensure \
    if while match return break";

static IMPL_KEYWORD: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"(?-u)\bimpl\b"));
static MACRO_CALL: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"(?-u)(\w+)\s*!\s*[(\[{]"));
/// A use of line numbers, which change with the length of any earlier function body.
static LINE_NUMBER_USE: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"(?-u)\bline!\s*\(|\bLocation::caller\b"));
/// A string literal without spaces. Group 1 matches where it names a file to compile, and group 2
/// is its last path component before any wildcard.
static PATH_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r#"(?-u)(\bpath\s*=\s*|\binclude!\s*\(\s*)?"(?:[^"\s*]*[/=])?([\w.-]+)(?:/|/\*[^"\s]*)?""#,
    )
});

pub(crate) struct BuildTimeCode {
    /// The sources in which every function is affected.
    files: BTreeSet<String>,
    inert_macros: HashSet<Vec<u8>>,
}

impl BuildTimeCode {
    /// `build_files` are compiled into build scripts, procedural macros or their dependencies.
    pub(crate) fn find(
        workspace: &Workspace,
        sources: &[SourceFile],
        build_files: &BTreeSet<String>,
    ) -> Result<Self> {
        let data_names = find_data_names(workspace, build_files)?;
        let uses_line_numbers =
            (sources.iter()).any(|source| LINE_NUMBER_USE.is_match(&source.text));
        let is_affected = |path: &String| {
            uses_line_numbers
                || build_files.contains(path)
                || path
                    .split('/')
                    .any(|name| data_names.contains(name.as_bytes()))
        };
        let paths = sources.iter().map(|source| source.path.clone());
        Ok(Self {
            files: paths.filter(is_affected).collect(),
            inert_macros: find_inert_macros(sources)?,
        })
    }

    /// The body of an `async fn`, or of one that returns `impl Trait`, determines its return type.
    pub(crate) fn contains(
        &self,
        path: &str,
        fragment: &Fragment,
        definition: &CallableDefinition,
    ) -> bool {
        let item = definition.item;
        let return_type = item.child_by_field_name("return_type");
        self.files.contains(path)
            || definition.is_macro_input
            || ["const", "async"]
                .iter()
                .any(|keyword| sites::find_modifier(item, keyword).is_some())
            || return_type.is_some_and(|node| IMPL_KEYWORD.is_match(fragment.get_bytes(node)))
            || may_export_items(fragment.get_bytes(definition.body), &self.inert_macros)
    }
}

/// An `impl` block is visible outside the body that holds it. So are items with attributes such as
/// `no_mangle` or `macro_export`, and a macro may expand to either.
fn may_export_items(text: &[u8], inert_macros: &HashSet<Vec<u8>>) -> bool {
    let mut macro_calls = MACRO_CALL.captures_iter(text);
    IMPL_KEYWORD.is_match(text)
        || !attributes::are_inert(text)
        || macro_calls.any(|call| !inert_macros.contains(&call[1]))
}

/// [`INERT_MACROS`], and the project's macros that call only inert ones and export no item.
fn find_inert_macros(sources: &[SourceFile]) -> Result<HashSet<Vec<u8>>> {
    let mut definitions = Vec::new();
    for source in sources {
        let file = Fragment::from_file(&source.text)?;
        let nodes = descendants(file.root()).filter(|node| node.kind() == "macro_definition");
        definitions.extend(nodes.filter_map(|node| {
            let name = node.child_by_field_name("name")?;
            Some((file.get_bytes(name), file.get_bytes(node)))
        }));
    }
    let mut inert_macros: HashSet<Vec<u8>> = INERT_MACROS.split(' ').map(Vec::from).collect();
    inert_macros.extend(definitions.iter().map(|(name, _)| name.to_vec()));
    loop {
        let exporting_definitions =
            definitions.extract_if(.., |(_, text)| may_export_items(text, &inert_macros));
        let names: Vec<_> = exporting_definitions.map(|(name, _)| name).collect();
        if names.is_empty() {
            return Ok(inert_macros);
        }
        inert_macros.retain(|name| !names.contains(&&**name));
    }
}

/// The file names that code may read as text, as with `include_str!("lib.rs")`, and the directory
/// names that `build_files` may read.
fn find_data_names(
    workspace: &Workspace,
    build_files: &BTreeSet<String>,
) -> Result<HashSet<Vec<u8>>> {
    let mut names = HashSet::new();
    let files = workspace.copy.files.iter();
    for path in files.filter(|path| path.ends_with(".rs") && workspace.copy.contains(path)) {
        for literal in PATH_LITERAL.captures_iter(&workspace.copy.read(path)?) {
            let is_data = literal[2].ends_with(b".rs") || build_files.contains(path);
            if is_data && literal.get(1).is_none() {
                names.insert(literal[2].to_vec());
            }
        }
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::super::items;
    use super::*;

    #[test]
    fn only_functions_that_can_affect_other_code_are_included() {
        let text = r#"
            macro_rules! double { ($value:expr) => { add!($value, $value) } }
            macro_rules! add { ($a:expr, $b:expr) => { $a + $b } }
            macro_rules! declare { () => { implement!(Meters) } }
            macro_rules! implement { ($name:ty) => { impl Unit for $name {} } }

            #[inline]
            #[unsafe(no_mangle)]
            fn plain(items: impl Iterator) -> u8 {
                #[allow(unused)]
                let text = format!("{}", double!(1));
                if !(text.is_empty()) { 1 } else { 0 }
            }

            const fn included_const() {}
            async fn included_async() {}
            fn included_opaque_type() -> Option<impl Copy> { Some(1) }
            fn included_impl() { impl Unit for Feet {} }
            fn included_symbol() { #[unsafe(no_mangle)] static LIMIT: u8 = 1; }
            fn included_export() { #[macro_export] macro_rules! one { () => { 1 } } }
            fn included_own_macro() { declare!(); }
            fn included_unknown_macro() { registry::submit! { Plugin } }
            #[bindings]
            mod inner { fn included_attribute_input() {} }
            documented! { fn included_macro_input() {} }
        "#;
        let code = BuildTimeCode {
            files: BTreeSet::new(),
            inert_macros: find_inert_macros(&[SourceFile::new("lib.rs", text.into())]).unwrap(),
        };
        let mut function_count = 0;
        let file = Fragment::from_file(text.as_bytes()).unwrap();
        items::visit_definitions(&file, &mut |fragment, definition| {
            let name = &definition.name;
            let is_included = code.contains("lib.rs", fragment, &definition);
            assert_eq!(is_included, name.contains("included"), "{name}");
            function_count += 1;
        })
        .unwrap();
        assert_eq!(function_count, 11);
    }

    #[test]
    fn path_literals_give_their_last_component() {
        let text = br#"include_str!("../lib.rs") "cargo:rerun-if-changed=src/" "parsers/**/*.rs"
            #[path = "unix.rs"] include!("table.rs")"#;
        let literals = PATH_LITERAL.captures_iter(text);
        let literals = literals.filter(|literal| literal.get(1).is_none());
        let names: Vec<_> = literals.map(|literal| literal[2].to_vec()).collect();
        assert_eq!(names, ["lib.rs", "src", "parsers"].map(Vec::from));
    }
}
