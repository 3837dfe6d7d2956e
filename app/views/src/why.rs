//! "Why here?": the explanation of one element, and its neighbours in the ranking.

use faultlens_core::analysis::RankingEntry;
use faultlens_core::explain::{ElementExplanation, to_rank_value};
use faultlens_core::{Level, Location, Ranking, Result};
use serde::{Deserialize, Serialize};

use crate::{RankingParams, Request, Session};

/// The neighbour list advances by this many rows.
const NEIGHBORS_PER_PAGE: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct ExplainElement {
    #[serde(rename = "subject")]
    pub params: RankingParams,
    pub focus: Option<Location>,
    /// How many mutants and lines to list.
    #[serde(rename = "shown")]
    pub list_length: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ExplanationView {
    pub why: ElementExplanation,
    /// The rank, name and location of each nearby candidate.
    #[serde(rename = "neighbours")]
    pub neighbors: Vec<(String, String, Location)>,
}

impl Request for ExplainElement {
    const NAME: &str = "explain";
    type Response = ExplanationView;

    fn handle(self, session: &mut Session) -> Result<ExplanationView> {
        let ranking = session.get_ranking(&self.params)?;
        let (analysis, query) = (
            session.load_analysis(self.params.case.as_deref())?,
            session.build_ranking_query(&self.params)?.0,
        );
        // A focus that is not in the ranking is an error. It never falls back to the first row.
        let focus = (self.focus.as_ref())
            .map(|focus| find_focused_element(&ranking, focus).unwrap_or(focus));
        let why = ElementExplanation::new(&analysis, &query, &ranking, focus, self.list_length)?;
        let index = find_row_index(&ranking, &why.location).unwrap_or(0);
        // One extra row at each end links to the adjacent page.
        let start = (index / NEIGHBORS_PER_PAGE * NEIGHBORS_PER_PAGE).saturating_sub(1);
        let to_neighbor = |entry: &RankingEntry| {
            let location = &ranking.elements[entry.element];
            (
                to_rank_value(entry).to_string(),
                format_short_name(ranking.level(), location),
                location.clone(),
            )
        };
        let neighbors = ranking.entries[start..]
            .iter()
            .take(NEIGHBORS_PER_PAGE + 2)
            .map(to_neighbor)
            .collect();
        Ok(ExplanationView { why, neighbors })
    }
}

/// The element that contains `focus` or, if `focus` is at a coarser level, the best-ranked element
/// within it.
pub(crate) fn find_focused_element<'a>(
    ranking: &'a Ranking,
    focus: &Location,
) -> Option<&'a Location> {
    let is_within = |location: &&Location| {
        focus.line.is_none()
            && location.file == focus.file
            && (focus.function.is_empty() || location.function == focus.function)
    };
    let ranked = ranking
        .entries
        .iter()
        .map(|entry| &ranking.elements[entry.element]);
    let all_locations = ranking.elements.iter().map(|(_, location)| location);
    let container = ranking
        .elements
        .find(focus)
        .map(|element| &ranking.elements[element]);
    container.or_else(|| ranked.chain(all_locations).find(is_within))
}

/// An element's row in a ranking.
pub(crate) fn find_row_index(ranking: &Ranking, location: &Location) -> Option<usize> {
    let element = ranking.elements.find(location)?;
    ranking
        .entries
        .iter()
        .position(|entry| entry.element == element)
}

/// A short name that distinguishes `location` from most others.
pub(crate) fn format_short_name(level: Level, location: &Location) -> String {
    let file = location.file.rsplit('/').next().unwrap_or_default();
    match level {
        Level::Function => location.function.to_string(),
        _ if file.is_empty() => location.to_string(),
        _ => Location::new(file, "", location.line).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Route;

    #[test]
    fn a_change_of_level_keeps_the_focus_in_the_same_function() {
        let mut session = Session::from_contents(&[
            (
                "coverage.csv",
                "file,function,line,t,u\na.c,f,1,1,0\na.c,g,5,0,1\na.c,g,6,1,1\n",
            ),
            ("tests.csv", "test,outcome\nt,fail\nu,pass\n"),
        ]);
        let mut explain = |fragment: &str| {
            let route = Route::parse(fragment);
            let request = ExplainElement {
                params: RankingParams::from_route(&route),
                focus: route.get_focus(),
                list_length: 3,
            };
            request
                .handle(&mut session)
                .unwrap()
                .why
                .location
                .to_string()
        };
        assert_eq!(explain("?technique=ochiai&level=line"), "f (a.c:1)");
        assert_eq!(
            explain("?technique=ochiai&level=line&file=a.c&function=g"),
            "g (a.c:6)"
        );
        assert_eq!(
            explain("?technique=ochiai&file=a.c&function=g&line=5"),
            "g (a.c)"
        );
    }
}
