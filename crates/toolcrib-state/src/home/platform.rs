//! The platform-specific parts of file handling: permissions, identity and open writers.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

/// Creates `path` and its parents for their owner alone. On Windows they inherit the profile's ACL.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(crate) fn make_dir_private(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    #[cfg(not(unix))]
    fs::metadata(path).map(drop)
}

/// Opens `path` without changing it, creating it for its owner alone if it is missing.
pub(crate) fn open_private_file(path: &Path) -> io::Result<File> {
    private_file().read(true).write(true).truncate(false).open(path)
}

/// Opens `path` for appending, creating it for its owner alone if it is missing.
pub fn append_to_private_file(path: &Path) -> io::Result<File> {
    private_file().append(true).open(path)
}

fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}

/// Makes a rename in `folder` durable. Windows cannot open a folder for this, and does not need to.
pub(crate) fn sync_dir(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Distinguishes a file from one that has replaced it. It is constant on Windows, where an open
/// database cannot be replaced.
pub(crate) fn file_id(file: &Metadata) -> (u64, u64) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (file.dev(), file.ino())
    }
    #[cfg(not(unix))]
    {
        let _ = file;
        (0, 0)
    }
}

/// Whether any process has the file open for writing. `None` where the system does not say.
///
/// Linux refuses a read lease on such a file. It answers only the file's owner.
#[cfg(target_os = "linux")]
pub(crate) fn has_writer(path: &Path) -> Option<bool> {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    /// ext4, XFS, Btrfs, F2FS, ZFS, bcachefs, tmpfs and overlayfs. Network file systems refuse a
    /// lease for other reasons too, with the same error.
    const LOCAL_FILE_SYSTEMS: [i128; 8] = [
        0xef53,
        0x5846_5342,
        0x9123_683e,
        0xf2f5_2010,
        0x2fc1_2fc1,
        0xca45_1a4e,
        0x0102_1994,
        0x794c_7630,
    ];

    let file = std::fs::File::open(path).ok()?;
    let kind = i128::from(rustix::fs::fstatfs(&file).ok()?.f_type) & 0xffff_ffff;
    if !LOCAL_FILE_SYSTEMS.contains(&kind) {
        return None;
    }
    let control = |command: libc::c_int, argument: libc::c_int| {
        #[expect(unsafe_code, reason = "leases have no safe interface")]
        // SAFETY: the descriptor is open, and each of these commands takes one integer.
        let status = unsafe { libc::fcntl(file.as_raw_fd(), command, argument) };
        if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    // A writer that arrives during the lease is announced by a signal. SIGIO, the default, would end
    // this process, while SIGURG is ignored.
    control(F_SETSIG, libc::SIGURG).ok()?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        Ok(()) => control(libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
        Err(error) => (error.kind() == std::io::ErrorKind::WouldBlock).then_some(true),
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn has_writer(_: &Path) -> Option<bool> {
    None
}
