//! Literal replacement mutants.

use faultlens_adapter::operators::{self, Operator};
use tree_sitter::Node;

use super::{Instrumenter, PROBE_CLASS, get_field, get_operator};
use crate::infix;
use crate::instrumentation::format_float;

/// A minus sign counts as part of a numeric literal, because `2147483648` is invalid without it.
pub(crate) fn is_mutable_literal(node: Node) -> bool {
    let is_number = |node: Node| {
        node.kind().ends_with("integer_literal") || node.kind().ends_with("point_literal")
    };
    match node.kind() {
        "true" | "false" | "string_literal" | "character_literal" => true,
        "unary_expression" => {
            get_operator(node) == "-" && get_field(node, "operand").is_some_and(is_number)
        }
        _ => is_number(node),
    }
}

impl Instrumenter<'_> {
    pub(super) fn add_literal_mutants(&mut self, node: Node) {
        let text = self.get_text(node);
        let replacements = match get_field(node, "operand").unwrap_or(node).kind() {
            "true" => vec!["false".to_owned()],
            "false" => vec!["true".to_owned()],
            "string_literal" => vec![if text == "\"\"" { "\"?\"" } else { "\"\"" }.to_owned()],
            "character_literal" => vec![if text == "'?'" { "'!'" } else { "'?'" }.to_owned()],
            kind if kind.ends_with("integer_literal") => {
                list_integer_replacements(text).unwrap_or_default()
            }
            _ => list_float_replacements(text).unwrap_or_default(),
        };
        if replacements.is_empty() || !self.can_mutate(node) {
            return;
        }
        // `(Integer) -1` would be read as a subtraction.
        let follows_cast = node
            .parent()
            .is_some_and(|parent| parent.kind() == "cast_expression");
        let format_replacement = |replacement: &String| {
            infix::parenthesise_if(replacement, follows_cast && replacement.starts_with('-'))
        };
        let mutants: Vec<_> = replacements
            .iter()
            .map(|replacement| {
                self.add_mutant(node, Operator::Lvr, &format_replacement(replacement))
            })
            .collect();
        let branches: String = mutants
            .iter()
            .zip(&replacements)
            .map(|(mutant, replacement)| format!("{PROBE_CLASS}.chosen({mutant})?{replacement}:"))
            .collect();
        self.wrap_node(node, format!("({branches}"), ")", mutants);
    }
}

fn list_integer_replacements(literal: &str) -> Option<Vec<String>> {
    let text = literal.to_lowercase().replace(['_', ' '], "");
    let (text, suffix, bit_width) = text
        .strip_suffix('l')
        .map_or((&*text, "", 32), |text| (text, "L", 64));
    let (sign, digits) = text
        .strip_prefix('-')
        .map_or((1, text), |digits| (-1, digits));
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    // In a literal that is not decimal, the top bit is the sign.
    let sign_extend = |value: i128| value << (128 - bit_width) >> (128 - bit_width);
    let replacements = operators::get_literal_replacements(sign_extend(
        sign * i128::from_str_radix(digits, radix).ok()?,
    ));
    Some(
        replacements
            .iter()
            .filter(|&&replacement| sign_extend(replacement) == replacement)
            .map(|replacement| format!("{replacement}{suffix}"))
            .collect(),
    )
}

fn list_float_replacements(literal: &str) -> Option<Vec<String>> {
    let text = literal.to_lowercase().replace(['_', ' '], "");
    let value: f64 = text.trim_end_matches(['f', 'd']).parse().ok()?;
    let suffix = if text.ends_with('f') { "f" } else { "" };
    let replacements = if value == 0.0 {
        [1.0, -1.0]
    } else {
        [0.0, value + value.signum()]
    };
    Some(
        replacements
            .iter()
            .filter(|&&replacement| replacement != value)
            .map(|&replacement| format_float(replacement) + suffix)
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacements_keep_the_literal_type_and_range() {
        let format_integer_replacements = |text| list_integer_replacements(text).unwrap().join(" ");
        assert_eq!(format_integer_replacements("0"), "1 -1");
        assert_eq!(format_integer_replacements("1_0L"), "0L 11L");
        assert_eq!(format_integer_replacements("010"), "0 9");
        assert_eq!(format_integer_replacements("0xFFFFFFFF"), "0 -2");
        assert_eq!(format_integer_replacements("-2147483648"), "0");
        assert_eq!(list_float_replacements("2.5F").unwrap(), ["0.0f", "3.5f"]);
        assert_eq!(list_float_replacements("1e300").unwrap(), ["0.0"]);
    }
}
