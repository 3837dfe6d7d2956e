//! Walks expressions, and adds literal replacement mutants.

use faultlens_adapter::operators::{self, Operator};
use tree_sitter::Node;

use super::items::get_macro_name;
use super::sites::Instrumenter;
use crate::syntax::{descendants, list_children};

/// Macros whose arguments are ordinary expressions, and are never stringified.
pub(crate) const EXPRESSION_MACROS: [&str; 9] = [
    "vec", "format", "write", "writeln", "print", "println", "eprint", "eprintln", "try",
];
/// A longer list of constants is a data table, whose mutants would outnumber all others.
const MAX_MUTATED_LIST_LENGTH: usize = 16;

/// What an expression's value is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExpressionRole {
    Value,
    /// The condition of an `if` or a guard.
    BranchCondition,
    LoopCondition,
    /// An operand of `&&` or `||`, with the operator's identity value: `true` for `&&`.
    LogicalOperand(bool),
}

impl Instrumenter<'_> {
    pub(crate) fn instrument_expression(&mut self, node: Node, role: ExpressionRole) {
        if self.collector.try_descend() {
            self.walk_expression(node, role);
            self.collector.ascend();
        }
    }

    fn walk_expression(&mut self, node: Node, role: ExpressionRole) {
        let get_field = |name| node.child_by_field_name(name);
        if node.kind() == "parenthesized_expression" {
            return list_children(node)
                .into_iter()
                .for_each(|inner| self.instrument_expression(inner, role));
        }
        self.add_boolean_mutants(node, role);
        let operands = match node.kind() {
            "block" => return self.instrument_block(node),
            "if_expression" => return self.instrument_if(node),
            "binary_expression" => return self.instrument_binary(node),
            "macro_invocation" => return self.instrument_macro_arguments(node),
            "closure_expression" => {
                return get_field("body")
                    .into_iter()
                    .for_each(|body| self.instrument_with_probe(body));
            }
            "match_expression" => {
                get_field("value")
                    .into_iter()
                    .for_each(|value| self.instrument_expression(value, ExpressionRole::Value));
                return get_field("body")
                    .into_iter()
                    .for_each(|body| self.instrument_match_arms(body));
            }
            "while_expression" | "for_expression" | "loop_expression" => {
                get_field("condition").into_iter().for_each(|condition| {
                    self.instrument_condition(condition, ExpressionRole::LoopCondition)
                });
                get_field("value")
                    .into_iter()
                    .for_each(|value| self.instrument_expression(value, ExpressionRole::Value));
                return get_field("body")
                    .into_iter()
                    .for_each(|body| self.instrument_loop_body(body));
            }
            _ if is_literal(node) => return self.add_literal_mutants(node),
            "unary_expression" | "compound_assignment_expr" => {
                self.add_unary_or_update_mutant(node);
                list_children(node)
            }
            // A literal takes its type from a cast, but not through a `match`.
            "type_cast_expression" => get_field("value")
                .filter(|&value| !is_bare_literal(value))
                .into_iter()
                .collect(),
            // A reference to a constant is promoted to `'static`, and one to a computed value is
            // not.
            "reference_expression" | "field_expression" | "index_expression" => {
                let mut operands = list_children(node);
                operands.truncate(if node.kind() == "field_expression" {
                    1
                } else {
                    2
                });
                let is_borrowed = |index: usize, operand: Node| {
                    node.kind() == "reference_expression"
                        || index == 0 && operand.kind() != "parenthesized_expression"
                };
                operands
                    .into_iter()
                    .enumerate()
                    .filter(|&(index, operand)| {
                        !(is_borrowed(index, operand) && self.is_constant(operand))
                    })
                    .map(|(_, operand)| operand)
                    .collect()
            }
            "array_expression"
                if node.named_child_count() > MAX_MUTATED_LIST_LENGTH && self.is_constant(node) =>
            {
                return;
            }
            "array_expression" => list_children(node)
                .into_iter()
                .filter(|&operand| Some(operand) != get_field("length"))
                .collect(),
            "call_expression"
                if get_field("function").is_some_and(|function| {
                    self.fragment.get_text(function).ends_with(".expect")
                }) =>
            {
                get_field("function").into_iter().collect()
            }
            "struct_expression" => get_field("body").into_iter().collect(),
            "field_initializer" => get_field("value").into_iter().collect(),
            "generic_function" => get_field("function").into_iter().collect(),
            "call_expression"
            | "arguments"
            | "assignment_expression"
            | "try_expression"
            | "await_expression"
            | "return_expression"
            | "break_expression"
            | "range_expression"
            | "tuple_expression"
            | "field_initializer_list"
            | "base_field_initializer"
            | "unsafe_block"
            | "async_block" => list_children(node),
            _ => return,
        };
        for operand in operands {
            self.walk_with_attributes(operand, |instrumenter| {
                instrumenter.instrument_expression(operand, ExpressionRole::Value)
            });
        }
    }

    /// Whether `node` names no variable and no function, judged by the letter case of its
    /// identifiers.
    fn is_constant(&self, node: Node) -> bool {
        descendants(node).all(|descendant| match descendant.kind() {
            "self" | "macro_invocation" | "closure_expression" => false,
            "identifier" => {
                let is_module = descendant
                    .next_sibling()
                    .is_some_and(|next| next.kind() == "::");
                is_module
                    || self
                        .fragment
                        .get_text(descendant)
                        .starts_with(char::is_uppercase)
            }
            "field_identifier" => descendant
                .parent()
                .is_some_and(|parent| parent.kind() == "field_initializer"),
            _ => true,
        })
    }

    fn instrument_macro_arguments(&mut self, node: Node) {
        let is_expression_macro =
            EXPRESSION_MACROS.contains(&get_macro_name(self.fragment, node)) && !node.has_error();
        let Some(fragment) = list_children(node)
            .pop()
            .filter(|_| is_expression_macro)
            .and_then(|tokens| self.fragment.parse_arguments(tokens).ok())
        else {
            return;
        };
        let Some(argument_list) = descendants(fragment.root())
            .find(|node| node.kind() == "array_expression")
            .filter(|_| !fragment.root().has_error())
        else {
            return;
        };
        let mut instrumenter = Instrumenter {
            fragment: &fragment,
            collector: self.collector.reborrow(),
            edition: self.edition,
            uninitialised_locals: self.uninitialised_locals.clone(),
        };
        if argument_list.named_child_count() <= MAX_MUTATED_LIST_LENGTH
            || !instrumenter.is_constant(argument_list)
        {
            let arguments = list_children(argument_list)
                .into_iter()
                .filter(|argument| !argument.kind().ends_with("string_literal"));
            arguments.for_each(|argument| {
                instrumenter.instrument_expression(argument, ExpressionRole::Value)
            });
        }
    }

    fn add_literal_mutants(&mut self, node: Node) {
        let text = self.fragment.get_text(node);
        let is_divisor = node
            .prev_sibling()
            .is_some_and(|operator| matches!(operator.kind(), "/" | "%" | "/=" | "%="));
        let replacements = match (node.kind(), parse_integer(text)) {
            _ if !self.can_mutate(node) => Vec::new(),
            ("boolean_literal", _) => vec![(text == "false").to_string()],
            ("string_literal", _) if text.starts_with('"') => {
                vec![if text == "\"\"" { "\"?\"" } else { "\"\"" }.to_owned()]
            }
            (_, Some((value, suffix))) => {
                let values = list_integer_replacements(value, suffix)
                    .into_iter()
                    .filter(|&replacement| replacement != 0 || !is_divisor);
                values
                    .map(|replacement| format!("{replacement}{suffix}"))
                    .collect()
            }
            _ => get_float_replacement(text).into_iter().collect(),
        };
        self.add_expression_mutants(
            node,
            Operator::Lvr,
            replacements
                .into_iter()
                .map(|replacement| (replacement.clone(), replacement))
                .collect(),
        );
    }
}

