//! Detects the source files whose code runs during the uninstrumented build, and which of them belong to a
//! generator: a program whose output the compiler or the tests may read.
//!
//! A makefile's default goal may also run tests. If those counted as generators, every mutant that
//! they infect would be left out.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::SourceFile;
use faultlens_adapter::source_filter::{self, compile_regex};
use faultlens_adapter::workspace::Workspace;
use regex::bytes::Regex;

use super::build_time::{is_source_path, read_generated_file};
use super::macros::MacroTable;
use super::tokens::{TokenizedSource, get_text_at};
use super::{functions, runtime};
use crate::commands::CommandTest;

/// Files that compilers and build tools write for their own use. `BINARY_HEADER` matches the rest.
static BUILD_METADATA_PATH: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r"\.(o|d|Po|Plo|lo|la|log|trs|gcno|gcda)$|(^|/)(CMakeFiles/|Testing/|meson-|\.ninja_)",
    )
});
/// The start of an executable, a shared library or an archive.
static BINARY_HEADER: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"\A(\x7fELF|!<arch>|!<thin>)"));

/// Indices of source files.
#[derive(Default)]
pub(crate) struct LoadedFiles {
    /// The files of every program that the build ran, or may have run.
    pub all: HashSet<usize>,
    /// The subset that belongs to a generator.
    pub in_generators: HashSet<usize>,
}

/// Gives each source file a constructor, which creates the marker directory `FILE_INDEX/PROGRAM_NAME`.
pub(crate) struct LoadDetector {
    marker_directory: PathBuf,
    /// The indices of the files that cannot hold a constructor.
    unmarked_files: Vec<usize>,
}

/// The first time that the build ran a program with a given source file.
struct LoadEvent {
    file_index: usize,
    program_name: String,
    time: SystemTime,
}

impl LoadDetector {
    pub(crate) fn new(workspace: &Workspace) -> Result<Self> {
        let marker_directory = workspace.support_directory.join("loaded-files");
        fs::create_dir_all(&marker_directory)?;
        Ok(Self {
            marker_directory,
            unmarked_files: Vec::new(),
        })
    }

    /// C code to append to `source`. The constructor preserves `errno`.
    pub(crate) fn create_constructor(&mut self, file_index: usize, source: &SourceFile) -> String {
        if !is_at_file_scope(source) {
            self.unmarked_files.push(file_index);
            return String::new();
        }
        let marker = runtime::quote_path(&self.marker_directory.join(format!("{file_index}/")));
        let syscall = format!("flens_syscall_{file_index}");
        let (mkdirat, readlinkat) = (libc::SYS_mkdirat, libc::SYS_readlinkat);
        let current_directory = libc::AT_FDCWD;
        format!(
            "#if !defined __cplusplus && __STDC_HOSTED__ && defined __linux__ && !defined FLENS_LOADED_{file_index}\n\
             #define FLENS_LOADED_{file_index}\n\
             extern long {syscall}(long, ...) __asm__(\"syscall\");\n\
             extern int *flens_errno_{file_index}(void) __asm__(\"__errno_location\");\n\
             __attribute__((constructor)) static void flens_mark_loaded_{file_index}(void) {{\n\
             static char flens_program[4096], flens_marker[sizeof {marker} + 512] = {marker};\n\
             char *flens_name = flens_marker + sizeof {marker} - 1;\n\
             int flens_saved_errno = *flens_errno_{file_index}();\n\
             long flens_length = {syscall}({readlinkat}L, {current_directory}L, \"/proc/self/exe\", flens_program, 4096L);\n\
             long flens_index = flens_length;\n\
             {syscall}({mkdirat}L, {current_directory}L, flens_marker, 0700L);\n\
             while (flens_index > 0 && flens_program[flens_index - 1] != '/') flens_index--;\n\
             while (flens_index < flens_length) *flens_name++ = flens_program[flens_index++];\n\
             {syscall}({mkdirat}L, {current_directory}L, flens_marker, 0700L);\n\
             *flens_errno_{file_index}() = flens_saved_errno;\n\
             }}\n#endif\n"
        )
    }

