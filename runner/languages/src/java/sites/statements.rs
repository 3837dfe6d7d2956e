//! Instruments statements with line probes, step counters and statement replacement mutants.

use faultlens_adapter::operators::Operator;
use tree_sitter::Node;

use super::classes::{is_class, list_declarators};
use super::types::{TypeKind, get_default_value};
use super::{
    Instrumenter, PROBE_CLASS, contains_kind, get_field, get_first_child, get_operator,
    strip_parentheses,
};
use crate::syntax;

const CALL_KINDS: &[&str] = &["method_invocation", "object_creation_expression"];

impl<'a> Instrumenter<'a> {
    pub(super) fn instrument_statement(&mut self, node: Node<'a>) {
        let needs_probe = match node.kind() {
            "local_variable_declaration" => list_declarators(node)
                .iter()
                .any(|declarator| get_field(*declarator, "value").is_some()),
            "do_statement" | "try_statement" => false,
            kind => kind.ends_with("_statement") || kind == "switch_expression",
        };
        // A probe between a label and its loop would become the labelled statement.
        if needs_probe
            && node
                .parent()
                .is_none_or(|parent| parent.kind() != "labeled_statement")
        {
            let probe = self.create_line_probe(node);
            self.wrap_node(node, format!("{probe};"), "", Vec::new());
        }
        match node.kind() {
            "local_variable_declaration" => self.instrument_local_declaration(node),
            _ => self.walk_nested(|instrumenter| instrumenter.walk_statement(node)),
        }
    }

    fn walk_statement(&mut self, node: Node<'a>) {
        let iter_field = |name| get_field(node, name).into_iter();
        let list_fields = |name| {
            node.children_by_field_name(name, &mut node.walk())
                .collect::<Vec<_>>()
        };
        match node.kind() {
            "block" | "constructor_body" | "labeled_statement" | "finally_clause" => {
                syntax::list_children(node)
                    .into_iter()
                    .for_each(|child| self.instrument_statement(child));
            }
            "if_statement" => {
                iter_field("condition")
                    .filter_map(get_first_child)
                    .for_each(|condition| self.instrument_predicate(condition));
                iter_field("consequence")
                    .chain(iter_field("alternative"))
                    .for_each(|branch| self.instrument_body(branch, ""));
            }
            "while_statement" | "do_statement" => {
                self.instrument_loop(node, get_field(node, "condition").and_then(get_first_child))
            }
            "for_statement" => {
                for initialiser in list_fields("init") {
                    match initialiser.kind() {
                        "local_variable_declaration" => {
                            self.instrument_local_declaration(initialiser)
                        }
                        _ => self.instrument_discarded_expression(initialiser),
                    }
                }
                list_fields("update")
                    .into_iter()
                    .for_each(|update| self.instrument_discarded_expression(update));
                self.instrument_loop(node, get_field(node, "condition"));
            }
            "enhanced_for_statement" => {
                iter_field("value").for_each(|value| self.instrument_expression(value));
                self.declare_variable(node, node);
                self.instrument_loop(node, None);
            }
            "try_statement" | "try_with_resources_statement" => self.instrument_try(node),
            "catch_clause" => {
                get_first_child(node)
                    .into_iter()
                    .for_each(|catch_parameter| {
                        self.declare_variable(catch_parameter, catch_parameter)
                    });
                iter_field("body").for_each(|body| self.instrument_statement(body));
            }
            "synchronized_statement" => {
                get_first_child(node)
                    .into_iter()
                    .for_each(|lock| self.instrument_expression(lock));
                iter_field("body").for_each(|body| self.instrument_statement(body));
            }
            "switch_expression" => self.instrument_switch(node, false),
            "expression_statement" => get_first_child(node)
                .into_iter()
                .for_each(|expression| self.instrument_expression_statement(node, expression)),
            "return_statement" => get_first_child(node)
                .into_iter()
                .for_each(|value| self.instrument_return(node, value)),
            "throw_statement" => self.instrument_throw(node),
            "yield_statement" => get_first_child(node)
                .into_iter()
                .for_each(|value| self.instrument_value(value, "")),
            "explicit_constructor_invocation" => self.instrument_constructor_call(node),
            _ if is_class(node) => self.instrument_named_class(node),
            _ => {}
        }
    }

