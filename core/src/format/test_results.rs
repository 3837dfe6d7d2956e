//! Reported tests under unique names, so that distinct tests never merge.

use foldhash::HashMap;

use crate::case::{Outcome, Suite};

/// Tests in the order of a report. A test's scope is the files and suites that contain it.
#[derive(Default)]
pub(crate) struct TestResults {
    tests: Vec<(Vec<String>, String, Outcome)>,
    indices: HashMap<(Vec<String>, String), usize>,
}

impl TestResults {
    /// Adds a test, even if its scope already has one of that name.
    pub fn push(&mut self, scope: &[String], name: &str, outcome: Outcome) {
        self.tests.push((scope.into(), name.into(), outcome));
    }

    /// Adds one run of a test that may be reported several times.
    pub fn push_run(&mut self, scope: &[String], name: &str, outcome: Outcome) {
        let key = (scope.into(), name.into());
        let index = *self.indices.entry(key).or_insert(self.tests.len());
        match self.tests.get_mut(index) {
            Some((.., earlier)) => *earlier = combine_runs(*earlier, outcome),
            None => self.push(scope, name, outcome),
        }
    }

    /// A name that several scopes share is prefixed with the parts in which they differ. One that
    /// is repeated in a scope is numbered.
    pub fn into_suite(self) -> Suite {
        let mut indices_by_name = HashMap::<_, Vec<_>>::default();
        for (index, (_, name, _)) in self.tests.iter().enumerate() {
            indices_by_name.entry(name).or_default().push(index);
        }
        let mut prefixes = vec![&[][..]; self.tests.len()];
        for indices in indices_by_name.values().filter(|indices| indices.len() > 1) {
            let scopes: Vec<_> = indices.iter().map(|&index| &*self.tests[index].0).collect();
            for (&index, parts) in indices.iter().zip(trim_common_parts(scopes)) {
                prefixes[index] = parts;
            }
        }
        let tests = self.tests.iter().zip(prefixes);
        tests
            .map(|((_, name, outcome), prefix)| match prefix {
                [] => (name.clone(), *outcome),
                _ => (format!("{}::{name}", prefix.join("/")), *outcome),
            })
            .collect()
    }
}

/// A test that ran twice fails if either run did.
pub(crate) fn combine_runs(earlier: Outcome, later: Outcome) -> Outcome {
    match (earlier, later) {
        (Outcome::Skip, _) | (_, Outcome::Fail) => later,
        _ => earlier,
    }
}

/// Each path without the leading and trailing parts that all of `paths` share.
pub(crate) fn trim_common_parts<T: PartialEq>(mut paths: Vec<&[T]>) -> Vec<&[T]> {
    let is_common = |paths: &[&[T]], get_part: fn(&[T]) -> Option<&T>| {
        let first = paths.first().and_then(|path| get_part(path));
        first.is_some() && paths.iter().all(|path| get_part(path) == first)
    };
    while is_common(&paths, <[T]>::first) {
        paths.iter_mut().for_each(|path| *path = &path[1..]);
    }
    while is_common(&paths, <[T]>::last) {
        for path in &mut paths {
            *path = &path[..path.len() - 1];
        }
    }
    paths
}

/// A file's path as a scope.
pub(crate) fn split_into_scope(path: &str) -> Vec<String> {
    let parts = path.split(['/', '\\']).filter(|part| !part.is_empty());
    parts.map(String::from).collect()
}
