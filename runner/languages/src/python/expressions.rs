//! Instruments expressions: literals, operators and conditions.

use faultlens_adapter::operators::{Operator, get_binary_replacements, get_literal_replacements};
use serde_json::json;
use tree_sitter::Node;

use super::regex_variants;
use super::sites::{Instrumenter, binds_or_yields};
use crate::instrumentation::format_float;
use crate::rewrite::Wrap;
use crate::syntax::list_children;

/// Functions whose string arguments only name a type or a logger.
const DECLARATION_FUNCTIONS: [&str; 5] = ["TypeVar", "NewType", "ParamSpec", "cast", "getLogger"];

/// Methods that return a value of their receiver's type.
const CONVERSION_METHODS: [&str; 9] = [
    "lower", "upper", "title", "casefold", "strip", "lstrip", "rstrip", "replace", "copy",
];

/// Fewer replacements than in C, because most would only raise `TypeError` on typical Python
/// operands.
fn get_operator_replacements(symbol: &str) -> Option<(Operator, &'static [&'static str])> {
    Some(match symbol {
        "==" => (Operator::Ror, &["!="]),
        "!=" => (Operator::Ror, &["=="]),
        "is" => (Operator::Ror, &["is not"]),
        "is not" => (Operator::Ror, &["is"]),
        "in" => (Operator::Ror, &["not in"]),
        "not in" => (Operator::Ror, &["in"]),
        "/" => (Operator::Aor, &["*", "//"]),
        "//" => (Operator::Aor, &["*", "/"]),
        "**" => (Operator::Aor, &["*"]),
        _ => get_binary_replacements(symbol)
            .map(|(operator, symbols)| (operator, &symbols[..symbols.len().min(2)]))?,
    })
}

fn get_precedence(symbol: &str) -> usize {
    let levels: [&[&str]; 7] = [
        &["|"],
        &["^"],
        &["&"],
        &["<<", ">>"],
        &["+", "-"],
        &["*", "/", "//", "%", "@"],
        &["**"],
    ];
    levels
        .iter()
        .position(|level| level.contains(&symbol))
        .map_or(0, |level| level + 1)
}

fn is_arithmetic(node: Node) -> bool {
    matches!(node.kind(), "binary_operator" | "unary_operator")
}

