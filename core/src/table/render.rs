//! In each format a user's text stays text: it is never a formula, markup or a control code.

use unicode_width::UnicodeWidthStr;

use super::{Table, TableFormat, Value};
use crate::text::escape_control_characters;

impl Table {
    pub fn render(&self, format: TableFormat) -> String {
        match format {
            TableFormat::Text => self.render_text(),
            TableFormat::Csv => self.render_csv(),
            TableFormat::Json => self.render_json(),
            TableFormat::Markdown => self.render_markdown(),
            TableFormat::Latex => self.render_latex(),
        }
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        !self
            .rows
            .iter()
            .any(|row| matches!(row[column], Value::Text(_)))
    }

    /// The header and the rows in display form, with `escape` applied to each cell.
    fn format_cells(&self, escape: impl Fn(&str) -> String) -> Vec<Vec<String>> {
        let header = self.columns.iter().map(|column| escape(column)).collect();
        let rows = self
            .rows
            .iter()
            .map(|row| row.iter().map(|value| escape(&value.to_string())).collect());
        std::iter::once(header).chain(rows).collect()
    }

    fn render_text(&self) -> String {
        const MAX_COLUMN_WIDTH: usize = 120;
        let cells = self.format_cells(|text| escape_control_characters(text).into());
        let visible_columns = (0..self.columns.len()).filter(|&column| {
            self.rows.is_empty() || self.rows.iter().any(|row| row[column] != Value::Empty)
        });
        let width = |column: usize| {
            cells
                .iter()
                .map(|row| row[column].width())
                .max()
                .unwrap_or(0)
                .min(MAX_COLUMN_WIDTH)
        };
        let layout: Vec<_> = visible_columns
            .map(|column| (column, width(column), self.is_numeric(column)))
            .collect();
        let format_line = |row: &Vec<String>| {
            let padded = layout.iter().map(|&(column, width, is_numeric)| {
                let (cell, padding) = (
                    &row[column],
                    " ".repeat(width.saturating_sub(row[column].width())),
                );
                if is_numeric {
                    padding + cell
                } else {
                    format!("{cell}{padding}")
                }
            });
            format!("{}\n", padded.collect::<Vec<_>>().join("  ").trim_end())
        };
        self.add_title_and_notes(
            cells.iter().map(format_line).collect(),
            |title| escape_control_characters(title).into(),
            |note| escape_control_characters(note).into(),
        )
    }

    fn add_title_and_notes(
        &self,
        body: String,
        title: impl Fn(&str) -> String,
        note: impl Fn(&str) -> String,
    ) -> String {
        let title = if self.title.is_empty() {
            String::new()
        } else {
            title(&self.title) + "\n\n"
        };
        let notes: String = self.notes.iter().map(|text| note(text) + "\n").collect();
        let gap = if notes.is_empty() { "" } else { "\n" };
        format!("{title}{body}{gap}{notes}")
    }

    fn render_csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let to_exact_value = |value: &Value| match value {
            Value::Text(text) => escape_csv_formula(text),
            Value::Real(real, _) => real.to_string(),
            Value::Rank { worst, .. } => worst.to_string(),
            Value::Empty | Value::Count(_) => value.to_string(),
        };
        let header = self
            .columns
            .iter()
            .map(|column| escape_csv_formula(column))
            .collect();
        for row in std::iter::once(header).chain(
            self.rows
                .iter()
                .map(|row| row.iter().map(to_exact_value).collect::<Vec<_>>()),
        ) {
            writer
                .write_record(row)
                .expect("rows are as wide as the header");
        }
        String::from_utf8_lossy(&writer.into_inner().expect("writing to a Vec cannot fail")).into()
    }

    /// An array of objects, one to a line.
    fn render_json(&self) -> String {
        let to_exact_value = |value: &Value| -> serde_json::Value {
            match *value {
                Value::Empty => serde_json::Value::Null,
                Value::Text(ref text) => text.as_str().into(),
                Value::Count(count) => count.into(),
                // JSON has no infinity, and the largest number keeps the order.
                Value::Real(real, _) => real.clamp(f64::MIN, f64::MAX).into(),
                Value::Rank { worst, .. } => worst.into(),
            }
        };
        let keys: Vec<_> = self
            .columns
            .iter()
            .map(|column| serde_json::Value::from(column.as_str()).to_string())
            .collect();
        let format_object = |row: &Vec<Value>| {
            let members: Vec<_> = keys
                .iter()
                .zip(row)
                .map(|(key, value)| format!("{key}: {}", to_exact_value(value)))
                .collect();
            format!("\n  {{{}}}", members.join(", "))
        };
        format!(
            "[{}\n]\n",
            self.rows
                .iter()
                .map(format_object)
                .collect::<Vec<_>>()
                .join(",")
        )
    }

    fn render_markdown(&self) -> String {
        let mut cells = self.format_cells(escape_markdown);
        let separator_row = (0..self.columns.len()).map(|column| {
            if self.is_numeric(column) {
                "--:"
            } else {
                "---"
            }
            .into()
        });
        cells.insert(1, separator_row.collect());
        let body = cells
            .iter()
            .map(|row| format!("| {} |\n", row.join(" | ")))
            .collect();
        self.add_title_and_notes(
            body,
            |title| format!("**{}**", escape_markdown(title)),
            |note| format!("- {}", escape_markdown(note)),
        )
    }

    fn render_latex(&self) -> String {
        let alignment: String = (0..self.columns.len())
            .map(|column| if self.is_numeric(column) { 'r' } else { 'l' })
            .collect();
        let mut rows: Vec<_> = self
            .format_cells(escape_latex)
            .iter()
            .map(|row| format!("{} \\\\\n", row.join(" & ")))
            .collect();
        rows.insert(1, "\\hline\n".into());
        let body = format!(
            "\\begin{{tabular}}{{{alignment}}}\n\\hline\n{}\\hline\n\\end{{tabular}}\n",
            rows.concat()
        );
        let format_comment = |text: &str| format!("% {}", escape_control_characters(text));
        self.add_title_and_notes(body, format_comment, format_comment)
    }
}

/// A leading apostrophe stops a spreadsheet from running the cell as a formula.
fn escape_csv_formula(text: &str) -> String {
    let is_formula = text
        .trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r']);
    if is_formula {
        format!("'{text}")
    } else {
        text.into()
    }
}

fn escape_markdown(text: &str) -> String {
    let escape = |c: char| {
        if "\\`*_[]<>|&~$!".contains(c) {
            format!("\\{c}")
        } else {
            c.into()
        }
    };
    escape_control_characters(text)
        .chars()
        .map(escape)
        .collect()
}

fn escape_latex(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        // After `\\`, LaTeX would read either as an argument.
        '[' | '*' => format!("{{{c}}}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '–' => "--".into(),
        '∞' => "$\\infty$".into(),
        'σ' => "$\\sigma$".into(),
        '×' => "$\\times$".into(),
        _ => c.into(),
    };
    escape_control_characters(text)
        .chars()
        .map(escape)
        .collect()
}
