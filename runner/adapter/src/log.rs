//! The output of a build step or a test command.

use anyhow::{Result, bail};

const MAX_SHOWN_LINES: usize = 30;

/// What a build command printed, output and errors together.
pub struct CommandLog {
    pub success: bool,
    pub text: String,
}

impl CommandLog {
    /// Returns the text, or an error that starts with `error_message` and quotes the log from its first error.
    pub fn require_success(self, error_message: &str) -> Result<String> {
        if self.success {
            return Ok(self.text);
        }
        let lines: Vec<&str> = self.text.lines().collect();
        // A build that continues after an error may end with unrelated output.
        let first_error = lines.iter().position(|line| line.contains("error:"));
        let tail_start = lines.len().saturating_sub(MAX_SHOWN_LINES);
        let start = first_error.map_or(tail_start, |line| line.saturating_sub(3).min(tail_start));
        let shown_lines: Vec<&str> = lines[start..]
            .iter()
            .copied()
            .take(MAX_SHOWN_LINES)
            .collect();
        bail!(
            "{error_message}\nFrom its output:\n    {}",
            shown_lines.join("\n    ")
        )
    }
}
