//! Instrumentation sites, and the bookkeeping of the syntax walk that creates them.

use std::ops::Range;

use faultlens_adapter::instrumentation_map::{
    BuildStatus, CodeMetrics, Function, FunctionId, InstrumentationMap, LineId, Mutant, MutantId,
    PredicateId, SourceId,
};
use faultlens_adapter::operators::Operator;

use crate::infix;
use crate::rewrite::Wrap;

/// The maximum length in bytes of a mutant's original text. Each operator of a chain repeats the
/// text before it, so without a limit mutants.csv would grow quadratically.
pub(crate) const MAX_ORIGINAL_LENGTH: usize = 1000;

/// One source edit that holds probes or mutants. `D` is the language's own data.
pub(crate) struct Site<D = ()> {
    pub function: FunctionId,
    pub wrap: Wrap,
    pub mutants: Vec<MutantId>,
    /// Whether dropping this site drops its function. Any other site can be dropped independently.
    pub is_required: bool,
    pub detail: D,
}

/// Collects the sites of one source file, and registers their functions, lines, predicates and
/// mutants in the instrumentation map.
pub(crate) struct SiteCollector<'a, D = ()> {
    pub instrumentation_map: &'a mut InstrumentationMap,
    /// The function that new lines, predicates, mutants and sites belong to.
    pub function: Option<FunctionId>,
    /// The build status of new functions and mutants.
    pub build_status: BuildStatus,
    source: SourceId,
    sites: &'a mut Vec<Site<D>>,
    remaining_depth: u32,
}

impl<'a, D: Default> SiteCollector<'a, D> {
    /// `max_depth` limits the nesting of [`Self::try_descend`].
    pub(crate) fn new(
        instrumentation_map: &'a mut InstrumentationMap,
        source: SourceId,
        sites: &'a mut Vec<Site<D>>,
        max_depth: u32,
    ) -> Self {
        Self {
            instrumentation_map,
            function: None,
            build_status: BuildStatus::Built,
            source,
            sites,
            remaining_depth: max_depth,
        }
    }

    /// A collector with the same state and a shorter lifetime, for walking another syntax tree.
    pub(crate) fn reborrow(&mut self) -> SiteCollector<'_, D> {
        SiteCollector {
            instrumentation_map: self.instrumentation_map,
            sites: self.sites,
            ..*self
        }
    }

    /// Enters one level of syntax, to be left by [`Self::ascend`]. Returns `false` at the maximum
    /// depth: the caller then skips the subtree, so that no input can overflow the stack.
    #[must_use]
    pub(crate) fn try_descend(&mut self) -> bool {
        let can_descend = self.remaining_depth > 0;
        self.remaining_depth -= u32::from(can_descend);
        can_descend
    }

    pub(crate) fn ascend(&mut self) {
        self.remaining_depth += 1;
    }

    /// Adds a function, and makes it the current one.
    pub(crate) fn begin_function(
        &mut self,
        name: String,
        span: Range<usize>,
        metrics: CodeMetrics,
    ) -> FunctionId {
        *self
            .function
            .insert(self.instrumentation_map.add_function(Function {
                source: self.source,
                name,
                span,
                metrics,
                build_status: self.build_status,
            }))
    }

    /// The current function. Panics if there is none.
    pub(crate) fn get_function_id(&self) -> FunctionId {
        self.function
            .expect("code is instrumented only inside a function")
    }

    pub(crate) fn get_function_mut(&mut self) -> &mut Function {
        let index = self.get_function_id().index();
        &mut self.instrumentation_map.functions[index]
    }

    /// Records that the current function, if any, can affect a test that never enters it.
    pub(crate) fn mark_build_time_function(&mut self) {
        self.instrumentation_map
            .build_time_functions
            .extend(self.function);
    }

    /// Adds the line that holds the byte `offset`.
    pub(crate) fn add_line(&mut self, offset: usize) -> LineId {
        self.instrumentation_map
            .add_line(self.get_function_id(), offset)
    }

    pub(crate) fn add_predicate(&mut self, span: Range<usize>) -> PredicateId {
        self.instrumentation_map
            .add_predicate(self.get_function_id(), span)
    }

    /// Adds a mutant. `replacement` is padded with spaces where it would merge with a token next
    /// to `span`.
    pub(crate) fn add_mutant(
        &mut self,
        span: Range<usize>,
        operator: Operator,
        replacement: impl AsRef<str>,
    ) -> MutantId {
        let text = &self.instrumentation_map[self.source].text;
        let replacement = infix::pad_replacement(text, &span, replacement.as_ref());
        self.add_unpadded_mutant(span, operator, replacement)
    }

    pub(crate) fn add_unpadded_mutant(
        &mut self,
        span: Range<usize>,
        operator: Operator,
        replacement: String,
    ) -> MutantId {
        self.instrumentation_map.add_mutant(Mutant {
            function: self.get_function_id(),
            span,
            operator,
            replacement,
            build_status: self.build_status,
        })
    }

    pub(crate) fn site_count(&self) -> usize {
        self.sites.len()
    }

    /// Adds a site, which nests inside earlier sites with the same span.
    pub(crate) fn add_site(&mut self, wrap: Wrap, mutants: Vec<MutantId>) -> &mut Site<D> {
        self.insert_site(self.site_count(), wrap, mutants)
    }

    /// Adds a site that encloses the sites from `index` on, if they have the same span.
    pub(crate) fn insert_site(
        &mut self,
        index: usize,
        wrap: Wrap,
        mutants: Vec<MutantId>,
    ) -> &mut Site<D> {
        let site = Site {
            function: self.get_function_id(),
            wrap,
            mutants,
            is_required: false,
            detail: D::default(),
        };
        self.sites.insert_mut(index, site)
    }
}
