//! Detects how a method's body can affect a test that never enters it.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use anyhow::Result;
use faultlens_adapter::build_artifacts::BuildArtifacts;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::tree;

use super::class_file::ClassFile;
use super::module::{self, Module};

/// Packages whose classes read the bytecode of other classes.
const BYTECODE_READERS: [&str; 9] = [
    "com/tngtech/archunit/",
    "io/github/classgraph/",
    "java/lang/classfile/",
    "javassist/",
    "jdepend/",
    "net/bytebuddy/jar/asm/",
    "org/apache/bcel/",
    "org/objectweb/asm/",
    "org/reflections/",
];

pub(crate) type SourceDigests = HashSet<(String, String)>;

/// The path and digest of each Java source in the copy, except those in a tool's output directory.
pub(crate) fn digest_sources(workspace: &Workspace) -> SourceDigests {
    let artifacts = BuildArtifacts::find(&workspace.conventions, &workspace.copy.files);
    (workspace.copy.files.iter())
        .filter(|path| path.ends_with(".java") && !artifacts.is_derived(path))
        .filter(|&path| !workspace.copy.ignored_files.contains(path))
        .map(|path| {
            (
                path.clone(),
                tree::compute_digest(workspace.copy.read(path)),
            )
        })
        .collect()
}

/// What the project's own build has put on the tests' class path.
pub(crate) struct BuildOutputs {
    /// A digest of the resources and of the classes of generated sources. A method that runs during
    /// the build, as an annotation processor or a generator does, reaches the tests only through these.
    pub generated_digest: String,
    /// Whether any class may read class files as data, and so depend on every method's body.
    pub reads_bytecode: bool,
}

impl BuildOutputs {
    /// `sources` holds the digests from before the build. A source that differs now counts as
    /// generated.
    pub(crate) fn scan(
        workspace: &Workspace,
        modules: &[Module],
        sources: &SourceDigests,
    ) -> Result<Self> {
        let current_sources = digest_sources(workspace);
        let input_names: HashSet<&str> = (sources.intersection(&current_sources))
            .filter_map(|(path, _)| path.rsplit('/').next())
            .collect();
        let directories: BTreeSet<_> = modules
            .iter()
            .flat_map(|module| module.list_project_class_directories(workspace))
            .collect();
        let (mut digests, mut reads_bytecode) = (Vec::new(), false);
        for directory in directories {
            let directory = module::to_host_path(workspace, directory);
            let entries = walkdir::WalkDir::new(&directory).sort_by_file_name();
            for entry in entries.into_iter().flatten() {
                let path = entry.path().strip_prefix(&directory)?;
                // A `class-path` may include the sources. A manifest holds the time of the build.
                let is_source = path
                    .extension()
                    .is_some_and(|extension| extension == "java");
                if !entry.file_type().is_file() || is_source || path.ends_with("MANIFEST.MF") {
                    continue;
                }
                let bytes = fs::read(entry.path())?;
                let class = ClassFile::parse(&bytes).ok();
                reads_bytecode |= class.as_ref().is_some_and(may_read_bytecode);
                let source_name = class.as_ref().and_then(ClassFile::get_source_file_name);
                if !source_name.is_some_and(|name| input_names.contains(name)) {
                    digests.push(tree::compute_digest([
                        path.to_string_lossy().as_bytes(),
                        &bytes,
                    ]));
                }
            }
        }
        Ok(Self {
            generated_digest: tree::compute_digest(digests),
            reads_bytecode,
        })
    }
}

fn may_read_bytecode(class: &ClassFile) -> bool {
    class.pool.list_utf8().any(|text| {
        text.ends_with(".class")
            || BYTECODE_READERS
                .iter()
                .any(|package| text.starts_with(package))
    })
}
