//! Other tools' rankings from scores.csv, unchanged or filtered by FLEX.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::flex::CollaborativeCoverage;
use super::spectrum::aggregate_line_scores;
use super::{SUPPLIED_PREFIX, Scores, Technique, TechniqueCategory};
use crate::analysis::Inquiry;
use crate::case::Level;
use crate::error::quote_input;
use crate::{Case, Error, Location, Result};

struct SuppliedTechnique {
    tool: Arc<str>,
    is_flex_filtered: bool,
}

pub(crate) fn list_techniques(case: &Case) -> impl Iterator<Item = Arc<dyn Technique>> {
    let tools: BTreeSet<_> = case.scores.iter().map(|score| &score.technique).collect();
    let build_pair = |tool: &Arc<str>| {
        [false, true].map(|is_flex_filtered| {
            Arc::new(SuppliedTechnique {
                tool: tool.clone(),
                is_flex_filtered,
            }) as _
        })
    };
    tools.into_iter().flat_map(build_pair)
}

impl Technique for SuppliedTechnique {
    fn id(&self) -> String {
        format!(
            "{}{SUPPLIED_PREFIX}{}",
            if self.is_flex_filtered { "flex-" } else { "" },
            self.tool
        )
    }

    fn name(&self) -> String {
        format!(
            "{}{} (supplied)",
            if self.is_flex_filtered {
                "FLEX over "
            } else {
                ""
            },
            self.tool
        )
    }

    fn category(&self) -> TechniqueCategory {
        TechniqueCategory::Supplied
    }

    fn check(&self, inquiry: &Inquiry) -> Result<()> {
        if !inquiry
            .analysis
            .case()
            .scores
            .iter()
            .any(|score| score.technique == self.tool)
        {
            return Err(Error::Unavailable(format!(
                "the case's scores.csv has no {}",
                quote_input(&self.tool)
            )));
        }
        if self.is_flex_filtered {
            super::flex::select_variants(inquiry).map(drop)
        } else {
            Ok(())
        }
    }

    fn score(&self, inquiry: &Inquiry) -> Result<Scores> {
        self.check(inquiry)?;
        let rows = inquiry
            .analysis
            .case()
            .scores
            .iter()
            .filter(|score| score.technique == self.tool);
        let mut rows: Vec<_> = rows.collect();
        let mut notes = Vec::new();
        if self.is_flex_filtered {
            let spectrum = CollaborativeCoverage::new(inquiry)?.spectrum;
            // A row is cleared if its element is in the coverage, and FLEX gives each of its lines
            // ef = 0.
            let cleared = [Level::Line, Level::Function].map(|level| {
                let elements = inquiry.analysis.elements(level);
                let mut cleared = vec![None; elements.len()];
                for (element, counts) in elements
                    .find_all(&spectrum.coverage.lines)
                    .iter()
                    .zip(&spectrum.counts)
                {
                    if let Some(element) = element {
                        *cleared[element.index()].get_or_insert(true) &= counts.ef == 0.0;
                    }
                }
                move |location: &Location| cleared[elements.find(location)?.index()]
            });
            rows.retain(|row| {
                !cleared[usize::from(row.location.line.is_none())](&row.location).unwrap_or(false)
            });
            notes = spectrum.outcomes.notes;
        }
        let scored = rows
            .iter()
            .map(|row| (inquiry.elements().find(&row.location), row.score));
        Ok(Scores::new(aggregate_line_scores(inquiry, scored), notes))
    }
}
