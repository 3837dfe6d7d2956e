//! Instruments one Java source file.
//!
//! Inserted text has no line breaks, so line numbers are preserved.

mod choices;
mod classes;
mod conditions;
mod expressions;
mod grammar;
mod literals;
mod names;
mod statements;
mod types;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::{InstrumentationMap, MutantId, SourceFile, SourceId};
use faultlens_adapter::operators::Operator;
use tree_sitter::Node;

use crate::instrumentation::{MAX_ORIGINAL_LENGTH, Site, SiteCollector};
use crate::rewrite::Wrap;
use crate::syntax;
use types::Scope;

pub(crate) use choices::generate_shortcuts_source;

const PROBE_CLASS: &str = "faultlens.Probe";
const MAX_SYNTAX_DEPTH: u32 = 300;

/// The properties of the code that encloses the current node.
#[derive(Clone, Default)]
struct WalkContext<'a> {
    /// The method's return type. `None` in a lambda or an initialiser.
    return_type: Option<&'a str>,
    /// A `catch` of a checked exception compiles only while its `try` has a call that can throw it.
    is_in_try_with_catch: bool,
    is_in_loop_condition: bool,
    /// The row of the last line probe.
    last_probe_row: usize,
}

struct Instrumenter<'a> {
    source: &'a SourceFile,
    collector: SiteCollector<'a>,
    scope: Scope<'a>,
    enclosing_classes: Vec<classes::ClassContext<'a>>,
    context: WalkContext<'a>,
}

/// A parsed source file.
pub(crate) struct CompilationUnit<'a> {
    pub source: &'a SourceFile,
    tree: tree_sitter::Tree,
}

impl<'a> CompilationUnit<'a> {
    pub(crate) fn parse(source: &'a SourceFile) -> Result<Self> {
        let tree = grammar::parse(&source.text)?;
        Ok(Self { source, tree })
    }

    /// The binary names of its top-level classes, such as `org/example/Main`.
    pub(crate) fn list_top_level_classes(&self) -> Vec<String> {
        let get_text = |node| syntax::get_text(node, &self.source.text);
        let mut package = String::new();
        let mut classes = Vec::new();
        for node in syntax::list_children(self.tree.root_node()) {
            if node.kind() == "package_declaration" {
                let parts = syntax::list_children(node)
                    .pop()
                    .into_iter()
                    .flat_map(syntax::descendants);
                package = parts
                    .filter(|part| part.kind() == "identifier")
                    .map(|part| format!("{}/", get_text(part)))
                    .collect();
            } else if let Some(name) = node
                .child_by_field_name("name")
                .filter(|_| classes::is_class(node))
            {
                classes.push(format!("{package}{}", get_text(name)));
            }
        }
        classes
    }

    /// Whether the parser found unknown syntax. Functions that contain it get no sites.
    pub(crate) fn has_unknown_syntax(&self) -> bool {
        self.tree.root_node().has_error()
    }

    pub(crate) fn instrument(
        &self,
        instrumentation_map: &mut InstrumentationMap,
    ) -> (SourceId, Vec<Site>) {
        let id = instrumentation_map.add_source(self.source.clone());
        let mut sites = Vec::new();
        let mut instrumenter = Instrumenter {
            source: self.source,
            collector: SiteCollector::new(instrumentation_map, id, &mut sites, MAX_SYNTAX_DEPTH),
            scope: Scope::new(&self.source.text),
            enclosing_classes: Vec::new(),
            context: WalkContext::default(),
        };
        for node in syntax::list_children(self.tree.root_node())
            .into_iter()
            .filter(|node| classes::is_class(*node))
        {
            instrumenter.instrument_named_class(node);
        }
        (id, sites)
    }
}

impl<'a> Instrumenter<'a> {
    fn get_text(&self, node: Node) -> &'a str {
        syntax::get_text(node, &self.source.text)
    }

    /// Runs `walk` one level deeper. Then restores the function, the context and the variables in
    /// scope.
    fn walk_nested(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.collector.try_descend() {
            let function = self.collector.function;
            let (context, variable_count) = (self.context.clone(), self.scope.variables.len());
            walk(self);
            self.collector.ascend();
            self.collector.function = function;
            self.context = context;
            self.scope.variables.truncate(variable_count);
        }
    }

    fn can_mutate(&self, node: Node) -> bool {
        (1..=MAX_ORIGINAL_LENGTH).contains(&node.byte_range().len())
            && !self.get_text(node).is_empty()
    }

    /// Adds a mutant that replaces `node` by `replacement`.
    fn add_mutant(&mut self, node: Node, operator: Operator, replacement: &str) -> MutantId {
        self.collector
            .add_mutant(node.byte_range(), operator, replacement)
    }

    /// The call that records the line of `node`.
    fn create_line_probe(&mut self, node: Node) -> String {
        self.context.last_probe_row = node.start_position().row;
        format!(
            "{PROBE_CLASS}.line({})",
            self.collector.add_line(node.start_byte())
        )
    }

    fn add_site(&mut self, mut wrap: Wrap, mutants: Vec<MutantId>) {
        // The node may follow a keyword with no space between, as in `return-1`.
        wrap.before.insert(0, ' ');
        self.collector.add_site(wrap, mutants);
    }

    fn wrap_node(
        &mut self,
        node: Node,
        before: impl Into<String>,
        after: impl Into<String>,
        mutants: Vec<MutantId>,
    ) {
        self.add_site(Wrap::new(node.byte_range(), before, after), mutants);
    }
}

fn get_field<'a>(node: Node<'a>, name: &str) -> Option<Node<'a>> {
    node.child_by_field_name(name)
}

fn get_first_child(node: Node) -> Option<Node> {
    syntax::list_children(node).into_iter().next()
}

fn get_operator(node: Node<'_>) -> &str {
    get_field(node, "operator").map_or("", |operator| operator.kind())
}

fn strip_parentheses(mut node: Node) -> Node {
    while let Some(inner) =
        get_first_child(node).filter(|_| node.kind() == "parenthesized_expression")
    {
        node = inner;
    }
    node
}

fn contains_kind(node: Node, kinds: &[&str]) -> bool {
    syntax::descendants(node).any(|node| kinds.contains(&node.kind()))
}

fn has_modifier(declaration: Node, modifier: &str) -> bool {
    let modifiers = get_first_child(declaration).filter(|child| child.kind() == "modifiers");
    modifiers.is_some_and(|modifiers| {
        modifiers
            .children(&mut modifiers.walk())
            .any(|token| token.kind() == modifier)
    })
}
