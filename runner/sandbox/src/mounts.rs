//! The file system that a sandbox's programs see.
//!
//! The copy is mounted over the project's own path, so absolute paths in a configured build or an
//! editable install resolve to the copy, and the user's tree is unreachable. Every other directory
//! is copy-on-write or read-only, except the configuration's `writable_paths`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::mount::{MountFlags, MountPropagationFlags, UnmountFlags, mount_change, unmount};

use super::layer::Layer;
use super::mount_table::MountTable;
use super::path_handle::PathHandle;
use super::syscalls::{bind_mount, mount_file_system, set_read_only};
use super::{SandboxConfig, SandboxPurpose, namespaces};
use crate::overlay;

const TEMPORARY_DIRECTORIES: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const MAX_TEST_INODES: &str = "200k";
const MAX_BUILD_INODES: &str = "20m";

/// Call this only inside a new mount namespace.
pub fn set_up_mounts(config: &SandboxConfig) -> Result<Vec<Layer>> {
    mount_change(
        "/",
        MountPropagationFlags::REC | MountPropagationFlags::PRIVATE,
    )
    .context("cannot change mounts")?;
    let open_all = |paths: BTreeSet<PathBuf>| -> Vec<_> {
        let open = |path: PathBuf| Some((PathHandle::open(&path).ok()?, path));
        paths.into_iter().filter_map(open).collect()
    };
    let overlay_roots = list_overlay_roots(config)?;
    let sockets = open_all(list_sockets(&overlay_roots));
    let overlay_roots = open_all(overlay_roots);
    let writable_paths = open_all(config.writable_paths.iter().cloned().collect());
    let copy = PathHandle::open(&config.host_directory)?;
    let support_directory = PathHandle::open(&config.support_directory)?;
    let exchange = PathHandle::open(&config.exchange_directory)?;
    let external_writes = PathHandle::open(&config.external_writes)?;

    set_read_only("/".as_ref(), true)?;
    let max_inodes = match config.is_isolated {
        true => MAX_TEST_INODES,
        false => MAX_BUILD_INODES,
    };
    let options = format!("size={}m,nr_inodes={max_inodes}", config.quota.disk_mb);
    mount_file_system(
        "tmpfs",
        &config.overlay_directory,
        MountFlags::empty(),
        &options,
    )?;
    let overlay_storage = PathHandle::open(&config.overlay_directory)?;

    let mount_points = [
        &*config.sandbox_directory,
        &config.support_directory,
        &config.sandbox_exchange_directory,
        &config.external_writes,
        &config.temporary_directory,
    ];
    if config.is_isolated {
        replace_devices()?;
        hide_service_sockets(&mount_points)?;
    }
    let mut layers = Vec::new();
    for (original, path) in overlay_roots {
        let saved = open_saved_writes(config, &external_writes, &path, &overlay_storage)?;
        let lower = saved.into_iter().chain([original]).collect();
        if is_temporary(&path) {
            layers.push(mount_temporary_overlay(
                &path,
                lower,
                &overlay_storage,
                &mount_points,
            )?);
        } else {
            // A directory whose file system cannot be a lower layer stays read-only.
            layers.extend(Layer::mount(lower, &path, &overlay_storage));
        }
    }
    for (handle, path) in sockets.iter().chain(&writable_paths) {
        // This fails for a path that is read-only or absent in the sandbox, as it then should be.
        bind_mount(&handle.file_path(), path)
            .and_then(|()| set_read_only(path, false))
            .ok();
    }
    bind_mount(
        &support_directory.directory_path(),
        &config.support_directory,
    )?;
    set_read_only(
        &config.support_directory,
        config.purpose == SandboxPurpose::Tests,
    )?;
    bind_mount(
        &exchange.directory_path(),
        &config.sandbox_exchange_directory,
    )?;
    set_read_only(&config.sandbox_exchange_directory, false)?;
    if config.purpose == SandboxPurpose::Build {
        bind_mount(&external_writes.directory_path(), &config.external_writes)?;
        set_read_only(&config.external_writes, false)?;
        bind_mount(&copy.directory_path(), &config.sandbox_directory)?;
        set_read_only(&config.sandbox_directory, false)?;
    } else {
        layers.push(Layer::mount(
            vec![copy],
            &config.sandbox_directory,
            &overlay_storage,
        )?);
    }
    mount_file_system("proc", "/proc".as_ref(), MountFlags::empty(), "")?;
    if config.is_isolated {
        namespaces::limit_root_processes(config.quota)?;
        set_read_only("/proc".as_ref(), true)?;
    }
    Ok(layers)
}

fn is_temporary(path: &Path) -> bool {
    TEMPORARY_DIRECTORIES.map(Path::new).contains(&path)
}

