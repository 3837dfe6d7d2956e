//! The files and variables that Cargo and rustup use.

use faultlens_adapter::conventions::{Conventions, PackageCache};

pub static CONVENTIONS: Conventions = Conventions {
    exclusive_manifests: &["Cargo.toml"],
    requires_manifest: true,
    package_caches: &[
        PackageCache::new(
            "CARGO_HOME",
            ".cargo",
            &["registry", "git", ".package-cache", ".package-cache-mutate"],
        ),
        PackageCache::new("RUSTUP_HOME", ".rustup", &[""]),
    ],
    tool_variables: &["RUSTFLAGS"],
    function_keywords: &["fn"],
    attribute_prefixes: &["#["],
    global_declaration_patterns: &[r"\bimpl\b", "macro_export", "no_mangle"],
    ..Conventions::EMPTY
};
