//! The view and its parameters, as encoded in the URL's fragment:
//! `#/rank?level=line&failing=a&failing=b`.

use std::fmt;

use faultlens_core::{Location, Settings};
use serde::{Deserialize, Serialize};

use crate::{from_json, to_json};

/// The parameters that several views share. A view may add any of its own.
pub mod param {
    /// The workspace id.
    pub const OPEN: &str = "open";
    /// A case's directory in a study.
    pub const CASE: &str = "case";
    pub const TECHNIQUE: &str = "technique";
    pub const LEVEL: &str = "level";
    /// The seed and the other settings, as JSON, when any differs from its default.
    pub const SETTINGS: &str = "settings";
    /// A failing test. It may repeat.
    pub const FAILING: &str = "failing";
    /// The outcomes taken from a JUnit report.
    pub const OUTCOMES: &str = "outcomes";
    /// With `FUNCTION` and `LINE`, the focused element.
    pub const FILE: &str = "file";
    pub(crate) const FUNCTION: &str = "function";
    pub(crate) const LINE: &str = "line";
    /// The text that a table is searched for.
    pub const SEARCH: &str = "search";
    /// `true` ranks a study's case with the model that the study's tables use for it.
    pub const HELD_OUT: &str = "held-out";
    /// The encoded matrix of the classroom's editor.
    pub const SHEET: &str = "sheet";
    /// Only in a link: a parameter that following the link removes. It may repeat.
    pub(super) const RESET: &str = "reset";

    /// The parameters that are removed when the case changes.
    pub(crate) const CASE_SPECIFIC: [&str; 6] = [FAILING, OUTCOMES, FILE, FUNCTION, LINE, SEARCH];
}

/// Parameters persist when the view changes, so each view's state is restored on return.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Route {
    /// Empty for the default view of the open files.
    pub view: String,
    params: Vec<(String, String)>,
}

impl Route {
    pub fn parse(fragment: &str) -> Self {
        let fragment = fragment.trim_start_matches(['#', '/']);
        let (view, params) = fragment.split_once('?').unwrap_or((fragment, ""));
        Self {
            view: view.into(),
            params: form_urlencoded::parse(params.as_bytes())
                .into_owned()
                .collect(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.params
            .iter()
            .find(|param| param.0 == key)
            .map(|param| &*param.1)
    }

    pub fn get_all(&self, key: &str) -> Vec<String> {
        self.params
            .iter()
            .filter(|param| param.0 == key)
            .map(|param| param.1.clone())
            .collect()
    }

    /// Whether the two differ at most in the order of their parameters.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        let covers = |a: &Self, b: &Self| a.params.iter().all(|param| b.params.contains(param));
        self.view == other.view && covers(self, other) && covers(other, self)
    }

    pub fn with_view(self, view: &str) -> Self {
        Self {
            view: view.into(),
            ..self
        }
    }

    pub fn with(self, key: &str, value: &str) -> Self {
        self.with_all(key, vec![value.into()])
    }

    pub fn with_all(self, key: &str, values: Vec<String>) -> Self {
        let mut route = self.without(key);
        route
            .params
            .extend(values.into_iter().map(|value| (key.into(), value)));
        route
    }

    pub fn without(mut self, key: &str) -> Self {
        self.params.retain(|param| param.0 != key);
        self
    }

    /// The route that opens the workspace `id`, or the home page. It retains only the classroom's
    /// matrix, which is stored nowhere else.
    pub fn to_workspace(&self, id: Option<&str>) -> Self {
        Self::default()
            .with_all(param::SHEET, self.get_all(param::SHEET))
            .with_all(param::OPEN, Vec::from_iter(id.map(String::from)))
    }

    /// Selects another case of the study, and removes the case-specific parameters.
    pub fn with_case(self, case: &str) -> Self {
        param::CASE_SPECIFIC
            .into_iter()
            .fold(self, Self::without)
            .with(param::CASE, case)
    }

    /// A link that also removes the parameters `keys`, unless it sets them.
    pub(crate) fn with_reset(mut self, keys: &[&str]) -> Self {
        let resets = keys.iter().map(|&key| (param::RESET.into(), key.into()));
        self.params.extend(resets);
        self
    }

    /// Applies `link`, which contains only the view and parameters that change.
    pub fn follow_link(mut self, link: &Self) -> Self {
        if let Some(case) = link
            .get(param::CASE)
            .filter(|case| Some(*case) != self.get(param::CASE))
        {
            self = self.with_case(case);
        }
        // An element is replaced as a whole: a function does not inherit the previous line.
        if link.get_focus().is_some() {
            self = (self.without(param::FILE).without(param::FUNCTION)).without(param::LINE);
        }
        let reset_keys = link.get_all(param::RESET);
        self.params
            .retain(|(key, _)| link.get(key).is_none() && !reset_keys.contains(key));
        self.params
            .extend(link.clone().without(param::RESET).params);
        if link.view.is_empty() {
            self
        } else {
            self.with_view(&link.view)
        }
    }

    pub fn get_settings(&self) -> Settings {
        self.get(param::SETTINGS)
            .and_then(|json| from_json(json).ok())
            .unwrap_or_default()
    }

    pub fn with_settings(self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = self.get_settings();
        change(&mut settings);
        let route = self.without(param::SETTINGS);
        if settings == Settings::default() {
            route
        } else {
            route.with(param::SETTINGS, &to_json(&settings))
        }
    }

    /// Selects the failing tests. `None` restores the case's own outcomes.
    pub fn with_failing(self, failing: Option<Vec<String>>) -> Self {
        // No test has an empty name, so an empty name encodes the empty set.
        let names = failing.map(|names| {
            if names.is_empty() {
                vec![String::new()]
            } else {
                names
            }
        });
        self.without(param::OUTCOMES)
            .with_all(param::FAILING, names.unwrap_or_default())
    }

    /// The focused element.
    pub fn get_focus(&self) -> Option<Location> {
        let (file, function) = (self.get(param::FILE), self.get(param::FUNCTION));
        let line = self.get(param::LINE).and_then(|line| line.parse().ok());
        file.or(function)
            .map(|_| Location::new(file.unwrap_or(""), function.unwrap_or(""), line))
    }

    pub fn with_focus(self, element: &Location) -> Self {
        let route = self
            .with(param::FILE, &element.file)
            .with(param::FUNCTION, &element.function);
        route.with_all(
            param::LINE,
            element.line.iter().map(u32::to_string).collect(),
        )
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let params = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.params)
            .finish();
        write!(
            formatter,
            "#/{}{}{params}",
            self.view,
            if params.is_empty() { "" } else { "?" }
        )
    }
}

impl From<String> for Route {
    fn from(fragment: String) -> Self {
        Self::parse(&fragment)
    }
}

impl From<Route> for String {
    fn from(route: Route) -> Self {
        route.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_test_name_round_trips_through_the_url() {
        let names =
            ["a&b=c", "#?/%20 +", "line\nbreak", "</script>", "naïve", ""].map(String::from);
        let route = Route::default()
            .with_view("rank")
            .with_all(param::FAILING, names.to_vec());
        assert_eq!(
            Route::parse(&route.to_string()).get_all(param::FAILING),
            names
        );
    }

    #[test]
    fn link_to_another_case_keeps_the_level_and_resets_failing_tests() {
        let current = Route::parse("#/scatter?case=A/1&failing=t&level=line");
        let target = current.follow_link(&Route::parse("#/rank?case=B/2"));
        assert_eq!(target.to_string(), "#/rank?level=line&case=B%2F2");
    }
}
