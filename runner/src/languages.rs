//! The list of languages.

use std::ops::RangeInclusive;

use faultlens_adapter::Language;
use faultlens_languages::{C, Java, Python, Rust};

/// Of languages with equal evidence, detection selects the first.
pub const LANGUAGES: &[&dyn Language] = &[&Rust, &Java, &Python, &C];

/// A source file's functions by their lines; none if it is in no known language.
pub fn list_functions(path: &str, text: &[u8]) -> Vec<(String, RangeInclusive<u32>)> {
    let language = LANGUAGES
        .iter()
        .find(|language| language.is_source_file(path));
    let newlines: Vec<_> = (0..text.len())
        .filter(|&index| text[index] == b'\n')
        .collect();
    let get_line_number = |offset| newlines.partition_point(|&newline| newline < offset) as u32 + 1;
    let functions = language
        .into_iter()
        .flat_map(|language| language.list_functions(text));
    functions
        .map(|(name, span)| {
            (
                name,
                get_line_number(span.start)..=get_line_number(span.end),
            )
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use faultlens_engine::detect_language;

    use super::*;

    /// `files` lists paths, each with an optional `:SIZE` in bytes.
    fn detect_in(files: &str) -> Option<&'static str> {
        let project = tempfile::tempdir().unwrap();
        for file in files.split(' ') {
            let (path, size) = file.split_once(':').unwrap_or((file, "100"));
            let path = project.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, " ".repeat(size.parse().unwrap())).unwrap();
        }
        detect_language(LANGUAGES, project.path()).map(|language| language.name())
    }

    #[test]
    fn mixed_project_is_detected_by_manifest_then_by_source_size() {
        for (expected, files) in [
            ("python", "pyproject.toml app.py Stray.java:9000"),
            ("python", "app.py:500 Stray.java"),
            ("python", "app.py tests/data/Big.java:9000"),
            ("python", "pyproject.toml Makefile app.py:500 speedups.c"),
            ("python", "Makefile app.py vendor/zlib.c:9000"),
            (
                "python",
                "app.py env/pyvenv.cfg env/lib/big.c:9000 .tox/big.c:9000",
            ),
            ("c", "Makefile main.c generate.py:9000"),
            (
                "c",
                "pyproject.toml main.c tests/test_main.py:9000 tools/lint.py:9000",
            ),
            ("c", "CMakeLists.txt main.c bindings/Main.java:9000"),
            (
                "java",
                "pom.xml Makefile App.java native.c:9000 run.py:9000",
            ),
            ("java", "App.java:500 run.py"),
            ("java", "pom.xml Cargo.toml App.java:500 src/lib.rs"),
            ("rust", "Cargo.toml pyproject.toml src/lib.rs app.py:9000"),
        ] {
            assert_eq!(detect_in(files), Some(expected), "{files}");
        }
    }

    #[test]
    fn single_language_project_is_detected_from_any_evidence() {
        for (files, expected) in [
            ("Cargo.toml", Some("rust")),
            ("build.gradle", Some("java")),
            ("src/App.java", Some("java")),
            ("tests/test_app.py", Some("python")),
            ("app.py:0", Some("python")),
            ("vendor/zlib.c", Some("c")),
            ("main.rs", None),
            ("Makefile pyproject.toml api.h", None),
        ] {
            assert_eq!(detect_in(files), expected, "{files}");
        }
    }

    #[test]
    fn each_fixture_is_detected_as_its_language() {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures");
        for name in LANGUAGES.iter().map(|language| language.name()) {
            for entry in fs::read_dir(fixtures.join(name)).unwrap() {
                let project = entry.unwrap().path();
                let detected = detect_language(LANGUAGES, &project).map(|language| language.name());
                assert_eq!(detected, Some(name), "{}", project.display());
            }
        }
    }
}
