//! Instruments predicates, and mutates boolean expressions.

use faultlens_adapter::instrumentation_map::MutantId;
use faultlens_adapter::operators::{self, Operator};
use tree_sitter::Node;

use super::choices::{self, IDENTITY_TABLE, NEGATION_TABLE};
use super::{Instrumenter, PROBE_CLASS, get_field, get_operator, strip_parentheses};
use crate::infix::{self, BinaryExpression};
use crate::rewrite::Wrap;
use crate::syntax;

impl<'a> Instrumenter<'a> {
    pub(super) fn instrument_predicate(&mut self, node: Node<'a>) {
        if self.scope.may_be_constant(node) {
            return;
        }
        self.add_condition_probe(node);
        if self.scope.affects_flow_analysis(node) {
            return self.instrument_expression(node);
        }
        let predicate = self.collector.add_predicate(node.byte_range());
        self.wrap_node(
            node,
            format!("{PROBE_CLASS}.predicate({predicate},"),
            ")",
            Vec::new(),
        );
        self.instrument_condition(node, Operator::Cor);
    }

    /// Adds a line probe to a condition that starts on a new line within a statement.
    fn add_condition_probe(&mut self, node: Node) {
        if node.start_position().row != self.context.last_probe_row
            && !self.scope.may_be_constant(node)
        {
            let probe = self.create_line_probe(node);
            self.wrap_node(node, format!("({probe}&&("), "))", Vec::new());
        }
    }

    /// Replaces a condition by `true` and by `false`, unless it is a comparison or a literal, which
    /// have such mutants already.
    pub(super) fn instrument_condition(&mut self, node: Node<'a>, mutation_operator: Operator) {
        let inner = strip_parentheses(node);
        let is_comparison = inner.kind() == "binary_expression"
            && operators::get_comparison_constant(get_operator(inner)).is_some();
        if !is_comparison && !matches!(inner.kind(), "true" | "false") && self.can_mutate(node) {
            let mutants =
                [true, false].map(|value| self.add_boolean_mutant(node, mutation_operator, value));
            self.add_boolean_site(
                node,
                mutants.into(),
                [
                    IDENTITY_TABLE,
                    choices::get_constant_table(true),
                    choices::get_constant_table(false),
                ],
            );
        }
        self.instrument_expression(node);
    }

    fn add_boolean_site<const N: usize>(
        &mut self,
        node: Node,
        mutants: Vec<MutantId>,
        truth_tables: [u32; N],
    ) {
        self.wrap_node(
            node,
            format!(
                "{PROBE_CLASS}.decide({},{},",
                mutants[0],
                choices::encode_truth_tables(truth_tables)
            ),
            ")",
            mutants,
        );
    }

    /// The mutant still evaluates `node` if that can have a side effect. In a loop condition it
    /// always does, because a bare constant would make code unreachable.
    fn add_boolean_mutant(
        &mut self,
        node: Node,
        mutation_operator: Operator,
        value: bool,
    ) -> MutantId {
        if !self.context.is_in_loop_condition && self.is_pure(node) {
            return self.add_mutant(node, mutation_operator, &value.to_string());
        }
        let needs_parentheses = matches!(
            node.kind(),
            "ternary_expression" | "assignment_expression" | "switch_expression"
        ) || get_operator(node) == "||";
        let text = infix::parenthesise_if(self.get_text(node), needs_parentheses)
            + if value { " || true" } else { " && false" };
        let is_operand = node
            .parent()
            .is_some_and(|parent| parent.kind() == "binary_expression");
        self.add_mutant(
            node,
            mutation_operator,
            &infix::parenthesise_if(&text, is_operand),
        )
    }

    /// Whether evaluating `node` can neither throw nor have a side effect.
    fn is_pure(&self, node: Node) -> bool {
        syntax::descendants(node)
            .filter(Node::is_named)
            .all(|descendant| match descendant.kind() {
                "binary_expression" => !matches!(get_operator(descendant), "/" | "%"),
                "field_access" => self.scope.find_variable(descendant).is_some(),
                // Unboxing throws on null.
                "identifier" => {
                    let type_name = self.scope.infer_type_name(descendant);
                    let is_boxed = matches!(
                        type_name,
                        "Boolean"
                            | "Byte"
                            | "Short"
                            | "Character"
                            | "Integer"
                            | "Long"
                            | "Float"
                            | "Double"
                    );
                    !is_boxed && !type_name.is_empty()
                }
                "unary_expression" | "parenthesized_expression" | "this" | "true" | "false" => true,
                kind => kind.ends_with("_literal") || kind == "escape_sequence",
            })
    }

