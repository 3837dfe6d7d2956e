//! The rows of `combined`'s feature matrix.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::{Elements, Inquiry};
use crate::{Level, Location, Result};

/// The units that have signals: lines, or functions. A file's code outside any named function
/// counts as one more function, so that every line has one.
pub(crate) struct UnitIndex {
    /// The first units. Their indices are the elements' ids.
    pub elements: Arc<Elements>,
    /// The remaining units: one for each file that has code outside any function.
    unnamed: Vec<Location>,
    /// The unit of each of the kill matrix's locations.
    pub by_mutant_location: Vec<Option<usize>>,
    /// The unit of each row of the coverage.
    pub by_coverage_row: Vec<Option<usize>>,
}

impl UnitIndex {
    pub(crate) fn get_cached(inquiry: &Inquiry, level: Level) -> Result<Arc<Self>> {
        let analysis = inquiry.analysis;
        analysis.cache.get_or_try_insert_with(level, || {
            let unnamed = analysis
                .iter_locations()
                .filter(|location| level == Level::Function && location.function.is_empty());
            let files: BTreeSet<_> = unnamed.map(|location| &location.file).collect();
            let mut units = Self {
                elements: analysis.elements(level).clone(),
                unnamed: files
                    .into_iter()
                    .map(|file| Location::new(file, "", None))
                    .collect(),
                by_mutant_location: Vec::new(),
                by_coverage_row: Vec::new(),
            };
            units.by_mutant_location = units.find_all(analysis.get_mutant_locations());
            if let Some(coverage) = &analysis.case().coverage {
                units.by_coverage_row = units.find_all(&coverage.lines);
            }
            Ok(units)
        })
    }

    pub(crate) fn count(&self) -> usize {
        self.elements.len() + self.unnamed.len()
    }

    pub(crate) fn is_line_level(&self) -> bool {
        self.elements.level() == Level::Line
    }

    pub(crate) fn iter_locations(&self) -> impl Iterator<Item = &Location> {
        self.elements
            .iter()
            .map(|(_, location)| location)
            .chain(&self.unnamed)
    }

    fn find_unnamed(&self, location: &Location) -> Option<usize> {
        let index = self
            .unnamed
            .binary_search_by_key(&&location.file, |unit| &unit.file)
            .ok();
        Some(self.elements.len() + index.filter(|_| location.function.is_empty())?)
    }

    pub(crate) fn find(&self, location: &Location) -> Option<usize> {
        let element = self.elements.find(location);
        element
            .map(|element| element.index())
            .or_else(|| self.find_unnamed(location))
    }

    pub(crate) fn find_all(&self, locations: &[Location]) -> Vec<Option<usize>> {
        let elements = self.elements.find_all(locations).into_iter().zip(locations);
        elements
            .map(|(element, location)| {
                element
                    .map(|element| element.index())
                    .or_else(|| self.find_unnamed(location))
            })
            .collect()
    }

    fn reduce(
        &self,
        values: impl Iterator<Item = (Option<usize>, f64)>,
        combine: impl Fn(f64, f64) -> f64,
    ) -> Vec<Option<f64>> {
        let mut reduced = vec![None; self.count()];
        for (unit, value) in values {
            if let Some(unit) = unit {
                reduced[unit] =
                    Some(reduced[unit].map_or(value, |accumulated| combine(accumulated, value)));
            }
        }
        reduced
    }

    pub(crate) fn sum_by_unit(
        &self,
        values: impl Iterator<Item = (Option<usize>, f64)>,
    ) -> Vec<Option<f64>> {
        self.reduce(values, |a, b| a + b)
    }

    /// Each unit's highest value.
    pub(crate) fn max_by_unit(
        &self,
        values: impl Iterator<Item = (Option<usize>, f64)>,
    ) -> Vec<Option<f64>> {
        self.reduce(values, f64::max)
    }

    /// Like [`Self::max_by_unit`], for sparse evidence: a unit without a value gets 0.
    pub(crate) fn max_by_unit_or_zero(
        &self,
        located_values: &[(Location, f64)],
    ) -> Vec<Option<f64>> {
        let max_values = self.max_by_unit(
            located_values
                .iter()
                .map(|(location, value)| (self.find(location), *value)),
        );
        max_values
            .into_iter()
            .map(|value| value.or(Some(0.0)))
            .collect()
    }
}
