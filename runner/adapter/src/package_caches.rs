//! The directories outside a project in which its builds' writes persist.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use faultlens_sandbox::tree;

use crate::config::Config;
use crate::conventions::{ConventionSet, PackageCache};

/// Returns the caches' absolute paths, whether they exist or not.
pub fn list_package_caches(
    conventions: &ConventionSet,
    project: &Path,
    config: &Config,
) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let list_paths = |cache: &'static PackageCache| {
        let configured = config.get_variable(cache.variable).map(PathBuf::from);
        let directory = configured.unwrap_or_else(|| home.join(cache.default_directory));
        cache
            .writable_paths
            .iter()
            .map(move |path| directory.join(path))
    };
    let default_caches = conventions.merge(|member| member.package_caches);
    let mut caches: Vec<_> = default_caches.into_iter().flat_map(list_paths).collect();
    caches.extend(conventions.find_configured_caches(project, config));
    let canonicalize = |path: PathBuf| path.canonicalize().unwrap_or(path);
    let caches = caches.into_iter().filter(|path| path.is_absolute());
    caches
        .map(canonicalize)
        .filter(|path| !path.starts_with(project) && !project.starts_with(path))
        .collect()
}

/// A cache that does not exist cannot be mounted, so its first contents arrive in `external_writes`.
pub fn install_new_caches(caches: &[PathBuf], external_writes: &Path) -> Result<()> {
    for cache in caches.iter().filter(|cache| !cache.exists()) {
        let written = external_writes.join(cache.strip_prefix("/")?);
        // Where the cache cannot be created, sandboxes still see it through their overlays.
        let is_installed = written.is_dir()
            && cache
                .parent()
                .is_some_and(|parent| fs::create_dir_all(parent).is_ok())
            && tree::copy(&written, cache, &mut |_| Ok(true)).is_ok();
        if is_installed {
            tree::remove(&written)?;
        }
    }
    Ok(())
}
