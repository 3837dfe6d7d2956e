//! Configuring and building with CMake.

use std::fs;
use std::sync::LazyLock;

use anyhow::Result;
use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;
use regex::bytes::Regex;

use super::BuildStrategy;

static OPTION: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"(?im-u)^[^#\n]*option\s*\(\s*(\w+)"));
/// The last word of the name is `test`, `tests` or `testing`.
static TEST_OPTION: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(r"(?i:(^|_)(build|enable|with|unit|self)*test(s|ing)?)$|[a-z]Test(s|ing)?$")
});
/// Enables the test suite as a whole, not one kind of test.
static MAIN_TEST_OPTION: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"(?i)(build|enable|with)_?(unit_?)?test(s|ing)?$"));
static EXCLUDED_OPTION: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(r"(?i)(^|_)(NO|DISABLE|SKIP|WITHOUT|FUZZ\w*|VALGRIND|PERF\w*|LONG|SLOW|INSTALL)_")
});
/// Cache entries that belong to one generator.
const GENERATOR_ENTRIES: [&str; 3] = [
    "CMAKE_MAKE_PROGRAM",
    "CMAKE_CONFIGURATION_TYPES",
    "CMAKE_DEFAULT_BUILD_TYPE",
];
/// Succeeds if the build directory `$1` has tests, and otherwise runs the remaining arguments.
const RUN_UNLESS_TESTS_EXIST: &str =
    r#"(cd "$1" && ctest -N) | grep -q '^Total Tests: [1-9]' || { shift; exec "$@"; }"#;

/// With the settings of the user's own build directory if there is one, then with the defaults.
pub(crate) fn list_strategies(workspace: &Workspace) -> Result<Vec<BuildStrategy>> {
    let test_options = list_test_options(&workspace.copy.read("CMakeLists.txt")?);
    let format_setting = |option: &String| format!("-D{option}=ON");
    let main_options = test_options
        .iter()
        .filter(|option| MAIN_TEST_OPTION.is_match(option.as_bytes()));
    let default_settings = main_options.map(format_setting).collect();
    let test_settings: Vec<_> = test_options.iter().map(format_setting).collect();
    let all_settings = read_cached_settings(workspace)
        .into_iter()
        .chain([default_settings]);
    Ok(all_settings
        .map(|settings| create_strategy(workspace, settings, &test_settings))
        .collect())
}

/// `test_settings` are applied only if `settings` give no tests.
fn create_strategy(
    workspace: &Workspace,
    settings: Vec<String>,
    test_settings: &[String],
) -> BuildStrategy {
    let has_build_directory = workspace.copy.contains("build") && workspace.config.tests.is_empty();
    let directory = if has_build_directory {
        super::FALLBACK_BUILD_DIRECTORY
    } else {
        "build"
    };
    let remove_cache = Invocation::new("rm", ["-f", &format!("{directory}/CMakeCache.txt")]);
    let mut configure = Invocation::new("cmake", ["-S", ".", "-B", directory]);
    configure.arguments.extend(settings);
    let mut enable_tests = Invocation::shell(RUN_UNLESS_TESTS_EXIST);
    let arguments = ["sh", directory, "cmake", "-S", ".", "-B", directory].map(String::from);
    enable_tests
        .arguments
        .extend(arguments.iter().chain(test_settings).cloned());
    // CMake 4 otherwise refuses a project whose `cmake_minimum_required` is below 3.5.
    let configuration_steps = [remove_cache, configure, enable_tests]
        .map(|step| step.with_env("CMAKE_POLICY_VERSION_MINIMUM", "3.5"));
    BuildStrategy {
        configuration_steps: configuration_steps.into(),
        build_steps: vec![Invocation::new("cmake", ["--build", directory])],
    }
}

fn list_test_options(cmake_lists: &[u8]) -> Vec<String> {
    let declared_options = OPTION
        .captures_iter(cmake_lists)
        .filter(|option| TEST_OPTION.is_match(&option[1]) && !EXCLUDED_OPTION.is_match(&option[1]))
        .map(|option| String::from_utf8_lossy(&option[1]).into_owned());
    declared_options.chain(["BUILD_TESTING".into()]).collect()
}

/// A `-D` argument for each setting in the latest cache that was configured from this project.
fn read_cached_settings(workspace: &Workspace) -> Option<Vec<String>> {
    let project = workspace.project_directory.to_str()?;
    let source_entry = format!("CMAKE_HOME_DIRECTORY:INTERNAL={project}");
    let cache = super::list_newest_first(workspace, "CMakeCache.txt")
        .filter_map(|path| fs::read_to_string(path).ok())
        .find(|cache| cache.lines().any(|line| line == source_entry))?;
    let build_directory = cache
        .lines()
        .find_map(|line| line.strip_prefix("CMAKE_CACHEFILE_DIR:INTERNAL="))?;
    let root = workspace.sandbox_directory.to_str()?;
    let convert_entry = |line: &str| {
        let (key, value) = line.split_once('=')?;
        let (name, entry_type) = key.rsplit_once(':')?;
        let is_setting = !line.starts_with(['#', '/'])
            && !matches!(entry_type, "INTERNAL" | "STATIC")
            && !GENERATOR_ENTRIES.contains(&name)
            && !value.contains(build_directory);
        is_setting.then(|| format!("-D{key}={}", value.replace(project, root)))
    };
    Some(cache.lines().filter_map(convert_entry).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_option_ends_in_the_whole_word() {
        let accepted = ["TESTS", "Z_BUILD_TESTING", "Z_UNITTESTS", "Z_BuildTests"];
        let rejected = ["USE_LATEST", "Z_CONTESTS", "UseFastest", "Z_SKIP_TESTS"];
        let mut text = String::from("# option(OLD_TESTS \"\" OFF)\n");
        for name in accepted.iter().chain(&rejected) {
            text += &format!("option({name} \"\" OFF)\n");
        }
        assert_eq!(
            list_test_options(text.as_bytes()),
            [&accepted[..], &["BUILD_TESTING"]].concat()
        );
    }
}
