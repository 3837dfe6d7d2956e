//! Finds and names a file's functions, including those in macros and the closures of statics.

use anyhow::Result;
use faultlens_adapter::instrumentation_map::BuildStatus;
use tree_sitter::Node;

use super::attributes;
use super::fragment::Fragment;
use crate::syntax::{descendants, list_children};

/// Macros that evaluate a static's initialiser at its first use.
const LAZY_MACROS: [&str; 2] = ["lazy_static", "thread_local"];
const MAX_SYNTAX_DEPTH: usize = 200;

/// A function, a closure in a static or constant, or a lazy static's initialiser.
pub(crate) struct CallableDefinition<'a> {
    pub name: String,
    pub item: Node<'a>,
    /// A function's block, or an expression.
    pub body: Node<'a>,
    pub build_status: BuildStatus,
    /// Whether a macro may read the definition's tokens.
    pub is_macro_input: bool,
}

#[derive(Clone, Default)]
struct ItemContext {
    /// The enclosing modules, types and functions, each followed by `::`.
    name_prefix: String,
    /// Under a `cfg` or in a macro, only a run can show that the code was compiled.
    is_conditional: bool,
    is_lazy: bool,
    is_macro_input: bool,
    is_in_function: bool,
    depth: usize,
}

type DefinitionVisitor<'v> = dyn FnMut(&Fragment, CallableDefinition) + 'v;

pub(crate) fn visit_definitions(file: &Fragment, visit: &mut DefinitionVisitor) -> Result<()> {
    walk_items(file, file.root(), ItemContext::default(), visit)
}

fn walk_items(
    fragment: &Fragment,
    node: Node,
    mut context: ItemContext,
    visit: &mut DefinitionVisitor,
) -> Result<()> {
    context.depth += 1;
    if context.depth > MAX_SYNTAX_DEPTH
        || node.child_count() == 0
        || attributes::is_attribute(&node)
    {
        return Ok(());
    }
    for attribute in attributes::list_attributes(node)
        .into_iter()
        .map(|attribute| fragment.get_bytes(attribute))
    {
        if attributes::is_test_attribute(attribute) || attribute.ends_with(b"(naked)]") {
            return Ok(());
        }
        context.is_conditional |= attributes::is_cfg_attribute(attribute);
        context.is_macro_input |= attributes::may_be_macro(attribute);
    }
    let get_field = |name| node.child_by_field_name(name);
    let simple_name = get_field("name").map_or("", |name| fragment.get_text(name));
    let build_status = if context.is_conditional {
        BuildStatus::Unconfirmed
    } else {
        BuildStatus::Built
    };
    let mut visit_body = |body| {
        visit(
            fragment,
            CallableDefinition {
                name: format!("{}{simple_name}", context.name_prefix),
                item: node,
                body,
                build_status,
                is_macro_input: context.is_macro_input,
            },
        )
    };
    match node.kind() {
        "function_item" => {
            get_field("body").into_iter().for_each(visit_body);
            context.name_prefix += &format!("{simple_name}::");
            (context.is_in_function, context.is_lazy) = (true, false);
        }
        "static_item" | "const_item" => match get_field("value") {
            Some(value) if context.is_lazy && value.kind() != "const_block" => visit_body(value),
            Some(value) => find_outermost_closures(value)
                .into_iter()
                .filter_map(|closure| closure.child_by_field_name("body"))
                .for_each(visit_body),
            None => {}
        },
        "mod_item" | "trait_item" => context.name_prefix += &format!("{simple_name}::"),
        "impl_item" => context.name_prefix += &format!("{}::", format_impl_name(fragment, node)),
        "macro_definition" => {
            context.name_prefix += &format!("{simple_name}!::");
            let bodies = list_children(node)
                .into_iter()
                .filter_map(|rule| rule.child_by_field_name("right"));
            return bodies
                .into_iter()
                .try_for_each(|body| walk_macro(fragment, body, context.clone(), visit));
        }
        "macro_invocation" => {
            context.is_lazy = LAZY_MACROS.contains(&get_macro_name(fragment, node));
            context.is_macro_input |= !context.is_lazy;
            // Inside a function, a macro's tokens are more likely data than items, as in `quote!`.
            let tokens = list_children(node)
                .pop()
                .filter(|_| context.is_lazy || !context.is_in_function);
            return tokens.map_or(Ok(()), |tokens| {
                walk_macro(fragment, tokens, context, visit)
            });
        }
        _ => {}
    }
    list_children(node)
        .into_iter()
        .try_for_each(|child| walk_items(fragment, child, context.clone(), visit))
}

fn walk_macro(
    fragment: &Fragment,
    tokens: Node,
    context: ItemContext,
    visit: &mut DefinitionVisitor,
) -> Result<()> {
    if tokens.kind() != "token_tree"
        || !context.is_lazy && !descendants(tokens).any(|token| token.kind() == "fn")
    {
        return Ok(());
    }
    let macro_fragment = fragment.parse_items(tokens)?;
    walk_items(
        &macro_fragment,
        macro_fragment.root(),
        ItemContext {
            is_conditional: true,
            ..context
        },
        visit,
    )
}

pub(crate) fn get_macro_name<'a>(fragment: &Fragment<'a>, invocation: Node) -> &'a str {
    let path = invocation
        .child_by_field_name("macro")
        .map_or("", |path| fragment.get_text(path));
    path.rsplit([':', '#']).next().unwrap_or(path)
}

fn find_outermost_closures(node: Node) -> Vec<Node> {
    let mut closures: Vec<Node> = Vec::new();
    let mut previous_end = 0;
    for descendant in descendants(node)
        .filter(|descendant| matches!(descendant.kind(), "closure_expression" | "function_item"))
    {
        if descendant.start_byte() >= previous_end {
            previous_end = descendant.end_byte();
            closures.extend((descendant.kind() == "closure_expression").then_some(descendant));
        }
    }
    closures
}

/// `Type`, or `<Type as Trait>`, as the compiler would print it.
fn format_impl_name(fragment: &Fragment, implementation: Node) -> String {
    let get_normalised_text = |node: Node| {
        fragment
            .get_text(node)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let get_text_without_generics = |node: Node| {
        get_normalised_text(
            node.child_by_field_name("type")
                .filter(|_| node.kind() == "generic_type")
                .unwrap_or(node),
        )
    };
    let type_name = implementation
        .child_by_field_name("type")
        .map(get_text_without_generics)
        .unwrap_or_default();
    match implementation.child_by_field_name("trait") {
        Some(trait_node) => format!("<{type_name} as {}>", get_normalised_text(trait_node)),
        None => type_name,
    }
}
