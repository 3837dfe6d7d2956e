//! Instruments expressions with predicates, and with mutants of conditions, return values and
//! literals.

use faultlens_adapter::operators::{self, Operator};
use tree_sitter::Node;

use super::sites::{Instrumenter, MAX_SYNTAX_DEPTH};
use super::tokens::get_text_at;
use crate::rewrite::Wrap;
use crate::syntax::list_children;

/// What an expression's value is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExpressionRole {
    Value,
    ReturnValue,
    /// The condition of an `if` or a conditional expression.
    BranchCondition,
    LoopCondition,
    /// An operand of `&&` or `||`, with the operator's identity value: `true` for `&&`.
    LogicalOperand(bool),
}

impl Instrumenter<'_> {
    /// Walks an expression that is delimited, as by brackets or a comma.
    pub(crate) fn instrument_expression(&mut self, node: Node, role: ExpressionRole) {
        if !node.has_error() {
            let is_grouping_reliable = !self.may_regroup(node, 0);
            self.instrument_subexpression(node, role, true, is_grouping_reliable);
        }
    }

    /// Walks a subexpression. Unless `is_grouping_reliable`, the compiler may group its operators
    /// differently from the parser, and `node` is a whole operand only if `is_delimited`.
    pub(crate) fn instrument_subexpression(
        &mut self,
        node: Node,
        role: ExpressionRole,
        is_delimited: bool,
        is_grouping_reliable: bool,
    ) {
        self.descend(|instrumenter| {
            instrumenter.walk_expression(node, role, is_delimited, is_grouping_reliable)
        });
    }

    fn walk_expression(
        &mut self,
        node: Node,
        role: ExpressionRole,
        is_delimited: bool,
        is_grouping_reliable: bool,
    ) {
        let get_field = |name| node.child_by_field_name(name);
        if node.kind() == "parenthesized_expression" {
            return list_children(node)
                .into_iter()
                .for_each(|inner| self.instrument_expression(inner, role));
        }
        if is_delimited || is_grouping_reliable {
            self.instrument_value(node, role, is_grouping_reliable);
        }
        match node.kind() {
            "number_literal" | "char_literal" | "true" | "false" => self.add_literal_mutants(node),
            "binary_expression" => self.instrument_binary(node, is_grouping_reliable),
            "conditional_expression" => {
                let role = if get_field("consequence").is_some() {
                    ExpressionRole::BranchCondition
                } else {
                    ExpressionRole::Value
                };
                get_field("condition").into_iter().for_each(|condition| {
                    self.instrument_subexpression(condition, role, false, is_grouping_reliable)
                });
                get_field("consequence")
                    .into_iter()
                    .for_each(|value| self.instrument_expression(value, ExpressionRole::Value));
                get_field("alternative").into_iter().for_each(|value| {
                    self.instrument_subexpression(
                        value,
                        ExpressionRole::Value,
                        false,
                        is_grouping_reliable,
                    )
                });
            }
            "assignment_expression"
            | "update_expression"
            | "unary_expression"
            | "pointer_expression" => {
                if is_grouping_reliable {
                    self.add_unary_or_update_mutant(node);
                }
                list_children(node).into_iter().for_each(|operand| {
                    self.instrument_subexpression(
                        operand,
                        ExpressionRole::Value,
                        false,
                        is_grouping_reliable,
                    )
                });
            }
            // A literal that is cast to a pointer must stay constant, to remain a null pointer
            // constant.
            "cast_expression"
                if get_field("value").is_some_and(|value| value.kind() == "number_literal")
                    && self.get_text(node).contains('*') => {}
            "cast_expression" => get_field("value").into_iter().for_each(|value| {
                self.instrument_subexpression(
                    value,
                    ExpressionRole::Value,
                    false,
                    is_grouping_reliable,
                )
            }),
            "call_expression" | "subscript_expression" | "field_expression" => {
                get_field("function")
                    .or(get_field("argument"))
                    .into_iter()
                    .for_each(|base| {
                        self.instrument_subexpression(
                            base,
                            ExpressionRole::Value,
                            false,
                            is_grouping_reliable,
                        )
                    });
                let inner = get_field("arguments")
                    .map(list_children)
                    .unwrap_or_default()
                    .into_iter()
                    .chain(get_field("index"));
                inner.for_each(|inner| self.instrument_expression(inner, ExpressionRole::Value));
            }
            "comma_expression" => list_children(node)
                .into_iter()
                .for_each(|child| self.instrument_expression(child, ExpressionRole::Value)),
            "initializer_list" => {
                let values = list_children(node).into_iter().map(|item| {
                    item.child_by_field_name("value")
                        .filter(|_| item.kind() == "initializer_pair")
                        .unwrap_or(item)
                });
                values
                    .filter(|&value| !self.is_constant(value))
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|value| self.instrument_expression(value, ExpressionRole::Value));
            }
            _ => {}
        }
    }

    /// Whether the compiler may group the unbracketed operators of `node` differently from the
    /// parser, because of a macro or a parenthesised name that may be a cast.
    fn may_regroup(&self, node: Node, depth: u32) -> bool {
        let macros = self.file.macros;
        let tokens = self.get_tokens(node);
        let is_parenthesised_name =
            get_text_at(tokens, 0) == "(" && get_text_at(tokens, 2) == ")" && tokens[1].is_name();
        let following_tokens = self
            .file
            .tokens
            .get_tokens_in(&(self.get_span(node).start..usize::MAX));
        let is_ambiguous = is_parenthesised_name
            && matches!(
                get_text_at(following_tokens, 3),
                "+" | "-" | "*" | "&" | "&&"
            );
        let may_any_regroup = |nodes: &[Node]| {
            depth > MAX_SYNTAX_DEPTH
                || nodes
                    .iter()
                    .any(|&child| self.may_regroup(child, depth + 1))
        };
        match node.kind() {
            "identifier" => macros.may_regroup(self.get_text(node)),
            "parenthesized_expression" => {
                is_ambiguous && macros.is_type(tokens[1].text)
                    || is_ambiguous
                        && tokens[1].text.contains(char::is_uppercase)
                        && !macros.is_constant(tokens[1].text)
            }
            "cast_expression" => {
                is_ambiguous && !macros.is_type(tokens[1].text)
                    || may_any_regroup(node.child_by_field_name("value").as_slice())
            }
            "call_expression" | "subscript_expression" => {
                may_any_regroup(&list_children(node)[..1])
            }
            "initializer_list" | "compound_literal_expression" => false,
            _ => may_any_regroup(&list_children(node)),
        }
    }

    /// Whether `node` has only constants. Such conditions, as in `if (DEBUG)` and `while (1)`, are
    /// not predicates.
    pub(crate) fn is_constant(&self, node: Node) -> bool {
        self.get_tokens(node)
            .iter()
            .all(|token| !token.is_name() || self.file.macros.is_constant(token.text))
    }

    fn instrument_value(&mut self, node: Node, role: ExpressionRole, is_grouping_reliable: bool) {
        let symbol = node
            .child_by_field_name("operator")
            .map_or("", |operator| operator.kind());
        let comparison_constant =
            operators::get_comparison_constant(symbol).filter(|_| is_grouping_reliable);
        let is_boolean = is_grouping_reliable
            && (comparison_constant.is_some() || matches!(symbol, "&&" | "||" | "!"));
        if role == ExpressionRole::ReturnValue && !is_boolean {
            return self.add_return_mutants(node);
        }
        if role == ExpressionRole::Value && comparison_constant.is_none() || self.is_constant(node)
        {
            return;
        }
        if matches!(
            role,
            ExpressionRole::BranchCondition | ExpressionRole::LoopCondition
        ) && self.can_wrap_in_block(node)
        {
            let predicate = self.collector.add_predicate(self.get_span(node));
            let after = format!(");FLENS_PREDICATE({predicate},flens_truth);}})");
            self.collector.add_site(
                Wrap::new(self.get_span(node), "({int flens_truth=!!(", after),
                Vec::new(),
            );
        }
        for value in [false, true] {
            let operator = match role {
                _ if comparison_constant == Some(value) => Operator::Ror,
                ExpressionRole::ReturnValue => Operator::Rvr,
                ExpressionRole::BranchCondition => Operator::Cor,
                ExpressionRole::LoopCondition if !value => Operator::Cor,
                ExpressionRole::LogicalOperand(identity) if identity == value => Operator::Cor,
                _ => continue,
            };
            self.add_boolean_mutant(node, operator, value.into());
        }
    }

    /// Adds a mutant that replaces `node` by `value`. If `node` has no side effects, the mutant
    /// infects a run only when the values differ.
    fn add_boolean_mutant(&mut self, node: Node, operator: Operator, value: u8) {
        if !self.can_mutate(node) {
            return;
        }
        let mutant = self.add_mutant(node, operator, &value.to_string());
        let (before, after) = match self.is_pure(node) {
            true => (
                format!("(FLENS_MEET({mutant},0)?{value}:({{int flens_truth=!!("),
                format!(");FLENS_MEET({mutant},flens_truth!={value});flens_truth;}}))"),
            ),
            false => (
                format!("(FLENS_CHOSEN({mutant})?{value}:!!("),
                "))".to_owned(),
            ),
        };
        self.collector
            .add_site(Wrap::new(self.get_span(node), before, after), vec![mutant]);
    }

    fn add_return_mutants(&mut self, node: Node) {
        if self.can_mutate(node)
            && !matches!(
                node.kind(),
                "number_literal" | "char_literal" | "true" | "false" | "null"
            )
        {
            let mutants = ["0", "1"].map(|value| self.add_mutant(node, Operator::Rvr, value));
            let (first_mutant, is_pure, copy) = (
                mutants[0],
                u8::from(self.is_pure(node)),
                self.format_copy(node, None),
            );
            let before = format!("({{FLENS_BEFORE_RETURN({first_mutant},{is_pure},({copy}))(");
            let after = format!(");FLENS_AFTER_RETURN({first_mutant},{is_pure});}})");
            self.add_type_dependent_site(
                Wrap::new(self.get_span(node), before, after),
                mutants.to_vec(),
            );
        }
    }

    fn add_literal_mutants(&mut self, node: Node) {
        let text = self.get_text(node);
        if self.get_tokens(node).len() > 2 || !self.can_mutate(node) {
            return;
        }
        let replacement = match node.kind() {
            "true" => "0".to_owned(),
            "false" => "1".to_owned(),
            "char_literal" => u8::from(text.ends_with(r"'\0'")).to_string(),
            _ => match parse_integer(text) {
                // The replacements of a larger literal may have a different type.
                Some((value, suffix)) if value.abs() < i32::MAX.into() => {
                    let [first_replacement, replacement] =
                        operators::get_literal_replacements(value)
                            .map(|value| format!("{value}{suffix}"));
                    let mutants = [&first_replacement, &replacement]
                        .map(|text| self.add_mutant(node, Operator::Lvr, text));
                    let wrap = Wrap::new(
                        self.get_span(node),
                        format!(" FLENS_LITERAL({},", mutants[0]),
                        format!(",{first_replacement},{replacement})"),
                    );
                    self.collector.add_site(wrap, mutants.to_vec());
                    return;
                }
                Some((value, suffix)) if value > 0 && text.starts_with("0") => {
                    format!("{:#x}{suffix}", value ^ 1)
                }
                Some(_) => return,
                None => {
                    let digits = text.trim_end_matches(['f', 'F', 'l', 'L']);
                    let Ok(value) = digits.parse::<f64>() else {
                        return;
                    };
                    format!("{}.0{}", u8::from(value == 0.0), &text[digits.len()..])
                }
            },
        };
        let mutant = self.add_mutant(node, Operator::Lvr, &replacement);
        self.collector.add_site(
            Wrap::new(
                self.get_span(node),
                format!("(FLENS_CHOSEN({mutant})?{replacement}:"),
                ")",
            ),
            vec![mutant],
        );
    }
}

/// An integer literal's value and suffix. The parser includes a sign in the literal.
fn parse_integer(text: &str) -> Option<(i128, &str)> {
    let number = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let magnitude = number
        .trim_start_matches(['+', '-'])
        .to_lowercase()
        .replace('\'', "");
    let (radix, digits) = match magnitude.as_bytes() {
        [b'0', b'x', ..] => (16, &magnitude[2..]),
        [b'0', b'b', ..] => (2, &magnitude[2..]),
        [b'0', ..] => (8, &magnitude[..]),
        _ => (10, &magnitude[..]),
    };
    Some((
        operators::parse_literal_value(number, digits, radix)?,
        &text[number.len()..],
    ))
}
