//! Progress reports and cancellation.

use crate::Result;

/// Receives the progress of a long computation, and can cancel it.
pub trait Progress: Sync {
    /// Return [`Error::Cancelled`](crate::Error::Cancelled) to stop the work.
    fn report(&self, stage: &str, done: usize, total: usize) -> Result<()>;

    /// Where the work saves its finished steps, if it is to resume after being cancelled.
    fn get_checkpoint_store(&self) -> Option<&dyn CheckpointStore> {
        None
    }
}

/// The finished steps of one computation on one input, as JSON by key.
pub trait CheckpointStore: Sync {
    fn load(&self, key: &str) -> Option<String>;

    fn save(&self, key: &str, json: String) -> Result<()>;
}

/// Discards progress reports and never cancels.
pub struct Silent;

impl Progress for Silent {
    fn report(&self, _: &str, _: usize, _: usize) -> Result<()> {
        Ok(())
    }
}
