//! Instruments one Rust function: the state and helpers of the syntax walk.
//!
//! Inserted text has no line breaks, so line numbers are preserved.

use std::collections::HashSet;

use faultlens_adapter::instrumentation_map::{
    BuildStatus, CodeMetrics, FunctionId, InstrumentationMap, SourceId,
};
use faultlens_adapter::operators::Operator;
use tree_sitter::Node;

use super::attributes;
use super::diagnostics::SiteLocation;
use super::fragment::Fragment;
use super::items::CallableDefinition;
use crate::instrumentation::{MAX_ORIGINAL_LENGTH, Site, SiteCollector};
use crate::rewrite::Wrap;
use crate::syntax::{count_tokens, descendants, list_children};

const MAX_SYNTAX_DEPTH: u32 = 150;

/// In the order in which sites are dropped for an error that points at no site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SiteKind {
    /// It adds a control flow path, on which a value may be moved or uninitialised.
    ControlFlow,
    Value,
    #[default]
    Probe,
    /// It spans the whole function.
    WholeFunction,
}

pub(crate) type RustSite = Site<SiteDetail>;

#[derive(Default)]
pub(crate) struct SiteDetail {
    pub kind: SiteKind,
    /// If the wrap ends inside a `match`: one arm per mutant, which can be dropped on its own.
    pub arms: Vec<String>,
    /// The text after the arms.
    pub suffix: &'static str,
    /// Whether the last mutant is kept only if the other mutants do not compile.
    pub has_fallback: bool,
    pub location: SiteLocation,
}

/// Walks one function's body. It has more methods in the sibling modules.
pub(crate) struct Instrumenter<'a> {
    pub fragment: &'a Fragment<'a>,
    pub collector: SiteCollector<'a, SiteDetail>,
    pub edition: u32,
    /// Locals declared without an initialiser. An assignment to one cannot be deleted.
    pub uninitialised_locals: HashSet<String>,
}

pub(crate) fn instrument_function(
    fragment: &Fragment,
    source: SourceId,
    edition: u32,
    definition: CallableDefinition,
    instrumentation_map: &mut InstrumentationMap,
    sites: &mut Vec<RustSite>,
) -> FunctionId {
    let CallableDefinition {
        name,
        item,
        body,
        build_status,
        ..
    } = definition;
    let parameters = item
        .child_by_field_name("parameters")
        .map(list_children)
        .unwrap_or_default();
    let metrics = CodeMetrics {
        argument_count: parameters
            .iter()
            .filter(|node| !attributes::is_attribute(node))
            .count() as u32,
        variable_count: descendants(body)
            .filter(|node| matches!(node.kind(), "let_declaration" | "for_expression"))
            .count() as u32,
        token_count: count_tokens(body),
    };
    let mut collector = SiteCollector::new(instrumentation_map, source, sites, MAX_SYNTAX_DEPTH);
    collector.build_status = build_status;
    let function = collector.begin_function(name, fragment.get_span(item), metrics);
    let mut instrumenter = Instrumenter {
        fragment,
        collector,
        edition,
        uninitialised_locals: HashSet::new(),
    };
    match item.kind() {
        "function_item" => instrumenter.instrument_function_body(item, body),
        _ => {
            instrumenter.add_site(
                SiteKind::WholeFunction,
                Wrap::new(
                    fragment.get_span(body),
                    format!("{{let __frame=__faultlens::enter({function});"),
                    "}",
                ),
            );
            instrumenter.instrument_with_probe(body);
        }
    }
    function
}

/// The modifier `keyword`, such as `const` or `async`, of `function`.
pub(crate) fn find_modifier<'a>(function: Node<'a>, keyword: &str) -> Option<Node<'a>> {
    let modifiers = list_children(function)
        .into_iter()
        .find(|node| node.kind() == "function_modifiers")?;
    descendants(modifiers).find(|node| node.kind() == keyword)
}

