//! A mutant schema: the sites of all source files, which compile into one program with every mutant.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use faultlens_adapter::Reporter;
use faultlens_adapter::instrumentation_map::{
    BuildStatus, FunctionId, InstrumentationMap, MutantId, SourceId,
};

use super::Site;
use crate::rewrite::rewrite;

/// A site's position in a schema. It is valid until the next [`MutantSchema::drop_sites`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SiteId {
    source: SourceId,
    index: usize,
}

pub(crate) type SiteFilter<'a, D> = &'a dyn Fn(&Site<D>) -> bool;

#[derive(Default)]
pub(crate) struct MutantSchema<D = ()> {
    pub instrumentation_map: InstrumentationMap,
    sites: BTreeMap<SourceId, Vec<Site<D>>>,
    /// The sources whose instrumented text has changed since it was last written.
    modified_sources: BTreeSet<SourceId>,
}

impl<D> MutantSchema<D> {
    pub(crate) fn set_sites(&mut self, source: SourceId, sites: Vec<Site<D>>) {
        self.sites.insert(source, sites);
        self.modified_sources.insert(source);
    }

    pub(crate) fn get_sites(&self, source: SourceId) -> &[Site<D>] {
        self.sites.get(&source).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn iter_sources(&self) -> impl Iterator<Item = SourceId> {
        self.sites.keys().copied()
    }

    pub(crate) fn iter_details_mut(&mut self, source: SourceId) -> impl Iterator<Item = &mut D> {
        let sites = self.sites.get_mut(&source).into_iter().flatten();
        sites.map(|site| &mut site.detail)
    }

    /// the instrumentation map, and all remaining sites.
    pub(crate) fn into_parts(self) -> (InstrumentationMap, impl Iterator<Item = Site<D>>) {
        (self.instrumentation_map, self.sites.into_values().flatten())
    }

    /// Returns the sources to write before the next build, and marks them as written.
    pub(crate) fn take_modified_sources(&mut self) -> BTreeSet<SourceId> {
        std::mem::take(&mut self.modified_sources)
    }

    /// The text of `source` with the wraps of its sites applied.
    pub(crate) fn render_source(&self, source: SourceId) -> Vec<u8> {
        let wraps = self.get_sites(source).iter().map(|site| &site.wrap);
        rewrite(&self.instrumentation_map[source].text, wraps)
    }

    pub(crate) fn get_site_lines(&self, site: &Site<D>) -> RangeInclusive<u32> {
        let source = self.instrumentation_map.get_source(site.function);
        source.get_line_range(&site.wrap.span)
    }

    /// The line numbers of the function that holds `site`.
    pub(crate) fn get_function_lines(&self, site: &Site<D>) -> RangeInclusive<u32> {
        let source = self.instrumentation_map.get_source(site.function);
        source.get_line_range(&self.instrumentation_map[site.function].span)
    }

    pub(crate) fn find_sites(
        &self,
        source: SourceId,
        filter: impl Fn(&Site<D>) -> bool,
    ) -> Vec<SiteId> {
        let sites = self.get_sites(source).iter().enumerate();
        sites
            .filter_map(|(index, site)| filter(site).then_some(SiteId { source, index }))
            .collect()
    }

    /// The sites to drop for a compiler error in `source`: those of the first of `filters` that
    /// matches any. `filters` go from narrow to wide, so an error that persists drops more sites
    /// in each build.
    pub(crate) fn find_narrowest_match(
        &self,
        source: SourceId,
        filters: &[SiteFilter<D>],
    ) -> Vec<SiteId> {
        let mut matches = filters.iter().map(|filter| self.find_sites(source, filter));
        matches.find(|ids| !ids.is_empty()).unwrap_or_default()
    }

    /// Removes sites, and marks their mutants as dropped. A function is dropped with a required
    /// site, or with its last one. Returns the functions that lost a site.
    pub(crate) fn drop_sites(&mut self, ids: &BTreeSet<SiteId>) -> BTreeSet<FunctionId> {
        let mut affected_functions = BTreeSet::new();
        let sources: BTreeSet<_> = ids.iter().map(|id| id.source).collect();
        for source in sources {
            let sites = self.sites.remove(&source).unwrap_or_default();
            let (mut kept_sites, mut dropped_sites) = (Vec::new(), Vec::new());
            for (index, site) in sites.into_iter().enumerate() {
                match ids.contains(&SiteId { source, index }) {
                    true => dropped_sites.push(site),
                    false => kept_sites.push(site),
                }
            }
            let kept_functions: BTreeSet<_> = kept_sites.iter().map(|site| site.function).collect();
            for site in dropped_sites {
                for &mutant in &site.mutants {
                    self.drop_mutant(mutant);
                }
                if site.is_required || !kept_functions.contains(&site.function) {
                    self.instrumentation_map.functions[site.function.index()].build_status =
                        BuildStatus::Dropped;
                }
                affected_functions.insert(site.function);
            }
            self.set_sites(source, kept_sites);
        }
        affected_functions
    }

    /// Marks `mutant` as dropped and its source as modified, but keeps its site.
    pub(crate) fn drop_mutant(&mut self, mutant: MutantId) {
        let mutant = &mut self.instrumentation_map.mutants[mutant.index()];
        mutant.build_status = BuildStatus::Dropped;
        let function = &self.instrumentation_map.functions[mutant.function.index()];
        self.modified_sources.insert(function.source);
    }

    pub(crate) fn report_dropped_functions(&self, reporter: &dyn Reporter, heading: &str) {
        let functions = self.instrumentation_map.functions.iter();
        let dropped = functions.filter(|function| function.build_status == BuildStatus::Dropped);
        reporter.report_list(heading, dropped.map(|function| function.name.as_str()));
    }
}

#[cfg(test)]
mod tests {
    use faultlens_adapter::instrumentation_map::{CodeMetrics, SourceFile};
    use faultlens_adapter::operators::Operator;