/// A minus sign counts as part of a literal, because the negation of a type's minimum overflows it.
fn is_literal(node: Node) -> bool {
    let is_negative = || {
        node.child(0).is_some_and(|sign| sign.kind() == "-")
            && node
                .child(1)
                .is_some_and(|number| number.kind().ends_with("_literal"))
    };
    node.kind().ends_with("_literal") || node.kind() == "unary_expression" && is_negative()
}

fn is_bare_literal(node: Node) -> bool {
    descendants(node).filter(Node::is_named).all(|descendant| {
        descendant.kind().ends_with("_literal")
            || matches!(
                descendant.kind(),
                "unary_expression" | "parenthesized_expression" | "block"
            )
    })
}

/// An integer literal's value and suffix.
fn parse_integer(text: &str) -> Option<(i128, &str)> {
    let (number, suffix) = text.split_at(text.find(['u', 'i']).unwrap_or(text.len()));
    let digits = number.trim_start_matches('-').replace('_', "");
    let (radix, digits) = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, digits.strip_prefix(prefix)?)))
        .unwrap_or((10, &digits));
    Some((
        operators::parse_literal_value(number, digits, radix)?,
        suffix,
    ))
}

/// The literal's type is unknown, so each replacement must fit every type that `value` fits.
fn list_integer_replacements(value: i128, suffix: &str) -> Vec<i128> {
    let is_type_limit = [7, 8, 15, 16, 31, 32, 63, 64]
        .iter()
        .any(|bits| value == (1 << bits) - 1 || value == -(1 << bits));
    match value {
        0 if !suffix.starts_with('i') => vec![1],
        _ if is_type_limit || value == i128::MAX => vec![0, value - value.signum()],
        _ => operators::get_literal_replacements(value).to_vec(),
    }
}

fn get_float_replacement(text: &str) -> Option<String> {
    let (number, suffix) = text.split_at(text.find('f').unwrap_or(text.len()));
    let value: f64 = number.replace('_', "").parse().ok()?;
    Some(format!("{}.0{suffix}", u8::from(value == 0.0)))
}
