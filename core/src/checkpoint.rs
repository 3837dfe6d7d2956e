//! Intermediate results from which cancelled work resumes.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::progress::CheckpointStore;
use crate::{Progress, Result};

/// Loads the result of step `key` from `progress`, or computes it and saves it there.
pub fn load_or_compute<T: Serialize + DeserializeOwned>(
    progress: &dyn Progress,
    key: &str,
    compute: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(store) = progress.get_checkpoint_store() else {
        return compute();
    };
    if let Some(value) = store
        .load(key)
        .and_then(|json| serde_json::from_str(&json).ok())
    {
        return Ok(value);
    }
    let value = compute()?;
    if let Ok(json) = serde_json::to_string(&value) {
        store.save(key, json)?;
    }
    Ok(value)
}
