//! Maps rustc's errors to the mutants and sites that cause them.
//!
//! Nearly every error lies in one mutant's `match` arm. For any other, the search widens: the sites
//! whose inserted text it starts in, those that overlap it, and then more of its function's sites.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use faultlens_adapter::instrumentation_map::{FunctionId, MutantId, SourceId};

use super::sites::{RustSite, SiteDetail, SiteKind};
use super::units::CompilerError;
use crate::instrumentation::{MutantSchema, SiteFilter, SiteId};
use crate::rewrite::WrapLocation;

/// Errors for an uninitialised or moved value. They point at its use, not at the site.
const FLOW_ERROR_CODES: [&str; 2] = ["E0381", "E0382"];
/// After this many builds with an error in a function but in no arm, only wide filters apply to it.
const MAX_NARROW_ATTEMPTS: u32 = 3;

/// Where a site's inserted text lies in the file that the compiler last read.
#[derive(Default)]
pub(crate) struct SiteLocation {
    pub wrap: WrapLocation,
    /// The span of each mutant's arm, relative to the start of `wrap.after`.
    pub arms: Vec<(MutantId, Range<usize>)>,
}

#[derive(Default)]
pub(crate) struct RejectedSites {
    /// Mutants to drop from sites that stay.
    pub mutants: BTreeSet<MutantId>,
    pub sites: BTreeSet<SiteId>,
}

pub(crate) struct DiagnosticMapper {
    sources_by_path: BTreeMap<String, SourceId>,
    /// For each function, the number of builds that had an error in it but in no arm.
    attempt_counts: BTreeMap<FunctionId, u32>,
}

/// An error inside an instrumented function.
struct FunctionError<'a> {
    code: &'a str,
    source: SourceId,
    function: FunctionId,
    /// The error's first span in a function, then its later spans in the same file.
    spans: Vec<&'a Range<usize>>,
}

impl RejectedSites {
    pub(crate) fn is_empty(&self) -> bool {
        self.mutants.is_empty() && self.sites.is_empty()
    }
}

impl SiteLocation {
    fn get_span(&self) -> Range<usize> {
        self.wrap.before.start..self.wrap.after.end
    }

    fn overlaps(&self, span: &Range<usize>) -> bool {
        span.start < self.get_span().end && self.get_span().start < span.end
    }

    fn has_inserted_text_at(&self, offset: usize) -> bool {
        self.wrap.before.contains(&offset) || self.wrap.after.contains(&offset)
    }

    /// The mutant whose arm contains `span`.
    fn find_mutant(&self, span: &Range<usize>) -> Option<MutantId> {
        let start = self.wrap.after.start;
        self.arms
            .iter()
            .find(|(_, arm)| start + arm.start <= span.start && span.end <= start + arm.end)
            .map(|(mutant, _)| *mutant)
    }
}

impl FunctionError<'_> {
    /// Whether `site` is in the error's function, and changes values or control flow.
    fn is_candidate(&self, site: &RustSite) -> bool {
        site.function == self.function && site.detail.kind <= SiteKind::Value
    }

    /// Whether `site` is a candidate, and the first span starts in its inserted text.
    fn starts_in(&self, site: &RustSite) -> bool {
        self.is_candidate(site) && (site.detail.location).has_inserted_text_at(self.spans[0].start)
    }

    fn find_sites(
        &self,
        schema: &MutantSchema<SiteDetail>,
        uses_narrow_filters: bool,
    ) -> Vec<SiteId> {
        let is_in_function = |site: &RustSite| site.function == self.function;
        let changes_flow =
            |site: &RustSite| is_in_function(site) && site.detail.kind == SiteKind::ControlFlow;
        let matches_any_span =
            |site: &RustSite, matches: fn(&SiteLocation, &Range<usize>) -> bool| {
                let location = &site.detail.location;
                self.is_candidate(site) && self.spans.iter().any(|span| matches(location, span))
            };
        let narrow_filters: [SiteFilter<SiteDetail>; _] = [
            &|site| self.starts_in(site),
            &|site| changes_flow(site) && FLOW_ERROR_CODES.contains(&self.code),
            &|site| {
                matches_any_span(site, |location, span| {
                    location.has_inserted_text_at(span.start)
                })
            },
            &|site| matches_any_span(site, SiteLocation::overlaps),
            &changes_flow,
        ];
        let is_candidate = |site: &RustSite| self.is_candidate(site);
        let mut filters: Vec<SiteFilter<SiteDetail>> = Vec::new();
        if uses_narrow_filters {
            filters.extend(narrow_filters);
        }
        filters.push(&is_candidate);
        filters.push(&is_in_function);
        schema.find_narrowest_match(self.source, &filters)
    }
}

