//! SIMFL's Table 5: one fault against the kill matrices of earlier versions.

use serde::{Deserialize, Serialize};

use super::{CrossValidatedTechnique, FaultName, FaultRank, Study};
use crate::error::ignore_unavailable;
use crate::{Analysis, Error, Progress, Query, Result};

/// The label of a case's own kill matrix in the `matrix` column.
pub const REFERENCE_MATRIX: &str = "reference";

/// One fault's rank with one version's kill matrix.
#[derive(Serialize, Deserialize)]
pub(crate) struct VersionRank {
    pub fault: FaultName,
    /// [`REFERENCE_MATRIX`], or the name of a directory under `earlier/`.
    pub matrix: String,
    pub revision: Option<String>,
    pub commits_behind: Option<u32>,
    pub fault_rank: FaultRank,
}

/// Returns the technique's name, and the ranks of each fault that has an earlier kill matrix.
pub(crate) fn rank_earlier_versions(
    study: &Study,
    query: &Query,
    progress: &dyn Progress,
) -> Result<(String, Vec<VersionRank>)> {
    let technique = CrossValidatedTechnique::new(study, query, progress)?;
    let rows = study.map_resumable("ranking", progress, |index, fault, progress| {
        let mut versions = fault.read_earlier_versions()?;
        if versions.is_empty() {
            return Ok(Vec::new());
        }
        let get_version = |case: &crate::Case| {
            case.manifest
                .as_ref()
                .and_then(|manifest| manifest.reference.clone())
                .unwrap_or_default()
        };
        versions.sort_by_key(|(_, case)| get_version(case).behind);
        // A directory's name has no slash, so this label is unique.
        for (label, _) in versions
            .iter_mut()
            .filter(|(label, _)| label == REFERENCE_MATRIX)
        {
            *label = format!("{}/{label}", crate::format::name::EARLIER);
        }
        let case = fault.load_case()?;
        versions.insert(0, (REFERENCE_MATRIX.into(), case.clone()));
        let mut rows = Vec::new();
        for (label, reference) in versions {
            let version = get_version(&reference);
            // Recorded moves start from the case's own reference version, and only that has them.
            let moves = reference.moves.clone();
            let case = crate::Case {
                moves,
                ..case.clone().with_reference(reference)
            };
            let analysis = Analysis::new(case.without(&query.settings.without));
            let rank = ignore_unavailable(analysis.inquire(query, progress, |inquiry| {
                FaultRank::compute(inquiry, technique.get_for_fault(index))
            }))?;
            rows.extend(rank.map(|fault_rank| VersionRank {
                fault: fault.name.clone(),
                matrix: label,
                revision: version.revision,
                commits_behind: version.behind,
                fault_rank,
            }));
        }
        Ok(rows)
    })?;
    let rows: Vec<_> = rows.into_iter().flatten().collect();
    if rows.is_empty() {
        let remedy = "`faultlens mutate --revision REV --out CASE/earlier/NAME` makes one";
        return Err(Error::Unavailable(format!(
            "no known fault has an earlier kill matrix; {remedy}"
        )));
    }
    Ok((technique.name(), rows))
}