    use super::super::SiteCollector;
    use super::*;
    use crate::rewrite::Wrap;

    const SOURCE: SourceId = SourceId(0);

    /// Two functions of two lines each. Each line has one site with one mutant.
    fn create_schema(is_first_site_required: bool) -> MutantSchema {
        let (mut schema, mut sites) = (MutantSchema::default(), Vec::new());
        let instrumentation_map = &mut schema.instrumentation_map;
        instrumentation_map.add_source(SourceFile::new("file", b"a\nb\nc\nd\n".to_vec()));
        let mut collector = SiteCollector::new(instrumentation_map, SOURCE, &mut sites, 0);
        for start in [0, 4] {
            collector.begin_function(
                format!("f{start}"),
                start..start + 3,
                CodeMetrics::default(),
            );
            for span in [start..start + 1, start + 2..start + 3] {
                let mutant = collector.add_mutant(span.clone(), Operator::Lvr, "0");
                collector.add_site(Wrap::new(span, "(", ")"), vec![mutant]);
            }
        }
        sites[0].is_required = is_first_site_required;
        schema.set_sites(SOURCE, sites);
        schema
    }

    /// Returns the instrumented text after the drop.
    fn drop_for_error(schema: &mut MutantSchema, line: u32) -> String {
        let is_on_line = |site: &Site| schema.get_site_lines(site).contains(&line);
        let is_in_function = |site: &Site| schema.get_function_lines(site).contains(&line);
        let ids = schema.find_narrowest_match(SOURCE, &[&is_on_line, &is_in_function]);
        schema.drop_sites(&ids.into_iter().collect());
        String::from_utf8(schema.render_source(SOURCE)).unwrap()
    }

    fn list_dropped_functions(schema: &MutantSchema) -> Vec<&str> {
        let functions = schema.instrumentation_map.functions.iter();
        let dropped = functions.filter(|function| function.build_status == BuildStatus::Dropped);
        dropped.map(|function| function.name.as_str()).collect()
    }

    #[test]
    fn a_persistent_error_drops_its_line_and_then_its_function() {
        let mut schema = create_schema(false);
        assert_eq!(drop_for_error(&mut schema, 1), "a\n(b)\n(c)\n(d)\n");
        assert_eq!(
            schema.instrumentation_map.mutants[0].build_status,
            BuildStatus::Dropped
        );
        assert_eq!(
            schema.instrumentation_map.mutants[1].build_status,
            BuildStatus::Built
        );
        assert!(list_dropped_functions(&schema).is_empty());
        assert_eq!(drop_for_error(&mut schema, 1), "a\nb\n(c)\n(d)\n");
        assert_eq!(list_dropped_functions(&schema), ["f0"]);
    }

    #[test]
    fn dropping_a_required_site_drops_its_function() {
        let mut schema = create_schema(true);
        drop_for_error(&mut schema, 1);
        assert_eq!(list_dropped_functions(&schema), ["f0"]);
    }

    #[test]
    fn a_source_is_modified_only_when_a_site_is_dropped() {
        let mut schema = create_schema(false);
        assert_eq!(schema.take_modified_sources(), [SOURCE].into());
        drop_for_error(&mut schema, 9);
        assert!(schema.take_modified_sources().is_empty());
        drop_for_error(&mut schema, 3);
        assert_eq!(schema.take_modified_sources(), [SOURCE].into());
    }
}
