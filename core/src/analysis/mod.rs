//! A case prepared for ranking: its elements, the query, the observed outcomes, and the ranking's
//! types.

mod cache;
mod elements;
mod evidence_tables;
mod exclusion;
mod explanation;
mod failing_tests;
pub(crate) mod fault;
mod inquiry;
mod line_map;
mod outcomes;
pub(crate) mod query;
mod ranking;
mod redaction;
pub(crate) mod settings;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub(crate) use cache::TypeErasedCache;
pub use elements::{ElementId, Elements};
pub use explanation::{EvidenceSupport, FailureGroup, RankingExplanation};
pub(crate) use failing_tests::resolve_failing_tests;
pub use inquiry::Inquiry;
pub use line_map::LineMap;
pub use outcomes::{AlignedOutcomes, ObservedOutcomes};
pub use query::{Evidence, Observed, Query};
pub use ranking::{Ranking, RankingEntry, RankingRow, rank_scores};
pub(crate) use ranking::{is_tie, restrict_to_candidates};
pub use settings::{Candidates, LineAggregation, Settings};

use crate::case::{Level, Suite};
use crate::{Case, Location, Progress, Result};
use exclusion::Exclusion;

/// A case, with cached results that later queries reuse.
pub struct Analysis {
    case: Case,
    recorded_run: Option<Arc<Suite>>,
    /// The tables that were removed from `case` because they belong to another failure.
    excluded_tables: Vec<&'static str>,
    /// Copies of this analysis with fewer tables, by [`Exclusion`] or by excluded [`Evidence`].
    restricted_analyses: TypeErasedCache,
    line_maps: OnceLock<BTreeMap<String, LineMap>>,
    moved_mutant_locations: OnceLock<Option<Vec<Location>>>,
    elements: [OnceLock<Arc<Elements>>; 3],
    pub(crate) cache: TypeErasedCache,
    /// The cache of all the cases of a study that share this case's kill matrix.
    pub(crate) shared_cache: Option<Arc<TypeErasedCache>>,
}

impl Analysis {
    pub fn new(mut case: Case) -> Self {
        if let (Some(kills), Some(new_kills)) = (&mut case.kills, &case.new_kills)
            && let Some(extended) = kills.with_new_columns(new_kills)
        {
            *kills = extended.into();
        }
        let excluded_tables = Exclusion::from_manifest(&case).apply(&mut case);
        Self {
            recorded_run: case.get_recorded_run(),
            excluded_tables,
            restricted_analyses: TypeErasedCache::default(),
            case,
            line_maps: OnceLock::new(),
            moved_mutant_locations: OnceLock::new(),
            elements: Default::default(),
            cache: Default::default(),
            shared_cache: None,
        }
    }

    pub fn case(&self) -> &Case {
        &self.case
    }

    /// Replaces the case's true fault locations.
    pub fn set_faults(&mut self, faults: Vec<Location>) {
        self.case.faults = faults;
        self.restricted_analyses = TypeErasedCache::default();
    }

    /// The analysis that [`Self::inquire`] uses for `observed`: this one, less the tables that
    /// belong to another failure.
    pub fn select_evidence(self: Arc<Self>, observed: &Observed) -> Arc<Self> {
        let outcomes = ObservedOutcomes::new(&self.case, observed);
        self.exclude_other_failures(observed, &outcomes)
            .unwrap_or(self)
    }

    /// `None` if every table applies to `outcomes`.
    fn exclude_other_failures(
        &self,
        observed: &Observed,
        outcomes: &Result<ObservedOutcomes>,
    ) -> Option<Arc<Self>> {
        let (recorded_run, outcomes) = (self.recorded_run.as_deref(), outcomes.as_ref().ok()?);
        let exclusion = Exclusion::from_outcomes(&self.case, recorded_run, observed, outcomes);
        if exclusion == Exclusion::default() {
            return None;
        }
        let build_analysis = || {
            let mut case = self.case.clone();
            let excluded_tables = [exclusion.apply(&mut case), self.excluded_tables.clone()];
            Ok(Self {
                excluded_tables: excluded_tables.concat(),
                shared_cache: self.shared_cache.clone(),
                ..Self::new(case)
            })
        };
        self.restricted_analyses
            .get_or_try_insert_with(exclusion, build_analysis)
            .ok()
    }

    /// Says which tables were excluded, and whether the recorded failure is stale.
    pub fn list_provenance_notes(&self) -> Vec<String> {
        let staleness = self
            .case
            .failing_version()
            .and_then(|version| version.stale);
        let exclusion_note = (!self.excluded_tables.is_empty())
            .then(|| exclusion::describe_exclusion(&self.excluded_tables));
        let notes = [staleness.map(exclusion::describe_staleness), exclusion_note];
        notes.into_iter().flatten().collect()
    }

