//! Compiles the runtime, and writes the trace buffer's layout for it.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::InstrumentationMap;
use faultlens_adapter::trace_buffer::{self, TraceLayout};
use faultlens_adapter::trace_header;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;

use super::options::BuildCommand;
use super::termination;

/// Appended to a crate's root, this links the runtime into an executable even if no probe names it.
const LINK_DECLARATION: &[u8] =
    b"\n#[cfg(__faultlens_executable)]\nextern crate __faultlens as _;\n";
const LAYOUT_FILE: &str = "layout";
const WRAPPER_FILE: &str = "rustc.sh";
const RUNTIME_FILES: [(&str, &str); 5] = [
    ("lib.rs", include_str!("runtime/lib.rs")),
    ("operands.rs", include_str!("runtime/operands.rs")),
    ("report.rs", include_str!("runtime/report.rs")),
    ("server.rs", include_str!("runtime/server.rs")),
    (WRAPPER_FILE, include_str!("runtime/rustc.sh")),
];

/// Adds [`LINK_DECLARATION`] to each of the crate `roots`, or removes it. Cargo sees no change,
/// because the modification times of the files and of their directories are preserved.
pub fn set_linked(workspace: &Workspace, roots: &BTreeSet<String>, is_linked: bool) -> Result<()> {
    for root in roots.iter().filter(|root| workspace.copy.contains(root)) {
        let text = workspace.copy.read(root)?;
        let text = match text.strip_suffix(LINK_DECLARATION) {
            Some(original) if !is_linked => original.to_vec(),
            None if is_linked => [&text, LINK_DECLARATION].concat(),
            _ => continue,
        };
        let path = workspace.copy.host_directory.join(root);
        let mut timestamps = Vec::new();
        for path in path.ancestors().take(2) {
            timestamps.push((path, fs::metadata(path)?.modified()?));
        }
        workspace.copy.write(root, &text)?;
        for (path, timestamp) in timestamps {
            fs::File::open(path)?.set_modified(timestamp)?;
        }
    }
    Ok(())
}

pub fn get_wrapper_path(workspace: &Workspace) -> PathBuf {
    workspace.support_directory.join(WRAPPER_FILE)
}

/// Compiles the runtime with the project's toolchain, and returns that toolchain's host triple.
pub fn compile_runtime(workspace: &Workspace, command: &BuildCommand) -> Result<String> {
    for (name, text) in RUNTIME_FILES {
        fs::write(workspace.support_directory.join(name), text)?;
    }
    fs::write(
        workspace.support_directory.join("header.rs"),
        trace_header::generate_rust_source(),
    )?;
    fs::set_permissions(
        get_wrapper_path(workspace),
        fs::Permissions::from_mode(0o755),
    )?;
    let script = r#"${RUSTC:-rustc} -vV && exec ${RUSTC:-rustc} "$0/lib.rs" --out-dir "$0" \
        --crate-name __faultlens --crate-type rlib --edition 2021 --cap-lints allow \
        -C opt-level=2 -C codegen-units=2"#;
    let format_path = |path: PathBuf| path.to_string_lossy().into_owned();
    let step = Invocation::new(
        "/bin/sh",
        ["-c", script, &workspace.support_directory.to_string_lossy()],
    )
    .with_env(
        "FAULTLENS_RECORD",
        format_path(workspace.exchange_directory.join(trace_buffer::FILE_NAME)),
    )
    .with_env(
        "FAULTLENS_REPORT",
        format_path(workspace.exchange_directory.join(termination::REPORT_FILE)),
    )
    .with_env(
        "FAULTLENS_LAYOUT",
        format_path(workspace.support_directory.join(LAYOUT_FILE)),
    );
    let log = workspace
        .executor
        .run_build_step(&command.apply_env(step))?
        .require_success(
            "the probes cannot be compiled. They need rustc 1.63 or later on the PATH.",
        )?;
    let host = log.lines().find_map(|line| line.strip_prefix("host: "));
    Ok(host.unwrap_or_default().to_owned())
}

/// Writes the layout to a file that the runtime reads at startup, so that the runtime is compiled
/// only once.
pub fn write_layout(
    workspace: &Workspace,
    instrumentation_map: &InstrumentationMap,
) -> Result<TraceLayout> {
    let layout = TraceLayout::from_instrumentation_map(instrumentation_map);
    let text = format!(
        "{} {} {} {}",
        layout.lines_offset, layout.predicates_offset, layout.mutants_offset, layout.calls_offset
    );
    fs::write(workspace.support_directory.join(LAYOUT_FILE), text)?;
    Ok(layout)
}
