//! Helpers that the end-to-end tests share.

mod project;

use std::path::{Path, PathBuf};

pub use project::{Project, list_kills, read_case};

/// The binary under test: `FAULTLENS_BIN`, or else the one that scripts/test builds.
pub fn get_binary_path() -> PathBuf {
    let path = std::env::var_os("FAULTLENS_BIN").map_or_else(
        || get_repository_root().join("target/debug/faultlens"),
        |path| get_repository_root().join(path),
    );
    assert!(
        path.exists(),
        "{} is missing; run scripts/test",
        path.display()
    );
    path
}

pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
