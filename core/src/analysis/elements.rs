//! The program elements that are ranked at one level: lines, functions or files.

use std::ops::Index;

use super::Level;
use crate::Location;

id!(
    /// Ids follow the order of file, line and function, in which ties are shown.
    ElementId
);

/// File, function and line. Locations with equal keys are the same element.
type ElementKey<'a> = (&'a str, &'a str, Option<u32>);

fn to_element_key(level: Level, location: &Location) -> Option<ElementKey<'_>> {
    let Location {
        file,
        function,
        line,
    } = location;
    match level {
        // Without a file, only the function distinguishes equal line numbers.
        Level::Line => line.map(|_| {
            (
                &**file,
                if file.is_empty() { &**function } else { "" },
                *line,
            )
        }),
        Level::Function => (!function.is_empty()).then_some((file, function, None)),
        Level::File => (!file.is_empty()).then_some((file, "", None)),
    }
}

/// Every element that occurs in any of a case's tables.
#[derive(Debug)]
pub struct Elements {
    level: Level,
    locations: Vec<Location>,
}

impl Elements {
    pub fn new<'a>(level: Level, locations: impl Iterator<Item = &'a Location>) -> Self {
        let mut keyed: Vec<(ElementKey, &Location)> = Vec::new();
        for (element_key, location) in
            locations.filter_map(|location| Some((to_element_key(level, location)?, location)))
        {
            if level == Level::Line || keyed.last().is_none_or(|last| last.0 != element_key) {
                keyed.push((element_key, location));
            }
        }
        // A line that two functions share gets the function name that sorts first.
        let get_function_order =
            |location: &'a Location| (location.function.is_empty(), &location.function);
        keyed.sort_by(|a, b| {
            a.0.cmp(&b.0)
                .then_with(|| get_function_order(a.1).cmp(&get_function_order(b.1)))
        });
        keyed.dedup_by_key(|(element_key, _)| *element_key);
        let unnamed = Location::default();
        let element = |((_, _, line), location): (ElementKey, &Location)| Location {
            file: location.file.clone(),
            function: if level == Level::File {
                &unnamed
            } else {
                location
            }
            .function
            .clone(),
            line,
        };
        Self {
            level,
            locations: keyed.into_iter().map(element).collect(),
        }
    }

    pub fn level(&self) -> Level {
        self.level
    }

    pub fn len(&self) -> usize {
        self.locations.len()
    }

    pub fn is_empty(&self) -> bool {
        self.locations.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (ElementId, &Location)> {
        self.locations
            .iter()
            .enumerate()
            .map(|(index, location)| (ElementId::new(index), location))
    }

    /// The element that contains `location`.
    pub fn find(&self, location: &Location) -> Option<ElementId> {
        let target_key = Some(to_element_key(self.level, location)?);
        self.locations
            .binary_search_by(|element| to_element_key(self.level, element).cmp(&target_key))
            .ok()
            .map(ElementId::new)
    }

    /// [`Self::find`] for many locations, which is quickest when they are nearly in order.
    pub fn find_all(&self, locations: &[Location]) -> Vec<Option<ElementId>> {
        let mut last_index = 0;
        let find = |location| {
            let target_key = Some(to_element_key(self.level, location)?);
            let nearby_index = (last_index..self.len().min(last_index + 2))
                .find(|&index| to_element_key(self.level, &self.locations[index]) == target_key);
            last_index = nearby_index.or_else(|| self.find(location).map(ElementId::index))?;
            Some(ElementId::new(last_index))
        };
        locations.iter().map(find).collect()
    }

    /// The elements that match `fault`, a row of faults.csv. An empty file or function, in either,
    /// matches anything, except for the field that this level ranks.
    pub fn match_fault(&self, fault: &Location) -> Vec<ElementId> {
        if let Some(element) = self.find(fault) {
            return vec![element];
        }
        let is_match = |element: &Location| {
            let is_file_missing = fault.file.is_empty() || element.file.is_empty();
            let is_function_compatible = fault.function == element.function
                || fault.function.is_empty()
                || element.function.is_empty();
            is_file_missing
                && is_function_compatible
                && (self.level != Level::Line || fault.line == element.line)
        };
        let has_key_at_level = to_element_key(self.level, fault).is_some();
        self.iter()
            .filter(|(_, element)| has_key_at_level && is_match(element))
            .map(|(id, _)| id)
            .collect()
    }
}

impl Index<ElementId> for Elements {
    type Output = Location;

    fn index(&self, element: ElementId) -> &Location {
        &self.locations[element.index()]
    }
}
