//! The files and variables that Python and its tools use.

use std::path::{Path, PathBuf};

use faultlens_adapter::conventions::{Conventions, PackageCache};

const BYTECODE_DIRECTORY: &str = "__pycache__";

pub static CONVENTIONS: Conventions = Conventions {
    // Projects in other languages have these files too, for their scripts and linters.
    shared_manifests: &super::PROJECT_FILES,
    package_caches: &[
        PackageCache::new("PIP_CACHE_DIR", ".cache/pip", &[""]),
        PackageCache::new("UV_CACHE_DIR", ".cache/uv", &[""]),
        PackageCache::new(
            "POETRY_CACHE_DIR",
            ".cache/pypoetry",
            &["artifacts", "cache"],
        ),
    ],
    tool_directory_markers: &["pyvenv.cfg"],
    derived_names: &[BYTECODE_DIRECTORY, ".coverage", ".hypothesis"],
    find_bytecode_source,
    tool_variables: &["PYTEST_ADDOPTS", "PYTHONHASHSEED"],
    function_keywords: &["def"],
    attribute_prefixes: &["@"],
    ..Conventions::EMPTY
};

/// Python reads `__pycache__/name.TAG.pyc` in place of an unchanged `name.py`.
fn find_bytecode_source(path: &Path) -> Option<PathBuf> {
    let directory = path
        .parent()
        .filter(|directory| directory.ends_with(BYTECODE_DIRECTORY))?;
    let (module, _) = path.file_name()?.to_str()?.split_once('.')?;
    Some(directory.with_file_name(format!("{module}.py")))
}
