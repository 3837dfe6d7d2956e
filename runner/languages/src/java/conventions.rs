//! The files and variables that Maven, Gradle and Ant use.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use faultlens_adapter::config::Config;
use faultlens_adapter::conventions::{Conventions, PackageCache};
use regex::Regex;

pub static CONVENTIONS: Conventions = Conventions {
    exclusive_manifests: &[
        "pom.xml",
        "build.xml",
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
    ],
    package_caches: &[
        PackageCache::new("MAVEN_USER_HOME", ".m2", &["repository", "wrapper"]),
        PackageCache::new(
            "GRADLE_USER_HOME",
            ".gradle",
            &["caches", "wrapper", "jdks"],
        ),
        PackageCache::new("IVY_HOME", ".ivy2", &["cache"]),
    ],
    find_configured_caches: find_maven_repositories,
    output_directories: &[
        ("pom.xml", "target"),
        ("build.gradle", "build"),
        ("build.gradle", ".gradle"),
        ("build.gradle.kts", "build"),
        ("build.gradle.kts", ".gradle"),
    ],
    tool_variables: &["JAVA_TOOL_OPTIONS", "MAVEN_OPTS"],
    function_keywords: &["void"],
    attribute_prefixes: &["@"],
    ..Conventions::EMPTY
};

static MAVEN_REPOSITORY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?:maven\.repo\.local=["']?|<localRepository>\s*)([^\s<"']+)"#;
    Regex::new(pattern).expect("a valid expression")
});

/// Returns the local repositories that Maven's settings files and variables name.
fn find_maven_repositories(project: &Path, config: &Config) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let settings_files = [
        home.join(".m2/settings.xml"),
        project.join(".mvn/maven.config"),
        project.join(".mvn/jvm.config"),
    ];
    let settings = settings_files.map(|path| fs::read_to_string(path).ok());
    let options = ["MAVEN_OPTS", "MAVEN_ARGS"].map(|name| config.get_variable(name));
    (settings.iter().chain(&options).flatten())
        .flat_map(|text| MAVEN_REPOSITORY.captures_iter(text))
        .map(|captures| {
            captures[1]
                .replace("${user.home}", &home.to_string_lossy())
                .into()
        })
        .collect()
}
