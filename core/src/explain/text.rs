//! An explanation for a terminal. A user's text never reaches it as a control code.

use std::fmt::{Display, Formatter, Result};

use super::{
    ElementExplanation, ExplanationBlock, FormulaEvaluation, MutantDiff, MutantSummary, TestGroup,
};
use crate::table::TableFormat;
use crate::text::escape_control_characters;

impl Display for ElementExplanation {
    fn fmt(&self, formatter: &mut Formatter) -> Result {
        let fault = if self.is_faulty {
            ", a known fault"
        } else {
            ""
        };
        writeln!(
            formatter,
            "{}{fault}",
            escape_control_characters(&self.location.to_string())
        )?;
        writeln!(
            formatter,
            "{}",
            escape_control_characters(&self.rank_summary)
        )?;
        for section in &self.sections {
            writeln!(
                formatter,
                "\n{}\n{}",
                section.title,
                "-".repeat(section.title.chars().count())
            )?;
            let blocks: Vec<_> = section
                .blocks
                .iter()
                .map(ExplanationBlock::to_string)
                .collect();
            formatter.write_str(&blocks.join("\n"))?;
        }
        Ok(())
    }
}

impl Display for ExplanationBlock {
    fn fmt(&self, formatter: &mut Formatter) -> Result {
        match self {
            Self::Text(text) => writeln!(formatter, "{}", escape_control_characters(text)),
            Self::Missing(reason) => writeln!(
                formatter,
                "Nothing to show: {}",
                escape_control_characters(reason)
            ),
            Self::Table(table) => formatter.write_str(&table.render(TableFormat::Text)),
            Self::Mutant(summary) => summary.fmt(formatter),
            Self::Formula(evaluation) => {
                let FormulaEvaluation {
                    name,
                    formula,
                    result,
                    ..
                } = evaluation;
                let indent = " ".repeat(name.chars().count());
                writeln!(formatter, "{name} = {formula}")?;
                let mut steps = evaluation
                    .get_intermediate_step()
                    .into_iter()
                    .chain([&**result]);
                steps.try_for_each(|step| writeln!(formatter, "{indent} = {step}"))
            }
        }
    }
}

impl Display for MutantSummary {
    fn fmt(&self, formatter: &mut Formatter) -> Result {
        let score_term = self
            .score_term
            .as_ref()
            .map_or(String::new(), |score_term| format!("adds {score_term}"));
        let mut parts = vec![
            self.name.clone(),
            self.operator.clone(),
            self.location.to_string(),
            score_term,
        ];
        parts.retain(|part| !part.is_empty());
        writeln!(
            formatter,
            "{}",
            escape_control_characters(&parts.join("  "))
        )?;
        if let Some(MutantDiff {
            before,
            removed,
            added,
            after,
        }) = &self.diff
        {
            for (sign, text) in [('-', removed), ('+', added)] {
                for line in format!("{before}{text}{after}")
                    .replace('\t', "    ")
                    .split('\n')
                {
                    writeln!(formatter, "  {sign} {}", escape_control_characters(line))?;
                }
            }
        }
        self.tests.iter().try_for_each(|group| group.fmt(formatter))
    }
}

impl TestGroup {
    pub fn describe_agreement(&self) -> &'static str {
        self.agrees.map_or(
            "unknown",
            |agrees| if agrees { "agree" } else { "disagree" },
        )
    }
}

impl Display for TestGroup {
    fn fmt(&self, formatter: &mut Formatter) -> Result {
        write!(
            formatter,
            "  {:8}  {}",
            self.describe_agreement(),
            self.summary
        )?;
        if !self.names.is_empty() {
            write!(
                formatter,
                ": {}",
                escape_control_characters(&self.names.join(", "))
            )?;
        }
        match self.more {
            0 => writeln!(formatter),
            more => writeln!(formatter, " and {more} more"),
        }
    }
}
