//! The runtime header that instrumented files include, and the wrapper that suppresses their
//! warnings.

use std::fmt::{Display, Write};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use faultlens_adapter::instrumentation_map::InstrumentationMap;
use faultlens_adapter::trace_buffer::{self, TraceLayout};
use faultlens_adapter::trace_header;
use faultlens_adapter::workspace::Workspace;
use xxhash_rust::xxh3::xxh3_64;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Writes the runtime header with the constants of this machine and of the trace buffer, and
/// returns its path.
pub fn write_header(
    workspace: &Workspace,
    instrumentation_map: &InstrumentationMap,
) -> Result<PathBuf> {
    let layout = TraceLayout::from_instrumentation_map(instrumentation_map);
    let buffer_path = quote_path(&workspace.exchange_directory.join(trace_buffer::FILE_NAME));
    let fault_signals = format!(
        "{}, {}, {}, {}",
        libc::SIGSEGV,
        libc::SIGBUS,
        libc::SIGFPE,
        libc::SIGILL
    );
    let constants: [(&str, &dyn Display); 20] = [
        ("BUFFER_PATH", &buffer_path),
        ("BUFFER_SIZE", &layout.file_size),
        ("LINES_OFFSET", &layout.lines_offset),
        ("PREDICATES_OFFSET", &layout.predicates_offset),
        ("MUTANTS_OFFSET", &layout.mutants_offset),
        ("CALLS_OFFSET", &layout.calls_offset),
        ("MUTANT_COUNT", &instrumentation_map.mutants.len()),
        ("OPENAT", &libc::SYS_openat),
        ("MMAP", &libc::SYS_mmap),
        ("CLOSE", &libc::SYS_close),
        ("KILL", &libc::SYS_kill),
        ("SIGALTSTACK", &libc::SYS_sigaltstack),
        ("AT_FDCWD", &libc::AT_FDCWD),
        ("O_RDWR", &libc::O_RDWR),
        ("READ_WRITE", &(libc::PROT_READ | libc::PROT_WRITE)),
        ("MAP_SHARED", &libc::MAP_SHARED),
        (
            "SIGNAL_FLAGS",
            &(libc::SA_ONSTACK | libc::SA_RESETHAND | libc::SA_NODEFER),
        ),
        ("FAULT_SIGNALS", &fault_signals),
        ("SIGABRT", &libc::SIGABRT),
        ("SIGKILL", &libc::SIGKILL),
    ];
    let mut header =
        String::from("#ifndef FLENS_RUNTIME\n#define FLENS_RUNTIME\n#pragma GCC system_header\n");
    for (name, value) in constants {
        writeln!(header, "#define FLENS_{name} {value}")?;
    }
    header += &trace_header::generate_c_source();
    writeln!(header, "{}#endif", include_str!("runtime.h"))?;
    let path = workspace.support_directory.join("faultlens-runtime.h");
    fs::write(&path, header)?;
    Ok(path)
}

/// A C string literal that holds `path`, whatever its bytes.
pub fn quote_path(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    let escapes: String = bytes.map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{escapes}\"")
}

/// Wraps `text` so that it is a system header, in which neither `-Werror` nor `-pedantic` rejects
/// the instrumentation. Only an included file can be a system header, so the file includes itself.
/// Line numbers are preserved.
pub fn suppress_warnings(path: &str, prelude: &str, text: &[u8], epilogue: &str) -> Vec<u8> {
    let file_name = path.rsplit('/').next().unwrap_or(path);
    let guard = format!("FLENS_INSIDE_{:x}", xxh3_64(path.as_bytes()));
    // A build may copy a file under another name.
    let prefix = format!(
        "#if !defined {guard} && __has_include(\"{file_name}\")\n\
         #define {guard}\n#include \"{file_name}\"\n#undef {guard}\n#else\n\
         #ifdef {guard}\n#pragma GCC system_header\n#endif\n\
         #ifndef __cplusplus\n#pragma GCC diagnostic ignored \"-Wint-conversion\"\n#endif\n{prelude}\n\
         #line 1\n"
    );
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    [
        prefix.as_bytes(),
        text,
        b"\n\n",
        epilogue.as_bytes(),
        b"#endif\n",
    ]
    .concat()
}
