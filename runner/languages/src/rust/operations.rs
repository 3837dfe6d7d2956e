//! Operator replacement mutants.

use faultlens_adapter::instrumentation_map::MutantId;
use faultlens_adapter::operators::{self, Operator};
use tree_sitter::Node;

use super::expressions::ExpressionRole;
use super::sites::{Instrumenter, SiteKind};
use crate::infix::{BinaryExpression, parenthesise_if, replace_operator_text};
use crate::rewrite::Wrap;
use crate::syntax::descendants;

impl Instrumenter<'_> {
    pub(crate) fn instrument_binary(&mut self, binary_node: Node) {
        let Some(
            binary @ BinaryExpression {
                left,
                operator,
                right,
                ..
            },
        ) = BinaryExpression::from_node(binary_node)
        else {
            return;
        };
        let symbol = operator.kind();
        match operators::get_binary_replacements(symbol).filter(|_| self.can_mutate(binary_node)) {
            Some((Operator::Cor, replacement_symbols)) => {
                self.add_logical_mutant(binary, replacement_symbols[0])
            }
            // Holding the left operand across an `await` could make the future `!Send`.
            Some(_) if descendants(right).any(|node| node.kind() == "await_expression") => {}
            Some((mutation_operator, replacement_symbols)) => {
                self.add_binary_mutants(binary, mutation_operator, replacement_symbols)
            }
            None => {}
        }
        let role = match symbol {
            "&&" => ExpressionRole::LogicalOperand(true),
            "||" => ExpressionRole::LogicalOperand(false),
            _ => ExpressionRole::Value,
        };
        self.instrument_expression(left, role);
        self.instrument_expression(right, role);
    }

    /// Each operand's temporaries are dropped at the same point as in the original.
    fn add_logical_mutant(&mut self, binary: BinaryExpression, new_symbol: &str) {
        let mutant = self.add_operator_mutant(binary, Operator::Cor, new_symbol);
        let continue_test = if new_symbol == "||" { "==" } else { "!=" };
        let operator_text =
            format!(";if __left{continue_test}(__faultlens::pick({mutant},1)==0){{");
        let wrap = Wrap::new(
            self.fragment.get_span(binary.node),
            "({let __left=",
            "}else{__left}})",
        );
        self.add_site(
            SiteKind::Value,
            wrap.with_replacement(self.fragment.get_span(binary.operator), operator_text),
        )
        .mutants
        .push(mutant);
    }

    /// Evaluates each operand once; a comparison only borrows them. The compiler rejects the
    /// operators that the types lack. The fallback for unordered types is to negate `==` or `!=`.
    fn add_binary_mutants(
        &mut self,
        binary: BinaryExpression,
        mutation_operator: Operator,
        replacement_symbols: &[&str],
    ) {
        let symbol = binary.operator.kind();
        let negation = [("==", "!="), ("!=", "==")]
            .into_iter()
            .find(|pair| pair.0 == symbol)
            .map(|pair| pair.1);
        let divides_by_zero = |new_symbol: &&str| {
            matches!(*new_symbol, "/" | "%") && self.fragment.get_text(binary.right) == "0"
        };
        let replacement_symbols: Vec<&str> = replacement_symbols
            .iter()
            .copied()
            .filter(|new_symbol| !divides_by_zero(new_symbol))
            .chain(negation)
            .collect();
        let mutants: Vec<_> = replacement_symbols
            .iter()
            .map(|new_symbol| self.add_operator_mutant(binary, mutation_operator, new_symbol))
            .collect();
        let symbols: String = [symbol]
            .iter()
            .chain(&replacement_symbols)
            .map(|symbol| format!("{symbol:2}"))
            .collect();
        let (bind_prefix, argument_prefix, use_prefix) = if mutation_operator == Operator::Ror {
            ("&", "", "*")
        } else {
            ("", "&", "")
        };
        let format_arm = |symbol: &str| format!("{use_prefix}__left {symbol} {use_prefix}__right");
        let after = format!(
            ")){{(__left,__right)=>match __faultlens::operands({},\"{symbols}\",{argument_prefix}__left,{argument_prefix}__right){{0=>{},",
            mutants[0],
            format_arm(symbol)
        );
        let wrap = Wrap::new(
            self.fragment.get_span(binary.node),
            format!("(match({bind_prefix}("),
            after,
        );
        let site = self.add_site(
            SiteKind::Value,
            wrap.with_replacement(
                self.fragment.get_span(binary.operator),
                format!("),{bind_prefix}("),
            ),
        );
        site.mutants = mutants;
        site.detail.arms = replacement_symbols.into_iter().map(format_arm).collect();
        site.detail.suffix = "}})";
        site.detail.has_fallback = negation.is_some();
    }

    /// After a cast, `<` would start the type's arguments.
    fn add_operator_mutant(
        &mut self,
        binary: BinaryExpression,
        mutation_operator: Operator,
        new_symbol: &str,
    ) -> MutantId {
        let mut text = binary.format_with_operator(self.fragment.get_text(binary.node), new_symbol);
        let is_trailing_cast = |node: Node| {
            node.kind() == "type_cast_expression" && node.end_byte() == binary.left.end_byte()
        };
        if matches!(new_symbol, "<" | "<<") && descendants(binary.left).any(is_trailing_cast) {
            let left = self.fragment.get_text(binary.left);
            text = text.replacen(left, &parenthesise_if(left, true), 1);
        }
        self.collector
            .add_mutant(self.fragment.get_span(binary.node), mutation_operator, text)
    }

    /// Replaces a compound assignment operator, such as `+=` by `-=`, or removes a negation.
    pub(crate) fn add_unary_or_update_mutant(&mut self, node: Node) {
        let (text, Some(copy)) = (
            self.fragment.get_text(node),
            self.fragment.format_on_one_line(node),
        ) else {
            return;
        };
        let operator = node.child_by_field_name("operator").or(node.child(0));
        let Some(operator) = operator.filter(|_| self.can_mutate(node)) else {
            return;
        };
        let replacement = match operator.kind() {
            "-" | "!" => Some((Operator::Oru, "")),
            symbol => operators::get_update_replacement(symbol),
        };
        if let Some((mutation_operator, new_symbol)) = replacement {
            let [text, arm] =
                [text, &copy].map(|text| replace_operator_text(node, text, operator, new_symbol));
            self.add_expression_mutants(node, mutation_operator, vec![(text, arm)]);
        }
    }
}
