//! Prepares an instrumented build so that one JVM can run many cells.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use faultlens_adapter::instrumentation_map::{InstrumentationMap, SourceId};
use faultlens_adapter::trace_buffer::{self, TraceLayout};
use faultlens_adapter::workspace::Workspace;

use super::class_file::ClassFile;
use super::jdk;
use super::module::{self, Module};
use super::stacks::StackMapper;
use super::statics::ClassHierarchy;

pub struct WarmClasses {
    pub layout: TraceLayout,
    pub stacks: StackMapper,
}

/// The directory that holds the classes of the build's `directory` as they were before patching.
pub fn get_unpatched_directory(workspace: &Workspace, directory: &Path) -> PathBuf {
    workspace.support_directory.join("unpatched").join(
        directory
            .strip_prefix(&workspace.sandbox_directory)
            .unwrap_or(directory),
    )
}

/// Patches the classes of the program and of its tests, in place.
pub fn prepare_classes(
    workspace: &Workspace,
    modules: &[Module],
    instrumentation_map: &InstrumentationMap,
    top_level_classes: &HashMap<String, SourceId>,
) -> Result<WarmClasses> {
    let class_directories: BTreeSet<&PathBuf> = modules
        .iter()
        .flat_map(|module| module.list_project_class_directories(workspace))
        .collect();
    let mut classes = Vec::new();
    for &class_directory in &class_directories {
        for name in module::list_class_names(&module::to_host_path(workspace, class_directory)) {
            let name = format!("{name}.class");
            let (path, unpatched_path) = (
                class_directory
                    .strip_prefix(&workspace.sandbox_directory)?
                    .join(&name),
                get_unpatched_directory(workspace, class_directory).join(&name),
            );
            let path = path.to_string_lossy().into_owned();
            let bytes = workspace.copy.read(&path)?;
            // A file that is not a valid class, or is not in its package's directory, is test data.
            if let Some(class) = ClassFile::parse(&bytes)
                .ok()
                .filter(|class| name == format!("{}.class", class.name()))
            {
                fs::create_dir_all(unpatched_path.parent().unwrap_or(&unpatched_path))?;
                fs::write(unpatched_path, &bytes)?;
                classes.push((path, class, bytes));
            }
        }
    }
    let hierarchy = ClassHierarchy::new(classes.iter().map(|(_, class, _)| class));
    let stacks = StackMapper::new(
        instrumentation_map,
        top_level_classes,
        classes.iter().map(|(_, class, _)| class),
    );
    for (path, class, bytes) in classes {
        let patched = hierarchy.patch_class(class).with_context(|| {
            format!("cannot prepare {path}; list its source under `exclude` in faultlens.toml")
        })?;
        if patched != bytes {
            workspace.copy.write(&path, &patched)?;
        }
    }
    let layout = TraceLayout::from_instrumentation_map(instrumentation_map);
    let buffer_settings = format!(
        "{}\n{}\n{}\n{}\n{}\n",
        layout.lines_offset,
        layout.predicates_offset,
        layout.mutants_offset,
        layout.calls_offset,
        workspace
            .exchange_directory
            .join(trace_buffer::FILE_NAME)
            .display()
    );
    let mut runtime_files = jdk::read_probe_classes(workspace)?;
    runtime_files.extend([
        ("record".to_owned(), buffer_settings.into()),
        ("holders".to_owned(), hierarchy.format_holder_table().into()),
        (
            "annotated".to_owned(),
            hierarchy.list_annotated_classes().into(),
        ),
    ]);
    // A child JVM finds these beside the classes, whatever its class path, options and environment.
    for directory in class_directories {
        let package = directory
            .strip_prefix(&workspace.sandbox_directory)?
            .join("faultlens");
        for (name, bytes) in &runtime_files {
            workspace
                .copy
                .write(&package.join(name).to_string_lossy(), bytes)?;
        }
    }
    Ok(WarmClasses { layout, stacks })
}
