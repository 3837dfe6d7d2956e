//! Progress bars. They are drawn only on a terminal, and cleared when dropped.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use faultlens_core::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner shows no bar.
const DISPLAY_DELAY: Duration = Duration::from_millis(300);

pub(super) fn create_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

pub(super) fn create_bar(length: u64, style: ProgressStyle) -> ProgressBar {
    ProgressBar::new(length)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}

/// Shows the core's progress, after [`DISPLAY_DELAY`].
pub struct AnalysisProgress {
    start_time: Instant,
    bar: OnceLock<ProgressBar>,
}

impl AnalysisProgress {
    pub fn start() -> Self {
        Self {
            start_time: Instant::now(),
            bar: OnceLock::new(),
        }
    }
}

impl Progress for AnalysisProgress {
    fn report(&self, stage: &str, done: usize, total: usize) -> faultlens_core::Result<()> {
        if self.start_time.elapsed() > DISPLAY_DELAY {
            let bar = self.bar.get_or_init(|| {
                create_bar(
                    total as u64,
                    create_style("{msg} {wide_bar} {pos}/{len}, {eta} left"),
                )
            });
            if bar.message() != stage {
                bar.reset();
                bar.set_message(stage.to_owned());
            }
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
        Ok(())
    }
}
