//! Each technique's rank for each fault.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CrossValidatedTechnique, FaultName, FaultRank, Study, SuppliedRank, group_by_project};
use crate::technique::{self, SUPPLIED_PREFIX, Technique, TechniqueCategory};
use crate::{Candidates, Case, Error, Level, Progress, Query, Result};

/// One technique's results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// The id of a supplied technique starts with `supplied:`.
    pub id: String,
    pub name: String,
    pub supplied: bool,
    pub held_out: Option<String>,
    /// In order of fault. Cases that lack the technique's input are left out.
    #[serde(rename = "placings")]
    pub fault_ranks: Vec<(FaultName, FaultRank)>,
    /// The number of faults that were left out, by reason.
    pub left_out: BTreeMap<String, u32>,
}

impl Series {
    /// An empty series.
    pub fn new(technique: &CrossValidatedTechnique) -> Self {
        Self {
            id: technique.id(),
            name: technique.name(),
            supplied: technique.category() == TechniqueCategory::Supplied,
            held_out: technique.describe_method(),
            fault_ranks: Vec::new(),
            left_out: BTreeMap::new(),
        }
    }

    /// Adds a fault's rank, or the reason why it is left out.
    pub fn record(&mut self, fault: &FaultName, fault_rank: Result<FaultRank, String>) {
        match fault_rank {
            Ok(fault_rank) => {
                let index = self.fault_ranks.partition_point(|(name, _)| name < fault);
                self.fault_ranks.insert(index, (fault.clone(), fault_rank));
            }
            Err(reason) => *self.left_out.entry(reason).or_default() += 1,
        }
    }

    pub fn get(&self, fault: &FaultName) -> Option<FaultRank> {
        self.fault_ranks
            .binary_search_by(|(name, _)| name.cmp(fault))
            .ok()
            .map(|index| self.fault_ranks[index].1)
    }

    /// The faults that both series have, with the rank in `self` and then that in `other`.
    pub fn pair_with<'a>(&'a self, other: &Self) -> Vec<(&'a FaultName, FaultRank, FaultRank)> {
        self.fault_ranks
            .iter()
            .filter_map(|(fault, own_rank)| Some((fault, *own_rank, other.get(fault)?)))
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    pub level: Level,
    pub candidates: Candidates,
    pub series: Vec<Series>,
}

/// Ranks every fault with each technique in `names`, under `query`'s level and settings. A name
/// that is in ranks.csv adds that series too. With no names, it uses the default techniques that
/// the study supports, and all supplied ones.
pub fn evaluate(
    study: &Study,
    names: &[String],
    query: &Query,
    progress: &dyn Progress,
) -> Result<Evaluation> {
    let without = &query.settings.without;
    let scores = study
        .faults
        .iter()
        .map(|fault| fault.read_scores())
        .collect::<Result<Vec<_>>>()?;
    let supplied_case = Case {
        scores: scores.concat(),
        ..Case::default()
    };
    let supplied = build_supplied_series(study, query)?;
    let (techniques, supplied) = select_techniques(names, &supplied_case, supplied)?;

    let techniques = techniques.into_iter().map(|technique| {
        CrossValidatedTechnique::from_technique(technique, study, query, progress)
    });
    let techniques: Vec<_> = techniques.collect::<Result<_>>()?;
    let fault_ranks = study.map_faults("ranking", progress, |index, fault, progress| {
        fault
            .build_analysis(without)?
            .inquire(query, progress, |inquiry| {
                let rank_fault = |technique: &CrossValidatedTechnique| match FaultRank::compute(
                    inquiry,
                    technique.get_for_fault(index),
                ) {
                    Err(Error::Unavailable(reason)) => Ok(Err(reason)),
                    other => other.map(Ok),
                };
                techniques
                    .iter()
                    .map(rank_fault)
                    .collect::<Result<Vec<_>>>()
            })
    })?;

    let computed = techniques.iter().enumerate().map(|(index, technique)| {
        let mut series = Series::new(technique);
        for (fault, fault_ranks) in study.faults.iter().zip(&fault_ranks) {
            series.record(&fault.name, fault_ranks[index].clone());
        }
        series
    });
    let mut evaluation = Evaluation {
        level: query.level,
        candidates: query.settings.candidates,
        series: computed.chain(supplied).collect(),
    };
    if evaluation
        .series
        .iter()
        .all(|series| series.fault_ranks.is_empty())
    {
        let reason = evaluation
            .series
            .iter()
            .find_map(|series| series.left_out.keys().next());
        let reason = reason.map_or(
            "the study has no cases, and no such ranks at this level",
            String::as_str,
        );
        return Err(Error::Unavailable(format!(
            "no fault can be evaluated: {reason}"
        )));
    }
    evaluation.series.retain(|series| {
        !series.fault_ranks.is_empty() || !(names.is_empty() || study.faults.is_empty())
    });
    Ok(evaluation)
}

