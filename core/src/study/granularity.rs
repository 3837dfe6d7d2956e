//! SIMFL's Figure 5: in how many functions the failing tests kill mutants, for all faults and for
//! those ranked in the top three.

use serde::{Deserialize, Serialize};

use super::{CrossValidatedTechnique, FaultName, FaultRank, Study, group_by_project};
use crate::analysis::Inquiry;
use crate::error::ignore_unavailable;
use crate::technique::simfl::{KillMatrixQuery, MutantDataset};
use crate::{Error, Level, Progress, Query, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultGranularity {
    pub fault: FaultName,
    /// The number of functions in which a failing test kills a mutant.
    pub functions: u32,
    pub in_top_three: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Granularity {
    pub technique: String,
    pub faults: Vec<FaultGranularity>,
}

pub fn measure_granularity(
    study: &Study,
    query: &Query,
    progress: &dyn Progress,
) -> Result<Granularity> {
    let query = &Query {
        level: Level::Function,
        ..query.clone()
    };
    let technique = CrossValidatedTechnique::new(study, query, progress)?;
    let faults = study.map_resumable("ranking", progress, |index, fault, progress| {
        ignore_unavailable(fault.build_analysis(&query.settings.without)?.inquire(
            query,
            progress,
            |inquiry| {
                let in_top_three =
                    FaultRank::compute(inquiry, technique.get_for_fault(index))?.is_within(3);
                Ok(FaultGranularity {
                    fault: fault.name.clone(),
                    functions: count_reached_functions(inquiry)?,
                    in_top_three,
                })
            },
        ))
    })?;
    let faults: Vec<_> = faults.into_iter().flatten().collect();
    if faults.is_empty() {
        return Err(Error::Unavailable(
            "granularity needs a known fault with a kill matrix".into(),
        ));
    }
    Ok(Granularity {
        technique: technique.name(),
        faults,
    })
}

fn count_reached_functions(inquiry: &Inquiry) -> Result<u32> {
    let (matrix_query, dataset) = (
        KillMatrixQuery::new(inquiry)?,
        MutantDataset::get_cached(inquiry)?,
    );
    let kills = matrix_query
        .compute_weights(|mutant| f64::from(mutant.failing.killed))
        .sum_by_class(&dataset);
    Ok(kills.iter().filter(|&&kills| kills > 0.0).count() as u32)
}

impl Granularity {
    /// For each project, the function counts of all its faults, and of those ranked in the top
    /// three.
    pub fn group_counts(&self) -> Vec<(String, [Vec<f64>; 2])> {
        let collect_counts = |faults: &[FaultGranularity], only_top_three: bool| {
            faults
                .iter()
                .filter(|fault| fault.in_top_three || !only_top_three)
                .map(|fault| f64::from(fault.functions))
                .collect()
        };
        let groups = group_by_project(&self.faults, |entry| &entry.fault).into_iter();
        groups
            .map(|(project, faults)| {
                (
                    project,
                    [false, true].map(|only_top_three| collect_counts(faults, only_top_three)),
                )
            })
            .collect()
    }
}
