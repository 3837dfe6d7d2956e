//! Instruments predicates, and replaces boolean expressions by constants.

use std::collections::HashSet;
use std::ops::Range;

use faultlens_adapter::instrumentation_map::PredicateId;
use faultlens_adapter::operators::{self, Operator};
use tree_sitter::Node;

use super::attributes;
use super::expressions::ExpressionRole;
use super::sites::{Instrumenter, SiteKind};
use crate::rewrite::Wrap;
use crate::syntax::{descendants, list_children};

/// From this edition on, `if let` may continue with `&&`, and drops its temporaries before the
/// `else`.
const LET_CHAINS_EDITION: u32 = 2024;

impl Instrumenter<'_> {
    pub(crate) fn instrument_if(&mut self, node: Node) {
        let (Some(condition), Some(body)) = (
            node.child_by_field_name("condition"),
            node.child_by_field_name("consequence"),
        ) else {
            return;
        };
        let else_clause = node.child_by_field_name("alternative");
        if condition.kind().starts_with("let_") && !node.has_error() {
            self.instrument_if_let(node, condition, body, else_clause);
        }
        self.instrument_condition(condition, ExpressionRole::BranchCondition);
        self.instrument_block(body);
        for else_body in else_clause.into_iter().flat_map(list_children) {
            self.instrument_with_probe(else_body);
        }
    }

    pub(crate) fn instrument_guard(&mut self, guard: Node) {
        if !guard.kind().starts_with("let_") {
            let before = format!("{{{}", self.create_line_probe(guard));
            self.add_site(
                SiteKind::Probe,
                Wrap::new(self.fragment.get_span(guard), before, "}"),
            );
        }
        self.instrument_condition(guard, ExpressionRole::BranchCondition);
    }

    pub(crate) fn instrument_condition(&mut self, node: Node, role: ExpressionRole) {
        match node.kind() {
            "let_condition" => node
                .child_by_field_name("value")
                .into_iter()
                .for_each(|value| self.instrument_expression(value, ExpressionRole::Value)),
            "let_chain" => list_children(node).into_iter().for_each(|operand| {
                self.instrument_condition(operand, ExpressionRole::LogicalOperand(true))
            }),
            _ => {
                if matches!(
                    role,
                    ExpressionRole::BranchCondition | ExpressionRole::LoopCondition
                ) && self.is_runtime_condition(node)
                {
                    let predicate = self.collector.add_predicate(self.fragment.get_span(node));
                    self.add_site(
                        SiteKind::Value,
                        Wrap::new(
                            self.fragment.get_span(node),
                            format!(" __faultlens::test({predicate},"),
                            ")",
                        ),
                    );
                }
                self.instrument_expression(node, role);
            }
        }
    }

    /// False for a compile-time constant, as in `if cfg!(unix)`.
    fn is_runtime_condition(&self, node: Node) -> bool {
        !node.has_error()
            && node.kind() != "boolean_literal"
            && !self
                .fragment
                .get_text(node)
                .trim_start_matches('!')
                .starts_with("cfg!")
    }

    /// A pattern can be forced to fail, but not to match: its bindings would have no values.
    fn add_pattern_predicate(&mut self, span: Range<usize>) -> PredicateId {
        let predicate = self.collector.add_predicate(span);
        self.collector.instrumentation_map.predicates[predicate.index()].only_forcible_value =
            Some(false);
        predicate
    }

    /// Without let chains, only a `match` guard can add a condition after a pattern.
    fn instrument_if_let(
        &mut self,
        node: Node,
        condition: Node,
        body: Node,
        else_clause: Option<Node>,
    ) {
        let pattern = condition
            .child_by_field_name("pattern")
            .and_then(|pattern| self.fragment.format_on_one_line(pattern));
        let match_parts = pattern
            .zip(condition.child_by_field_name("value"))
            .filter(|_| self.edition < LET_CHAINS_EDITION);
        let predicate = self.add_pattern_predicate(self.fragment.get_span(condition));
        let [matched_probe, failed_probe] =
            [true, false].map(|value| format!("__faultlens::test({predicate},{value})"));
        let (span, body) = (self.fragment.get_span(node), self.fragment.get_span(body));
        let (mut wrap, before_body, before_else, suffix) = match match_parts {
            Some((pattern, value)) => {
                let header_span = span.start..self.fragment.get_span(value).start;
                let line_breaks = "\n".repeat(
                    self.fragment.get_text(node)[..header_span.len()]
                        .matches('\n')
                        .count(),
                );
                (
                    Wrap::new(span, "match ", "").with_replacement(header_span, line_breaks),
                    format!("{{{pattern} if {matched_probe}=>{{"),
                    ",_=>",
                    "}}",
                )
            }
            None => (
                Wrap::new(span, "", ""),
                format!(" && {matched_probe} {{"),
                " else ",
                "}",
            ),
        };
        wrap = wrap.with_replacement(body.start..body.start + 1, before_body);
        match else_clause.and_then(|clause| clause.child(0)) {
            Some(token) => {
                wrap = wrap.with_replacement(
                    self.fragment.get_span(token),
                    format!("{before_else}{{{failed_probe};"),
                )
            }
            None => wrap.after = format!("{before_else}{{{failed_probe};"),
        }
        wrap.after += suffix;
        self.add_site(SiteKind::Value, wrap);
    }

    /// To force the pattern to fail, a copy of `else_block` follows the statement. That is correct
    /// only if the pattern shadows no name that the block uses.
    pub(crate) fn instrument_let_else(&mut self, statement: Node, else_block: Node) {
        let collect_names = |node: Node| -> HashSet<&str> {
            let words = self
                .fragment
                .get_text(node)
                .split(|character: char| !character.is_alphanumeric() && character != '_');
            words
                .filter(|word| {
                    word.starts_with(|first_character: char| first_character.is_lowercase())
                })
                .collect()
        };
        let (Some(pattern), Some(value)) = (
            statement.child_by_field_name("pattern"),
            statement.child_by_field_name("value"),
        ) else {
            return;
        };
        let has_no_attribute_or_loop = attributes::list_attributes(statement).is_empty()
            && !descendants(else_block).any(|node| node.kind() == "loop_expression");
        let can_copy = has_no_attribute_or_loop
            && self.can_mutate(statement)
            && collect_names(pattern).is_disjoint(&collect_names(else_block));
        let Some(copy) = self
            .fragment
            .format_on_one_line(else_block)
            .filter(|_| can_copy)
        else {
            return;
        };
        let (span, block_span) = (
            self.fragment.get_span(statement),
            self.fragment.get_span(else_block),
        );
        let predicate = self.add_pattern_predicate(span.start..self.fragment.get_span(value).end);
        let wrap = Wrap::new(
            span,
            "",
            format!("if !__faultlens::test({predicate},true){copy};"),
        );
        self.add_site(
            SiteKind::ControlFlow,
            wrap.with_replacement(
                block_span.start..block_span.start + 1,
                format!("{{__faultlens::test({predicate},false);"),
            ),
        );
    }

    /// Each mutant still evaluates `node`, so it infects a run only when the values differ.
    pub(crate) fn add_boolean_mutants(&mut self, node: Node, role: ExpressionRole) {
        let symbol = node
            .child_by_field_name("operator")
            .filter(|_| node.kind() == "binary_expression")
            .map_or("", |operator| operator.kind());
        let comparison_constant = operators::get_comparison_constant(symbol);
        let select_operator = |value: bool| match role {
            _ if comparison_constant == Some(value)
                && (role != ExpressionRole::LoopCondition || !value) =>
            {
                Some((value, Operator::Ror))
            }
            ExpressionRole::BranchCondition => Some((value, Operator::Cor)),
            ExpressionRole::LoopCondition if !value => Some((value, Operator::Cor)),
            ExpressionRole::LogicalOperand(identity) if identity == value => {
                Some((value, Operator::Cor))
            }
            _ => None,
        };
        let constants: Vec<_> = [false, true]
            .into_iter()
            .filter_map(select_operator)
            .collect();
        if constants.is_empty() || !self.is_runtime_condition(node) || !self.can_mutate(node) {
            return;
        }
        let (span, text) = (self.fragment.get_span(node), self.fragment.get_text(node));
        let is_operand = node
            .parent()
            .is_some_and(|parent| matches!(parent.kind(), "binary_expression" | "let_chain"));
        let mut mutants = Vec::new();
        for &(value, operator) in &constants {
            let replacement = match value {
                true if is_operand => format!("({text} || true)"),
                true => format!("{text} || true"),
                false if symbol == "||" => format!("({text}) && false"),
                false => format!("{text} && false"),
            };
            mutants.push(
                self.collector
                    .add_mutant(span.clone(), operator, replacement),
            );
        }
        let before = format!(
            " __faultlens::truth({},{},{},",
            mutants[0],
            mutants.len(),
            constants[0].0
        );
        self.add_site(SiteKind::Value, Wrap::new(span, before, ")"))
            .mutants = mutants;
    }
}
