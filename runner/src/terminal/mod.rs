//! Results go to standard output; progress and messages go to standard error.

mod preliminary;
mod progress;
mod reporter;

use std::io::{self, Write};

use faultlens_core::table::{Table, TableFormat};

pub use preliminary::print_preliminary_ranking;
pub use progress::AnalysisProgress;
pub use reporter::TerminalReporter;

pub fn print_note(text: &str) {
    eprintln!("note: {text}");
}

/// A reader that stops early, such as `head`, is no error.
pub fn print_output(text: &str) -> io::Result<()> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// In CSV and JSON, which cannot hold notes, the notes go to standard error.
pub fn print_table(table: &Table, format: TableFormat) -> io::Result<()> {
    if matches!(format, TableFormat::Csv | TableFormat::Json) {
        table.notes.iter().for_each(|text| print_note(text));
    }
    print_output(&table.render(format))
}
