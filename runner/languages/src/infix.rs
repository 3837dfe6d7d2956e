//! Formats mutants in languages whose operators have C's precedence.

use std::ops::Range;

use tree_sitter::Node;

/// The operands and operator of a binary expression.
#[derive(Clone, Copy)]
pub(crate) struct BinaryExpression<'a> {
    pub node: Node<'a>,
    pub left: Node<'a>,
    pub operator: Node<'a>,
    pub right: Node<'a>,
}

impl<'a> BinaryExpression<'a> {
    pub(crate) fn from_node(node: Node<'a>) -> Option<Self> {
        let [left, operator, right] =
            ["left", "operator", "right"].map(|name| node.child_by_field_name(name));
        Some(Self {
            node,
            left: left?,
            operator: operator?,
            right: right?,
        })
    }

    /// `text`, the source of this expression, with its operator replaced by `new_symbol`. Adds
    /// parentheses where the grouping would otherwise change.
    pub(crate) fn format_with_operator(self, text: &str, new_symbol: &str) -> String {
        let Self {
            node,
            left,
            operator,
            right,
        } = self;
        let get_level = |expression: Node| match expression.child_by_field_name("operator") {
            Some(operator) if expression.kind() == "binary_expression" => {
                get_precedence(operator.kind())
            }
            _ => u8::MAX,
        };
        let text = replace_operator_text(node, text, operator, new_symbol);
        let (left_text, rest) = text.split_at(left.byte_range().len());
        let (operator_text, right_text) = rest.split_at(rest.len() - right.byte_range().len());
        let new_level = get_precedence(new_symbol);
        let text = parenthesise_if(left_text, get_level(left) < new_level)
            + operator_text
            + &parenthesise_if(right_text, get_level(right) <= new_level);
        let is_regrouped_by = |parent| {
            get_level(parent) != u8::MAX
                && new_level != get_level(node)
                && new_level <= get_level(parent)
        };
        parenthesise_if(&text, node.parent().is_some_and(is_regrouped_by))
    }
}

pub(crate) fn parenthesise_if(text: &str, is_needed: bool) -> String {
    if is_needed {
        format!("({text})")
    } else {
        text.to_owned()
    }
}

/// `text`, the source of `node`, with the token `operator` replaced by `new_symbol`.
pub(crate) fn replace_operator_text(
    node: Node,
    text: &str,
    operator: Node,
    new_symbol: &str,
) -> String {
    let span = operator.start_byte() - node.start_byte()..operator.end_byte() - node.start_byte();
    [
        &text[..span.start],
        &pad_replacement(text.as_bytes(), &span, new_symbol),
        &text[span.end..],
    ]
    .concat()
}

/// `replacement` for `span` of `text`, padded with a space on each side where it would merge with
/// the adjacent token.
pub(crate) fn pad_replacement(text: &[u8], span: &Range<usize>, replacement: &str) -> String {
    let get_separator = |left: Option<&u8>, right: Option<&u8>| {
        if left
            .zip(right)
            .is_some_and(|(&left_byte, &right_byte)| would_merge(left_byte, right_byte))
        {
            " "
        } else {
            ""
        }
    };
    let before = get_separator(text[..span.start].last(), replacement.as_bytes().first());
    let after = get_separator(replacement.as_bytes().last(), text.get(span.end));
    format!("{before}{replacement}{after}")
}

/// Whether two adjacent bytes could be read as one token, or start a comment.
fn would_merge(left: u8, right: u8) -> bool {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let is_operator = |byte: u8| b"+-*/%&|^<>=!".contains(&byte);
    is_word(left) && is_word(right) || is_operator(left) && is_operator(right)
}

fn get_precedence(symbol: &str) -> u8 {
    const LEVELS: [&[&str]; 10] = [
        &["||"],
        &["&&"],
        &["|"],
        &["^"],
        &["&"],
        &["==", "!="],
        &["<", ">", "<=", ">="],
        &["<<", ">>", ">>>"],
        &["+", "-"],
        &["*", "/", "%"],
    ];
    LEVELS
        .iter()
        .position(|level| level.contains(&symbol))
        .unwrap_or(0) as u8
}

/// The comparison's result, as bits 0 to 3, if the left operand is less, equal, greater or
/// unordered.
pub(crate) fn get_truth_table(symbol: &str) -> u32 {
    match symbol {
        "<" => 0b0001,
        "<=" => 0b0011,
        "==" => 0b0010,
        ">=" => 0b0110,
        ">" => 0b0100,
        _ => 0b1101,
    }
}
