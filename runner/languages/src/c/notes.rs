//! Reading the notes that rewritten sources leave in object files and executables.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::hash::Hash;
use std::io::Read;
use std::str::FromStr;
use std::sync::LazyLock;

use faultlens_adapter::instrumentation_map::MutantId;
use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::workspace::Workspace;
use regex::bytes::Regex;
use xxhash_rust::xxh3::xxh3_64;

use super::branches::CompiledBranches;

static BRANCH_NOTE: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"(?-u)FLENS (\d+) (\d+);"));
static VERSION_NOTE: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"(?-u)FLENS version (\d+) (\d+);"));
/// Written by `FLENS_NOTE` in runtime.h.
static SITE_NOTE: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"(?s-u)FLENS\x01\x02....."));

/// C code that puts `FLENS <text>;` in the object file's `.comment` section.
pub(crate) fn format_note(text: &str) -> String {
    format!("__asm__(\".ident \\\"FLENS {text};\\\"\");\n")
}

pub(crate) fn read_compiled_branches(workspace: &Workspace) -> CompiledBranches {
    read_number_pairs(workspace, &BRANCH_NOTE)
}

/// Appends a note with the digests of `path` and `text` to `text`, and returns those digests.
pub(crate) fn append_version_note(path: &str, text: &mut Vec<u8>) -> (u64, u64) {
    let (path_digest, text_digest) = (xxh3_64(path.as_bytes()), xxh3_64(text));
    text.extend(format_note(&format!("version {path_digest} {text_digest}")).bytes());
    (path_digest, text_digest)
}

/// Whether some file was compiled, but not in its latest version.
pub(crate) fn has_stale_object(workspace: &Workspace, latest_digests: &HashMap<u64, u64>) -> bool {
    let compiled: HashSet<(u64, u64)> = read_number_pairs(workspace, &VERSION_NOTE);
    compiled.iter().any(|(file, _)| {
        latest_digests
            .get(file)
            .is_some_and(|&version| !compiled.contains(&(*file, version)))
    })
}

/// The two numbers that `note` captures, for each of its matches in any binary.
fn read_number_pairs<N: FromStr + Eq + Hash>(
    workspace: &Workspace,
    note: &Regex,
) -> HashSet<(N, N)> {
    let parse_number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse().ok();
    let mut number_pairs = HashSet::new();
    for binary in read_binaries(workspace) {
        number_pairs.extend(
            note.captures_iter(&binary)
                .filter_map(|note| parse_number(&note[1]).zip(parse_number(&note[2]))),
        );
    }
    number_pairs
}

/// Maps the first mutant of each compiled site to a bit mask of the site's mutants that are valid
/// for the operand types in every translation unit.
pub(crate) fn read_valid_mutants(workspace: &Workspace) -> HashMap<MutantId, u8> {
    let mut sites = HashMap::new();
    for binary in read_binaries(workspace) {
        for note in SITE_NOTE.find_iter(&binary) {
            if let &[.., id_0, id_1, id_2, id_3, valid_mask] = note.as_bytes() {
                *sites
                    .entry(MutantId(u32::from_le_bytes([id_0, id_1, id_2, id_3])))
                    .or_insert(valid_mask) &= valid_mask;
            }
        }
    }
    sites
}

/// The contents of each ELF file and static library in the copy.
fn read_binaries(workspace: &Workspace) -> impl Iterator<Item = Vec<u8>> {
    workspace.copy.list_files().into_iter().filter_map(|path| {
        let mut file = fs::File::open(workspace.copy.host_directory.join(path)).ok()?;
        let mut bytes = vec![0; 4];
        file.read_exact(&mut bytes).ok()?;
        matches!(&bytes[..], b"\x7fELF" | b"!<ar")
            .then(|| file.read_to_end(&mut bytes))?
            .ok()?;
        Some(bytes)
    })
}