/// The directories that get an overlay, each before those below it. Isolated tests get only those
/// that they commonly write to, and those that a build has written to.
fn list_overlay_roots(config: &SandboxConfig) -> Result<BTreeSet<PathBuf>> {
    let table = MountTable::read()?;
    let mut roots = table.list_overlay_roots();
    if config.is_isolated && config.purpose == SandboxPurpose::Tests {
        let has_saved_writes = |path: &Path| config.external_writes.join(path).exists();
        roots.retain(|root| root.strip_prefix("/").is_ok_and(has_saved_writes));
    }
    let user_directories = [
        std::env::home_dir(),
        config.sandbox_directory.parent().map(Into::into),
    ];
    let user_directories = user_directories.iter().flatten();
    roots.extend(user_directories.filter_map(|directory| table.find_writable_root(directory)));
    roots.extend(TEMPORARY_DIRECTORIES.map(PathBuf::from));
    Ok(roots)
}

/// An overlay disconnects the sockets below it, such as an SSH agent's. /proc/net/unix lists those
/// of this network namespace, so none in an isolated sandbox.
fn list_sockets(overlay_roots: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let listing = fs::read("/proc/net/unix").unwrap_or_default();
    String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(|line| Some(PathBuf::from(&line[line.find(" /")? + 1..])))
        .filter(|path| path.ancestors().any(|path| overlay_roots.contains(path)))
        .filter(|path| fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_socket()))
        .collect()
}

/// The layer of what earlier builds wrote under `root`, if they wrote anything.
fn open_saved_writes(
    config: &SandboxConfig,
    external_writes: &PathHandle,
    root: &Path,
    overlay_storage: &PathHandle,
) -> Result<Option<PathHandle>> {
    let mut saved = external_writes
        .directory_path()
        .join(root.strip_prefix("/")?);
    if !saved.is_dir() {
        return Ok(None);
    }
    // One lower layer may not lie inside another.
    if config.external_writes.starts_with(root) {
        let copy = tempfile::tempdir_in(overlay_storage.directory_path())?.keep();
        overlay::merge_layers(&saved, &copy, root).with_context(|| {
            let root = root.display();
            format!("cannot copy the build's files under {root}; raise `disk-mb` in `limits`")
        })?;
        saved = copy;
    }
    PathHandle::open(&saved).map(Some)
}

/// Mounts an overlay on a temporary directory, whose contents (such as a toolchain or test data)
/// stay visible. If mounts below it prevent that, it contains only the `mount_points`.
fn mount_temporary_overlay(
    path: &Path,
    lower: Vec<PathHandle>,
    overlay_storage: &PathHandle,
    mount_points: &[&Path],
) -> Result<Layer> {
    let list_nested_mount_points = || {
        mount_points
            .iter()
            .filter_map(|mount_point| mount_point.strip_prefix(path).ok())
    };
    if let Ok(layer) = Layer::mount(lower, path, overlay_storage) {
        if list_nested_mount_points().all(|mount_point| path.join(mount_point).is_dir()) {
            return Ok(layer);
        }
        unmount(path, UnmountFlags::empty())?;
    }
    let empty_directory = tempfile::tempdir_in(overlay_storage.directory_path())?.keep();
    fs::set_permissions(&empty_directory, fs::Permissions::from_mode(0o1777))?;
    list_nested_mount_points()
        .try_for_each(|mount_point| fs::create_dir_all(empty_directory.join(mount_point)))?;
    Layer::mount(
        vec![PathHandle::open(&empty_directory)?],
        path,
        overlay_storage,
    )
}

/// Replaces /dev by one with only [`DEVICES`], since a read-only mount does not prevent writes to
/// block devices.
fn replace_devices() -> Result<()> {
    let device_directory = Path::new("/dev");
    let host_devices = PathHandle::open(device_directory)?;
    mount_file_system(
        "tmpfs",
        device_directory,
        MountFlags::empty(),
        "size=64k,mode=755",
    )?;
    for device in DEVICES
        .iter()
        .filter(|device| host_devices.directory_path().join(device).exists())
    {
        File::create(device_directory.join(device))?;
        bind_mount(
            &host_devices.directory_path().join(device),
            &device_directory.join(device),
        )?;
    }
    fs::create_dir(device_directory.join("shm"))?;
    fs::create_dir(device_directory.join("pts"))?;
    mount_file_system(
        "devpts",
        &device_directory.join("pts"),
        MountFlags::empty(),
        "newinstance,ptmxmode=666",
    )?;
    symlink("pts/ptmx", device_directory.join("ptmx"))?;
    symlink("/proc/self/fd", device_directory.join("fd"))?;
    for (descriptor, stream) in ["stdin", "stdout", "stderr"].iter().enumerate() {
        symlink(
            format!("/proc/self/fd/{descriptor}"),
            device_directory.join(stream),
        )?;
    }
    set_read_only(device_directory, true)
}

/// Hides /run, since a read-only mount does not prevent connections to the sockets of services. It
/// stays visible if it contains a directory of `PATH` or one of the `mount_points`.
fn hide_service_sockets(mount_points: &[&Path]) -> Result<()> {
    let run_directory = Path::new("/run");
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let is_needed = std::env::split_paths(&search_path)
        .any(|directory| directory.starts_with(run_directory))
        || mount_points
            .iter()
            .any(|mount_point| mount_point.starts_with(run_directory));
    if is_needed || !run_directory.is_dir() {
        return Ok(());
    }
    mount_file_system("tmpfs", run_directory, MountFlags::RDONLY, "size=4k")
}
