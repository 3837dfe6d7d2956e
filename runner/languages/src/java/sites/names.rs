//! Erased parameter types, for function names that match the class file:
//! `Outer$Inner.method(List,int[])`.

use tree_sitter::Node;

use super::{get_field, get_first_child};
use crate::syntax;

/// A formal parameter's parts.
pub(crate) struct Parameter<'a> {
    pub name: Option<Node<'a>>,
    pub type_node: Node<'a>,
    /// The number of bracket pairs after the name, plus one for `...`.
    pub extra_dimension_count: usize,
}

pub(crate) fn list_parameters(parameter_list: Node) -> Vec<Parameter> {
    fn parse_parameter(node: Node) -> Option<Parameter> {
        let (type_node, declarator, varargs_dimension_count) = match node.kind() {
            "formal_parameter" => (get_field(node, "type")?, node, 0),
            "spread_parameter" => {
                let parts = syntax::list_children(node);
                (
                    *parts.iter().find(|part| part.kind() != "modifiers")?,
                    *parts.last()?,
                    1,
                )
            }
            _ => return None,
        };
        let extra_dimension_count = varargs_dimension_count
            + get_field(declarator, "dimensions").map_or(0, count_dimensions);
        Some(Parameter {
            name: get_field(declarator, "name"),
            type_node,
            extra_dimension_count,
        })
    }
    syntax::list_children(parameter_list)
        .into_iter()
        .filter_map(parse_parameter)
        .collect()
}

impl Parameter<'_> {
    /// The type's erasure. Unless `is_qualified`, its package and outer class are omitted.
    pub(crate) fn format_erased_type(&self, text: &[u8], is_qualified: bool) -> String {
        erase_type(self.type_node, text, is_qualified, 0) + &"[]".repeat(self.extra_dimension_count)
    }
}

fn erase_type(node: Node, text: &[u8], is_qualified: bool, depth: u32) -> String {
    // In code that does not compile, the bounds of type variables can form a cycle.
    const MAX_BOUND_DEPTH: u32 = 16;
    let erase_inner = |inner: Option<Node>| {
        inner.map_or("Object".to_owned(), |inner| {
            erase_type(inner, text, is_qualified, depth + 1)
        })
    };
    match node.kind() {
        "array_type" => {
            erase_inner(get_field(node, "element"))
                + &"[]".repeat(get_field(node, "dimensions").map_or(0, count_dimensions))
        }
        "generic_type" => erase_inner(get_first_child(node)),
        "annotated_type" => erase_inner(syntax::list_children(node).pop()),
        "scoped_type_identifier" => {
            let last = syntax::list_children(node)
                .pop()
                .map_or("", |last| syntax::get_text(last, text));
            if is_qualified {
                format!("{}.{last}", erase_inner(get_first_child(node)))
            } else {
                last.to_owned()
            }
        }
        _ => match find_type_variable(node, text).filter(|_| depth < MAX_BOUND_DEPTH) {
            Some(variable) => erase_inner(
                syntax::list_children(variable)
                    .pop()
                    .filter(|last| last.kind() == "type_bound")
                    .and_then(get_first_child),
            ),
            None => syntax::get_text(node, text).to_owned(),
        },
    }
}

/// The declaration of the type variable that `name` refers to, if any.
fn find_type_variable<'a>(name: Node<'a>, text: &[u8]) -> Option<Node<'a>> {
    let declares_name = |variable: &Node| {
        let mut parts = syntax::list_children(*variable).into_iter();
        parts.any(|part| {
            part.kind() == "type_identifier"
                && syntax::get_text(part, text) == syntax::get_text(name, text)
        })
    };
    let type_parameter_lists = std::iter::successors(name.parent(), Node::parent)
        .filter_map(|ancestor| get_field(ancestor, "type_parameters"));
    type_parameter_lists
        .flat_map(syntax::list_children)
        .find(declares_name)
}

fn count_dimensions(dimensions: Node) -> usize {
    syntax::descendants(dimensions)
        .filter(|token| token.kind() == "[")
        .count()
}
