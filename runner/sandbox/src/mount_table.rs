//! Which of the machine's directories can be the lower layer of an overlay.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::process::geteuid;

const KERNEL_DIRECTORIES: [&str; 4] = ["/proc", "/sys", "/dev", "/run"];
/// Accessing these file systems can mount or block, or they cannot be written to anyway.
const SKIPPED_TYPES: [&str; 4] = ["autofs", "fuse.", "squashfs", "nsfs"];
/// Bounds the cost of starting a sandbox. Further subdirectories are read-only.
const MAX_SUBDIRECTORIES: usize = 48;

pub struct MountTable {
    /// Directories with a mount below them. An overlay would hide that mount, or is refused.
    parents: BTreeSet<PathBuf>,
    skipped: BTreeSet<PathBuf>,
}

impl MountTable {
    pub fn read() -> Result<Self> {
        let mut table = Self {
            parents: BTreeSet::from(["/".into()]),
            skipped: KERNEL_DIRECTORIES.map(PathBuf::from).into(),
        };
        // A line is "SOURCE MOUNT_POINT TYPE ...", with octal escapes; see fstab(5).
        for line in String::from_utf8_lossy(&fs::read("/proc/self/mounts")?).lines() {
            if let [_, mount_point, file_system_type, ..] = line.split(' ').collect::<Vec<_>>()[..]
            {
                let mount_point = mount_point.replace("\\040", " ").replace("\\134", "\\");
                let parents = Path::new(&mount_point).ancestors().skip(1);
                table.parents.extend(parents.map(Path::to_owned));
                if SKIPPED_TYPES
                    .iter()
                    .any(|prefix| file_system_type.starts_with(prefix))
                {
                    table.skipped.insert(mount_point.into());
                }
            }
        }
        Ok(table)
    }

    /// The topmost directories that have no mount below them.
    pub fn list_overlay_roots(&self) -> BTreeSet<PathBuf> {
        let is_skipped = |path: &Path| path.ancestors().any(|path| self.skipped.contains(path));
        let parents = self.parents.iter().filter(|parent| !is_skipped(parent));
        let list_subdirectories = |parent| {
            let entries = fs::read_dir(parent).into_iter().flatten().flatten();
            entries
                .filter(|entry| entry.file_type().is_ok_and(|file_type| file_type.is_dir()))
                .map(|entry| entry.path())
                .filter(|path| !self.parents.contains(path) && !self.skipped.contains(path))
                .take(MAX_SUBDIRECTORIES)
        };
        parents.flat_map(list_subdirectories).collect()
    }

    /// The topmost directory from which an overlay makes `directory` writable. In a user namespace
    /// an overlay cannot copy up another user's directory, so none may lie on the way.
    pub fn find_writable_root(&self, directory: &Path) -> Option<PathBuf> {
        let user = geteuid();
        let is_usable = |path: &&Path| {
            let is_owned_by_user =
                |metadata: fs::Metadata| user.is_root() || metadata.uid() == user.as_raw();
            !self.parents.contains(*path) && fs::metadata(path).is_ok_and(is_owned_by_user)
        };
        let directory = directory.canonicalize().ok()?;
        let root = directory.ancestors().take_while(is_usable).last()?;
        Some(root.to_owned())
    }
}
