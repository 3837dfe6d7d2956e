//! What a language's tools read and write: manifests, caches, build artifacts and variables.

use std::path::{Path, PathBuf};

use crate::config::Config;

/// One language's conventions. Start from [`Conventions::EMPTY`].
pub struct Conventions {
    /// Files whose presence at a project's root decides its language, such as Cargo.toml.
    pub exclusive_manifests: &'static [&'static str],
    /// Build or settings files that projects in other languages have too, such as a Makefile.
    pub shared_manifests: &'static [&'static str],
    /// Whether a project cannot be built without one of `exclusive_manifests`.
    pub requires_manifest: bool,
    pub package_caches: &'static [PackageCache],
    /// Returns further caches that a project's or the user's settings name.
    pub find_configured_caches: fn(project: &Path, config: &Config) -> Vec<PathBuf>,
    /// Files that mark a directory that a tool writes to. It may hold the user's files too.
    pub tool_directory_markers: &'static [&'static str],
    /// Pairs of a manifest and the sibling directory that its tool derives from the sources.
    pub output_directories: &'static [(&'static str, &'static str)],
    /// Names of files and directories that a tool derives, wherever they are.
    pub derived_names: &'static [&'static str],
    /// Returns the source file that `path` is loaded in place of, if it is cached bytecode.
    pub find_bytecode_source: fn(path: &Path) -> Option<PathBuf>,
    /// Environment variables that the tools read, whether or not a project mentions them.
    pub tool_variables: &'static [&'static str],
    /// Whether each test run starts a process, which makes tracing opened files expensive.
    pub starts_process_per_test: bool,
    /// The words that directly precede a test function's name in its definition.
    pub function_keywords: &'static [&'static str],
    /// The prefixes of attribute lines before a function.
    pub attribute_prefixes: &'static [&'static str],
    /// Regular expressions for declarations that are visible outside the enclosing function.
    pub global_declaration_patterns: &'static [&'static str],
}

/// A directory outside the project to which builds may write.
pub struct PackageCache {
    /// The environment variable that overrides `default_directory`.
    pub variable: &'static str,
    /// Relative to the home directory.
    pub default_directory: &'static str,
    /// Relative to the cache's directory. An empty path is the whole directory.
    pub writable_paths: &'static [&'static str],
}

impl PackageCache {
    pub const fn new(
        variable: &'static str,
        default_directory: &'static str,
        writable_paths: &'static [&'static str],
    ) -> Self {
        Self {
            variable,
            default_directory,
            writable_paths,
        }
    }
}

impl Conventions {
    pub const EMPTY: Self = Self {
        exclusive_manifests: &[],
        shared_manifests: &[],
        requires_manifest: false,
        package_caches: &[],
        find_configured_caches: |_, _| Vec::new(),
        tool_directory_markers: &[],
        output_directories: &[],
        derived_names: &[],
        find_bytecode_source: |_| None,
        tool_variables: &[],
        starts_process_per_test: false,
        function_keywords: &[],
        attribute_prefixes: &[],
        global_declaration_patterns: &[],
    };
}

/// The conventions that belong to no supported language.
static GENERAL_CONVENTIONS: Conventions = Conventions {
    package_caches: &[PackageCache::new("npm_config_cache", ".npm", &[""])],
    tool_directory_markers: &["CACHEDIR.TAG"],
    tool_variables: &["LANG", "LC_ALL", "TZ"],
    ..Conventions::EMPTY
};

/// The union of all languages' conventions. A project's build may run any language's tools: a
/// Python package with a Rust extension needs Cargo's cache.
#[derive(Clone)]
pub struct ConventionSet(Vec<&'static Conventions>);

impl ConventionSet {
    pub fn new(members: impl IntoIterator<Item = &'static Conventions>) -> Self {
        Self(members.into_iter().chain([&GENERAL_CONVENTIONS]).collect())
    }

    /// Concatenates the list that `get_list` selects from each member.
    pub fn merge<T>(&self, get_list: impl Fn(&Conventions) -> &'static [T]) -> Vec<&'static T> {
        self.0.iter().flat_map(|member| get_list(member)).collect()
    }

    pub(crate) fn find_configured_caches(&self, project: &Path, config: &Config) -> Vec<PathBuf> {
        let members = self.0.iter();
        members
            .flat_map(|member| (member.find_configured_caches)(project, config))
            .collect()
    }

    pub(crate) fn find_bytecode_source(&self, path: &Path) -> Option<PathBuf> {
        self.0
            .iter()
            .find_map(|member| (member.find_bytecode_source)(path))
    }
}
