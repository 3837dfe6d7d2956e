//! FLEX's execution profile as a table.

use crate::Location;
use crate::explain::profile::{FlexProfile, RankChanges};
use crate::explain::to_rank_value;
use crate::table::{Table, Value};

impl FlexProfile {
    /// Every line, with its counts, score and rank without and with FLEX.
    pub fn to_table(&self, rank_changes: &RankChanges) -> Table {
        let mut table = Table::new(
            format!("{} by line", rank_changes.after.name),
            &[
                "file",
                "function",
                "line",
                "ep",
                "ef",
                "score",
                "rank",
                "FLEX ep",
                "FLEX ef",
                "FLEX score",
                "FLEX rank",
                "effect",
            ],
        );
        for (row, entries) in rank_changes.entries.iter().enumerate() {
            let Some(entries) = entries else { continue };
            let Location {
                file,
                function,
                line,
            } = self.get_line(row);
            let mut values = vec![(**file).into(), (**function).into(), (*line).into()];
            for (counts, entry) in [
                self.original_counts()[row],
                self.collaborative_counts()[row],
            ]
            .iter()
            .zip(entries)
            {
                values.extend([
                    Value::Real(counts.ep, 1),
                    Value::Real(counts.ef, 1),
                    Value::Real(entry.score, 4),
                    to_rank_value(entry),
                ]);
            }
            values.push(self.classify_effect(row).word().into());
            table.rows.push(values);
        }
        table
    }
}
