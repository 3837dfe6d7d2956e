//! Mutants that make a function return a constant immediately.

use faultlens_adapter::operators::Operator;
use tree_sitter::Node;

use super::fragment::Fragment;
use super::sites::{Instrumenter, SiteKind};
use crate::rewrite::Wrap;
use crate::syntax::list_children;

/// It fits every return type, and is kept only in a function that has no other mutant.
const FALLBACK_ARM: &str = "panic!()";

impl Instrumenter<'_> {
    /// `opening` is the last token before the body's statements.
    pub(crate) fn add_return_mutants(&mut self, function: Node, body: Node, opening: Node) {
        let statements = list_children(body);
        if statements.is_empty() {
            return;
        }
        let values = match function.child_by_field_name("return_type") {
            Some(return_type) => list_return_values(self.fragment, return_type),
            None => vec![String::new()],
        };
        let is_mutable_expression = |node: Node| {
            !node.kind().ends_with("_statement")
                && !node.kind().ends_with("_declaration")
                && self.can_mutate(node)
        };
        let sole_expression = statements.first().copied().filter(|&first| {
            statements.len() == 1
                && is_mutable_expression(first)
                && !self.fragment.has_repetition_in(body)
        });
        let values = values.into_iter().filter(|value| {
            sole_expression
                .is_none_or(|sole_expression| self.fragment.get_text(sole_expression) != value)
        });
        let (mut mutants, mut arms) = (Vec::new(), Vec::new());
        for value in values.map(Some).chain([None]) {
            let arm = value.as_ref().map_or(FALLBACK_ARM.to_owned(), |value| {
                format!("return {value}").trim_end().to_owned()
            });
            mutants.push(match sole_expression.zip(value) {
                Some((sole_expression, value)) => self.collector.add_mutant(
                    self.fragment.get_span(sole_expression),
                    Operator::Rvr,
                    value,
                ),
                None => self.collector.add_mutant(
                    self.fragment.get_span(opening),
                    Operator::Rvr,
                    format!("{} {arm};", self.fragment.get_text(opening)),
                ),
            });
            arms.push(arm);
        }
        let after = format!(
            "match __faultlens::pick({},{}){{0=>{{}},",
            mutants[0],
            mutants.len()
        );
        let site = self.add_site(
            SiteKind::Value,
            Wrap::new(self.fragment.get_span(opening), "", after),
        );
        site.mutants = mutants;
        site.detail.arms = arms;
        site.detail.suffix = "};";
        site.detail.has_fallback = true;
    }
}

/// Guesses values from the syntax of `return_type`. The compiler rejects the wrong ones.
fn list_return_values(fragment: &Fragment, return_type: Node) -> Vec<String> {
    let base_type = return_type.child_by_field_name("type");
    let text = fragment.get_text(base_type.unwrap_or(return_type));
    let name = text.rsplit("::").next().unwrap_or(text);
    let values: &[&str] = match (return_type.kind(), name) {
        ("abstract_type" | "never_type" | "pointer_type" | "bounded_type" | "function_type", _) => {
            &[]
        }
        ("reference_type", "str") => &["\"\""],
        ("reference_type", _) if text.starts_with('[') && !text.contains(';') => {
            &["Default::default()"]
        }
        ("reference_type", _) => &[],
        ("unit_type", _) => &["()"],
        (_, "bool") => &["false", "true"],
        (_, "f32" | "f64") => &["0.0", "1.0"],
        ("primitive_type", _) if name != "char" => &["0", "1"],
        (_, "Option") => &["None"],
        (_, "Ordering") => {
            return ["Less", "Equal", "Greater"]
                .map(|variant| format!("{text}::{variant}"))
                .to_vec();
        }
        _ if name.ends_with("Result") => {
            let arguments = return_type
                .child_by_field_name("type_arguments")
                .map(list_children)
                .unwrap_or_default();
            let inner = arguments
                .into_iter()
                .find(|argument| argument.kind() != "lifetime");
            let default_ok_value = if name == "Result" {
                "()"
            } else {
                "Default::default()"
            };
            let inner = inner.map_or(vec![default_ok_value.to_owned()], |inner| {
                list_return_values(fragment, inner)
            });
            return inner
                .into_iter()
                .map(|value| format!("Ok({value})"))
                .collect();
        }
        _ if fragment.get_text(return_type).contains("impl ") => &[],
        _ => &["Default::default()"],
    };
    values.iter().map(|&value| value.to_owned()).collect()
}
