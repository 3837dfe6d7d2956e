//! Helpers for tree-sitter's syntax trees.

use anyhow::{Context, Result};
use regex::bytes::Regex;
use tree_sitter::{Language, Node, Parser, Tree};

pub(crate) fn parse(language: impl Into<Language>, text: &[u8]) -> Result<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language.into())?;
    parser
        .parse(text, None)
        .context("tree-sitter returned no syntax tree")
}

/// A pattern for syntax that a grammar lacks, and a filler that makes it parse. The filler is
/// repeated over the pattern's first group, which preserves all offsets.
pub(crate) type SyntaxMask = (Regex, &'static str);

/// Parses `text`. If the tree has errors, applies `masks` to `text` and parses it again.
pub(crate) fn parse_with_masks(
    language: impl Into<Language>,
    text: &mut [u8],
    masks: &[SyntaxMask],
) -> Result<Tree> {
    let language = language.into();
    let tree = parse(language.clone(), text)?;
    if !tree.root_node().has_error() {
        return Ok(tree);
    }
    for (pattern, filler) in masks {
        let groups = pattern
            .captures_iter(text)
            .filter_map(|captures| captures.get(1));
        for span in groups.map(|group| group.range()).collect::<Vec<_>>() {
            for (byte, filler) in text[span].iter_mut().zip(filler.bytes().cycle()) {
                *byte = filler;
            }
        }
    }
    parse(language, text)
}

/// The text of `node`, or an empty string if it is not UTF-8.
pub(crate) fn get_text<'a>(node: Node, source: &'a [u8]) -> &'a str {
    node.utf8_text(source).unwrap_or_default()
}

/// The named children of `node`, without comments.
pub(crate) fn list_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.is_extra() || child.is_error())
        .collect()
}

/// `node` and its descendants, in pre-order.
pub(crate) fn descendants(node: Node) -> impl Iterator<Item = Node> {
    let mut cursor = node.walk();
    std::iter::successors(Some(node), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}

pub(crate) fn count_tokens(node: Node) -> u32 {
    descendants(node)
        .filter(|node| node.child_count() == 0 && !node.is_extra())
        .count() as u32
}
