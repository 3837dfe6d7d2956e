//! Instruments statements with line probes, step counters and deletion mutants.
//!
//! Text is inserted only before a statement, as `if (probe, 0) ; else`. That is valid in every
//! statement position, whatever a macro in the statement expands to.

use faultlens_adapter::operators::Operator;
use tree_sitter::Node;

use super::expressions::ExpressionRole;
use super::sites::Instrumenter;
use super::tokens::get_text_at;
use crate::rewrite::Wrap;
use crate::syntax::{self, list_children};

impl Instrumenter<'_> {
    pub(crate) fn instrument_statement(&mut self, node: Node) {
        self.descend(|instrumenter| instrumenter.walk_statement(node));
    }

    fn walk_statement(&mut self, node: Node) {
        let get_field = |name| node.child_by_field_name(name);
        match node.kind() {
            "compound_statement" => {
                self.add_macro_loop_step(node);
                self.instrument_children(node, None);
            }
            "translation_unit" | "else_clause" | "attributed_statement" => {
                self.instrument_children(node, None)
            }
            "case_statement" => self.instrument_children(node, get_field("value")),
            "labeled_statement" => self.instrument_children(node, get_field("label")),
            "declaration" => self.instrument_declaration(node, true),
            "expression_statement" => self.instrument_expression_statement(node),
            "return_statement" => {
                self.add_line_probes(node);
                if let ([value], false) = (&list_children(node)[..], node.has_error()) {
                    self.instrument_expression(
                        *value,
                        if self.returns_void {
                            ExpressionRole::Value
                        } else {
                            ExpressionRole::ReturnValue
                        },
                    );
                }
            }
            "break_statement" | "continue_statement" => {
                self.add_line_probes(node);
                self.add_deletion_mutant(node);
            }
            "goto_statement" => {
                self.add_line_probes(node);
                self.insert_before(node, "FLENS_STEP");
            }
            "if_statement" => {
                self.add_line_probes(node);
                self.instrument_condition(get_field("condition"), ExpressionRole::BranchCondition);
                get_field("consequence")
                    .into_iter()
                    .chain(get_field("alternative"))
                    .for_each(|branch| self.instrument_statement(branch));
            }
            "switch_statement" => {
                self.add_line_probes(node);
                self.instrument_condition(get_field("condition"), ExpressionRole::Value);
                get_field("body")
                    .into_iter()
                    .for_each(|body| self.instrument_statement(body));
            }
            "while_statement" | "for_statement" | "do_statement" => self.instrument_loop(node),
            // Blocks are instrumented even inside syntax that the parser could not read.
            _ => list_children(node)
                .into_iter()
                .filter(|child| node.is_error() || child.kind() == "compound_statement")
                .for_each(|child| self.instrument_statement(child)),
        }
    }

    fn instrument_children(&mut self, node: Node, excluded_child: Option<Node>) {
        list_children(node)
            .into_iter()
            .filter(|&child| Some(child) != excluded_child)
            .for_each(|child| self.instrument_statement(child));
    }

    fn instrument_loop(&mut self, node: Node) {
        let get_field = |name| node.child_by_field_name(name);
        let condition = get_field("condition");
        if node.kind() != "do_statement" {
            self.add_line_probes(node);
        } else if let Some(inner) = condition.and_then(|outer| list_children(outer).pop()) {
            self.add_condition_probe(inner);
        }
        if node.kind() == "for_statement" {
            match get_field("initializer") {
                Some(initialiser) if initialiser.kind() == "declaration" => {
                    self.instrument_declaration(initialiser, false)
                }
                initialiser => initialiser.into_iter().for_each(|initialiser| {
                    self.instrument_expression(initialiser, ExpressionRole::Value)
                }),
            }
            condition.into_iter().for_each(|condition| {
                self.instrument_expression(condition, ExpressionRole::LoopCondition)
            });
            get_field("update")
                .into_iter()
                .for_each(|update| self.instrument_expression(update, ExpressionRole::Value));
        } else {
            self.instrument_condition(condition, ExpressionRole::LoopCondition);
        }
        if let Some(body) = get_field("body") {
            self.insert_before(body, "FLENS_STEP");
            self.instrument_statement(body);
        }
    }

    /// Adds a step counter to a block that follows a blanked macro, which is usually a loop header.
    fn add_macro_loop_step(&mut self, block: Node) {
        let start = self.get_span(block).start;
        let has_block_parent = block
            .parent()
            .is_some_and(|parent| parent.kind() == "compound_statement");
        if has_block_parent && self.file.tokens.get_text_before(start) == ")" {
            self.collector
                .add_site(Wrap::new(start..start + 1, "", "FLENS_STEP;"), Vec::new());
        }
    }

    /// The parentheses belong to the statement, so only the expression inside is wrapped.
    fn instrument_condition(&mut self, parenthesised: Option<Node>, role: ExpressionRole) {
        if let Some([inner]) = parenthesised
            .filter(|node| !node.has_error())
            .map(list_children)
            .as_deref()
        {
            self.instrument_expression(*inner, role);
        }
    }

    fn instrument_declaration(&mut self, node: Node, needs_probe: bool) {
        let tokens = self.get_tokens(node);
        let is_static = tokens
            .iter()
            .any(|token| matches!(token.text, "static" | "extern" | "constexpr"));
        let declarators: Vec<Node> = node
            .children_by_field_name("declarator", &mut node.walk())
            .collect();
        self.collector.get_function_mut().metrics.variable_count += declarators.len() as u32;
        let mut values = Vec::new();
        for declarator in declarators {
            match declarator.child_by_field_name("value") {
                Some(value) => values.push(value),
                None => {
                    let name = syntax::descendants(declarator)
                        .find(|descendant| descendant.kind() == "identifier");
                    self.uninitialised_locals
                        .extend(name.filter(|_| !is_static).map(|name| self.get_text(name)));
                }
            }
        }
        // A macro may expand to `static`, and the parser may read `local int x` as two names.
        let starts_with_macro = self.file.macros.is_defined(get_text_at(tokens, 0))
            && !self.file.macros.is_type(get_text_at(tokens, 0))
            && node.has_error();
        if is_static || starts_with_macro || values.is_empty() {
            return;
        }
        if needs_probe && self.follows_statement(node) {
            self.add_line_probes(node);
        }
        if let [first_token, _, equals, ..] = tokens
            && (first_token.text, equals.text) == ("auto", "=")
        {
            // `__auto_type` is equivalent, but allows the declarations that mutants add to the
            // initialiser.
            let keyword_span = first_token.start..first_token.end;
            let wrap = Wrap::new(self.get_span(node), "", "")
                .with_replacement(keyword_span, "__auto_type");
            self.collector.add_site(wrap, Vec::new());
        }
        if !node.has_error() {
            values
                .into_iter()
                .for_each(|value| self.instrument_expression(value, ExpressionRole::Value));
        }
    }

    fn instrument_expression_statement(&mut self, node: Node) {
        let Some(&expression) = list_children(node).first() else {
            return;
        };
        let first_token_text = get_text_at(self.get_tokens(node), 0);
        if matches!(first_token_text, "static_assert" | "_Static_assert") {
            return;
        }
        let is_compound = self.file.macros.is_compound(first_token_text);
        if is_compound && !self.follows_statement(node) && self.is_in_block(node) {
            return;
        }
        self.add_line_probes(node);
        if node.has_error() {
            return;
        }
        let target = expression
            .child_by_field_name("left")
            .map(|left| self.get_text(left));
        let is_assignment = expression
            .child_by_field_name("operator")
            .is_some_and(|operator| operator.kind() == "=");
        let is_initialisation =
            is_assignment && target.is_some_and(|name| self.uninitialised_locals.contains(name));
        if !self.is_pure(expression)
            && !is_initialisation
            && !is_compound
            && !matches!(first_token_text, "assert" | "va_start" | "va_copy")
        {
            self.add_deletion_mutant(node);
        }
        self.instrument_expression(expression, ExpressionRole::Value);
    }

    fn add_deletion_mutant(&mut self, node: Node) {
        if self.can_mutate(node) && self.starts_statement(node) {
            let mutant = self.add_mutant(node, Operator::Std, ";");
            self.collector.add_site(
                Wrap::new(
                    self.get_span(node),
                    format!("if(FLENS_CHOSEN({mutant}));else "),
                    "",
                ),
                vec![mutant],
            );
        }
    }

    /// Adds a probe for each line of a simple statement, or for the first line of any other. The
    /// first line's probe runs last, so that stack traces show that line.
    fn add_line_probes(&mut self, node: Node) {
        if !self.starts_statement(node) {
            return;
        }
        let tokens = self.get_tokens(node);
        let is_simple = matches!(
            node.kind(),
            "expression_statement" | "return_statement" | "declaration"
        ) && tokens.iter().all(|token| token.text != "{");
        let covered_tokens = if is_simple {
            tokens
        } else {
            &tokens[..tokens.len().min(1)]
        };
        let probed_tokens = covered_tokens
            .iter()
            .enumerate()
            .filter(|(index, token)| *index == 0 || token.is_name() || token.is_literal());
        let mut lines: Vec<_> = probed_tokens
            .map(|(_, token)| self.collector.add_line(token.start))
            .collect();
        lines.dedup();
        let probes: Vec<_> = lines
            .iter()
            .rev()
            .map(|line| format!("FLENS_LINE({line})"))
            .collect();
        if !probes.is_empty() {
            self.insert_before(node, &probes.join(","));
        }
    }

    /// Adds a line probe to a condition, or to an operand of one.
    pub(crate) fn add_condition_probe(&mut self, node: Node) {
        if self.can_wrap_in_block(node) && !self.is_constant(node) {
            let line = self.collector.add_line(self.get_span(node).start);
            self.collector.add_site(
                Wrap::new(
                    self.get_span(node),
                    format!("(FLENS_LINE({line}),!!("),
                    "))",
                ),
                Vec::new(),
            );
        }
    }

    fn insert_before(&mut self, node: Node, probe_expression: &str) {
        let span = self.get_span(node);
        let text = if self.follows_statement(node) {
            format!(" {probe_expression};")
        } else {
            format!(" if({probe_expression},0);else ")
        };
        if self.starts_statement(node) {
            self.collector
                .add_site(Wrap::new(span, text, ""), Vec::new());
        }
    }

    /// Whether the previous token confirms that `node` starts a statement. False after a pragma,
    /// such as OpenMP's, which must directly precede its statement.
    fn starts_statement(&self, node: Node) -> bool {
        let start = self.get_span(node).start;
        let tokens = self.file.tokens;
        let Some(previous_token) = tokens.get_tokens_in(&(0..start)).last() else {
            return false;
        };
        let follows_pragma = tokens
            .get_directives_in(&(previous_token.end..start))
            .iter()
            .any(|directive| directive.name() == "pragma");
        let follows_macro =
            previous_token.is_name() && !node.has_error() && node.kind() != "declaration";
        !follows_pragma
            && (follows_macro
                || matches!(
                    previous_token.text,
                    ";" | "{" | "}" | ")" | ":" | "else" | "do"
                ))
    }

    /// Whether a separate statement can be inserted before `node` without changing the control
    /// flow.
    fn follows_statement(&self, node: Node) -> bool {
        let previous_text = self.file.tokens.get_text_before(self.get_span(node).start);
        let follows_case_label = previous_text == ":"
            && node
                .parent()
                .is_some_and(|parent| parent.kind() == "case_statement");
        self.is_in_block(node) && (follows_case_label || matches!(previous_text, ";" | "{" | "}"))
    }

    fn is_in_block(&self, node: Node) -> bool {
        node.parent()
            .is_some_and(|parent| matches!(parent.kind(), "compound_statement" | "case_statement"))
    }
}
