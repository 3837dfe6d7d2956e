//! How far each of `combined`'s signals moves an element's odds.

use super::{ExplanationBlock, ExplanationContext, argsort_descending};
use crate::Result;
use crate::error::format_name_list;
use crate::table::Table;
use crate::technique::DEFAULT_TECHNIQUE;
use crate::technique::combined::{Signal, SignalContribution, WeightSet, list_contributions};

/// A smaller absolute support would be shown as a factor of 1.0.
const MIN_SHOWN_SUPPORT: f64 = 0.048;

pub(super) fn build_blocks(context: &ExplanationContext) -> Result<Vec<ExplanationBlock>> {
    let (explained_tests, mut blocks) = (
        context
            .ranking
            .explanation
            .list_explained_tests(context.element),
        Vec::new(),
    );
    if !explained_tests.is_empty() {
        let text = format!(
            "The failures seem to have several causes. This element ranks first for {}.",
            format_name_list(&explained_tests)
        );
        blocks.push(ExplanationBlock::Text(text));
    }
    if context.technique == DEFAULT_TECHNIQUE {
        let mut signals = list_contributions(context.inquiry, context.element)?;
        // An imputed value is no evidence.
        signals.retain(|signal| signal.value.is_some() && signal.support.abs() > MIN_SHOWN_SUPPORT);
        let (line, function): (Vec<_>, Vec<_>) = signals
            .iter()
            .partition(|signal| signal.weight_set == WeightSet::Lines);
        blocks.extend(build_signal_table(
            "The function, against the average one that the failing tests reach",
            &function,
        ));
        blocks.extend(build_signal_table(
            "The line, against the others of its function",
            &line,
        ));
        if signals.is_empty() {
            blocks.push(ExplanationBlock::Text(
                "No signal distinguishes it from the other candidates.".into(),
            ));
        }
    }
    Ok(blocks)
}

fn build_signal_table(title: &str, signals: &[&SignalContribution]) -> Option<ExplanationBlock> {
    let mut signal_table = Table::new(title, &["odds", "because of"]);
    for index in argsort_descending(
        &signals
            .iter()
            .map(|signal| signal.support)
            .collect::<Vec<_>>(),
    ) {
        let SignalContribution {
            signal,
            support,
            value,
            ..
        } = *signals[index];
        let factor = format!(
            "{} {:.1}",
            if support < 0.0 { '÷' } else { '×' },
            libm::exp(support.abs())
        );
        let description = describe_signal(signal, value.unwrap_or_default());
        signal_table
            .rows
            .push(vec![factor.into(), description.into()]);
    }
    (!signals.is_empty()).then_some(ExplanationBlock::Table(signal_table))
}

/// `value` is the element's own, so that a row never suggests evidence that the element lacks.
fn describe_signal(signal: Signal, value: f64) -> &'static str {
    match signal {
        Signal::KillMatch => "how closely the tests that kill its mutants match the failing tests",
        Signal::OnlyFailing if value == 0.0 => {
            "none of its mutants is killed by failing tests alone"
        }
        Signal::OnlyFailing => "the number of its mutants that only failing tests kill",
        Signal::SameFailureKind => {
            "how well its mutants match the kind of failure (crash or failed check)"
        }
        Signal::SameMessage if value <= signal.get_missing_value() => {
            "none of its mutants fails with the same message"
        }
        Signal::SameMessage => "the number of its mutants that fail with the same message",
        Signal::Ochiai => "the Ochiai score of its coverage",
        Signal::Flex if value == 0.0 => {
            "FLEX does not change its Ochiai score relative to the best"
        }
        Signal::Flex => "the change in its Ochiai score under FLEX",
        Signal::Repair if value == 0.0 => {
            "it has no forced condition that makes failing tests pass"
        }
        Signal::Repair => "forcing one of its conditions makes failing tests pass",
        Signal::Metallaxis => "the Metallaxis score of its mutants in the failing version",
        Signal::Length => "its length",
        Signal::Churn => "how often it has been changed",
        Signal::FunctionName => "the similarity of its name to the failing tests' names",
        Signal::FileName => "the similarity of its file name to the failing tests' names",
        Signal::Stack if value == 0.0 => "it is not on the failure's stack",
        Signal::Stack => "its depth on the failure's stack",
        Signal::Edited if value == 0.0 => "it was not edited since the reference version",
        Signal::Edited if value < 1.0 => {
            "it lies next to an edit, or in a file that the reference version lacks"
        }
        Signal::Edited => "it was edited since the reference version",
        Signal::Supplied => "its rank by other tools",
        Signal::FunctionProbability => "its function's probability",
        Signal::LineCount => "the number of reached lines in its function",
    }
}