    /// Reads and removes the markers, so that later runs create none.
    pub(crate) fn collect_loaded_files(
        self,
        workspace: &Workspace,
        tests: &[CommandTest],
    ) -> Result<LoadedFiles> {
        let mut loaded_files = LoadedFiles::default();
        let mut events = Vec::new();
        for file_entry in fs::read_dir(&self.marker_directory)? {
            let file_entry = file_entry?;
            let Ok(file_index) = file_entry.file_name().to_string_lossy().parse() else {
                continue;
            };
            loaded_files.all.insert(file_index);
            for program_entry in fs::read_dir(file_entry.path())? {
                let program_entry = program_entry?;
                events.push(LoadEvent {
                    file_index,
                    program_name: program_entry.file_name().to_string_lossy().into_owned(),
                    time: program_entry.metadata()?.modified()?,
                });
            }
        }
        fs::remove_dir_all(&self.marker_directory)?;
        loaded_files.in_generators = find_generator_files(workspace, tests, &events);
        for files in [&mut loaded_files.all, &mut loaded_files.in_generators] {
            if !files.is_empty() {
                files.extend(&self.unmarked_files);
            }
        }
        Ok(loaded_files)
    }
}

/// A program is a generator if the build wrote a source file after starting it. Tests often write
/// other files, so such a file counts only if no test mentions the program.
fn find_generator_files(
    workspace: &Workspace,
    tests: &[CommandTest],
    events: &[LoadEvent],
) -> HashSet<usize> {
    let Some(first_load_time) = events.iter().map(|event| event.time).min() else {
        return HashSet::new();
    };
    let (mut last_source_time, mut last_data_time) = (None, None);
    for path in workspace.copy.list_files() {
        if let Ok(time) = fs::metadata(workspace.copy.host_directory.join(&path))
            .and_then(|metadata| metadata.modified())
            && time >= first_load_time
            && !BUILD_METADATA_PATH.is_match(path.as_bytes())
            && read_generated_file(workspace, &path)
                .is_some_and(|bytes| !BINARY_HEADER.is_match(&bytes))
        {
            match is_source_path(&path) {
                true => last_source_time = last_source_time.max(Some(time)),
                false => last_data_time = last_data_time.max(Some(time)),
            }
        }
    }
    let test_words = LazyCell::new(|| collect_test_words(workspace, tests));
    let is_tested = |program_name: &str| {
        // Libtool runs `lt-NAME` for `NAME`.
        let name = program_name.strip_prefix("lt-").unwrap_or(program_name);
        split_words(name)
            .next()
            .is_none_or(|word| test_words.contains(word))
            || source_filter::is_test_path(&format!("{name}.c"))
    };
    let is_generator = |event: &&LoadEvent| {
        Some(event.time) <= last_source_time
            || Some(event.time) <= last_data_time && !is_tested(&event.program_name)
    };
    events
        .iter()
        .filter(is_generator)
        .map(|event| event.file_index)
        .collect()
}

/// The words in the commands of `tests`, and in the paths and texts of the project's test files.
fn collect_test_words(workspace: &Workspace, tests: &[CommandTest]) -> HashSet<String> {
    let mut words = HashSet::new();
    let mut add_words = |text: &str| words.extend(split_words(text).map(str::to_owned));
    for command in tests.iter().map(|test| &test.command) {
        add_words(&command.program);
        add_words(&command.arguments.join(" "));
        command.env.iter().for_each(|(_, value)| add_words(value));
    }
    for path in workspace
        .copy
        .files
        .iter()
        .filter(|path| source_filter::is_test_path(path))
    {
        add_words(path);
        add_words(&String::from_utf8_lossy(
            &workspace.copy.read(path).unwrap_or_default(),
        ));
    }
    words
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
}

/// A file that defines a function with a return type is not included inside another function.
fn is_at_file_scope(source: &SourceFile) -> bool {
    let tokens = TokenizedSource::from_source(&source.text);
    let definitions = functions::find_definitions(&tokens.code, &MacroTable::default());
    definitions.iter().any(|definition| {
        let head = tokens.get_tokens_in(&definition.span);
        get_text_at(head, 0) != definition.name
            && !matches!(get_text_at(head, 0), "case" | "default" | "else" | "do")
            && get_text_at(head, 1) != ":"
    })
}
