//! Infers the types of expressions, and which are constant, from a single file.
//!
//! Java accepts a constant where it rejects a variable, as in `byte b = 1` or `while (true)`. An
//! instrumented expression is not constant, so possible constants in such positions are skipped.

use tree_sitter::Node;

use super::{get_field, get_first_child, get_operator, strip_parentheses};
use crate::syntax;

/// Methods that return an `int` or a `long` in the JDK, and by convention elsewhere.
const INTEGER_METHODS: [&str; 7] = [
    "length",
    "size",
    "indexOf",
    "lastIndexOf",
    "hashCode",
    "ordinal",
    "compareTo",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TypeKind {
    /// `byte`, `short` and `char`, which take an `int` only if it is a constant.
    NarrowInteger,
    Number,
    Boolean,
    String,
    Reference,
    Unknown,
}

impl TypeKind {
    pub(crate) fn from_type_name(type_name: &str) -> Self {
        match type_name.trim_start_matches("java.lang.") {
            "byte" | "short" | "char" | "Byte" | "Short" | "Character" => Self::NarrowInteger,
            "int" | "long" | "float" | "double" | "Integer" | "Long" | "Float" | "Double" => {
                Self::Number
            }
            "boolean" | "Boolean" => Self::Boolean,
            "String" => Self::String,
            "" | "var" => Self::Unknown,
            _ => Self::Reference,
        }
    }

    pub(crate) fn is_numeric(self) -> bool {
        matches!(self, Self::NarrowInteger | Self::Number)
    }
}

/// The default value of a field of type `type_name`.
pub(crate) fn get_default_value(type_name: &str) -> &'static str {
    match type_name {
        "byte" | "short" | "char" | "int" | "long" | "float" | "double" => "0",
        "boolean" => "false",
        _ => "null",
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Variable<'a> {
    pub name: &'a str,
    /// Empty if unknown.
    pub type_name: &'a str,
    pub is_field: bool,
    /// Whether it must be definitely assigned: a local or a final field without an initialiser.
    pub is_blank: bool,
    pub is_constant: bool,
}

pub(crate) struct Scope<'a> {
    text: &'a [u8],
    /// Innermost last.
    pub variables: Vec<Variable<'a>>,
    /// The name and return type of each method of the enclosing classes.
    pub methods: Vec<(&'a str, &'a str)>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            variables: Vec::new(),
            methods: Vec::new(),
        }
    }

    fn get_field_text(&self, node: Node, name: &str) -> &'a str {
        get_field(node, name).map_or("", |field| syntax::get_text(field, self.text))
    }

    pub(crate) fn find_variable(&self, node: Node) -> Option<Variable<'a>> {
        let mut variables = self.variables.iter().rev().copied();
        match node.kind() {
            "identifier" => {
                variables.find(|variable| variable.name == syntax::get_text(node, self.text))
            }
            "field_access" if self.get_field_text(node, "object") == "this" => {
                variables.find(|variable| {
                    variable.is_field && variable.name == self.get_field_text(node, "field")
                })
            }
            _ => None,
        }
    }

    /// Empty if unknown.
    pub(crate) fn infer_type_name(&self, node: Node) -> &'a str {
        match node.kind() {
            "cast_expression" => self.get_field_text(node, "type"),
            "array_access" => get_field(node, "array")
                .and_then(|array| self.infer_type_name(array).strip_suffix("[]"))
                .unwrap_or(""),
            "field_access"
                if self.get_field_text(node, "field") == "length"
                    && self.find_variable(node).is_none() =>
            {
                "int"
            }
            "method_invocation" if get_field(node, "object").is_none() => {
                let mut overloads = self
                    .methods
                    .iter()
                    .filter(|(name, _)| *name == self.get_field_text(node, "name"));
                let first_return_type = overloads.next().map_or("", |(_, return_type)| return_type);
                if overloads.all(|(_, return_type)| *return_type == first_return_type) {
                    first_return_type
                } else {
                    ""
                }
            }
            "method_invocation" if INTEGER_METHODS.contains(&self.get_field_text(node, "name")) => {
                "int"
            }
            _ => self
                .find_variable(node)
                .map_or("", |variable| variable.type_name),
        }
    }

    pub(crate) fn infer_kind(&self, node: Node) -> TypeKind {
        let node = strip_parentheses(node);
        let infer_field_kind =
            |name| get_field(node, name).map_or(TypeKind::Unknown, |field| self.infer_kind(field));
        match (node.kind(), get_operator(node)) {
            ("string_literal", _) => TypeKind::String,
            ("character_literal", _) => TypeKind::NarrowInteger,
            ("null_literal" | "object_creation_expression" | "this" | "class_literal", _) => {
                TypeKind::Reference
            }
            ("true" | "false" | "instanceof_expression", _) | ("unary_expression", "!") => {
                TypeKind::Boolean
            }
            ("unary_expression" | "update_expression", _) => TypeKind::Number,
            (kind, _) if kind.ends_with("_literal") => TypeKind::Number,
            ("binary_expression", "+") => self.infer_sum_kind(node),
            ("binary_expression", "&" | "|" | "^") => match infer_field_kind("right") {
                TypeKind::NarrowInteger => TypeKind::Number,
                kind => kind,
            },
            ("binary_expression", "-" | "*" | "/" | "%" | "<<" | ">>" | ">>>") => TypeKind::Number,
            ("binary_expression", _) => TypeKind::Boolean,
            ("assignment_expression", _) => infer_field_kind("left"),
            _ => TypeKind::from_type_name(self.infer_type_name(node)),
        }
    }

    /// Iterative, because a sum can have thousands of terms.
    fn infer_sum_kind(&self, mut remaining_sum: Node) -> TypeKind {
        let mut sum_kind = TypeKind::Number;
        loop {
            let is_sum =
                remaining_sum.kind() == "binary_expression" && get_operator(remaining_sum) == "+";
            let operands = get_field(remaining_sum, "left")
                .zip(get_field(remaining_sum, "right"))
                .filter(|_| is_sum);
            match self.infer_kind(operands.map_or(remaining_sum, |(_, right)| right)) {
                TypeKind::String | TypeKind::Boolean => return TypeKind::String,
                TypeKind::Unknown | TypeKind::Reference => sum_kind = TypeKind::Unknown,
                TypeKind::NarrowInteger | TypeKind::Number => {}
            }
            match operands {
                Some((left, _)) => remaining_sum = left,
                None => return sum_kind,
            }
        }
    }

    /// A name from another file counts as a constant if it has no lower-case letter.
    pub(crate) fn may_be_constant(&self, node: Node) -> bool {
        let is_upper_case = |name: &str| !name.contains(char::is_lowercase);
        let mut pending_nodes = vec![node];
        while let Some(current_node) = pending_nodes.pop() {
            let is_constant = match current_node.kind() {
                "binary_expression"
                | "unary_expression"
                | "ternary_expression"
                | "parenthesized_expression" => {
                    pending_nodes.extend(syntax::list_children(current_node));
                    true
                }
                "cast_expression" => {
                    pending_nodes.extend(get_field(current_node, "value"));
                    TypeKind::from_type_name(self.get_field_text(current_node, "type"))
                        != TypeKind::Reference
                }
                "identifier" => match self.find_variable(current_node) {
                    Some(variable) => variable.is_constant,
                    None => is_upper_case(syntax::get_text(current_node, self.text)),
                },
                "field_access" => {
                    let is_qualifier =
                        |object: Node| matches!(object.kind(), "identifier" | "field_access");
                    is_upper_case(self.get_field_text(current_node, "field"))
                        && get_first_child(current_node).is_some_and(is_qualifier)
                }
                "null_literal" | "class_literal" => false,
                kind => kind.ends_with("_literal") || kind == "true" || kind == "false",
            };
            if !is_constant {
                return false;
            }
        }
        true
    }

    pub(crate) fn assigns_blank_variable(&self, node: Node) -> bool {
        let assignments = syntax::descendants(node)
            .filter(|node| node.kind() == "assignment_expression" && get_operator(*node) == "=");
        assignments
            .filter_map(|assignment| self.find_variable(get_field(assignment, "left")?))
            .any(|variable| variable.is_blank)
    }

    /// Whether the compiler's flow analysis may depend on the result of `condition`, for a pattern
    /// variable or a conditional assignment. A probe around `condition` would break that analysis.
    pub(crate) fn affects_flow_analysis(&self, condition: Node) -> bool {
        let mut pending_nodes = vec![condition];
        while let Some(current_node) = pending_nodes.pop().map(strip_parentheses) {
            match (current_node.kind(), get_operator(current_node)) {
                ("instanceof_expression", _)
                    if get_field(current_node, "name")
                        .or(get_field(current_node, "pattern"))
                        .is_some() =>
                {
                    return true;
                }
                ("binary_expression", "&&" | "||")
                    if get_field(current_node, "right")
                        .is_some_and(|right| self.assigns_blank_variable(right)) =>
                {
                    return true;
                }
                ("binary_expression", "&&" | "||") | ("unary_expression", "!") => {
                    pending_nodes.extend(syntax::list_children(current_node))
                }
                _ => {}
            }
        }
        false
    }
}
