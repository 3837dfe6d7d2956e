//! A panel's controls. Each sets one parameter of the route.

use std::str::FromStr;

use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::{Candidates, Error, Level, Result};
use serde::{Deserialize, Serialize};

use crate::{Route, param};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Control {
    pub label: String,
    pub key: String,
    pub default: String,
    /// Empty for a numeric text input.
    #[serde(rename = "choices")]
    pub options: Vec<ControlOption>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ControlOption {
    pub value: String,
    pub name: String,
    /// Empty in a list without groups.
    pub group: String,
    /// Why the option is disabled.
    #[serde(rename = "obstacle")]
    pub unavailable_reason: Option<String>,
}

impl Control {
    /// `options` are pairs of value and display name.
    pub(super) fn new_select(
        label: &str,
        key: &str,
        default: &str,
        options: &[(&str, &str)],
    ) -> Self {
        let option = |&(value, name): &(&str, &str)| ControlOption {
            value: value.into(),
            name: name.into(),
            ..ControlOption::default()
        };
        Self {
            label: label.into(),
            key: key.into(),
            default: default.into(),
            options: options.iter().map(option).collect(),
        }
    }

    pub(super) fn new_number_input(label: &str, key: &str, default: &[impl ToString]) -> Self {
        let default: Vec<_> = default.iter().map(ToString::to_string).collect();
        Self::new_select(label, key, &default.join(", "), &[])
    }

    pub(super) fn for_technique(
        label: &str,
        key: &str,
        default: &str,
        techniques: &[TechniqueAvailability],
    ) -> Self {
        let option = |technique: &TechniqueAvailability| ControlOption {
            value: technique.id.clone(),
            name: technique.name.clone(),
            group: technique.category.word().into(),
            unavailable_reason: technique.unavailable_reason.clone(),
        };
        let options = techniques.iter().map(option).collect();
        Self {
            options,
            ..Self::new_select(label, key, default, &[])
        }
    }

    pub(super) fn for_seed(route: &Route) -> Self {
        Self::new_number_input("Seed", "seed", &[route.get_settings().seed])
    }

    pub(super) fn for_level(default: Level) -> Self {
        let levels = [("line", "Line"), ("function", "Function"), ("file", "File")];
        Self::new_select("Level", param::LEVEL, default.word(), &levels)
    }

    pub(super) fn for_candidates(default: Candidates) -> Self {
        let kinds = [("common", "Common to all"), ("own", "Each technique's own")];
        Self::new_select("Candidates", "candidates", default.word(), &kinds)
    }

    /// The route's value if it is selectable, else the default.
    pub fn get_value(&self, route: &Route) -> String {
        let is_selectable = |value: &&str| {
            let is_match = |option: &ControlOption| {
                option.value == *value && option.unavailable_reason.is_none()
            };
            self.options.is_empty() || self.options.iter().any(is_match)
        };
        route
            .get(&self.key)
            .filter(is_selectable)
            .unwrap_or(&self.default)
            .into()
    }

    pub(super) fn parse_values<T: FromStr>(&self, route: &Route) -> Result<Vec<T>> {
        let text = self.get_value(route);
        let words = text.split([',', ' ']).filter(|word| !word.is_empty());
        words
            .map(|word| word.parse().map_err(|_| self.build_invalid_error(word)))
            .collect()
    }

    pub(super) fn parse_value<T: FromStr>(&self, route: &Route) -> Result<T> {
        let text = self.get_value(route);
        text.trim()
            .parse()
            .map_err(|_| self.build_invalid_error(&text))
    }

    fn build_invalid_error(&self, text: &str) -> Error {
        Error::Request(format!("{} cannot be “{text}”", self.label))
    }
}
