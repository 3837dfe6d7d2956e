//! Instruments statements with line probes, and with mutants that delete a statement or a `match`
//! arm.

use faultlens_adapter::operators::Operator;
use tree_sitter::Node;

use super::attributes;
use super::expressions::{EXPRESSION_MACROS, ExpressionRole};
use super::items::get_macro_name;
use super::sites::{Instrumenter, SiteKind};
use crate::rewrite::Wrap;
use crate::syntax::list_children;

/// A function whose name contains one of these is assumed never to return.
const DIVERGING_NAME_PARTS: [&str; 6] = [
    "exit",
    "abort",
    "panic",
    "unreachable",
    "resume_unwind",
    "alloc_error",
];

impl Instrumenter<'_> {
    pub(crate) fn instrument_block(&mut self, block: Node) {
        let child_nodes = list_children(block);
        // Next to a syntax error, the parser may be wrong about where statements start.
        if child_nodes.iter().any(Node::is_error) {
            return;
        }
        let is_statement = |node: &Node| {
            let kind = node.kind();
            !kind.ends_with("_item")
                && !matches!(
                    kind,
                    "label"
                        | "empty_statement"
                        | "use_declaration"
                        | "extern_crate_declaration"
                        | "macro_definition"
                )
        };
        for statement in child_nodes.into_iter().filter(is_statement) {
            self.walk_with_attributes(statement, |instrumenter| {
                instrumenter.instrument_statement(statement)
            });
        }
    }

    /// Every iteration must pass a probe, which counts the steps, so an empty body gets one too.
    pub(crate) fn instrument_loop_body(&mut self, body: Node) {
        if let Some(opening_brace) = body.child(0).filter(|_| list_children(body).is_empty()) {
            let probe = self.create_line_probe(body);
            self.add_site(
                SiteKind::Probe,
                Wrap::new(self.fragment.get_span(opening_brace), "", probe),
            );
        }
        self.instrument_block(body);
    }

    /// Instruments an expression that needs its own line probe, such as the body of an arm or a
    /// closure.
    pub(crate) fn instrument_with_probe(&mut self, node: Node) {
        if node.kind() != "block" || list_children(node).is_empty() {
            let before = format!("{{{}", self.create_line_probe(node));
            self.add_site(
                SiteKind::Probe,
                Wrap::new(self.fragment.get_span(node), before, "}"),
            );
        }
        self.instrument_expression(node, ExpressionRole::Value);
    }

    fn instrument_statement(&mut self, statement: Node) {
        // The probe copies the statement's `cfg` attributes, so both are compiled or neither.
        let statement_attributes = attributes::list_attributes(statement);
        let cfg_attributes = statement_attributes
            .iter()
            .filter(|node| attributes::is_cfg_attribute(self.fragment.get_bytes(**node)));
        let cfg_attributes: String = cfg_attributes
            .filter_map(|node| self.fragment.format_on_one_line(*node))
            .collect();
        let span = self
            .fragment
            .get_span(*statement_attributes.first().unwrap_or(&statement))
            .start..self.fragment.get_span(statement).end;
        let probe = cfg_attributes + &self.create_line_probe(statement);
        self.add_site(SiteKind::Probe, Wrap::new(span, probe, ""));

        let get_field = |name| statement.child_by_field_name(name);
        match statement.kind() {
            "let_declaration" => match get_field("value") {
                Some(value) => {
                    if let Some(else_block) = get_field("alternative") {
                        self.instrument_let_else(statement, else_block);
                        self.instrument_block(else_block);
                    }
                    self.instrument_expression(value, ExpressionRole::Value);
                }
                None => self.uninitialised_locals.extend(
                    get_field("pattern").map(|name| self.fragment.get_text(name).to_owned()),
                ),
            },
            "expression_statement" => {
                for expression in list_children(statement) {
                    self.add_deletion_mutant(statement, expression);
                    self.instrument_expression(expression, ExpressionRole::Value);
                }
            }
            _ => self.instrument_expression(statement, ExpressionRole::Value),
        }
    }

    /// The statement stays in the mutant's source, behind `if false`, because types may be inferred from it.
    fn add_deletion_mutant(&mut self, statement: Node, expression: Node) {
        let get_field_text = |name| {
            expression
                .child_by_field_name(name)
                .map_or("", |node| self.fragment.get_text(node))
        };
        let kind = match expression.kind() {
            "assignment_expression"
                if !self.uninitialised_locals.contains(get_field_text("left"))
                    && get_field_text("left") != "_" =>
            {
                SiteKind::ControlFlow
            }
            "call_expression"
                if !DIVERGING_NAME_PARTS
                    .iter()
                    .any(|name_part| get_field_text("function").contains(name_part)) =>
            {
                SiteKind::Value
            }
            "macro_invocation"
                if EXPRESSION_MACROS.contains(&get_macro_name(self.fragment, expression)) =>
            {
                SiteKind::Value
            }
            "compound_assignment_expr" | "try_expression" | "await_expression" => SiteKind::Value,
            _ => return,
        };
        if self.can_mutate(statement) {
            let span = self.fragment.get_span(statement);
            let mutant = self.collector.add_mutant(
                span.clone(),
                Operator::Std,
                format!("if false {{ {} }}", self.fragment.get_text(statement)),
            );
            let wrap = Wrap::new(span, format!("if __faultlens::pick({mutant},1)==0{{"), "};");
            self.add_site(kind, wrap).mutants.push(mutant);
        }
    }

    /// An arm can be deleted if a later arm matches every value.
    pub(crate) fn instrument_match_arms(&mut self, body: Node) {
        let arms: Vec<Node> = list_children(body)
            .into_iter()
            .filter(|node| node.kind() == "match_arm")
            .collect();
        let get_pattern_text = |arm: &Node| {
            arm.child_by_field_name("pattern")
                .map_or("", |pattern| self.fragment.get_text(pattern))
        };
        let is_catch_all = |text: &str| {
            !matches!(text, "true" | "false")
                && text
                    .chars()
                    .all(|character| character == '_' || character.is_lowercase())
        };
        let catch_all_index = arms
            .iter()
            .position(|arm| is_catch_all(get_pattern_text(arm)))
            .unwrap_or(0);
        for (index, arm) in arms.into_iter().enumerate() {
            let (Some(pattern), Some(value)) = (
                arm.child_by_field_name("pattern"),
                arm.child_by_field_name("value"),
            ) else {
                continue;
            };
            self.walk_with_attributes(arm, |instrumenter| {
                match pattern.child_by_field_name("condition") {
                    Some(guard) => instrumenter.instrument_guard(guard),
                    None if index < catch_all_index && instrumenter.can_mutate(pattern) => {
                        let span = instrumenter.fragment.get_span(pattern);
                        let mutant = instrumenter.collector.add_mutant(
                            span.clone(),
                            Operator::Std,
                            format!("{} if false", instrumenter.fragment.get_text(pattern)),
                        );
                        instrumenter
                            .add_site(
                                SiteKind::Value,
                                Wrap::new(
                                    span,
                                    "",
                                    format!(" if __faultlens::pick({mutant},1)==0 "),
                                ),
                            )
                            .mutants
                            .push(mutant);
                    }
                    None => {}
                }
                instrumenter.instrument_with_probe(value);
            });
        }
    }
}