impl DiagnosticMapper {
    pub(crate) fn new(schema: &MutantSchema<SiteDetail>) -> Self {
        let sources = schema.iter_sources();
        Self {
            sources_by_path: sources
                .map(|id| (schema.instrumentation_map[id].path.clone(), id))
                .collect(),
            attempt_counts: BTreeMap::new(),
        }
    }

    /// Maps those of `errors` that lie in an instrumented function.
    pub(crate) fn map_function_errors(
        &mut self,
        schema: &MutantSchema<SiteDetail>,
        errors: &[&CompilerError],
    ) -> RejectedSites {
        let mut rejected = RejectedSites::default();
        let mut functions_with_rejected_arms = BTreeSet::new();
        let mut errors_outside_arms = Vec::new();
        for error in errors
            .iter()
            .filter_map(|error| self.locate_error(schema, error))
        {
            let mut sites = schema.get_sites(error.source).iter();
            match sites.find_map(|site| site.detail.location.find_mutant(error.spans[0])) {
                Some(mutant) => {
                    rejected.mutants.insert(mutant);
                    functions_with_rejected_arms.insert(error.function);
                }
                None => errors_outside_arms.push(error),
            }
        }

        let mut attempted_functions = BTreeSet::new();
        for error in errors_outside_arms {
            // A rejected arm can leave a type unknown, and so cause errors elsewhere in its function.
            let mut sites = schema.get_sites(error.source).iter();
            if functions_with_rejected_arms.contains(&error.function)
                && !sites.any(|site| error.starts_in(site))
            {
                continue;
            }
            let attempt_count = self.attempt_counts.get(&error.function).unwrap_or(&0);
            let uses_narrow_filters = *attempt_count < MAX_NARROW_ATTEMPTS;
            rejected
                .sites
                .extend(error.find_sites(schema, uses_narrow_filters));
            attempted_functions.insert(error.function);
        }
        for function in attempted_functions {
            *self.attempt_counts.entry(function).or_default() += 1;
        }
        rejected
    }

    /// Maps errors that lie in no function, as from a macro that rejects the inserted tokens.
    /// `is_rejected` gets the spans of a site and of an error in the same file.
    pub(crate) fn map_file_errors(
        &self,
        schema: &MutantSchema<SiteDetail>,
        errors: &[CompilerError],
        is_rejected: fn(&Range<usize>, &Range<usize>) -> bool,
    ) -> RejectedSites {
        let mut rejected = RejectedSites::default();
        for (source, span) in errors.iter().flat_map(|error| self.iter_spans(error)) {
            let filter = |site: &RustSite| is_rejected(&site.detail.location.get_span(), span);
            rejected.sites.extend(schema.find_sites(source, filter));
        }
        rejected
    }

    /// The spans of `error` that lie in instrumented sources.
    fn iter_spans<'a>(
        &self,
        error: &'a CompilerError,
    ) -> impl Iterator<Item = (SourceId, &'a Range<usize>)> {
        let spans = error.spans_by_file.iter();
        spans.filter_map(|(path, span)| Some((*self.sources_by_path.get(path)?, span)))
    }

    fn locate_error<'a>(
        &self,
        schema: &MutantSchema<SiteDetail>,
        error: &'a CompilerError,
    ) -> Option<FunctionError<'a>> {
        let mut spans = self.iter_spans(error);
        let (source, first_span, function) = spans.find_map(|(source, span)| {
            let innermost_site = schema.get_sites(source).iter().rfind(|site| {
                site.detail.kind == SiteKind::WholeFunction
                    && site.detail.location.get_span().contains(&span.start)
            })?;
            Some((source, span, innermost_site.function))
        })?;
        let later_spans = spans.filter_map(|(id, span)| (id == source).then_some(span));
        Some(FunctionError {
            code: &error.code,
            source,
            function,
            spans: [first_span].into_iter().chain(later_spans).collect(),
        })
    }
}
