//! Parses Java, and masks the syntax that the tree-sitter grammar lacks or misreads.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use faultlens_adapter::source_filter::compile_regex;
use tree_sitter::{Node, Tree};

use super::get_field;
use crate::syntax::{self, SyntaxMask};

static SYNTAX_MASKS: LazyLock<[SyntaxMask; 5]> = LazyLock::new(|| {
    let components = r"\((?:[^()]|\([^()]*\))*\)";
    [
        // import module java.base;
        (r"\bimport\s+(module)\s", " "),
        // check(x); super(x);
        (r"[;}](?:\s|//[^\n]*|/\*(?s:.*?)\*/)*(super|this)\s*\(", "x"),
        // case Dot _, Square(_) ->
        (
            &format!(r"\bcase\s+((?:[\w.<>?\[\]]+(?:\s+_|{components})\s*,\s*)+)"),
            " ",
        ),
        // instanceof Shape.Square(int side)
        (r"\b((?:\w+\.)+)[A-Z]\w*(?:<[^()]*>)?\(", "x"),
        // case final String text ->
        (r"(?:\bcase|[(,])\s*(final)\s", " "),
    ]
    .map(|(expression, filler)| (compile_regex(expression), filler))
});

pub(crate) fn parse(text: &[u8]) -> Result<Tree> {
    let mut text = text.to_vec();
    loop {
        let tree = syntax::parse_with_masks(tree_sitter_java::LANGUAGE, &mut text, &*SYNTAX_MASKS)?;
        let operand_spans: Vec<_> = syntax::descendants(tree.root_node())
            .filter_map(find_misparsed_cast)
            .collect();
        if operand_spans.is_empty() {
            return Ok(tree);
        }
        operand_spans
            .into_iter()
            .for_each(|span| text[span].fill(b'x'));
    }
}

/// The parser reads `(a) - b` as a cast of `-b`, which is right only for a primitive type. Returns
/// the span of `(a)`, to be masked as an identifier.
fn find_misparsed_cast(node: Node) -> Option<Range<usize>> {
    let value = get_field(node, "value").filter(|_| node.kind() == "cast_expression")?;
    let is_signed = matches!(
        syntax::descendants(value)
            .find(|token| token.child_count() == 0)?
            .kind(),
        "+" | "-"
    );
    let closing_parenthesis = node
        .children(&mut node.walk())
        .find(|token| token.kind() == ")")?;
    (is_signed && get_field(node, "type")?.kind().ends_with("identifier"))
        .then(|| node.start_byte()..closing_parenthesis.end_byte())
}