    /// The diff of each file that differs between the two versions.
    pub fn line_maps(&self) -> &BTreeMap<String, LineMap> {
        self.line_maps
            .get_or_init(|| LineMap::diff_files(&self.case))
    }

    /// The kill matrix's locations, with their lines mapped to the failing version.
    pub fn get_mutant_locations(&self) -> &[Location] {
        let locations = self
            .case
            .kills
            .as_ref()
            .map_or(&[][..], |kills| kills.mutants.locations().as_slice());
        let map_location = |location: &Location| match self.line_maps().get(&*location.file) {
            Some(map) => Location {
                line: location.line.map(|line| map.map_line(line)),
                ..location.clone()
            },
            None => location.clone(),
        };
        let map_all_locations =
            || (!self.line_maps().is_empty()).then(|| locations.iter().map(map_location).collect());
        self.moved_mutant_locations
            .get_or_init(map_all_locations)
            .as_deref()
            .unwrap_or(locations)
    }

    pub(crate) fn iter_locations(&self) -> impl Iterator<Item = &Location> {
        let case = &self.case;
        (self.get_mutant_locations().iter())
            .chain(
                case.changes
                    .iter()
                    .flat_map(|changes| changes.mutants.locations().as_slice()),
            )
            .chain(case.coverage.iter().flat_map(|coverage| &coverage.lines))
            .chain(
                case.features
                    .iter()
                    .flat_map(|features| &features.functions),
            )
            .chain(case.scores.iter().map(|score| &score.location))
            .chain(case.stacks.iter().map(|frame| &frame.location))
    }

    pub fn elements(&self, level: Level) -> &Arc<Elements> {
        self.elements[level as usize]
            .get_or_init(|| Arc::new(Elements::new(level, self.iter_locations())))
    }

    /// Function level, unless the case names only lines.
    pub fn get_default_level(&self) -> Level {
        let has_only_lines =
            self.elements(Level::Function).is_empty() && !self.elements(Level::Line).is_empty();
        if has_only_lines {
            Level::Line
        } else {
            Level::Function
        }
    }

    /// For each distinct fault at `level`, the elements that match it. Empty if faults.csv has no
    /// location at that level.
    pub fn get_fault_elements(&self, level: Level) -> Vec<Vec<ElementId>> {
        self.resolve_fault_elements(&self.case.faults, level)
    }

    /// Like [`Self::get_fault_elements`], for any rows of a faults.csv.
    pub fn resolve_fault_elements(&self, faults: &[Location], level: Level) -> Vec<Vec<ElementId>> {
        // Look up the file of a fault that names only a function, and the function of one that
        // names only a line.
        let complete_location = |fault: &Location| -> Vec<Location> {
            let finer_elements = match level {
                Level::File if fault.file.is_empty() => self.elements(Level::Function),
                Level::Function if fault.function.is_empty() => self.elements(Level::Line),
                _ => return vec![fault.clone()],
            };
            finer_elements
                .match_fault(fault)
                .into_iter()
                .map(|element| finer_elements[element].clone())
                .collect()
        };
        let faults: Vec<_> = faults.iter().flat_map(complete_location).collect();
        Elements::new(level, faults.iter())
            .iter()
            .map(|(_, fault)| self.elements(level).match_fault(fault))
            .collect()
    }

    /// The analysis of this case less the tables of `excluded`; `None` if it has none of them.
    fn exclude_evidence(&self, excluded: &[Evidence]) -> Option<Arc<Self>> {
        if !excluded.iter().any(|&kind| self.case.has_table_for(kind)) {
            return None;
        }
        let build_analysis = || {
            Ok(Self {
                excluded_tables: self.excluded_tables.clone(),
                shared_cache: self.shared_cache.clone(),
                ..Self::new(self.case.clone().without(excluded))
            })
        };
        self.restricted_analyses
            .get_or_try_insert_with(excluded.to_vec(), build_analysis)
            .ok()
    }

    /// Builds the [`Inquiry`] for `query` and passes it to `action`, for callers that need more
    /// than a ranking.
    pub fn inquire<T>(
        &self,
        query: &Query,
        progress: &dyn Progress,
        action: impl FnOnce(&Inquiry) -> T,
    ) -> T {
        let outcomes = &ObservedOutcomes::new(&self.case, &query.observed);
        let restricted = self.exclude_other_failures(&query.observed, outcomes);
        let analysis = restricted.as_deref().unwrap_or(self);
        // A table that the settings exclude gives no candidates, as in a study, which never reads it.
        let reduced = analysis.exclude_evidence(&query.settings.without);
        action(&Inquiry {
            analysis: reduced.as_deref().unwrap_or(analysis),
            level: query.level,
            settings: &query.settings,
            progress,
            observed_outcomes: outcomes,
        })
    }
}
