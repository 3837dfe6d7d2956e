//! The visible source lines, each with its gutter data.

use faultlens_core::explain::{format_number, to_rank_value};
use faultlens_core::{Level, Location, Result};
use serde::{Deserialize, Serialize};

use super::{Token, build_heat_lookup, get_gutter_ranking, get_tokens};
use crate::{RankingParams, Request, Session};

#[derive(Serialize, Deserialize)]
pub struct GetSourceLines {
    #[serde(rename = "subject")]
    pub params: RankingParams,
    pub file: String,
    /// The zero-based index of the first line.
    pub start: usize,
    pub count: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    pub location: Location,
    pub tokens: Vec<Token>,
    /// Whether the line occurs in the case's tables, and so can be explained.
    pub is_known: bool,
    /// Empty for a line that is unranked or in the last tie.
    pub rank: String,
    pub score: String,
    /// In percent.
    pub heat: u8,
    /// "fault", "edited" since the reference version, or both.
    pub badges: Vec<String>,
}

impl Request for GetSourceLines {
    const NAME: &str = "lines";
    type Response = Vec<SourceLine>;

    fn handle(self, session: &mut Session) -> Result<Vec<SourceLine>> {
        let Self {
            params,
            file,
            start,
            count,
        } = self;
        let (analysis, tokens) = (
            session.select_analysis(&params)?,
            get_tokens(session, &params, &file)?,
        );
        let ranking = get_gutter_ranking(session, &params).ok();
        let heat = ranking.as_deref().map(build_heat_lookup);
        let (known_elements, faults) = (
            analysis.elements(Level::Line),
            analysis.get_fault_elements(Level::Line).concat(),
        );
        let edited_lines = analysis
            .line_maps()
            .get(&file)
            .map_or(&[][..], |map| &map.changed_lines);
        let line = |(tokens, line): (&Vec<Token>, u32)| {
            let bare_location = Location::new(&file, "", Some(line));
            let element = known_elements.find(&bare_location);
            let is_marked =
                analysis.case().faults.iter().any(|fault| {
                    fault.line == bare_location.line && fault.file == bare_location.file
                });
            let is_faulty = is_marked || element.is_some_and(|element| faults.contains(&element));
            let badges = [
                ("fault", is_faulty),
                ("edited", edited_lines.contains(&line)),
            ];
            let location = element.map_or(bare_location, |element| known_elements[element].clone());
            let entry_and_heat = heat.as_ref().and_then(|heat| heat(&location));
            let (rank, score, heat) =
                entry_and_heat.map_or_else(Default::default, |(entry, heat)| {
                    (
                        to_rank_value(&entry).to_string(),
                        format_number(entry.score),
                        heat,
                    )
                });
            let badges = badges
                .iter()
                .filter(|badge| badge.1)
                .map(|badge| badge.0.into())
                .collect();
            SourceLine {
                location,
                tokens: tokens.clone(),
                is_known: element.is_some(),
                rank,
                score,
                heat,
                badges,
            }
        };
        Ok(tokens
            .iter()
            .zip(1..)
            .skip(start)
            .take(count)
            .map(line)
            .collect())
    }
}
