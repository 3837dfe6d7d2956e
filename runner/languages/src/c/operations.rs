//! Operator replacement mutants.

use faultlens_adapter::instrumentation_map::MutantId;
use faultlens_adapter::operators::{self, Operator};
use tree_sitter::Node;

use super::expressions::ExpressionRole;
use super::sites::Instrumenter;
use crate::infix::{BinaryExpression, get_truth_table, replace_operator_text};
use crate::rewrite::Wrap;

impl Instrumenter<'_> {
    pub(crate) fn instrument_binary(&mut self, node: Node, is_grouping_reliable: bool) {
        let Some(binary) = BinaryExpression::from_node(node) else {
            return;
        };
        let symbol = binary.operator.kind();
        if let Some((mutation_operator, replacement_symbols)) =
            operators::get_binary_replacements(symbol)
                .filter(|_| is_grouping_reliable && self.can_mutate(node))
        {
            match mutation_operator {
                Operator::Cor => self.add_logical_mutant(binary, replacement_symbols[0]),
                Operator::Ror => self.add_comparison_mutants(binary, replacement_symbols),
                _ => self.add_arithmetic_mutants(binary, mutation_operator, replacement_symbols),
            }
        }
        let role = match symbol {
            "&&" => ExpressionRole::LogicalOperand(true),
            "||" => ExpressionRole::LogicalOperand(false),
            _ => ExpressionRole::Value,
        };
        self.instrument_subexpression(binary.left, role, false, is_grouping_reliable);
        let get_line_number = |node| self.file.source.get_position(self.get_span(node).start).0;
        if is_grouping_reliable
            && role != ExpressionRole::Value
            && get_line_number(binary.right) > get_line_number(binary.left)
        {
            self.add_condition_probe(binary.right);
        }
        self.instrument_subexpression(binary.right, role, false, is_grouping_reliable);
    }

    fn add_logical_mutant(&mut self, binary: BinaryExpression, new_symbol: &str) {
        let mutant = self.add_operator_mutant(binary, Operator::Cor, new_symbol);
        let continue_test = if new_symbol == "||" { "!=" } else { "==" };
        let operator_text = format!(");flens_left{continue_test}FLENS_CHOSEN({mutant})?!!(");
        let wrap = Wrap::new(
            self.get_span(binary.node),
            "({int flens_left=!!(",
            "):flens_left;})",
        );
        self.collector.add_site(
            wrap.with_replacement(self.get_span(binary.operator), operator_text),
            vec![mutant],
        );
    }

    /// Ordering a pointer against null is meaningless, so `==` and `!=` also get their negation.
    fn add_comparison_mutants(&mut self, binary: BinaryExpression, replacement_symbols: &[&str]) {
        let negation = match binary.operator.kind() {
            "==" => Some("!="),
            "!=" => Some("=="),
            _ => None,
        };
        let symbols: Vec<&str> = replacement_symbols
            .iter()
            .copied()
            .chain(negation)
            .collect();
        let mutants: Vec<_> = symbols
            .iter()
            .map(|new_symbol| self.add_operator_mutant(binary, Operator::Ror, new_symbol))
            .collect();
        let truth_tables = symbols.iter().rev().fold(0, |truth_tables, symbol| {
            truth_tables << 4 | get_truth_table(symbol)
        });
        let pointer_validity_mask = if negation.is_some() { 0b100 } else { 0b011 };
        self.add_binary_site(
            binary,
            mutants,
            "FLENS_COMPARE",
            &format!("3,{pointer_validity_mask},{truth_tables}"),
        );
    }

    fn add_arithmetic_mutants(
        &mut self,
        binary: BinaryExpression,
        mutation_operator: Operator,
        replacement_symbols: &[&str],
    ) {
        let mutants = replacement_symbols
            .iter()
            .map(|new_symbol| self.add_operator_mutant(binary, mutation_operator, new_symbol))
            .collect();
        let operator_codes: String = [binary.operator.kind()]
            .iter()
            .chain(replacement_symbols)
            .map(|symbol| &symbol[..1])
            .collect();
        self.add_binary_site(
            binary,
            mutants,
            "FLENS_ARITHMETIC",
            &format!("\"{operator_codes}\""),
        );
    }

    /// Adds a site that evaluates each operand once, and passes both to `runtime_macro`.
    /// `1 ? x : 0` converts an operand as an operation does, even if it is an array or a bit-field.
    fn add_binary_site(
        &mut self,
        binary: BinaryExpression,
        mutants: Vec<MutantId>,
        runtime_macro: &str,
        arguments: &str,
    ) {
        let (first_mutant, mutant_count, symbol) =
            (mutants[0], mutants.len(), binary.operator.kind());
        let (left, right) = (
            format!("flens_l{first_mutant}"),
            format!("flens_r{first_mutant}"),
        );
        let after = format!(
            "):0;{runtime_macro}({first_mutant},{mutant_count},{arguments},{left},{symbol},{right});}})"
        );
        let wrap = Wrap::new(
            self.get_span(binary.node),
            format!("({{__auto_type {left}=1?("),
            after,
        );
        self.add_type_dependent_site(
            wrap.with_replacement(
                self.get_span(binary.operator),
                format!("):0;__auto_type {right}=1?("),
            ),
            mutants,
        );
    }

    fn add_operator_mutant(
        &mut self,
        binary: BinaryExpression,
        mutation_operator: Operator,
        new_symbol: &str,
    ) -> MutantId {
        self.add_mutant(
            binary.node,
            mutation_operator,
            &binary.format_with_operator(self.get_text(binary.node), new_symbol),
        )
    }

    /// Replaces a unary, increment or compound assignment operator, such as `-=` by `+=`.
    pub(crate) fn add_unary_or_update_mutant(&mut self, node: Node) {
        let Some(operator) = node.child_by_field_name("operator") else {
            return;
        };
        let replacement = match (node.kind(), operator.kind()) {
            ("unary_expression", "-") => Some((Operator::Oru, "+")),
            ("unary_expression", "~") => Some((Operator::Oru, "-")),
            ("unary_expression", "!") => Some((Operator::Oru, "!!")),
            (_, symbol) => operators::get_update_replacement(symbol),
        };
        if let Some((mutation_operator, new_symbol)) = replacement.filter(|_| self.can_mutate(node))
        {
            let mutant = self.add_mutant(
                node,
                mutation_operator,
                &replace_operator_text(node, self.get_text(node), operator, new_symbol),
            );
            let before = format!(
                "(FLENS_CHOSEN({mutant})?({}):(",
                self.format_copy(node, Some((operator, new_symbol)))
            );
            self.collector
                .add_site(Wrap::new(self.get_span(node), before, "))"), vec![mutant]);
        }
    }
}
