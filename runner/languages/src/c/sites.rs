//! Instruments one C function: the state and helpers of the syntax walk.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::{
    BuildStatus, CodeMetrics, FunctionId, InstrumentationMap, MutantId, SourceFile, SourceId,
};
use faultlens_adapter::operators::Operator;
use tree_sitter::Node;

use super::functions::{self, FunctionDefinition};
use super::macros::MacroTable;
use super::tokens::{Token, TokenizedSource, get_text_at};
use crate::instrumentation::{MAX_ORIGINAL_LENGTH, Site, SiteCollector};
use crate::rewrite::Wrap;
use crate::syntax;

pub(crate) const MAX_SYNTAX_DEPTH: u32 = 400;

pub(crate) type CSite = Site<MutantValidity>;

/// Which of a site's mutants would compile on their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum MutantValidity {
    #[default]
    All,
    /// It depends on the operands' types, and the notes in the object files give the result.
    TypeDependent,
}

pub(crate) struct FileContext<'a> {
    pub id: SourceId,
    pub source: &'a SourceFile,
    pub tokens: &'a TokenizedSource<'a>,
    pub macros: &'a MacroTable,
    pub build_status: BuildStatus,
}

/// Walks one function's body. It has more methods in `statements`, `expressions` and `operations`.
pub(crate) struct Instrumenter<'a> {
    pub file: &'a FileContext<'a>,
    pub collector: SiteCollector<'a, MutantValidity>,
    pub returns_void: bool,
    /// Locals declared without an initialiser. Deleting an assignment to one would cause an
    /// uninitialised read.
    pub uninitialised_locals: HashSet<&'a str>,

    /// The offset in the file of the parsed text.
    base_offset: usize,
}

pub(crate) fn instrument_function(
    file: &FileContext,
    definition: FunctionDefinition,
    instrumentation_map: &mut InstrumentationMap,
    sites: &mut Vec<CSite>,
) -> Result<FunctionId> {
    let FunctionDefinition {
        name,
        span,
        argument_count,
        returns_void,
        body,
    } = definition;
    let metrics = CodeMetrics {
        argument_count,
        variable_count: 0,
        token_count: body.len() as u32,
    };
    let mut collector = SiteCollector::new(instrumentation_map, file.id, sites, MAX_SYNTAX_DEPTH);
    collector.build_status = file.build_status;
    let function = collector.begin_function(name, span, metrics);
    let entry_probe = Wrap::new(
        body[0].start..body[0].end,
        "",
        format!("FLENS_ENTER({function});"),
    );
    // Every line probe uses the frame variable that the entry probe declares.
    collector.add_site(entry_probe, Vec::new()).is_required = true;
    let tree = syntax::parse(
        tree_sitter_c::LANGUAGE,
        &functions::prepare_body_text(body, &file.source.text, file.macros),
    )?;
    let mut instrumenter = Instrumenter {
        file,
        collector,
        returns_void,
        uninitialised_locals: HashSet::new(),
        base_offset: body[0].start,
    };
    instrumenter.instrument_statement(tree.root_node());
    Ok(function)
}

impl<'a> Instrumenter<'a> {
    pub(crate) fn get_span(&self, node: Node) -> Range<usize> {
        self.base_offset + node.start_byte()..self.base_offset + node.end_byte()
    }

    /// The source tokens of `node`, including those that were blanked for the parser.
    pub(crate) fn get_tokens(&self, node: Node) -> &'a [Token<'a>] {
        self.file.tokens.get_tokens_in(&self.get_span(node))
    }

    pub(crate) fn get_text(&self, node: Node) -> &'a str {
        self.file
            .source
            .get_excerpt(&self.get_span(node))
            .unwrap_or_default()
    }

    pub(crate) fn descend(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.collector.try_descend() {
            walk(self);
            self.collector.ascend();
        }
    }

    /// Whether `node` can be wrapped in a block. A block would end a compound literal's lifetime
    /// early, and must not span a directive.
    pub(crate) fn can_wrap_in_block(&self, node: Node) -> bool {
        let has_braces = self.get_tokens(node).iter().any(|token| token.text == "{");
        !node.has_error()
            && !has_braces
            && self
                .file
                .tokens
                .get_directives_in(&self.get_span(node))
                .is_empty()
    }

    /// Whether `node` can be a mutant's `original`, and can be copied onto one line.
    pub(crate) fn can_mutate(&self, node: Node) -> bool {
        (1..=MAX_ORIGINAL_LENGTH).contains(&self.get_text(node).len())
            && self.can_wrap_in_block(node)
            && self
                .get_tokens(node)
                .iter()
                .all(|token| !token.text.contains('\n'))
    }

    pub(crate) fn is_pure(&self, node: Node) -> bool {
        let tokens = self.get_tokens(node);
        let is_call = |index: usize| {
            get_text_at(tokens, index + 1) == "("
                && (tokens[index].is_name() || matches!(tokens[index].text, ")" | "]"))
        };
        !(0..tokens.len()).any(|index| {
            tokens[index].is_write_operator()
                || is_call(index)
                || self.file.macros.is_impure(tokens[index].text)
        })
    }

    /// An uninstrumented copy of `node` on one line. `operator` is a token to replace, and its new
    /// text.
    pub(crate) fn format_copy(&self, node: Node, operator: Option<(Node, &str)>) -> String {
        let replacement = operator.map(|(operator, text)| (self.get_span(operator).start, text));
        let get_token_text = |token: &Token<'a>| {
            replacement
                .filter(|(start, _)| *start == token.start)
                .map_or(token.text, |(_, text)| text)
        };
        self.get_tokens(node)
            .iter()
            .map(get_token_text)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Adds a mutant that replaces `node` by `replacement`.
    pub(crate) fn add_mutant(
        &mut self,
        node: Node,
        operator: Operator,
        replacement: &str,
    ) -> MutantId {
        self.collector
            .add_mutant(self.get_span(node), operator, replacement)
    }

    pub(crate) fn add_type_dependent_site(&mut self, wrap: Wrap, mutants: Vec<MutantId>) {
        self.collector.add_site(wrap, mutants).detail = MutantValidity::TypeDependent;
    }
}
