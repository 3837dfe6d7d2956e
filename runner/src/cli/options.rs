//! Options that several commands share.

use std::str::FromStr;
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use faultlens_core::analysis::LineAggregation;
use faultlens_core::case::Oracle;
use faultlens_core::table::TableFormat;
use faultlens_core::technique::flex::{FailingAggregate, FlexSettings, PassingAggregate, Sides};
use faultlens_core::technique::learning::Models;
use faultlens_core::technique::simfl::Filters;
use faultlens_core::{Candidates, Evidence, Level, Query, Settings};

/// Parses one of the core's keywords, and lists them in the help.
pub fn create_keyword_parser<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = String> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse::<T>())
}

pub fn parse_fraction(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|fraction| (0.0..=1.0).contains(fraction))
        .ok_or_else(|| "give a number from 0 to 1".into())
}

/// The end of a time budget that starts now. `None` if it is too distant to represent.
pub fn to_deadline(budget: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(budget?)
}

#[derive(clap::Args)]
pub struct RankingOptions {
    /// What to rank [default: function, or line for a case that names no functions]
    #[arg(long, value_parser = create_keyword_parser::<Level>(Level::WORDS))]
    pub level: Option<Level>,
    /// How to print the result
    #[arg(long, default_value_t, value_parser = create_keyword_parser::<TableFormat>(TableFormat::WORDS))]
    pub format: TableFormat,
    /// Seeds everything that is random
    #[arg(long, default_value_t, value_name = "N")]
    seed: u64,
    /// Evidence to do without; may be repeated
    #[arg(long, value_name = "EVIDENCE", value_delimiter = ',', value_parser = create_keyword_parser::<Evidence>(Evidence::WORDS))]
    without: Vec<Evidence>,
    /// Rank the elements of the files that the matrix, coverage and features all cover
    #[arg(long)]
    common_candidates: bool,
    /// How a function takes a score from its lines
    #[arg(long, default_value_t, value_parser = create_keyword_parser::<LineAggregation>(LineAggregation::WORDS))]
    from_lines: LineAggregation,
    /// Use what `faultlens learn` saved, in place of the shipped models
    #[arg(long, value_name = "FILE", value_parser = super::learn::read_models)]
    model: Option<Models>,

    /// Count only kills by a failed check
    #[arg(long, help_heading = "SIMFL")]
    checks_only: bool,
    /// Drop mutants that another mutant subsumes
    #[arg(long, help_heading = "SIMFL")]
    subsumption: bool,

    /// The share of passing tests that a variant must keep passing
    #[arg(long, help_heading = "FLEX", default_value_t = FlexSettings::default().sigma, value_parser = parse_fraction)]
    sigma: f64,
    /// The share of a failing test's calls that a variant must leave unchanged
    #[arg(long, help_heading = "FLEX", default_value_t = FlexSettings::default().similarity, value_parser = parse_fraction)]
    similarity: f64,
    /// How a variant is judged to fail in the same way [default: the language's]
    #[arg(long, help_heading = "FLEX", value_parser = create_keyword_parser::<Oracle>(Oracle::WORDS))]
    oracle: Option<Oracle>,
    /// Which variants to use
    #[arg(long, help_heading = "FLEX", default_value_t, value_parser = create_keyword_parser::<Sides>(Sides::WORDS))]
    sides: Sides,
    /// How passing coverage is taken over the variants
    #[arg(long, help_heading = "FLEX", default_value_t, value_parser = create_keyword_parser::<PassingAggregate>(PassingAggregate::WORDS))]
    ep: PassingAggregate,
    /// How failing coverage is taken over the variants
    #[arg(long, help_heading = "FLEX", default_value_t, value_parser = create_keyword_parser::<FailingAggregate>(FailingAggregate::WORDS))]
    ef: FailingAggregate,
}

impl RankingOptions {
    pub fn to_query(&self, technique: &str) -> Query {
        let &Self {
            level,
            seed,
            from_lines,
            checks_only,
            subsumption,
            sigma,
            similarity,
            oracle,
            sides,
            ep,
            ef,
            ..
        } = self;
        let settings = Settings {
            seed,
            models: self.model.clone(),
            without: self.without.clone(),
            candidates: if self.common_candidates {
                Candidates::Common
            } else {
                Candidates::Own
            },
            from_lines,
            filters: Filters {
                checks_only,
                subsumption,
            },
            flex: FlexSettings {
                sigma,
                similarity,
                oracle,
                sides,
                ep,
                ef,
            },
        };
        Query {
            level: level.unwrap_or_default(),
            settings,
            ..Query::of(technique)
        }
    }
}
