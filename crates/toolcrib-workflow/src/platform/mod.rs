//! Everything that differs between Linux, macOS and Windows. No other module asks which it is.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod seccomp;

use std::fs::{File, Metadata};
use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub(crate) use self::linux::Restrictions;

/// What the system keeps a worker from doing, as the worker found by trying. JavaScript has no way
/// to do these things at all: this is what holds if the engine itself has a flaw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Confinement {
    /// It cannot open files or folders.
    pub files: bool,
    /// It cannot use TCP.
    pub tcp: bool,
    /// It cannot use UDP.
    pub udp: bool,
}

/// Other systems cannot confine a worker.
#[cfg(not(target_os = "linux"))]
pub(crate) struct Restrictions;

#[cfg(not(target_os = "linux"))]
#[expect(clippy::unnecessary_wraps, clippy::unused_self, reason = "it mirrors that of Linux")]
impl Restrictions {
    pub(crate) fn begin() -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn complete(self) -> io::Result<Confinement> {
        Ok(Confinement::default())
    }
}

/// The running program. On Linux this is that very file, even after another has taken its name.
pub(crate) fn own_program() -> PathBuf {
    let link = Path::new("/proc/self/exe");
    if cfg!(target_os = "linux") && link.exists() {
        return link.into();
    }
    std::env::current_exe().unwrap_or_default()
}

/// Keeps the terminal's Ctrl-C from a worker, whose run the gateway may want to let finish.
pub(crate) fn detach(worker: &mut tokio::process::Command) {
    #[cfg(unix)]
    worker.process_group(0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        worker.creation_flags(CREATE_NEW_PROCESS_GROUP);
    }
}

/// Makes a rename in `folder` durable. Windows cannot open a folder for this, and need not.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Differs after a write, on Unix even one that keeps the size and sets the time back.
pub(crate) fn fingerprint(file: &Metadata) -> impl Hash + use<> {
    #[cfg(unix)]
    let more = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let more = file.created().ok();
    (file.len(), file.modified().ok(), more)
}
