//! Shows the engine's reports on standard error.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use faultlens_adapter::{ProgressIndicator, Reporter};
use indicatif::{HumanDuration, ProgressBar, ProgressState};

use super::progress::{create_bar, create_style};

/// The interval between progress lines where standard error is not a terminal.
const LOG_INTERVAL: Duration = Duration::from_secs(30);
const SPINNER_INTERVAL: Duration = Duration::from_millis(200);
/// The remaining time is estimated only after this fraction of a task's cost.
const MIN_ESTIMATED_FRACTION: f64 = 0.01;

pub struct TerminalReporter {
    /// The end of the command's time budget, which limits the estimates of the remaining time.
    pub deadline: Option<Instant>,
}

impl Reporter for TerminalReporter {
    fn report_message(&self, message: &str) {
        eprintln!("{message}");
    }

    fn report_note(&self, note: &str) {
        super::print_note(note);
    }

    fn report_forecast(&self, duration: Duration, slowest_tests: &[(String, f64)]) {
        eprintln!("{}", format_forecast(duration, slowest_tests));
    }

    fn report_names(&self, heading: &str, names: &[&str]) {
        eprintln!("{heading}:");
        for name in names {
            eprintln!("    {}", name.replace(char::is_control, " "));
        }
    }

    fn start_progress(
        &self,
        title: &str,
        item_count: usize,
        total_cost: u64,
    ) -> Box<dyn ProgressIndicator> {
        let deadline = self.deadline;
        let write_remaining_time =
            move |state: &ProgressState, output: &mut dyn std::fmt::Write| {
                let text =
                    format_remaining_time(state.elapsed(), state.pos(), state.len(), deadline);
                output.write_str(&text).ok();
            };
        let style = create_style("{prefix} {wide_bar} {msg}, {left} left")
            .with_key("left", write_remaining_time);
        let bar = create_bar(total_cost, style).with_prefix(title.to_owned());
        Box::new(ItemProgress {
            bar,
            item_count,
            completed_count: 0,
            next_log_time: LOG_INTERVAL,
            deadline,
        })
    }

    fn start_spinner(&self) -> Box<dyn ProgressIndicator> {
        let bar = create_bar(0, create_style("{spinner} {elapsed}"));
        if !bar.is_hidden() {
            bar.enable_steady_tick(SPINNER_INTERVAL);
        }
        Box::new(Spinner { _bar: bar })
    }
}

struct Spinner {
    _bar: ProgressBar,
}

impl ProgressIndicator for Spinner {}

struct ItemProgress {
    bar: ProgressBar,
    item_count: usize,
    completed_count: usize,
    next_log_time: Duration,
    deadline: Option<Instant>,
}

impl ProgressIndicator for ItemProgress {
    fn complete_item(&mut self, cost: u64) {
        self.completed_count += 1;
        (self.bar).set_message(format!("{}/{}", self.completed_count, self.item_count));
        self.bar.inc(cost);
        self.refresh();
    }

    fn refresh(&mut self) {
        let elapsed = self.bar.elapsed();
        if elapsed > self.next_log_time && !std::io::stderr().is_terminal() {
            self.next_log_time = elapsed + LOG_INTERVAL;
            eprintln!(
                "{}: {}/{}, {} left",
                self.bar.prefix(),
                self.completed_count,
                self.item_count,
                format_remaining_time(
                    elapsed,
                    self.bar.position(),
                    self.bar.length(),
                    self.deadline
                )
            );
        }
    }
}

fn format_remaining_time(
    elapsed: Duration,
    completed: u64,
    total: Option<u64>,
    deadline: Option<Instant>,
) -> String {
    let budget = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    match estimate_remaining_time(elapsed, completed, total.unwrap_or(completed), budget) {
        Some(duration) => HumanDuration(duration).to_string(),
        None => "an unknown time".into(),
    }
}

/// Uses the mean rate of the whole task, because items vary too much for a recent rate. The
/// estimate is at most `budget`.
fn estimate_remaining_time(
    elapsed: Duration,
    completed: u64,
    total: u64,
    budget: Option<Duration>,
) -> Option<Duration> {
    let fraction = completed as f64 / total as f64;
    let estimate = (fraction >= MIN_ESTIMATED_FRACTION)
        .then(|| elapsed.mul_f64((1.0 / fraction - 1.0).max(0.0)));
    estimate.into_iter().chain(budget).min()
}

fn format_forecast(duration: Duration, slowest_tests: &[(String, f64)]) -> String {
    let mut text = format!(
        "Estimated from the tests' durations, the mutants take about {}. `--sample` and `--budget` run fewer.",
        HumanDuration(duration)
    );
    if !slowest_tests.is_empty() {
        text += " These tests take the most time, and `--skip-tests` leaves tests out:";
    }
    for (name, fraction) in slowest_tests {
        text += &format!("\n    {:3.0}%  {name}", 100.0 * fraction);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remaining_time_needs_a_hundredth_of_the_cost_and_never_exceeds_the_budget() {
        let estimate = |completed, total, budget: Option<u64>| {
            let budget = budget.map(Duration::from_secs);
            let remaining =
                estimate_remaining_time(Duration::from_secs(10), completed, total, budget);
            remaining.map(|duration| duration.as_secs())
        };
        assert_eq!(estimate(250, 1000, None), Some(30));
        assert_eq!(estimate(250, 1000, Some(5)), Some(5));
        assert_eq!(estimate(9, 1000, None), None);
        assert_eq!(estimate(9, 1000, Some(60)), Some(60));
        assert_eq!(estimate(0, 0, None), None);
    }

    #[test]
    fn forecast_shows_the_duration_and_each_percentage() {
        let slowest_tests = [("zones*".into(), 0.6), ("sleeps".into(), 47.0 / 120.0)];
        let text = format_forecast(Duration::from_hours(2), &slowest_tests);
        assert!(text.contains("about 2 hours"), "{text}");
        assert!(
            text.ends_with(":\n     60%  zones*\n     39%  sleeps"),
            "{text}"
        );
    }
}
