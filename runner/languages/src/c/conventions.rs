//! The files and variables that C's build tools use.

use faultlens_adapter::conventions::{Conventions, PackageCache};

pub static CONVENTIONS: Conventions = Conventions {
    shared_manifests: &[
        "CMakeLists.txt",
        "meson.build",
        "configure",
        "configure.ac",
        "Makefile",
        "makefile",
        "GNUmakefile",
    ],
    package_caches: &[
        PackageCache::new("CONAN_HOME", ".conan2", &["p"]),
        PackageCache::new("CCACHE_DIR", ".cache/ccache", &[""]),
        PackageCache::new("CCACHE_DIR", ".ccache", &[""]),
    ],
    tool_directory_markers: &["CMakeCache.txt", "build.ninja"],
    tool_variables: &["CC", "CFLAGS", "CPPFLAGS", "LDFLAGS"],
    starts_process_per_test: true,
    function_keywords: &["void"],
    global_declaration_patterns: &[r"#\s*(?:define|undef)\b"],
    ..Conventions::EMPTY
};
