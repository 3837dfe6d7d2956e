//! The requests behind the technique list and the failing-test picker.

use std::sync::Arc;

use faultlens_core::analysis::ObservedOutcomes;
use faultlens_core::case::{Outcome, Suite};
use faultlens_core::format::test_log::find_failing_tests;
use faultlens_core::format::{MatrixForm, junit};
use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::{Case, Error, Observed, Result};
use serde::{Deserialize, Serialize};

use crate::layout::normalize_name;
use crate::paths::{compute_digest, get_outcomes_path};
use crate::{RankingParams, Request, Session, to_json};

/// Further tests are reached by searching.
const MAX_LISTED_TESTS: usize = 150;

/// Every test that the case knows, each under the name that its tables use.
fn list_known_tests(session: &mut Session, params: &RankingParams) -> Result<Arc<Suite>> {
    let analysis = session.load_analysis(params.case.as_deref())?;
    session.get_or_compute_cached(&format!("tests of {}", to_json(&params.case)), |_| {
        Ok(analysis.case().list_tests())
    })
}

fn get_outcomes(
    session: &mut Session,
    params: &RankingParams,
    tests: &Suite,
) -> Result<Vec<Outcome>> {
    let (analysis, query) = (
        session.load_analysis(params.case.as_deref())?,
        session.build_query(params),
    );
    let aligned = query.and_then(|query| {
        ObservedOutcomes::new(analysis.case(), &query.observed)?.align_to(tests, "the case")
    });
    // The view reports an invalid selection. The picker must stay usable so that the user can
    // correct it.
    Ok(aligned.map_or_else(
        |_| vec![Outcome::Pass; tests.len()],
        |aligned| aligned.outcomes,
    ))
}

#[derive(Serialize, Deserialize)]
pub struct GetChoices(pub RankingParams);

#[derive(Debug, Serialize, Deserialize)]
pub struct RankingChoices {
    pub techniques: Vec<TechniqueAvailability>,
    pub failing: Vec<String>,
    #[serde(rename = "tests")]
    pub test_count: usize,
}

impl Request for GetChoices {
    const NAME: &str = "choices";
    type Response = RankingChoices;

    fn handle(self, session: &mut Session) -> Result<RankingChoices> {
        let tests = list_known_tests(session, &self.0)?;
        let outcomes = get_outcomes(session, &self.0, &tests)?;
        let failing = tests
            .ids()
            .filter(|test| outcomes[test.index()] == Outcome::Fail);
        let query = session.build_query(&self.0).unwrap_or_default();
        Ok(RankingChoices {
            techniques: session
                .load_analysis(self.0.case.as_deref())?
                .list_techniques(&query),
            failing: failing.map(|test| tests.name(test).into()).collect(),
            test_count: tests.len(),
        })
    }
}

/// Lists the tests whose names contain every word of `search`, with those that fail under `params`
/// first.
#[derive(Serialize, Deserialize)]
pub struct SearchTests {
    #[serde(rename = "subject")]
    pub params: RankingParams,
    pub search: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TestMatches {
    pub names: Vec<String>,
    /// The number of matches beyond `names`.
    #[serde(rename = "more")]
    pub omitted_count: usize,
}

impl Request for SearchTests {
    const NAME: &str = "tests";
    type Response = TestMatches;

    fn handle(self, session: &mut Session) -> Result<TestMatches> {
        let tests = list_known_tests(session, &self.params)?;
        let outcomes = get_outcomes(session, &self.params, &tests)?;
        let search = self.search.to_lowercase();
        let is_match = |name: String| search.split_whitespace().all(|word| name.contains(word));
        let matches = tests
            .ids()
            .filter(|&test| is_match(tests.name(test).to_lowercase()));
        let (failing, others): (Vec<_>, Vec<_>) =
            matches.partition(|test| outcomes[test.index()] == Outcome::Fail);
        let names = failing
            .iter()
            .chain(&others)
            .take(MAX_LISTED_TESTS)
            .map(|&test| tests.name(test).into())
            .collect();
        Ok(TestMatches {
            names,
            omitted_count: (failing.len() + others.len()).saturating_sub(MAX_LISTED_TESTS),
        })
    }
}

/// Finds the tests in pasted text: a name on each line, a list of names, or a test runner's
/// failures.
#[derive(Serialize, Deserialize)]
pub struct ParseFailingTests {
    #[serde(rename = "subject")]
    pub params: RankingParams,
    pub text: String,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ParsedFailingTests {
    pub names: Vec<String>,
    /// The lines that identify no test, or several.
    pub unmatched_lines: Vec<String>,
}

impl Request for ParseFailingTests {
    const NAME: &str = "pasted";
    type Response = ParsedFailingTests;

    fn handle(self, session: &mut Session) -> Result<ParsedFailingTests> {
        let tests = list_known_tests(session, &self.params)?;
        let failing = find_failing_tests(&self.text, &tests);
        Ok(ParsedFailingTests {
            names: failing.names,
            unmatched_lines: failing.unmatched_lines,
        })
    }
}

/// Stores the outcomes of the JUnit reports uploaded to `directory`. The reports are discarded,
/// since they contain the tests' output.
#[derive(Serialize, Deserialize)]
pub struct ReadJunitReports {
    /// Its current outcomes are merged with the new ones if they have no test in common.
    #[serde(rename = "subject")]
    pub params: RankingParams,
    #[serde(rename = "folder")]
    pub directory: String,
}

impl Request for ReadJunitReports {
    const NAME: &str = "junit";
    /// For [`RankingParams::outcomes`].
    type Response = String;

    fn handle(self, session: &mut Session) -> Result<String> {
        let mut outcomes = Suite::default();
        session.with_temporary_files(&self.directory, |_, uploaded_files| {
            let is_single_file = uploaded_files.paths().count() == 1;
            let mut reports = uploaded_files
                .paths()
                .filter(|path| is_single_file || normalize_name(path).ends_with(".xml"));
            reports.try_for_each(|path| {
                uploaded_files.read(path, |bytes| junit::read(path, bytes, &mut outcomes))
            })
        })?;
        if outcomes.is_empty() {
            return Err(Error::Request(
                "These JUnit reports contain no test.".into(),
            ));
        }
        if let Ok(Observed::Run(earlier)) = session
            .build_query(&self.params)
            .map(|query| query.observed)
            && !earlier.intersects(&outcomes)
        {
            outcomes = earlier.iter().chain(outcomes.iter()).collect();
        }
        let case = Case {
            outcomes: Some(outcomes.into()),
            ..Case::default()
        };
        let table = case.outputs(MatrixForm::List)[0]
            .to_bytes()
            .map_err(|error| Error::file("the report", error))?;
        let id = compute_digest(&table);
        session.write(&get_outcomes_path(&id), &table)?;
        Ok(id)
    }
}