    /// Wraps a branch or a loop's body in braces, to hold `prologue` and its probes.
    fn instrument_body(&mut self, node: Node<'a>, prologue: &str) {
        self.wrap_node(node, format!("{{{prologue}"), "}", Vec::new());
        self.instrument_statement(node);
    }

    fn instrument_loop(&mut self, node: Node<'a>, condition: Option<Node<'a>>) {
        self.walk_nested(|instrumenter| {
            instrumenter.context.is_in_loop_condition = true;
            condition
                .into_iter()
                .for_each(|condition| instrumenter.instrument_predicate(condition));
        });
        get_field(node, "body")
            .into_iter()
            .for_each(|body| self.instrument_body(body, &format!("{PROBE_CLASS}.step();")));
    }

    fn instrument_try(&mut self, node: Node<'a>) {
        let mut handlers = syntax::list_children(node);
        handlers.retain(|child| child.kind().ends_with("_clause"));
        self.walk_nested(|instrumenter| {
            instrumenter.context.is_in_try_with_catch |= handlers
                .iter()
                .any(|handler| handler.kind() == "catch_clause");
            for resource in get_field(node, "resources")
                .into_iter()
                .flat_map(syntax::list_children)
            {
                get_field(resource, "value")
                    .into_iter()
                    .for_each(|value| instrumenter.instrument_expression(value));
                instrumenter.declare_variable(resource, resource);
            }
            get_field(node, "body")
                .into_iter()
                .for_each(|body| instrumenter.instrument_statement(body));
        });
        handlers
            .into_iter()
            .for_each(|handler| self.instrument_statement(handler));
    }

    pub(super) fn instrument_switch(&mut self, node: Node<'a>, has_value: bool) {
        get_field(node, "condition")
            .into_iter()
            .for_each(|selector| self.instrument_expression(selector));
        for case in get_field(node, "body")
            .into_iter()
            .flat_map(syntax::list_children)
        {
            for child in syntax::list_children(case) {
                if child.kind() == "switch_label" {
                    let guard = syntax::list_children(child).pop();
                    let guard = guard.filter(|last| last.kind() == "guard");
                    if let Some(condition) = guard.and_then(get_first_child) {
                        self.instrument_predicate(condition);
                    }
                } else if case.kind() != "switch_rule" {
                    self.instrument_statement(child);
                } else if has_value && child.kind() == "expression_statement" {
                    let probe = self.create_line_probe(child);
                    self.wrap_node(child, format!("{{{probe};yield "), "}", Vec::new());
                    get_first_child(child)
                        .into_iter()
                        .for_each(|value| self.instrument_value(value, ""));
                } else {
                    self.instrument_body(child, "");
                }
            }
        }
    }

    fn instrument_local_declaration(&mut self, node: Node<'a>) {
        for declarator in list_declarators(node) {
            self.declare_variable(node, declarator);
            let is_constant = self
                .scope
                .variables
                .last()
                .is_some_and(|variable| variable.is_constant);
            if let Some(value) = get_field(declarator, "value").filter(|_| !is_constant) {
                self.instrument_value(value, self.get_declared_type(node, declarator));
            }
        }
    }

    /// The probe goes into an argument, so that the line is covered even if the call throws.
    fn instrument_constructor_call(&mut self, node: Node<'a>) {
        let Some(arguments) = get_field(node, "arguments") else {
            return;
        };
        let probe = self.create_line_probe(node);
        // Unless the probe is in the first argument, an exception can end the constructor before
        // it.
        if get_first_child(arguments).is_some_and(|argument| argument.kind() != "identifier") {
            self.collector.mark_build_time_function();
        }
        match syntax::list_children(arguments)
            .into_iter()
            .find(|argument| argument.kind() == "identifier")
        {
            Some(name) => self.wrap_node(
                name,
                format!("({probe}?{}:", self.get_text(name)),
                ")",
                Vec::new(),
            ),
            None => self.wrap_node(node, "", format!("{probe};"), Vec::new()),
        }
        self.instrument_expression(arguments);
    }

