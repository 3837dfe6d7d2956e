//! Files that depend only on the JDK and on libraries, kept between commands in the user's cache directory.
//!
//! Only this process accesses the cache; sandboxes get copies. Every failure is a cache miss.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::tree;

use super::jdk;

pub(crate) struct CacheEntry {
    path: PathBuf,
}

impl CacheEntry {
    /// The entry for the current JDK and `inputs`. `None` if the JDK or the cache directory is unknown.
    pub(crate) fn find(
        workspace: &Workspace,
        name: &str,
        mut inputs: Vec<Vec<u8>>,
    ) -> Option<Self> {
        let jdk_home = jdk::find_home(workspace)?;
        inputs.push(fs::read(jdk_home.join("release")).ok()?);
        inputs.push(jdk_home.into_os_string().into_encoded_bytes());
        let cache_home = std::env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .or_else(|| Some(std::env::home_dir()?.join(".cache")))
            .filter(|path| !path.starts_with(&workspace.project_directory))?;
        let file_name = format!("{name}-{}", tree::compute_digest(inputs));
        let path = cache_home.join("faultlens/java").join(file_name);
        Some(Self { path })
    }

    pub(crate) fn read(&self) -> Option<Vec<u8>> {
        fs::read(&self.path).ok()
    }

    /// Replaces the entry atomically, because commands may run concurrently.
    pub(crate) fn write(&self, contents: &[u8]) -> Option<()> {
        let directory = self.path.parent()?;
        fs::create_dir_all(directory).ok()?;
        let file = tempfile::NamedTempFile::new_in(directory).ok()?;
        fs::write(&file, contents).ok()?;
        file.as_file().sync_all().ok()?;
        file.persist(&self.path).ok().map(drop)
    }
}

/// A class data sharing (CDS) archive of one tool, which saves its JVM from parsing and verifying
/// classes. The JVM checks the archive against the JDK and the jars, and ignores it if it is stale.
pub(crate) struct SharedArchive {
    entry: CacheEntry,
    path: PathBuf,
    initial_modification_time: Option<SystemTime>,
}

impl SharedArchive {
    /// Copies the cached archive of `tool_name` to where sandboxes can read it, unless it is there.
    pub(crate) fn restore(workspace: &Workspace, tool_name: &str) -> Option<Self> {
        let file_name = format!("{tool_name}.jsa");
        let entry = CacheEntry::find(workspace, &file_name, Vec::new())?;
        let path = workspace.support_directory.join(file_name);
        // The shell splits and expands MAVEN_OPTS, and a colon separates archives.
        let is_special = |character: char| character.is_whitespace() || ":*?[".contains(character);
        if path.to_str()?.contains(is_special) {
            return None;
        }
        if !path.exists() && fs::copy(&entry.path, &path).is_err() {
            fs::remove_file(&path).ok();
        }
        Some(Self {
            entry,
            initial_modification_time: get_modification_time(&path),
            path,
        })
    }

    /// The JVM options that use the archive. With `may_create`, a JVM of version 19 or later writes
    /// a missing or stale archive when it exits.
    pub(crate) fn list_jvm_options(&self, may_create: bool) -> Vec<String> {
        let mut options = vec![
            "-XX:+IgnoreUnrecognizedVMOptions".to_owned(),
            "-Xlog:disable".to_owned(),
            format!("-XX:SharedArchiveFile={}", self.path.display()),
        ];
        options.extend(may_create.then(|| "-XX:+AutoCreateSharedArchive".to_owned()));
        options
    }

    /// Caches the archive if a JVM has written it since [`Self::restore`].
    pub(crate) fn save(&self) {
        if let Some(time) = get_modification_time(&self.path)
            && Some(time) != self.initial_modification_time
            && let Ok(contents) = fs::read(&self.path)
        {
            self.entry.write(&contents);
        }
    }
}

/// `None` unless `path` is a regular file: a build can replace it with a symbolic link.
fn get_modification_time(path: &Path) -> Option<SystemTime> {
    let metadata = fs::symlink_metadata(path)
        .ok()
        .filter(fs::Metadata::is_file)?;
    metadata.modified().ok()
}
