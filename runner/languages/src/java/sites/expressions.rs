//! Walks expressions, and adds operator replacement mutants.

use faultlens_adapter::instrumentation_map::{BuildStatus, MutantId};
use faultlens_adapter::operators::{self, Operator};
use tree_sitter::Node;

use super::types::{TypeKind, Variable};
use super::{
    Instrumenter, PROBE_CLASS, choices, contains_kind, get_field, get_first_child, get_operator,
    literals,
};
use crate::infix::{self, BinaryExpression};
use crate::rewrite::Wrap;
use crate::syntax;

/// A longer array initialiser is a data table. Mutating each element would add little evidence, and
/// could exceed the JVM's method size limit.
const MAX_MUTATED_ARRAY_LENGTH: usize = 16;

impl<'a> Instrumenter<'a> {
    /// Walks an expression that is assigned to `target_type`, which is empty if unknown.
    pub(super) fn instrument_value(&mut self, node: Node<'a>, target_type: &'a str) {
        if node.kind() == "array_initializer" {
            return self.instrument_elements(node, target_type.trim_end_matches("[]"));
        }
        let may_narrow = matches!(
            TypeKind::from_type_name(target_type),
            TypeKind::NarrowInteger | TypeKind::Unknown
        ) && !matches!(
            self.scope.infer_kind(node),
            TypeKind::Boolean | TypeKind::String
        ) && !(node.kind() == "character_literal"
            && target_type != "byte"
            && target_type != "short");
        if node.kind() == "ternary_expression" && !self.scope.may_be_constant(node) {
            self.walk_nested(|instrumenter| {
                instrumenter.instrument_ternary(node, TypeKind::from_type_name(target_type))
            });
        } else if !(may_narrow && self.scope.may_be_constant(node)) {
            self.instrument_expression(node);
        }
    }

    /// `target_type` is the type of the innermost elements.
    fn instrument_elements(&mut self, array: Node<'a>, target_type: &'a str) {
        let is_table = syntax::descendants(array)
            .filter(|token| token.kind() == ",")
            .count()
            >= MAX_MUTATED_ARRAY_LENGTH;
        for element in syntax::list_children(array) {
            if !is_table || contains_kind(element, &["class_body", "lambda_expression"]) {
                self.walk_nested(|instrumenter| {
                    instrumenter.instrument_value(element, target_type)
                });
            }
        }
    }

    /// Walks an expression whose value is discarded.
    pub(super) fn instrument_discarded_expression(&mut self, node: Node<'a>) {
        self.add_update_mutant(node, true);
        self.instrument_operands(node);
    }

    pub(super) fn instrument_expression(&mut self, node: Node<'a>) {
        self.walk_nested(|instrumenter| match node.kind() {
            _ if literals::is_mutable_literal(node) => instrumenter.add_literal_mutants(node),
            "binary_expression" => BinaryExpression::from_node(node)
                .into_iter()
                .for_each(|binary| instrumenter.instrument_binary(binary)),
            "unary_expression" if get_operator(node) == "!" => {
                instrumenter.instrument_negation(node)
            }
            "unary_expression" => instrumenter.instrument_unary(node),
            "ternary_expression" => instrumenter.instrument_ternary(node, TypeKind::Unknown),
            "switch_expression" => instrumenter.instrument_switch(node, true),
            "lambda_expression" => instrumenter.instrument_lambda(node),
            "class_body" => instrumenter.instrument_anonymous_class(node),
            "annotation" | "annotated_type" | "generic_type" | "type_arguments" => {}
            _ => {
                instrumenter.add_update_mutant(node, false);
                instrumenter.instrument_operands(node);
            }
        });
    }

    fn instrument_operands(&mut self, node: Node<'a>) {
        for child in syntax::list_children(node) {
            if child.kind() == "array_initializer" {
                let element = get_field(node, "type").map_or("", |element| self.get_text(element));
                self.instrument_elements(child, element);
            } else if get_operator(node) == "=" && get_field(node, "right") == Some(child) {
                self.instrument_value(
                    child,
                    get_field(node, "left").map_or("", |target| self.scope.infer_type_name(target)),
                );
            } else {
                self.instrument_expression(child);
            }
        }
    }

    /// A constant in one branch takes the type of the other branch, if that is narrower.
    fn instrument_ternary(&mut self, node: Node<'a>, target_kind: TypeKind) {
        let [Some(condition), Some(consequence), Some(alternative)] =
            ["condition", "consequence", "alternative"].map(|name| get_field(node, name))
        else {
            return;
        };
        self.instrument_predicate(condition);
        for (branch, other_branch) in [(consequence, alternative), (alternative, consequence)] {
            let is_wide = target_kind != TypeKind::NarrowInteger
                && self.scope.infer_kind(other_branch) == TypeKind::Number;
            self.instrument_value(branch, if is_wide { "int" } else { "" });
        }
    }

    fn instrument_lambda(&mut self, node: Node<'a>) {
        let Some((parameters, body)) = get_field(node, "parameters").zip(get_field(node, "body"))
        else {
            return;
        };
        self.context.return_type = None;
        if parameters.kind() == "formal_parameters" {
            self.declare_parameters(parameters, false);
        } else {
            for name in syntax::descendants(parameters).filter(|name| name.kind() == "identifier") {
                let name = self.get_text(name);
                self.scope.variables.push(Variable {
                    name,
                    type_name: "",
                    is_field: false,
                    is_blank: false,
                    is_constant: false,
                });
            }
        }
        match body.kind() {
            "block" => self.instrument_statement(body),
            // The body may serve as a statement or as a value, so it cannot be wrapped.
            "assignment_expression" | "update_expression" => self.instrument_operands(body),
            _ => self.instrument_value(body, ""),
        }
    }

