//! The file that the source view shows, and the data that does not change while it scrolls.

use faultlens_core::format::name;
use faultlens_core::{Analysis, Case, Error, Level, Location, Ranking, Result};
use serde::{Deserialize, Serialize};

use super::{build_heat_lookup, find_source, get_gutter_ranking, get_tokens};
use crate::why::{find_focused_element, find_row_index};
use crate::{RankingParams, Request, Session};

/// The number of tick positions in the overview strip.
const MAX_TICKS: usize = 150;
/// A longer list would render slowly. The best-ranked files are listed.
const MAX_LISTED_FILES: usize = 300;

/// Requests the outline of the file that contains `focus`, or else the top-ranked element.
#[derive(Serialize, Deserialize)]
pub struct GetSourceOutline {
    #[serde(rename = "subject")]
    pub params: RankingParams,
    pub focus: Option<Location>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceOutline {
    /// Its file is the one shown. It has a line if the case knows one for the element.
    pub focus: Location,
    /// 0 if the case has no source for that file.
    #[serde(rename = "lines")]
    pub line_count: usize,
    /// The files with source, the most suspicious first, and the focus's file.
    pub files: Vec<String>,
    /// The level of the gutter's ranking, if that contains the focus.
    pub level: Option<Level>,
    /// Why there is no source, no line to show, no ranking, or no ranking at line level.
    pub notes: Vec<String>,
    /// The elements before and after the focus in the ranking.
    #[serde(rename = "steps")]
    pub adjacent_suspects: [Option<Location>; 2],
    /// The highest-scoring line of each segment of the file, with its heat.
    pub ticks: Vec<(Location, u8)>,
}

impl Request for GetSourceOutline {
    const NAME: &str = "outline";
    type Response = SourceOutline;

    fn handle(self, session: &mut Session) -> Result<SourceOutline> {
        let analysis = session.select_analysis(&self.params)?;
        let (ranking, note) = match get_gutter_ranking(session, &self.params) {
            Ok(ranking) if ranking.level() == Level::Line => (Some(ranking), None),
            Ok(ranking) => {
                let note = format!(
                    "{} ranks no lines here, so each line shows its function's rank.",
                    ranking.name
                );
                (Some(ranking), Some(note))
            }
            Err(error) if error.is_unavailable() || matches!(error, Error::Request(_)) => {
                (None, Some(format!("there are no ranks: {error}")))
            }
            Err(error) => return Err(error),
        };
        let ranking = ranking.as_deref();
        let mut files = list_source_files(analysis.case(), ranking, self.focus.as_ref());
        let hint =
            "`faultlens locate` copies the source there. A report made with `--no-source` has none";
        let first_file = files
            .first()
            .ok_or_else(|| Error::missing_file(&format!("{}/", name::SOURCES), hint))?;

        let requested = (self.focus).unwrap_or_else(|| Location::new(first_file, "", None));
        let element = ranking.and_then(|ranking| find_focused_element(ranking, &requested));
        let mut focus = element.map_or(requested.clone(), |element| Location {
            line: element.line.or(requested.line),
            ..element.clone()
        });
        let first_line = list_known_lines(&analysis, &focus.file)
            .find(|line| line.function == focus.function)
            .and_then(|line| line.line);
        focus.line = focus.line.or(first_line);

        let has_source = find_source(analysis.case(), &focus.file).is_some();
        let line_count = match has_source {
            true => get_tokens(session, &self.params, &focus.file)?.len(),
            false => {
                files.insert(0, focus.file.to_string());
                0
            }
        };
        let notes = describe_missing_source(&focus, has_source.then_some(line_count));
        let get_adjacent = |offset: isize| {
            let index = find_row_index(ranking?, &focus)?.checked_add_signed(offset)?;
            Some(ranking?.elements[ranking?.entries.get(index)?.element].clone())
        };
        Ok(SourceOutline {
            line_count,
            files,
            level: element.and(ranking).map(Ranking::level),
            notes: notes.into_iter().chain(note).collect(),
            adjacent_suspects: [get_adjacent(-1), get_adjacent(1)],
            ticks: ranking
                .map(|ranking| compute_ticks(&analysis, ranking, &focus.file, line_count))
                .unwrap_or_default(),
            focus,
        })
    }
}

/// Why `focus` cannot be shown. `line_count` is `None` if the case lacks the source of its file.
fn describe_missing_source(focus: &Location, line_count: Option<usize>) -> Option<String> {
    let Location {
        file,
        function,
        line,
    } = focus;
    Some(match (line_count, line) {
        (None, _) if file.is_empty() => {
            format!("the case names no file for `{function}`, so it has no source.")
        }
        (None, _) => format!(
            "`{file}` has no source in this case: {}/{file} is missing.",
            name::SOURCES
        ),
        (Some(count), &Some(line)) if line as usize > count => {
            format!("the source of `{file}` ends at line {count}, before line {line}.")
        }
        (Some(_), None) if !function.is_empty() => {
            format!("the case gives no line for `{function}`, so this is the start of its file.")
        }
        _ => return None,
    })
}

/// The lines of `file` that occur in the case's tables, in order.
fn list_known_lines<'a>(
    analysis: &'a Analysis,
    file: &'a str,
) -> impl Iterator<Item = &'a Location> {
    analysis
        .elements(Level::Line)
        .iter()
        .map(|(_, line)| line)
        .filter(move |line| *line.file == *file)
}

fn list_source_files(
    case: &Case,
    ranking: Option<&Ranking>,
    focus: Option<&Location>,
) -> Vec<String> {
    let ranked_files = ranking.iter().flat_map(|ranking| {
        ranking
            .entries
            .iter()
            .map(|entry| &*ranking.elements[entry.element].file)
    });
    let all_files = case
        .sources
        .keys()
        .chain(case.reference_sources.keys())
        .map(String::as_str);
    let mut seen = std::collections::BTreeSet::new();
    let mut files = Vec::new();
    for file in ranked_files
        .chain(all_files)
        .filter(|file| seen.insert(*file) && find_source(case, file).is_some())
    {
        if files.len() < MAX_LISTED_FILES || focus.is_some_and(|focus| *focus.file == *file) {
            files.push(file.to_owned());
        }
    }
    files
}

fn compute_ticks(
    analysis: &Analysis,
    ranking: &Ranking,
    file: &str,
    line_count: usize,
) -> Vec<(Location, u8)> {
    let (heat, mut ticks) = (
        build_heat_lookup(ranking),
        vec![(Location::default(), 0); MAX_TICKS],
    );
    for location in list_known_lines(analysis, file) {
        if let Some((line, (_, heat))) = location.line.zip(heat(location))
            && (1..=line_count).contains(&(line as usize))
            && let Some(tick) = ticks.get_mut((line as usize - 1) / line_count.div_ceil(MAX_TICKS))
            && heat > tick.1
        {
            *tick = (location.clone(), heat);
        }
    }
    ticks.retain(|tick| tick.1 > 0);
    ticks
}