    fn instrument_expression_statement(&mut self, node: Node<'a>, expression: Node<'a>) {
        if expression.kind() == "switch_expression" {
            return self.instrument_switch(expression, false);
        }
        // A constructor invocation after other statements can be neither deleted nor wrapped.
        if get_field(expression, "name")
            .is_some_and(|name| matches!(self.get_text(name), "super" | "this"))
        {
            return self.instrument_expression(expression);
        }
        if self.can_mutate(node) && !self.scope.assigns_blank_variable(expression) {
            let mutant = self.add_mutant(node, Operator::Std, &self.format_replacement(node, "{}"));
            self.wrap_node(
                node,
                format!("if(!{PROBE_CLASS}.chosen({mutant}))"),
                "",
                vec![mutant],
            );
        } else if let Some((target, value)) =
            get_field(expression, "left").zip(get_field(expression, "right"))
        {
            // Definite assignment needs the statement, so the mutant assigns the type's default
            // value.
            let variable = self.scope.find_variable(target).filter(|_| {
                get_operator(expression) == "=" && !self.scope.assigns_blank_variable(value)
            });
            let is_on_one_line = !self.get_text(target).contains(['\n', '\r']);
            let default_literal = variable.map(|variable| get_default_value(variable.type_name));
            if let Some(default_literal) =
                default_literal.filter(|_| is_on_one_line && !is_literal(value))
            {
                self.add_statement_mutant(
                    node,
                    Operator::Std,
                    &format!("{} = {default_literal};", self.get_text(target)),
                );
            }
        }
        self.instrument_discarded_expression(expression);
    }

    fn instrument_return(&mut self, node: Node<'a>, value: Node<'a>) {
        let return_type = self.context.return_type.unwrap_or_default();
        if return_type == "boolean" {
            return self.instrument_condition(value, Operator::Rvr);
        }
        if !return_type.is_empty() && !self.scope.assigns_blank_variable(value) {
            let default_literal = get_default_value(return_type);
            let has_literal_mutants = is_literal(value)
                && TypeKind::from_type_name(return_type) != TypeKind::NarrowInteger;
            if !has_literal_mutants && self.get_text(value) != default_literal {
                self.add_statement_mutant(
                    node,
                    Operator::Rvr,
                    &format!("return {default_literal};"),
                );
            }
        }
        self.instrument_value(value, return_type);
    }

    /// Replaces a top-level `throw` by a `return`, because its method may have nothing else to
    /// mutate.
    fn instrument_throw(&mut self, node: Node<'a>) {
        let block_parent = node.parent().and_then(|block| block.parent());
        if let Some(return_type) = self.context.return_type.filter(|_| {
            block_parent.is_some_and(|block_parent| block_parent.kind() == "method_declaration")
        }) {
            let return_text = if return_type == "void" {
                "return;".to_owned()
            } else {
                format!("return {};", get_default_value(return_type))
            };
            self.add_statement_mutant(node, Operator::Rvr, &return_text);
        }
        get_first_child(node)
            .into_iter()
            .for_each(|exception| self.instrument_expression(exception));
    }

    fn add_statement_mutant(&mut self, node: Node, operator: Operator, replacement: &str) {
        if self.can_mutate(node) {
            let mutant =
                self.add_mutant(node, operator, &self.format_replacement(node, replacement));
            self.wrap_node(
                node,
                format!("if({PROBE_CLASS}.chosen({mutant})){replacement}else "),
                "",
                vec![mutant],
            );
        }
    }

    /// `replacement`, with `node` as dead code if a `catch` of a checked exception may need a call
    /// in it.
    fn format_replacement(&self, node: Node, replacement: &str) -> String {
        match self.context.is_in_try_with_catch && contains_kind(node, CALL_KINDS) {
            true if replacement == "{}" => format!("{{ if (false) {} }}", self.get_text(node)),
            true => format!("{{ if (true) {replacement} else {} }}", self.get_text(node)),
            false => replacement.to_owned(),
        }
    }
}

fn is_literal(node: Node) -> bool {
    let kind = strip_parentheses(node).kind();
    kind.ends_with("_literal") && kind != "class_literal" || kind == "true" || kind == "false"
}