    fn instrument_binary(&mut self, binary: BinaryExpression<'a>) {
        let Some((mutation_operator, replacement_symbols)) =
            operators::get_binary_replacements(binary.operator.kind())
        else {
            return;
        };
        if mutation_operator == Operator::Cor {
            return self.instrument_logical(binary, replacement_symbols[0]);
        }
        let result_kind = if binary.operator.kind() == "+" {
            self.scope.infer_kind(binary.node)
        } else {
            TypeKind::Number
        };
        // Equal constant strings are interned, which a program can observe with `==`.
        if result_kind != TypeKind::Number && self.scope.may_be_constant(binary.node) {
            return;
        }
        if mutation_operator == Operator::Ror && self.can_mutate(binary.node) {
            self.add_comparison_mutants(binary, replacement_symbols);
        } else if result_kind != TypeKind::String && self.can_mutate(binary.node) {
            let text = self.get_text(binary.node);
            let mutants: Vec<_> = replacement_symbols
                .iter()
                .map(|new_symbol| {
                    self.add_mutant(
                        binary.node,
                        mutation_operator,
                        &binary.format_with_operator(text, new_symbol),
                    )
                })
                .collect();
            if result_kind == TypeKind::Unknown {
                mutants.iter().for_each(|mutant| {
                    self.collector.instrumentation_map.mutants[mutant.index()].build_status =
                        BuildStatus::Unconfirmed
                });
            }
            let choices = choices::encode_operations(
                [binary.operator.kind()]
                    .iter()
                    .chain(replacement_symbols)
                    .copied(),
            );
            self.add_binary_site(binary, choices, mutants);
        }
        self.instrument_expression(binary.left);
        self.instrument_expression(binary.right);
    }

    /// Adds a site that passes both operands to a method of the runtime.
    pub(super) fn add_binary_site(
        &mut self,
        binary: BinaryExpression,
        choices: u32,
        mutants: Vec<MutantId>,
    ) {
        let method = choices::get_shortcut_method(binary.operator.kind());
        let wrap = Wrap::new(
            binary.node.byte_range(),
            format!("{method}({},{choices},", mutants[0]),
            ")",
        );
        self.add_site(
            wrap.with_replacement(binary.operator.byte_range(), ","),
            mutants,
        );
    }

    /// `-x` and `~x` become `+x`, which has the same type.
    fn instrument_unary(&mut self, node: Node<'a>) {
        let Some((sign, operand)) = get_field(node, "operator").zip(get_field(node, "operand"))
        else {
            return;
        };
        if sign.kind() != "+" && self.can_mutate(node) {
            let follows_cast = node
                .parent()
                .is_some_and(|parent| parent.kind() == "cast_expression");
            let text = infix::parenthesise_if(
                &infix::replace_operator_text(node, self.get_text(node), sign, "+"),
                follows_cast,
            );
            let mutant = self.add_mutant(node, Operator::Oru, &text);
            let choices = choices::encode_operations([
                if sign.kind() == "-" {
                    "negate"
                } else {
                    "invert"
                },
                "keep",
            ]);
            let wrap = Wrap::new(
                node.byte_range(),
                format!("{PROBE_CLASS}.operate({mutant},{choices},"),
                ",0)",
            );
            self.add_site(wrap.with_replacement(sign.byte_range(), ""), vec![mutant]);
        }
        self.instrument_expression(operand);
    }

    /// Replaces an increment or compound assignment operator, such as `-=` by `+=`. The site holds
    /// a mutated copy beside the original.
    fn add_update_mutant(&mut self, node: Node<'a>, is_statement: bool) {
        let operator_token = match node.kind() {
            "assignment_expression" => get_field(node, "operator"),
            "update_expression" => node
                .children(&mut node.walk())
                .find(|child| !child.is_named()),
            _ => None,
        };
        let Some((operator_token, (mutation_operator, new_symbol))) =
            operator_token.and_then(|operator_token| {
                Some((
                    operator_token,
                    operators::get_update_replacement(operator_token.kind())?,
                ))
            })
        else {
            return;
        };
        let text = self.get_text(node);
        let may_concatenate = operator_token.kind() == "+="
            && !get_first_child(node)
                .is_some_and(|target| self.scope.infer_kind(target).is_numeric());
        let can_copy = !text.contains(['\n', '\r'])
            && !contains_kind(
                node,
                &["class_body", "lambda_expression", "switch_expression"],
            );
        if can_copy && !may_concatenate && self.can_mutate(node) {
            let copy = infix::replace_operator_text(node, text, operator_token, new_symbol);
            let mutant = self.add_mutant(node, mutation_operator, &copy);
            let discard = if is_statement {
                format!("{PROBE_CLASS}.discard")
            } else {
                String::new()
            };
            self.wrap_node(
                node,
                format!("{discard}({PROBE_CLASS}.chosen({mutant})?({copy}):("),
                "))",
                vec![mutant],
            );
        }
    }
}
