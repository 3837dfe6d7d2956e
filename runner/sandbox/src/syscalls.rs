//! Wrappers of system calls.

use std::ffi::CString;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::mount::{MountFlags, mount, mount_bind_recursive};

/// Converts the return value of a `libc` call, which is -1 on failure.
pub fn check_errno<T: From<i8> + PartialEq>(return_value: T) -> io::Result<T> {
    match return_value == T::from(-1) {
        true => Err(io::Error::last_os_error()),
        false => Ok(return_value),
    }
}

pub fn mount_file_system(
    file_system_type: &str,
    target: &Path,
    flags: MountFlags,
    options: &str,
) -> Result<()> {
    let (flags, options) = (flags | MountFlags::NOSUID, CString::new(options)?);
    mount(file_system_type, target, file_system_type, flags, &*options)
        .with_context(|| format!("cannot mount {file_system_type} on {}", target.display()))
}

pub fn bind_mount(source: &Path, target: &Path) -> Result<()> {
    mount_bind_recursive(source, target)
        .with_context(|| format!("cannot bind-mount {}", target.display()))
}

/// Applies to the mount at `path` and all below it.
pub fn set_read_only(path: &Path, read_only: bool) -> Result<()> {
    let flag = libc::MOUNT_ATTR_RDONLY;
    let (attr_set, attr_clr) = if read_only { (flag, 0) } else { (0, flag) };
    let attributes = libc::mount_attr {
        attr_set,
        attr_clr,
        propagation: 0,
        userns_fd: 0,
    };
    let c_path = CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: both pointers are valid for the call, and the size is that of the second.
    let return_value = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            c_path.as_ptr(),
            libc::AT_RECURSIVE,
            &attributes,
            size_of_val(&attributes),
        )
    };
    check_errno(return_value)
        .with_context(|| format!("cannot set the read-only flag of {}", path.display()))?;
    Ok(())
}
