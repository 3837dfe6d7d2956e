//! A blocking interface to the app in a real browser. Each action retries until it succeeds, and
//! panics with the page's text on a timeout.

mod driver;
mod page;
pub mod sample;
mod server;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use driver::Browser;
pub use page::Page;
pub use server::Server;

pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
}

/// Runs the binary that `scripts/test` built (or `$FAULTLENS_BIN`), and returns its standard
/// output.
pub fn run_faultlens(directory: &Path, arguments: &[&str]) -> String {
    let default_program = || get_repository_root().join("target/debug/faultlens");
    let program = std::env::var_os("FAULTLENS_BIN").map_or_else(default_program, PathBuf::from);
    let output = Command::new(program)
        .args(arguments)
        .current_dir(directory)
        .output();
    let output = output.expect("run scripts/test");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Creates a temporary directory with these paths and contents.
pub fn create_directory(files: &[(&str, &str)]) -> tempfile::TempDir {
    let directory = tempfile::Builder::new()
        .prefix("faultlens-")
        .tempdir()
        .unwrap();
    for (path, text) in files {
        let path = directory.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    directory
}
