//! Input size limits, far above real use. Exceeding one stops reading with an error.

/// Bytes in one file, after unpacking.
pub const MAX_FILE_BYTES: u64 = 16 << 30;
/// Bytes in a file that is loaded into memory: a zip, a source file or a saved model.
pub const MAX_IN_MEMORY_FILE_BYTES: u64 = 1 << 30;
/// Bytes in one row of a table.
pub const MAX_ROW_BYTES: u64 = 64 << 20;
/// Rows in one table.
pub const MAX_ROWS: usize = 20_000_000;
/// Tests in one table.
pub const MAX_TESTS: usize = 2_000_000;
/// Weights in one learned model, and in all of a case's saved models together.
pub const MAX_MODEL_WEIGHTS: u64 = 250_000_000;
/// Nesting depth of XML elements. serde_json applies the same limit to JSON.
pub const MAX_NESTING_DEPTH: usize = 128;
/// Files in one case, study or zip.
pub const MAX_FILES: usize = 1_000_000;