type TechniqueList = Vec<Arc<dyn Technique>>;

fn select_techniques(
    names: &[String],
    supplied_case: &Case,
    mut supplied: Vec<Series>,
) -> Result<(TechniqueList, Vec<Series>)> {
    if names.is_empty() {
        return Ok((
            technique::list_for_case(supplied_case)
                .into_iter()
                .filter(|technique| technique.is_evaluated_by_default())
                .collect(),
            supplied,
        ));
    }
    let matches_name = |series: &Series, name: &str| {
        [&series.id, &series.id[SUPPLIED_PREFIX.len()..]]
            .iter()
            .any(|id: &&str| id.eq_ignore_ascii_case(name))
    };
    let mut techniques = Vec::<Arc<dyn Technique>>::new();
    for name in names {
        match technique::find_by_name(name, supplied_case) {
            Ok(technique) if techniques.iter().any(|other| other.id() == technique.id()) => {}
            Ok(technique) => techniques.push(technique),
            Err(_) if supplied.iter().any(|series| matches_name(series, name)) => {}
            Err(unknown) => return Err(unknown),
        }
    }
    let spellings: Vec<_> = names
        .iter()
        .cloned()
        .chain(
            techniques
                .iter()
                .flat_map(|technique| [technique.id(), technique.name()]),
        )
        .collect();
    supplied.retain(|series| spellings.iter().any(|name| matches_name(series, name)));
    Ok((techniques, supplied))
}

pub(super) fn build_supplied_series(study: &Study, query: &Query) -> Result<Vec<Series>> {
    let mut rows: Vec<_> = study
        .supplied
        .iter()
        .filter(|row| row.level == query.level)
        .collect();
    rows.sort_by(|a, b| a.fault.cmp(&b.fault));
    // With no case and no candidate count, the worst rank in the file serves as the last rank.
    let worst_rank = rows.iter().filter_map(|row| row.rank).max().unwrap_or(1);
    let get_last_rank = |row: &SuppliedRank| match study.find_fault(&row.fault) {
        Some(fault) => Ok((fault
            .build_analysis(&query.settings.without)?
            .elements(query.level)
            .len() as u32)
            .max(row.candidates.unwrap_or(1))),
        None => Ok(row.candidates.unwrap_or(worst_rank).max(1)),
    };
    let series = |technique: &String| {
        let fault_rank = |row: &&SuppliedRank| {
            let penalised_rank = row.rank.map_or_else(|| get_last_rank(row), Ok)?;
            Ok((
                row.fault.clone(),
                FaultRank {
                    rank: row.rank,
                    penalised_rank,
                    candidates: row.candidates,
                    average_precision: None,
                },
            ))
        };
        Ok(Series {
            id: format!("{SUPPLIED_PREFIX}{technique}"),
            name: format!("{technique} (supplied)"),
            supplied: true,
            held_out: None,
            fault_ranks: rows
                .iter()
                .filter(|row| row.technique == *technique)
                .map(fault_rank)
                .collect::<Result<_>>()?,
            left_out: BTreeMap::new(),
        })
    };
    rows.iter()
        .map(|row| &row.technique)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(series)
        .collect()
}

impl Evaluation {
    /// Finds a series by id or name, in any letter case. A supplied series also matches without
    /// `supplied:`.
    pub fn find(&self, requested: &str) -> Result<&Series> {
        let is_requested = |series: &&Series| {
            [
                &series.id,
                series.id.trim_start_matches(SUPPLIED_PREFIX),
                &series.name,
            ]
            .iter()
            .any(|name: &&str| name.eq_ignore_ascii_case(requested))
        };
        let exact_match = self.series.iter().find(|series| series.id == requested);
        exact_match
            .or_else(|| self.series.iter().find(is_requested))
            .ok_or_else(|| {
                Error::Request(format!(
                    "`{requested}` is not among the evaluated techniques"
                ))
            })
    }

    /// Each technique's ranks, for each project and in total.
    pub fn iter_groups(
        &self,
    ) -> impl Iterator<Item = (&Series, String, &[(FaultName, FaultRank)])> {
        self.series.iter().flat_map(|series| {
            group_by_project(&series.fault_ranks, |(name, _)| name)
                .into_iter()
                .map(move |(project, group)| (series, project, group))
        })
    }
}
