//! A parsed range of a file: the whole file, or a macro's tokens parsed as ordinary code.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use faultlens_adapter::source_filter::compile_regex;
use regex::bytes::Regex;
use tree_sitter::{Node, Tree};

use crate::syntax::{self, descendants};

/// The grammar reads `try` as a keyword, even in the `try!` macro of edition 2015.
static TRY_MACRO: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"\btry!"));
static VISIBILITY_METAVARIABLE: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"\$\w*vis\w*"));

pub(crate) struct Fragment<'a> {
    file_text: &'a [u8],
    /// The offset in the file of the parsed text, which may be masked but keeps its length.
    base_offset: usize,
    tree: Tree,
    /// The `$( … )*` of a macro's definition, whose delimiters are blanked for the parser.
    repetitions: Vec<Range<usize>>,
}

impl<'a> Fragment<'a> {
    pub(crate) fn from_file(file_text: &'a [u8]) -> Result<Self> {
        Self::parse(file_text, 0, file_text, Vec::new())
    }

    fn parse(
        file_text: &'a [u8],
        base_offset: usize,
        text: &[u8],
        repetitions: Vec<Range<usize>>,
    ) -> Result<Self> {
        let tree = syntax::parse(
            tree_sitter_rust::LANGUAGE,
            &TRY_MACRO.replace_all(text, b"tri!"),
        )?;
        Ok(Self {
            file_text,
            base_offset,
            tree,
            repetitions,
        })
    }

    /// Parses a macro's `tokens` as items, with each `$name` as an identifier.
    pub(crate) fn parse_items(&self, tokens: Node) -> Result<Self> {
        let span = self.get_span(tokens);
        let mut text = self.get_bytes(tokens).to_vec();
        let mut repetitions = self.repetitions.clone();
        for repetition in descendants(tokens).filter(|node| node.kind() == "token_repetition") {
            repetitions.push(self.get_span(repetition));
        }
        for repetition in repetitions
            .iter()
            .filter(|repetition| span.start < repetition.start && repetition.end < span.end)
        {
            let repetition_text =
                &mut text[repetition.start - span.start..repetition.end - span.start];
            let open_index = repetition_text
                .iter()
                .position(|&byte| byte == b'(')
                .unwrap_or(0);
            let close_index = repetition_text
                .iter()
                .rposition(|&byte| byte == b')')
                .unwrap_or(0);
            repetition_text[..=open_index].fill(b' ');
            repetition_text[close_index..].fill(b' ');
        }
        VISIBILITY_METAVARIABLE
            .find_iter(self.get_bytes(tokens))
            .for_each(|metavariable| text[metavariable.range()].fill(b' '));
        text.iter_mut()
            .filter(|byte| **byte == b'$')
            .for_each(|byte| *byte = b'_');
        Self::parse(
            self.file_text,
            span.start + 1,
            text.get(1..text.len() - 1).unwrap_or_default(),
            repetitions,
        )
    }

    /// Parses a macro's `tokens` as an array of its arguments.
    pub(crate) fn parse_arguments(&self, tokens: Node) -> Result<Self> {
        let mut text = self.get_bytes(tokens).to_vec();
        for token in tokens
            .children(&mut tokens.walk())
            .filter(|token| token.kind() == ";")
        {
            text[token.start_byte() - tokens.start_byte()] = b',';
        }
        let text = [b"[", text.get(1..text.len() - 1).unwrap_or_default(), b"];"].concat();
        Self::parse(
            self.file_text,
            self.get_span(tokens).start,
            &text,
            Vec::new(),
        )
    }

    pub(crate) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub(crate) fn get_span(&self, node: Node) -> Range<usize> {
        self.base_offset + node.start_byte()..self.base_offset + node.end_byte()
    }

    pub(crate) fn get_bytes(&self, node: Node) -> &'a [u8] {
        self.file_text.get(self.get_span(node)).unwrap_or_default()
    }

    pub(crate) fn get_text(&self, node: Node) -> &'a str {
        str::from_utf8(self.get_bytes(node)).unwrap_or_default()
    }

    pub(crate) fn has_repetition_in(&self, node: Node) -> bool {
        self.repetitions
            .iter()
            .any(|repetition| self.get_span(node).contains(&repetition.start))
    }

    /// The text of `node` on one line, with the same length. `None` if it has a multi-line string.
    pub(crate) fn format_on_one_line(&self, node: Node) -> Option<String> {
        let mut text = self.get_bytes(node).to_vec();
        for descendant in descendants(node) {
            if descendant.kind().ends_with("_comment") {
                text[descendant.start_byte() - node.start_byte()
                    ..descendant.end_byte() - node.start_byte()]
                    .fill(b' ');
            } else if descendant.kind().ends_with("string_literal")
                && self.get_bytes(descendant).contains(&b'\n')
            {
                return None;
            }
        }
        Some(String::from_utf8(text).ok()?.replace(['\r', '\n'], " "))
    }
}
