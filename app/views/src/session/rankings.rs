//! The ranking for some [`RankingParams`]: from memory, from a persisted result, or newly computed.

use std::sync::Arc;

use faultlens_core::format::{CasePart, name};
use faultlens_core::{Analysis, Case, Error, Observed, Query, Ranking, Result};

use super::Session;
use super::lru_cache::LruCache;
use super::result_store::ResultName;
use super::stored_ranking::StoredRanking;
use crate::paths::get_outcomes_path;
use crate::{RankingParams, to_json};

const MAX_CACHED_RANKINGS: usize = 12;
/// A ranking that takes longer than this to compute is persisted.
const PERSIST_THRESHOLD_MS: f64 = 400.0;

pub(super) type RankingCache = LruCache<Ranking, MAX_CACHED_RANKINGS>;

impl Session {
    pub(crate) fn build_query(&self, params: &RankingParams) -> Result<Query> {
        let observed = match (&params.failing, &params.outcomes) {
            (Some(failing), _) => Observed::Failing(failing.clone()),
            (None, Some(id)) => {
                let files = self
                    .file_store
                    .get_internal_file_as(&get_outcomes_path(id), name::TESTS)?;
                let case = files
                    .map(|files| Case::read_parts(&files, &[CasePart::Failing]))
                    .transpose()?;
                let message =
                    "The JUnit report that this link refers to is not stored here. Drop it again.";
                let outcomes = case.and_then(|case| case.outcomes);
                Observed::Run(outcomes.ok_or_else(|| Error::Request(message.into()))?)
            }
            (None, None) => Observed::InCase,
        };
        Ok(Query {
            technique: params.technique.clone(),
            level: params.level,
            observed,
            settings: params.settings.clone(),
        })
    }

    /// The case of `params`, without the tables that were recorded for other failing tests.
    pub(crate) fn select_analysis(&mut self, params: &RankingParams) -> Result<Arc<Analysis>> {
        let analysis = self.load_analysis(params.case.as_deref())?;
        Ok(analysis.select_evidence(&self.build_query(params)?.observed))
    }

    pub fn get_ranking(&mut self, params: &RankingParams) -> Result<Arc<Ranking>> {
        let result_name = self.get_ranking_name(params)?;
        if let Some(ranking) = self.rankings.get(&result_name.0) {
            return Ok(ranking);
        }
        let ranking = match self.load_ranking(&result_name, params)? {
            Some(ranking) => ranking,
            None => {
                let analysis = self.load_analysis(params.case.as_deref())?;
                let start_ms = self.now_ms();
                let (query, note) = self.build_ranking_query(params)?;
                let mut ranking = analysis.rank(&query, &*self.host)?;
                ranking.notes.extend(note);
                if self.now_ms() - start_ms > PERSIST_THRESHOLD_MS {
                    self.save_ranking(&result_name, &ranking)?;
                }
                ranking
            }
        };
        Ok(self.rankings.insert(result_name.0, Arc::new(ranking)))
    }

    /// Persists a ranking even if it is fast to compute, so that a report shows what its author
    /// saw.
    pub(crate) fn persist_ranking(&mut self, params: &RankingParams) -> Result<()> {
        let (ranking, result_name) = (self.get_ranking(params)?, self.get_ranking_name(params)?);
        self.save_ranking(&result_name, &ranking)
    }

    fn get_ranking_name(&mut self, params: &RankingParams) -> Result<ResultName> {
        let case = Some(self.find_case_directory(params.case.as_deref())?);
        let key = to_json(&RankingParams {
            case,
            ..params.clone()
        });
        Ok(key.as_str().into())
    }

    fn save_ranking(&mut self, result_name: &ResultName, ranking: &Ranking) -> Result<()> {
        let (results, file_store) = (&self.results, &mut self.file_store);
        results.save(file_store, result_name, &StoredRanking::new(ranking))?;
        results.save(file_store, &result_name.to_source_part(), &ranking.notes)
    }

    fn load_ranking(
        &mut self,
        result_name: &ResultName,
        params: &RankingParams,
    ) -> Result<Option<Ranking>> {
        let stored: Option<StoredRanking> = self.results.load(&self.file_store, result_name)?;
        let Some(stored) = stored else {
            return Ok(None);
        };
        let mut ranking = stored.into_ranking(params.level, || {
            let (analysis, query) = (self.select_analysis(params)?, self.build_query(params)?);
            Ok(analysis.inquire(&query, &*self.host, |inquiry| inquiry.elements().clone()))
        })?;
        if let Some(ranking) = &mut ranking {
            let notes = self
                .results
                .load(&self.file_store, &result_name.to_source_part())?;
            ranking.notes = notes.unwrap_or_default();
        }
        Ok(ranking)
    }
}
