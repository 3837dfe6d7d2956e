//! How the engine and the languages report to the user. Only the binary prints.

use std::time::Duration;

pub trait Reporter: Send + Sync {
    /// Reports one line of status.
    fn report_message(&self, message: &str);

    /// Reports a problem or a hint that does not stop the command.
    fn report_note(&self, note: &str) {
        self.report_message(note);
    }

    /// Reports the estimated `duration` of a long matrix run, and the tests that take the most of
    /// it, each with its fraction of the total.
    fn report_forecast(&self, _duration: Duration, _slowest_tests: &[(String, f64)]) {}

    /// Reports `names` under a heading that says what they have in common. `names` is not empty.
    fn report_names(&self, heading: &str, names: &[&str]);

    /// Starts a task of `item_count` items, whose costs sum to `total_cost` in any unit.
    fn start_progress(
        &self,
        title: &str,
        item_count: usize,
        total_cost: u64,
    ) -> Box<dyn ProgressIndicator>;

    /// Starts a task of unknown length.
    fn start_spinner(&self) -> Box<dyn ProgressIndicator>;
}

/// A running task. Dropping it ends the task.
pub trait ProgressIndicator {
    fn complete_item(&mut self, _cost: u64) {}

    /// Called periodically while no item completes.
    fn refresh(&mut self) {}
}

impl dyn Reporter + '_ {
    /// As [`Reporter::report_names`], but reports nothing if `names` is empty.
    pub fn report_list<'a>(&self, heading: &str, names: impl IntoIterator<Item = &'a str>) {
        let names: Vec<_> = names.into_iter().collect();
        if !names.is_empty() {
            self.report_names(heading, &names);
        }
    }
}

/// Discards every report.
pub struct SilentReporter;

impl Reporter for SilentReporter {
    fn report_message(&self, _message: &str) {}

    fn report_names(&self, _heading: &str, _names: &[&str]) {}

    fn start_progress(&self, _: &str, _: usize, _: u64) -> Box<dyn ProgressIndicator> {
        Box::new(Self)
    }

    fn start_spinner(&self) -> Box<dyn ProgressIndicator> {
        Box::new(Self)
    }
}

impl ProgressIndicator for SilentReporter {}