    pub(super) fn instrument_negation(&mut self, node: Node<'a>) {
        let Some(operand) = get_field(node, "operand") else {
            return;
        };
        if self.can_mutate(node) && !self.scope.affects_flow_analysis(node) {
            let mutant = self.add_mutant(node, Operator::Oru, self.get_text(operand));
            self.add_boolean_site(node, vec![mutant], [IDENTITY_TABLE, NEGATION_TABLE]);
        }
        self.instrument_expression(operand);
    }

    pub(super) fn instrument_logical(&mut self, binary: BinaryExpression<'a>, new_symbol: &str) {
        if self.can_mutate(binary.node) && !self.scope.affects_flow_analysis(binary.node) {
            let mutant = self.add_mutant(
                binary.node,
                Operator::Cor,
                &binary.format_with_operator(self.get_text(binary.node), new_symbol),
            );
            // The right operand is evaluated for one value of the left operand, and the mutant
            // inverts that value.
            let is_active_call = format!("{PROBE_CLASS}.chosen({mutant})");
            let (continue_test, short_circuit_prefix) = if new_symbol == "||" {
                ("!=", "")
            } else {
                ("==", "!")
            };
            let wrap = Wrap::new(
                binary.node.byte_range(),
                "((",
                format!("):{short_circuit_prefix}{is_active_call})"),
            );
            self.add_site(
                wrap.with_replacement(
                    binary.operator.byte_range(),
                    format!("){continue_test}{is_active_call}?("),
                ),
                vec![mutant],
            );
        }
        self.instrument_expression(binary.left);
        self.add_condition_probe(binary.right);
        self.instrument_expression(binary.right);
    }

    pub(super) fn add_comparison_mutants(
        &mut self,
        binary: BinaryExpression<'a>,
        replacement_symbols: &[&str],
    ) {
        let (node, symbol) = (binary.node, binary.operator.kind());
        let constant = operators::get_comparison_constant(symbol).unwrap_or_default();
        let [is_left_primitive, is_right_primitive] =
            [binary.left, binary.right].map(|operand| self.is_primitive_number(operand));
        if !matches!(symbol, "==" | "!=") || is_left_primitive || is_right_primitive {
            let format_replacement =
                |new_symbol: &&str| binary.format_with_operator(self.get_text(node), new_symbol);
            let replacements: Vec<String> =
                replacement_symbols.iter().map(format_replacement).collect();
            let mut mutants: Vec<_> = replacements
                .iter()
                .map(|text| self.add_mutant(node, Operator::Ror, text))
                .collect();
            mutants.push(self.add_boolean_mutant(node, Operator::Ror, constant));
            let truth_tables = [symbol]
                .iter()
                .chain(replacement_symbols)
                .map(|symbol| infix::get_truth_table(symbol))
                .collect::<Vec<_>>();
            self.add_binary_site(
                binary,
                choices::encode_truth_tables(
                    truth_tables
                        .into_iter()
                        .chain([choices::get_constant_table(constant)]),
                ),
                mutants,
            );
        } else {
            // References and booleans cannot be ordered.
            let mutants =
                [true, false].map(|value| self.add_boolean_mutant(node, Operator::Ror, value));
            self.add_boolean_site(
                node,
                mutants.into(),
                [
                    IDENTITY_TABLE,
                    choices::get_constant_table(true),
                    choices::get_constant_table(false),
                ],
            );
        }
    }

    /// `==` compares numeric values only if at least one operand is primitive.
    fn is_primitive_number(&self, operand: Node) -> bool {
        let operand = strip_parentheses(operand);
        let may_stay_boxed = matches!(
            operand.kind(),
            "update_expression" | "assignment_expression"
        );
        self.scope.infer_kind(operand).is_numeric()
            && !may_stay_boxed
            && !self
                .scope
                .infer_type_name(operand)
                .contains(char::is_uppercase)
    }
}
