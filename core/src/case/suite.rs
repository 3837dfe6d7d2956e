//! A list of uniquely named tests with their outcomes.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::names::{NameMatch, TestNameIndex};

id!(
    /// A test's position in its own [`Suite`]. Between suites, tests are matched by name.
    TestId
);

keywords!(Outcome {
    Pass = "pass",
    Fail = "fail",
    Skip = "skip",
});

/// Tests with unique names, each with its outcome on the unchanged program.
#[derive(Clone, Debug, Default)]
pub struct Suite {
    names: Vec<Arc<str>>,
    outcomes: Vec<Outcome>,
    ids: HashMap<Arc<str>, TestId>,
    /// The last number given to each repeated name.
    repeat_counts: HashMap<String, u32>,
    name_index: OnceLock<TestNameIndex>,
}

impl Suite {
    /// Adds a test. A repeated name gets ` #2`, ` #3` and so on.
    pub fn push(&mut self, name: &str, outcome: Outcome) -> TestId {
        let id = TestId::new(self.len());
        let mut unique_name = Arc::<str>::from(name);
        while *self.ids.entry(unique_name.clone()).or_insert(id) != id {
            let repeat_count = self.repeat_counts.entry(name.into()).or_insert(1);
            *repeat_count += 1;
            unique_name = format!("{name} #{repeat_count}").into();
        }
        self.names.push(unique_name);
        self.outcomes.push(outcome);
        self.name_index.take();
        id
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = TestId> + use<> {
        (0..self.len()).map(TestId::new)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Outcome)> {
        self.names
            .iter()
            .map(|name| &**name)
            .zip(self.outcomes.iter().copied())
    }

    /// The names of the tests with this outcome.
    pub fn names_with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = &str> {
        self.iter()
            .filter(move |test| test.1 == outcome)
            .map(|test| test.0)
    }

    pub fn name(&self, test: TestId) -> &str {
        &self.names[test.index()]
    }

    pub fn outcome(&self, test: TestId) -> Outcome {
        self.outcomes[test.index()]
    }

    /// The outcome of the test named exactly `name`.
    pub fn get_outcome_by_name(&self, name: &str) -> Option<Outcome> {
        self.get(name).map(|test| self.outcome(test))
    }

    pub fn set_outcome(&mut self, test: TestId, outcome: Outcome) {
        self.outcomes[test.index()] = outcome;
    }

    /// A hash of the test names, in order.
    pub fn digest(&self) -> String {
        format!(
            "{:016x}",
            xxhash_rust::xxh3::xxh3_64(self.names.join("\0").as_bytes())
        )
    }

    /// The test named exactly `name`.
    pub fn get(&self, name: &str) -> Option<TestId> {
        self.ids.get(name).copied()
    }

    /// Looks up `name` exactly, then falls back to its other spellings.
    pub fn find(&self, name: &str) -> NameMatch {
        match self.get(name) {
            Some(test) => NameMatch::Unique(test),
            None => self
                .name_index
                .get_or_init(|| TestNameIndex::new(self))
                .find(name),
        }
    }

    /// Whether both suites have a test of the same name.
    pub fn intersects(&self, other: &Self) -> bool {
        self.names.iter().any(|name| other.get(name).is_some())
    }

    /// The test name with the smallest edit distance to `name`, if that is at most
    /// `1 + name.len() / 8`.
    pub fn find_nearest_name(&self, name: &str) -> Option<&str> {
        const MAX_NAME_BYTES: usize = 500;
        let max_distance = (name.len() <= MAX_NAME_BYTES).then_some(1 + name.len() / 8)?;
        let candidates = self
            .names
            .iter()
            .filter(|other| other.len().abs_diff(name.len()) <= max_distance);
        let (distance, nearest) = candidates
            .map(|other| (strsim::levenshtein(name, other), other))
            .min()?;
        (distance <= max_distance).then_some(nearest)
    }
}

impl<S: AsRef<str>> FromIterator<(S, Outcome)> for Suite {
    fn from_iter<I: IntoIterator<Item = (S, Outcome)>>(tests: I) -> Self {
        let mut suite = Self::default();
        for (name, outcome) in tests {
            suite.push(name.as_ref(), outcome);
        }
        suite
    }
}

impl PartialEq for Suite {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names && self.outcomes == other.outcomes
    }
}
