//! The source view: a window of a file's lines, with their ranks.

mod lines;
mod outline;
mod syntax;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use faultlens_core::analysis::RankingEntry;
use faultlens_core::explain::profile::index_entries_by_element;
use faultlens_core::format::name;
use faultlens_core::{Case, Error, Level, Location, Ranking, Result};

pub use lines::{GetSourceLines, SourceLine};
pub use outline::{GetSourceOutline, SourceOutline};
pub use syntax::{Token, highlight};

use crate::rank_table::build_heat_scale;
use crate::{RankingParams, Route, Session, to_json};

/// The line ranking or, for a technique that ranks no lines, the function ranking.
fn get_gutter_ranking(session: &mut Session, params: &RankingParams) -> Result<Arc<Ranking>> {
    let with_level = |level| RankingParams {
        level,
        ..params.clone()
    };
    match session.get_ranking(&with_level(Level::Line)) {
        Err(error) if error.is_unavailable() => session.get_ranking(&with_level(Level::Function)),
        ranking => ranking,
    }
}

pub(crate) fn prepare(session: &mut Session, route: &Route) -> Result<()> {
    let params = RankingParams::from_route(route);
    let level = get_gutter_ranking(session, &params)?.level();
    session.persist_ranking(&RankingParams { level, ..params })
}

fn find_source<'a>(case: &'a Case, file: &str) -> Option<&'a Arc<[u8]>> {
    case.sources.get(file).or(case.reference_sources.get(file))
}

/// The tokens of each line of `file`, cached until the next edit.
pub(crate) fn get_tokens(
    session: &mut Session,
    params: &RankingParams,
    file: &str,
) -> Result<Arc<Vec<Vec<Token>>>> {
    let analysis = session.select_analysis(params)?;
    let (case, is_reference) = (to_json(&params.case), analysis.case().sources.is_empty());
    session.get_or_compute_cached(&format!("tokens {case} {is_reference} {file}"), |_| {
        let build_missing_error = || {
            Error::missing_file(
                &format!("{}/{file}", name::SOURCES),
                "`faultlens locate` copies the source there",
            )
        };
        Ok(highlight(
            file,
            find_source(analysis.case(), file).ok_or_else(build_missing_error)?,
        ))
    })
}

/// Returns a function that gives a line's entry and heat in percent, or `None` in the last tie,
/// which carries no information.
fn build_heat_lookup(ranking: &Ranking) -> impl Fn(&Location) -> Option<(RankingEntry, u8)> {
    let (entries, scale) = (index_entries_by_element(ranking), build_heat_scale(ranking));
    move |line| {
        let entry = entries[ranking.elements.find(line)?.index()]?;
        let is_distinct = (entry.rank as usize) < ranking.entries.len()
            || entry.score > 0.0 && entry.best_rank == 1;
        is_distinct.then(|| (entry, (100.0 * scale(entry.score)).round() as u8))
    }
}
