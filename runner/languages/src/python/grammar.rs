//! Parses Python, and masks the syntax that is newer than the tree-sitter grammar.

use std::sync::LazyLock;

use faultlens_adapter::source_filter::compile_regex;
use tree_sitter::Tree;

use crate::syntax::{self, SyntaxMask};

static SYNTAX_MASKS: LazyLock<[SyntaxMask; 4]> = LazyLock::new(|| {
    let bracketed_text = r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}";
    [
        // lazy import json
        (r"(?m)^[ \t]*(lazy[ \t])[ \t]*(?:import|from)\b", "pass;"),
        // {**part for part in parts}
        (
            &format!(r"\{{\s*(\*)\*(?:[^{{}}()\[\],]|{bracketed_text})*?\bfor\b"),
            " ",
        ),
        // class Box[T = int]
        (
            r"(?m)^[ \t]*(?:async +def|def|class|type) +\w+(\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])*\])",
            " ",
        ),
        // case +1
        (r"\bcase +(\+)", " "),
    ]
    .map(|(expression, filler)| (compile_regex(expression), filler))
});

/// `None` if `text` has a syntax error or unknown syntax.
pub(crate) fn parse(text: &[u8]) -> Option<Tree> {
    let text = &mut text.to_vec();
    syntax::parse_with_masks(tree_sitter_python::LANGUAGE, text, &*SYNTAX_MASKS)
        .ok()
        .filter(|tree| !tree.root_node().has_error())
}
