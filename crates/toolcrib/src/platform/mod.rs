//! Everything that differs between Linux, macOS and Windows. Nothing else asks which it is.

#[cfg(feature = "cli")]
mod desktop;
#[cfg(feature = "cli")]
mod files;

use std::fs::{self, File};
use std::io;
use std::path::Path;

#[cfg(feature = "cli")]
pub(crate) use desktop::{
    DEFAULT_EDITOR, app_settings, desktop_notification, detach, open_in_browser,
};
#[cfg(feature = "cli")]
pub(crate) use files::{file_id, has_writer};

/// Creates `path` and its parents for their owner alone. On Windows they inherit the profile's ACL.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Closes an existing folder to everyone but its owner.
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

/// Likewise, for writing at its end, wherever that is by then.
pub(crate) fn append_to_private_file(path: &Path) -> io::Result<File> {
    private_file().append(true).open(path)
}

fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}

/// Makes a rename in `folder` durable. Windows cannot open a folder for this, and needs not.
pub(crate) fn sync_dir(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// macOS allows 256 open files by default, which a few hundred connections use up.
pub(crate) fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit, setrlimit};
        let mut limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(u64::MAX).min(10_240);
        limit.current = limit.current.map(|current| current.max(wanted));
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

/// glibc gives each thread a heap of its own, and so keeps the peak of each short-lived one.
#[cfg(feature = "cli")]
pub(crate) fn limit_heaps(most: u16) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the allocator's settings have no safe interface")]
    // SAFETY: it takes two integers, and is called before there is a second thread.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, most.into());
    }
    let _ = most;
}

/// Listens for Ctrl-C, and for a service manager's or a closing terminal's request to stop.
pub(crate) fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        Ok(async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                _ = hangup.recv() => {}
            }
        })
    }
    #[cfg(not(unix))]
    {
        let mut interrupt = tokio::signal::windows::ctrl_c()?;
        Ok(async move {
            interrupt.recv().await;
        })
    }
}
