//! Checks against the reference data in ../shared. They are ignored by default, and `.ci/run` runs them.

mod app;
mod combined;
mod counting;
mod imports;
mod learned;

fn get_shared_path(path: &str) -> std::path::PathBuf {
    faultlens_tests::get_repository_root()
        .join("../shared")
        .join(path)
}
