//! Which techniques a study supports.

use super::Study;
use super::evaluation::build_supplied_series;
use crate::technique::{TechniqueAvailability, TechniqueCategory};
use crate::{Progress, Query, Result};

impl Study {
    /// A technique is unavailable only if it is unavailable in every case. Trains nothing.
    pub fn list_techniques(
        &self,
        query: &Query,
        progress: &dyn Progress,
    ) -> Result<Vec<TechniqueAvailability>> {
        let by_case = self.map_resumable("reading", progress, |_, fault, _| {
            Ok(fault
                .build_analysis(&query.settings.without)?
                .list_techniques(query))
        })?;
        let supplied = build_supplied_series(self, query)?
            .into_iter()
            .map(|series| TechniqueAvailability {
                id: series.id,
                name: series.name,
                category: TechniqueCategory::Supplied,
                unavailable_reason: None,
            });
        let mut merged = Vec::<TechniqueAvailability>::new();
        for availability in by_case.into_iter().flatten().chain(supplied) {
            match merged.iter_mut().find(|known| known.id == availability.id) {
                Some(known) if availability.unavailable_reason.is_none() => {
                    known.unavailable_reason = None
                }
                Some(_) => {}
                None => merged.push(availability),
            }
        }
        Ok(merged)
    }
}
