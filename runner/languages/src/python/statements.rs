//! Instruments statements: line probes, deletion, return values, loops and definitions.

use std::collections::BTreeSet;

use faultlens_adapter::instrumentation_map::CodeMetrics;
use faultlens_adapter::operators::Operator;
use tree_sitter::Node;

use super::build_time::{find_entry_line, is_generator};
use super::sites::{Instrumenter, binds_or_yields};
use crate::rewrite::Wrap;
use crate::syntax::{count_tokens, descendants, list_children};

/// Names in conditions that test how the module is loaded. Those conditions are not instrumented.
const LOAD_GUARD_NAMES: [&str; 3] = ["TYPE_CHECKING", "__name__", "version_info"];

fn get_field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

impl Instrumenter<'_> {
    pub(crate) fn instrument_block(&mut self, block: Node) {
        list_children(block)
            .into_iter()
            .for_each(|statement| self.instrument_statement(statement));
    }

    pub(crate) fn instrument_statement(&mut self, node: Node) {
        match node.kind() {
            "function_definition" => self.instrument_function(node, &[]),
            "class_definition" => self.instrument_class(node),
            "decorated_definition" => match get_field(node, "definition") {
                Some(class) if class.kind() == "class_definition" => self.instrument_class(class),
                Some(function) => self.instrument_function(function, &list_children(node)),
                None => {}
            },
            "if_statement" | "elif_clause" | "while_statement" | "for_statement"
            | "with_statement" | "match_statement" | "if_clause" => {
                self.instrument_header(node);
                self.instrument_clauses(node);
            }
            "try_statement"
            | "else_clause"
            | "except_clause"
            | "except_group_clause"
            | "finally_clause"
            | "case_clause" => self.instrument_clauses(node),
            "expression_statement"
            | "return_statement"
            | "raise_statement"
            | "delete_statement"
            | "assert_statement"
            | "break_statement"
            | "continue_statement" => self.instrument_simple_statement(node),
            _ => {}
        }
    }

    fn instrument_clauses(&mut self, node: Node) {
        for child in list_children(node) {
            match child.kind() {
                "block" => self.instrument_block(child),
                kind if kind.ends_with("_clause") => self.instrument_statement(child),
                _ => {}
            }
        }
    }

    /// A compound statement's probe goes inside the expression in its header.
    fn instrument_header(&mut self, node: Node) {
        let find_first_with_item = || {
            descendants(node)
                .find(|item| item.kind() == "with_item")
                .and_then(|item| get_field(item, "value"))
        };
        let expression = match node.kind() {
            "for_statement" => get_field(node, "right"),
            "match_statement" => get_field(node, "subject"),
            "if_clause" => list_children(node).pop(),
            "with_statement" => find_first_with_item().and_then(|value| {
                if value.kind() == "as_pattern" {
                    value.named_child(0)
                } else {
                    Some(value)
                }
            }),
            _ => get_field(node, "condition"),
        };
        // The parser reads `with (a as b):` as an expression in brackets.
        let Some(expression) = expression.filter(|&expression| {
            descendants(expression).all(|child| child.kind() != "as_pattern")
                && !self.get_text(expression).starts_with('*')
        }) else {
            return;
        };
        if node.kind() == "with_statement" && expression.kind() == "tuple"
            || !self.is_in_function
                && LOAD_GUARD_NAMES
                    .iter()
                    .any(|guard| self.get_text(expression).contains(guard))
        {
            return;
        }
        let first_site_index = self.collector.site_count();
        match node.kind() {
            "if_statement" | "elif_clause" | "if_clause" => {
                self.instrument_condition(expression, &["True", "False"])
            }
            "while_statement" => self.instrument_condition(expression, &["False"]),
            _ => self.instrument_expression(expression),
        }
        let before = format!("({} or (", self.create_line_probe(node));
        self.insert_site(
            first_site_index,
            Wrap::new(expression.byte_range(), before, "))"),
        );
    }

    fn instrument_simple_statement(&mut self, node: Node) {
        let inner = node.named_child(0).filter(|inner| !inner.is_extra());
        let first_site_index = self.collector.site_count();
        let is_deletable = match (node.kind(), inner.map_or("", |inner| inner.kind())) {
            // Docstrings must stay first, and a bare annotation does nothing.
            ("expression_statement", "string" | "concatenated_string" | "ellipsis") => return,
            ("expression_statement", "assignment") => match inner
                .and_then(|inner| Some((get_field(inner, "left")?, get_field(inner, "right")?)))
            {
                Some((target, value)) => self.instrument_assignment(target, value),
                None => return,
            },
            ("expression_statement", kind) => {
                list_children(node)
                    .into_iter()
                    .for_each(|child| self.instrument_expression(child));
                matches!(kind, "call" | "await" | "augmented_assignment")
            }
            ("return_statement", "" | "none")
            | ("raise_statement" | "break_statement" | "continue_statement", _) => true,
            ("return_statement", kind) => {
                for value in inner.into_iter() {
                    if !matches!(kind, "true" | "false") {
                        self.add_constant_mutants(value, Operator::Rvr, &["None"]);
                    }
                    self.instrument_expression(value);
                }
                false
            }
            ("delete_statement", kind) => matches!(kind, "attribute" | "subscript"),
            _ => false,
        };
        // `if ...: statement` is valid only for a statement that is alone on its line.
        let previous_token_end = self.source_text[..node.start_byte()].trim_ascii_end().len();
        let is_alone_on_line = (previous_token_end == 0
            || self.source_text[previous_token_end..node.start_byte()].contains(&b'\n')
                && self.source_text[previous_token_end - 1] != b'\\')
            && !self.source_text[node.end_byte()..]
                .trim_ascii_start()
                .starts_with(b";");
        let deletion = (is_deletable && is_alone_on_line && !binds_or_yields(node))
            .then(|| self.add_mutant(node.byte_range(), Operator::Std, "pass"))
            .flatten();
        self.pending_mutants.extend(deletion);
        let probe = self.create_line_probe(node);
        let before = deletion.map_or(format!("{probe};"), |mutant| {
            format!("if {probe} or _fl_mutant!={mutant}:")
        });
        self.insert_site(first_site_index, Wrap::new(node.byte_range(), before, ""));
    }

    /// Returns whether the statement can be deleted. Deleting the only assignment to a local would
    /// make it global, so a local is assigned `None` instead.
    fn instrument_assignment(&mut self, target: Node, value: Node) -> bool {
        let name = self.get_text(target);
        if target.kind() == "identifier" && name.starts_with("__") && name.ends_with("__") {
            return false;
        }
        let is_attribute_or_subscript = matches!(target.kind(), "attribute" | "subscript");
        let is_literal_or_chained = matches!(
            value.kind(),
            "none" | "true" | "false" | "integer" | "float" | "string" | "assignment"
        );
        if target.kind() == "identifier" && self.is_in_function && !is_literal_or_chained {
            self.add_constant_mutants(value, Operator::Lvr, &["None"]);
        }
        self.instrument_expression(target);
        self.instrument_expression(value);
        is_attribute_or_subscript && value.kind() != "assignment"
    }

    fn walk_in_scope(&mut self, node: Node, walk: impl FnOnce(&mut Self, Node)) {
        let (Some(name), Some(body)) = (get_field(node, "name"), get_field(node, "body")) else {
            return;
        };
        let outer_state = (
            self.name_prefix.len(),
            self.collector.function,
            self.is_in_function,
        );
        self.name_prefix += self.get_text(name);
        walk(self, body);
        self.name_prefix.truncate(outer_state.0);
        (_, self.collector.function, self.is_in_function) = outer_state;
    }

    fn instrument_class(&mut self, node: Node) {
        self.walk_in_scope(node, |instrumenter, body| {
            instrumenter.name_prefix.push('.');
            // A class's attributes are not locals, and some classes give `None` a meaning.
            instrumenter.is_in_function = false;
            instrumenter.instrument_block(body);
        });
    }

    /// Default values and decorators' arguments count toward the function that they belong to.
    fn instrument_function(&mut self, node: Node, decorators: &[Node]) {
        let parameters = get_field(node, "parameters")
            .map(list_children)
            .unwrap_or_default();
        self.walk_in_scope(node, |instrumenter, body| {
            let assignment_targets = descendants(body)
                .filter(|child| child.kind() == "assignment")
                .filter_map(|child| get_field(child, "left"));
            let variables: BTreeSet<_> = assignment_targets
                .filter(|target| target.kind() == "identifier")
                .map(|name| instrumenter.get_text(name))
                .collect();
            let metrics = CodeMetrics {
                argument_count: parameters.len() as u32,
                variable_count: variables.len() as u32,
                token_count: count_tokens(body),
            };
            let name = instrumenter.name_prefix.clone();
            let function = instrumenter
                .collector
                .begin_function(name, node.byte_range(), metrics);
            let line_count = instrumenter.collector.instrumentation_map.lines.len();
            instrumenter.name_prefix.push('.');
            instrumenter.is_in_function = true;
            let decorator_argument_lists = decorators
                .iter()
                .filter(|child| child.kind() == "decorator")
                .filter_map(|child| get_field(child.named_child(0)?, "arguments"));
            let definition_time_arguments = decorator_argument_lists
                .filter(|list| list.kind() == "argument_list")
                .flat_map(list_children)
                .chain(
                    parameters
                        .iter()
                        .copied()
                        .filter(|child| child.kind().contains("default")),
                );
            for argument in definition_time_arguments.collect::<Vec<_>>() {
                instrumenter.instrument_definition_time_value(
                    get_field(argument, "value")
                        .filter(|_| argument.kind() != "subscript")
                        .unwrap_or(argument),
                );
            }
            instrumenter.instrument_block(body);
            let mut lines = instrumenter.collector.instrumentation_map.lines[line_count..].iter();
            let first_probe = lines.find(|line| line.function == function);
            let is_entry_unprobed =
                first_probe.is_some_and(|line| Some(line.number) > find_entry_line(body));
            if is_entry_unprobed || is_generator(body) {
                instrumenter.collector.mark_build_time_function();
            }
        });
    }

    fn instrument_definition_time_value(&mut self, value: Node) {
        let first_site_index = self.collector.site_count();
        if !self.get_text(value).starts_with('*') {
            self.instrument_expression(value);
        }
        if self.collector.site_count() > first_site_index {
            let probe = self.create_line_probe(value);
            self.insert_site(
                first_site_index,
                Wrap::new(value.byte_range(), format!("({probe} or ("), "))"),
            );
        }
    }
}
