//! The `why` command.

use anyhow::{Result, bail};
use faultlens_core::explain::ElementExplanation;
use faultlens_core::table::TableFormat;
use faultlens_core::text::escape_control_characters;
use faultlens_core::{Level, Location, Ranking};

use super::rank::RankingArgs;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A row number of `rank`, a function, a file, or FILE:LINE [default: the first row]
    #[arg(long, value_name = "LOCATION", allow_hyphen_values = true)]
    at: Option<String>,
    /// How many mutants and lines to list
    #[arg(long, default_value_t = 3, value_name = "N")]
    top: usize,
    #[command(flatten)]
    subject: RankingArgs,
}

pub fn run(args: Args) -> Result<()> {
    let format = args.subject.options.format;
    if !matches!(format, TableFormat::Text | TableFormat::Json) {
        bail!("`why` prints only text or JSON; use `--format json`, or leave the option out");
    }
    let (analysis, mut query) = args.subject.load_analysis()?;
    if args.at.as_deref().and_then(parse_file_and_line).is_some() {
        query.level = Level::Line;
    }
    let ranking = analysis.rank(&query, &terminal::AnalysisProgress::start())?;
    ranking
        .notes
        .iter()
        .for_each(|text| terminal::print_note(text));
    let location = args
        .at
        .map(|selector| find_element(&ranking, &selector))
        .transpose()?;
    let explanation = ElementExplanation::new(&analysis, &query, &ranking, location, args.top)?;
    Ok(terminal::print_output(&match format {
        TableFormat::Json => serde_json::to_string_pretty(&explanation)? + "\n",
        _ => explanation.to_string(),
    })?)
}

fn parse_file_and_line(selector: &str) -> Option<(&str, u32)> {
    let (file, line) = selector.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

/// Returns the one element that `selector` matches. A name may omit its directories, package or parameters.
fn find_element<'a>(ranking: &'a Ranking, selector: &str) -> Result<&'a Location> {
    if let Ok(row) = selector.parse::<usize>() {
        return match row
            .checked_sub(1)
            .and_then(|index| ranking.entries.get(index))
        {
            Some(entry) => Ok(&ranking.elements[entry.element]),
            None => bail!("the ranking has rows 1 to {}", ranking.entries.len()),
        };
    }
    let level = ranking.level();
    let (requested_name, line) =
        parse_file_and_line(selector).map_or((selector, None), |(file, line)| (file, Some(line)));
    let get_name = |location: &'a Location| -> &'a str {
        if level == Level::Function || location.file.is_empty() {
            &location.function
        } else {
            &location.file
        }
    };
    let is_exact = |location: &'a Location| {
        get_name(location) == requested_name || location.to_string() == selector
    };
    let matches_suffix = |location: &'a Location| {
        let base_name = get_name(location).split('(').next().unwrap_or_default();
        base_name
            .strip_suffix(requested_name)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '.', ':', '$', '@', '#']))
    };
    let list_matches = |is_match: &dyn Fn(&'a Location) -> bool| -> Vec<_> {
        let locations = ranking.elements.iter().map(|(_, location)| location);
        locations
            .filter(|location| location.line == line && is_match(location))
            .collect()
    };
    let found = Some(list_matches(&is_exact)).filter(|found| !found.is_empty());
    match found.unwrap_or_else(|| list_matches(&matches_suffix))[..] {
        [location] => Ok(location),
        [] => bail!(
            "the case has no {level} `{}`; `faultlens rank --level {level}` lists them",
            escape_control_characters(selector)
        ),
        [one, other, ..] => bail!(
            "`{}` could be `{}` or `{}`; give the full name, as shown here",
            escape_control_characters(selector),
            escape_control_characters(&one.to_string()),
            escape_control_characters(&other.to_string())
        ),
    }
}
