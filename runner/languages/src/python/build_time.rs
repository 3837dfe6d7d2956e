//! The functions whose bodies can affect a test that reaches none of their probes.

use std::sync::LazyLock;

use faultlens_adapter::source_filter::compile_regex;
use regex::bytes::Regex;
use tree_sitter::Node;

use crate::syntax::list_children;

/// Hypothesis draws examples from the literals in every imported source file.
static CODE_INSPECTION: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"(?-u)\b(?:getsource(?:lines)?|findsource|getclosurevars|get_instructions|linecache|",
        r"co_(?:code|consts|names|varnames|freevars|cellvars)|__static_attributes__|",
        r"(?:import|from) (?:dis|hypothesis))\b",
    ))
});

/// Whether the file with this `text` may read the source or bytecode of any function.
pub(crate) fn inspects_code(text: &[u8]) -> bool {
    CODE_INSPECTION.is_match(text)
}

/// Calling a generator function executes none of its body, and a `yield` anywhere makes it one.
pub(crate) fn is_generator(body: Node) -> bool {
    let mut pending_nodes = vec![body];
    while let Some(node) = pending_nodes.pop() {
        match node.kind() {
            "yield" => return true,
            "function_definition" | "lambda" => {}
            _ => pending_nodes.extend(list_children(node)),
        }
    }
    false
}

/// The line number of the first statement of `block` that can have a probe and that every call
/// reaches, unless the call raises an exception.
pub(crate) fn find_entry_line(block: Node) -> Option<u32> {
    let has_no_probe = |statement: &Node| match statement.kind() {
        "expression_statement" => statement
            .named_child(0)
            .is_some_and(|value| value.kind().ends_with("string")),
        kind => matches!(
            kind,
            "import_statement"
                | "import_from_statement"
                | "global_statement"
                | "nonlocal_statement"
                | "pass_statement"
                | "function_definition"
                | "decorated_definition"
        ),
    };
    let mut statements = list_children(block).into_iter();
    let statement = statements.find(|statement| !has_no_probe(statement))?;
    match statement.kind() {
        // An import before the probe may raise, and a handler's probe then marks the call.
        "try_statement" => find_entry_line(statement.child_by_field_name("body")?),
        _ => Some(statement.start_position().row as u32 + 1),
    }
}

#[cfg(test)]
mod tests {
    use faultlens_adapter::instrumentation_map::{InstrumentationMap, SourceFile};

    use super::super::sites::SiteTable;
    use super::*;

    #[test]
    fn generators_and_functions_without_an_entry_probe_are_build_time_functions() {
        let text = "\
def ordinary(x):
    'Documentation.'
    import os
    def nested_generator():
        yield 1
    try:
        return x
    finally:
        pass
def generator(x):
    x += 1
    yield x
def optional_import():
    try:
        import yaml
    except ImportError:
        return None
";
        let mut instrumentation_map = InstrumentationMap::default();
        SiteTable::default().instrument_source(
            &SourceFile::new("a.py", text.into()),
            &mut instrumentation_map,
        );
        let functions = instrumentation_map.build_time_functions.iter();
        let names: Vec<_> = functions.map(|&id| &instrumentation_map[id].name).collect();
        assert_eq!(
            names,
            ["ordinary.nested_generator", "generator", "optional_import"]
        );
    }

    #[test]
    fn reading_source_or_bytecode_is_detected() {
        assert!(inspects_code(b"inspect.getsource(f)"));
        assert!(inspects_code(b"from hypothesis import given"));
        assert!(!inspects_code(b"import distro; inspect.signature(f)"));
    }
}