impl Instrumenter<'_> {
    pub(crate) fn instrument_condition(&mut self, node: Node, constants: &[&str]) {
        if matches!(node.kind(), "true" | "false" | "integer") {
            return;
        }
        self.add_constant_mutants(node, Operator::Cor, constants);
        let predicate = self.collector.add_predicate(node.byte_range());
        let call_text = self.add_table_entry(json!({ "predicate": predicate.0 }));
        self.add_site(Wrap::new(node.byte_range(), call_text, "))"));
        self.instrument_expression(node);
    }

    pub(crate) fn instrument_expression(&mut self, node: Node) {
        if !self.collector.try_descend() {
            return;
        }
        let child_nodes = list_children(node);
        match (node.kind(), &child_nodes[..]) {
            ("type", _) => {}
            ("true", _) => self.add_constant_mutants(node, Operator::Lvr, &["False"]),
            ("false", _) => self.add_constant_mutants(node, Operator::Lvr, &["True"]),
            ("integer" | "float", _) => self.add_number_mutants(node),
            ("string" | "concatenated_string", _) => self.add_string_mutants(node),
            ("call", [callee, ..])
                if DECLARATION_FUNCTIONS.contains(
                    &self
                        .get_text(*callee)
                        .rsplit('.')
                        .next()
                        .unwrap_or_default(),
                ) => {}
            ("conditional_expression", &[consequence, test, alternative]) => {
                self.instrument_expression(consequence);
                self.instrument_condition(test, &["True", "False"]);
                self.instrument_expression(alternative);
            }
            ("if_clause", &[test]) => self.instrument_condition(test, &["True", "False"]),
            ("boolean_operator", &[left, right]) => {
                let is_and = node
                    .child_by_field_name("operator")
                    .is_some_and(|operator| operator.kind() == "and");
                for operand in [left, right] {
                    self.add_constant_mutants(
                        operand,
                        Operator::Cor,
                        &[if is_and { "True" } else { "False" }],
                    );
                    self.instrument_expression(operand);
                }
            }
            (kind, _) => {
                match (kind, &child_nodes[..]) {
                    ("binary_operator" | "comparison_operator", &[left, right]) => {
                        self.add_binary_mutants(node, left, right)
                    }
                    ("call", &[callee, _]) => self.add_conversion_mutant(node, callee),
                    ("keyword_argument", &[name, value]) => {
                        self.add_keyword_argument_mutant(node, name, value)
                    }
                    ("not_operator" | "unary_operator", &[operand]) => {
                        self.add_unary_mutant(node, operand)
                    }
                    _ => {}
                }
                child_nodes
                    .iter()
                    .for_each(|&child| self.instrument_expression(child));
            }
        }
        self.collector.ascend();
    }

    fn add_number_mutants(&mut self, node: Node) {
        let text = self.get_text(node).replace('_', "").to_ascii_lowercase();
        let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
            .into_iter()
            .find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)));
        let (digits, radix) = prefixed.unwrap_or((&text, 10));
        let replacement_texts = match (i64::from_str_radix(digits, radix), text.parse::<f64>()) {
            (Ok(integer_value), _) => get_literal_replacements(integer_value.into())
                .map(|replacement| replacement.to_string()),
            (_, Ok(float_value)) if node.kind() == "float" && float_value < 1e15 => [
                if float_value == 0.0 { -1.0 } else { 0.0 },
                float_value + 1.0,
            ]
            .map(format_float),
            _ => return,
        };
        self.add_constant_mutants(
            node,
            Operator::Lvr,
            &[&replacement_texts[0], &replacement_texts[1]],
        );
    }

    /// The expressions inside an f-string are skipped: before Python 3.12 they cannot contain its
    /// quotes.
    fn add_string_mutants(&mut self, node: Node) {
        let text = self.get_text(node);
        let quote_offset = text.find(['"', '\'']).unwrap_or(0);
        let bytes_prefix = if text[..quote_offset].contains(['b', 'B']) {
            "b"
        } else {
            ""
        };
        let is_empty = text[quote_offset..].trim_matches(['"', '\'']).is_empty()
            && text.len() - quote_offset != 3;
        let mut replacement_texts = vec![format!(
            "{bytes_prefix}\"{}\"",
            if is_empty { "?" } else { "" }
        )];
        let literals = match node.kind() {
            "string" => vec![text],
            _ => list_children(node)
                .into_iter()
                .map(|child| self.get_text(child))
                .collect(),
        };
        replacement_texts.extend(regex_variants::list_regex_variants(&literals));
        let replacement_texts: Vec<_> = replacement_texts.iter().map(String::as_str).collect();
        self.add_constant_mutants(node, Operator::Lvr, &replacement_texts);
    }

    /// `text.strip()` becomes `text`.
    fn add_conversion_mutant(&mut self, call_node: Node, callee: Node) {
        let get_field_text = |name| {
            callee
                .child_by_field_name(name)
                .map(|child| self.get_text(child))
        };
        if let (Some(object), Some(method)) =
            (get_field_text("object"), get_field_text("attribute"))
            && CONVERSION_METHODS.contains(&method)
            && !object.contains('\n')
        {
            self.add_constant_mutants(call_node, Operator::Std, &[object]);
        }
    }

    /// Deletes the argument `name=value`, unless its value is `True`, `False` or `None`.
    fn add_keyword_argument_mutant(&mut self, node: Node, name: Node, value: Node) {
        let mut later_arguments =
            std::iter::successors(node.next_named_sibling(), Node::next_named_sibling);
        let equals_span = name.end_byte()..value.start_byte();
        if !self.is_in_function
            || matches!(value.kind(), "true" | "false" | "none")
            || later_arguments.any(|argument| argument.kind() == "list_splat")
            || self.source_text[equals_span.clone()].contains(&b'\n')
            || binds_or_yields(node)
        {
            return;
        }
        if let Some(mutant) = self.add_mutant(node.byte_range(), Operator::Std, "**{}") {
            self.pending_mutants.push(mutant);
            let before = format!("**({{}} if _fl_mutant=={mutant} else {{\"");
            let wrap = Wrap::new(node.byte_range(), before, ")})");
            self.add_site(wrap.with_replacement(equals_span, "\":("));
        }
    }

    fn get_binary_operator<'t>(&self, node: Node<'t>) -> &'t str {
        node.child_by_field_name("operator")
            .filter(|_| node.kind() == "binary_operator")
            .map_or("", |operator| operator.kind())
    }

    fn add_binary_mutants(&mut self, node: Node, left: Node, right: Node) {
        let Some(token) = node
            .child_by_field_name("operator")
            .or_else(|| node.child_by_field_name("operators"))
        else {
            return;
        };
        let symbol = token.kind();
        // The parser binds `^` tighter than `&` and a leading `*` tighter than anything; Python does neither.
        let adjacent_operators = [Some(left), Some(right), node.parent()]
            .map(|other| other.map_or("", |other| self.get_binary_operator(other)));
        let is_misparsed =
            [("&", "^"), ("^", "&"), ("**", "**")]
                .iter()
                .any(|&(first_symbol, other)| {
                    symbol == first_symbol && adjacent_operators.contains(&other)
                })
                || self.get_text(node).starts_with('*');
        let is_format = symbol == "%" && left.kind().ends_with("string");
        let Some((operator, replacement_symbols)) =
            get_operator_replacements(symbol).filter(|_| !is_misparsed && !is_format)
        else {
            return;
        };
        let get_text_between =
            |start: usize, end: usize| String::from_utf8_lossy(&self.source_text[start..end]);
        let format_replacement = |new_symbol: &&str| {
            let changes_precedence = get_precedence(new_symbol) != get_precedence(symbol);
            let parenthesise_if = |text: &str, is_needed: bool| {
                if changes_precedence && is_needed {
                    format!("({text})")
                } else {
                    text.into()
                }
            };
            let separators = [
                get_text_between(left.end_byte(), token.start_byte()),
                get_text_between(token.end_byte(), right.start_byte()),
            ];
            let [left, right] = [left, right]
                .map(|operand| parenthesise_if(self.get_text(operand), is_arithmetic(operand)));
            (
                (*new_symbol).into(),
                parenthesise_if(
                    &format!(
                        "{left}{}{new_symbol}{}{right}",
                        separators[0], separators[1]
                    ),
                    node.parent().is_some_and(is_arithmetic),
                ),
            )
        };
        let mutants = replacement_symbols.iter().map(format_replacement).collect();
        let call_text = self.add_operator_entry(node, symbol, operator, mutants);
        // Python evaluates a membership test itself, and the site gets its value.
        let separator = match symbol {
            "in" | "not in" => ") in (",
            _ => "),(",
        };
        let wrap = Wrap::new(node.byte_range(), call_text, "))");
        self.add_site(wrap.with_replacement(token.byte_range(), separator));
    }

    fn add_unary_mutant(&mut self, node: Node, operand: Node) {
        let Some(token) = node
            .child(0)
            .filter(|_| !matches!(operand.kind(), "integer" | "float"))
        else {
            return;
        };
        let new_symbol = match token.kind() {
            "not" => "not not",
            "+" => "-",
            _ => "+",
        };
        let mutant = (
            format!("unary {new_symbol}"),
            format!(
                "{new_symbol}{}",
                self.get_text(node)
                    .get(token.kind().len()..)
                    .unwrap_or_default()
            ),
        );
        let call_text = self.add_operator_entry(
            node,
            &format!("unary {}", token.kind()),
            Operator::Oru,
            vec![mutant],
        );
        self.add_site(
            Wrap::new(node.byte_range(), call_text, "))").with_replacement(token.byte_range(), ""),
        );
    }
}
