//! A ranking as a table.

use crate::analysis::{ElementId, RankingEntry};
use crate::error::format_name_list;
use crate::table::{Table, Value};
use crate::{Location, Ranking};

impl Ranking {
    /// The first `count` entries as `rank,file,function,line,score`.
    pub fn to_table(&self, count: usize) -> Table {
        let mut table = Table::new(
            format!("{} by {}", self.name, self.level()),
            &["rank", "file", "function", "line", "score"],
        );
        let build_row = |entry: &RankingEntry| {
            let Location {
                file,
                function,
                line,
            } = &self.elements[entry.element];
            let rank = Value::Rank {
                best: entry.best_rank,
                worst: entry.rank,
            };
            vec![
                rank,
                (**file).into(),
                (**function).into(),
                (*line).into(),
                Value::Real(entry.score, 4),
            ]
        };
        table.rows = self.entries.iter().take(count).map(build_row).collect();
        if count < self.entries.len() {
            table.notes.push(format!(
                "The first {count} of {} candidates.",
                self.entries.len()
            ));
        }
        table
    }

    /// [`Self::to_table`] with the columns `evidence` and `explains`, if the technique gives them.
    /// With `is_brief`, `explains` lists only the first few tests.
    pub fn to_explained_table(&self, count: usize, is_brief: bool) -> Table {
        let mut table = self.to_table(count);
        let explanation = &self.explanation;
        let mut add_column = |column: &str, text: &dyn Fn(ElementId) -> String| {
            table.columns.push(column.into());
            for (row, entry) in table.rows.iter_mut().zip(&self.entries) {
                row.push(text(entry.element).into());
            }
        };
        if !explanation.support.is_empty() {
            add_column("evidence", &|element| {
                let reasons = explanation.list_supporting_evidence(element);
                let words: Vec<_> = reasons
                    .iter()
                    .map(|reason| reason.evidence.word())
                    .collect();
                words.join(", ")
            });
        }
        if !explanation.failure_groups.is_empty() {
            let mut tests_by_element = foldhash::HashMap::<_, Vec<&str>>::default();
            for group in &explanation.failure_groups {
                let tests = tests_by_element.entry(group.top_element).or_default();
                tests.extend(group.tests.iter().map(String::as_str));
            }
            add_column("explains", &|element| {
                let tests = tests_by_element
                    .get(&element)
                    .map_or(&[][..], Vec::as_slice);
                if is_brief {
                    format_name_list(tests)
                } else {
                    tests.join(", ")
                }
            });
        }
        if let Some(unranked_share) = explanation.describe_unranked_share() {
            let note = format!(
                "A score is the estimated probability that the {} is faulty. {unranked_share}.",
                self.level()
            );
            table.notes.push(note);
        }
        table
    }
}