impl Instrumenter<'_> {
    /// A `const fn` cannot call a probe, so its `const` is removed. It is restored if the compiler
    /// requires it.
    fn instrument_function_body(&mut self, item: Node, body: Node) {
        let mut function_wrap = Wrap::new(self.fragment.get_span(item), "", "");
        if let Some(keyword) = find_modifier(item, "const") {
            function_wrap = function_wrap.with_replacement(self.fragment.get_span(keyword), "");
        }
        self.add_site(SiteKind::WholeFunction, function_wrap);
        let Some(probe_anchor) = list_children(body)
            .into_iter()
            .take_while(attributes::is_inner)
            .last()
            .or(body.child(0))
        else {
            return;
        };
        self.add_return_mutants(item, body, probe_anchor);
        // An `async` function leaves the stack at each `await`, so it has no frame.
        let entry_probe = match find_modifier(item, "async") {
            Some(_) => format!("__faultlens::call({});", self.collector.get_function_id()),
            None => format!(
                "let __frame=__faultlens::enter({});",
                self.collector.get_function_id()
            ),
        };
        let has_no_statement_probes = self.fragment.has_repetition_in(body)
            || list_children(body).iter().all(attributes::is_inner);
        let line_probe = if has_no_statement_probes {
            self.create_line_probe(body)
        } else {
            String::new()
        };
        self.add_site(
            SiteKind::Probe,
            Wrap::new(
                self.fragment.get_span(probe_anchor),
                "",
                entry_probe + &line_probe,
            ),
        );
        if !has_no_statement_probes {
            self.instrument_block(body);
        }
    }

    /// A statement that records the line of `node`.
    pub(crate) fn create_line_probe(&mut self, node: Node) -> String {
        format!(
            "__faultlens::line({});",
            self.collector.add_line(self.fragment.get_span(node).start)
        )
    }

    /// Runs `walk` unless `node` is test code. Mutants under a `cfg` attribute are unconfirmed.
    pub(crate) fn walk_with_attributes(&mut self, node: Node, walk: impl FnOnce(&mut Self)) {
        let attribute_texts: Vec<&[u8]> = attributes::list_attributes(node)
            .into_iter()
            .map(|attribute| self.fragment.get_bytes(attribute))
            .collect();
        if !attribute_texts
            .iter()
            .any(|text| attributes::is_test_attribute(text))
        {
            let outer_status = self.collector.build_status;
            if attribute_texts
                .iter()
                .any(|text| attributes::is_cfg_attribute(text))
            {
                self.collector.build_status = BuildStatus::Unconfirmed;
            }
            walk(self);
            self.collector.build_status = outer_status;
        }
    }

    pub(crate) fn can_mutate(&self, node: Node) -> bool {
        !node.has_error() && (1..=MAX_ORIGINAL_LENGTH).contains(&self.fragment.get_text(node).len())
    }

    pub(crate) fn add_site(&mut self, kind: SiteKind, wrap: Wrap) -> &mut RustSite {
        let site = self.collector.add_site(wrap, Vec::new());
        site.detail.kind = kind;
        site.is_required = kind == SiteKind::WholeFunction;
        site
    }

    /// Adds mutants that replace `node`. `replacements` holds each mutant's source text, and the
    /// same text on one line for its arm.
    pub(crate) fn add_expression_mutants(
        &mut self,
        node: Node,
        operator: Operator,
        replacements: Vec<(String, String)>,
    ) {
        let span = self.fragment.get_span(node);
        let (mutants, arms): (Vec<_>, Vec<_>) = replacements
            .into_iter()
            .map(|(text, arm)| (self.collector.add_mutant(span.clone(), operator, text), arm))
            .unzip();
        if let Some(first_mutant) = mutants.first() {
            let before = format!(
                "(match __faultlens::pick({first_mutant},{}){{0=>",
                mutants.len()
            );
            let site = self.add_site(SiteKind::Value, Wrap::new(span, before, ","));
            (site.mutants, site.detail.arms, site.detail.suffix) = (mutants, arms, "})");
        }
    }
}
