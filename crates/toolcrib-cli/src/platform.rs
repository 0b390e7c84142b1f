//! What differs between Linux, macOS and Windows about this process and its desktop.

use std::io;
use std::process::Stdio;

use tokio::process::Command;

pub(crate) const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Opens a web URL, if there is a desktop. No shell reads it.
pub(crate) fn open_in_browser(url: &str) {
    let mut command;
    if cfg!(target_os = "macos") {
        command = Command::new("open");
    } else if cfg!(windows) {
        command = Command::new("rundll32");
        command.arg("url.dll,FileProtocolHandler");
    } else if ["WAYLAND_DISPLAY", "DISPLAY"].iter().any(|name| std::env::var_os(name).is_some()) {
        command = Command::new("xdg-open");
    } else {
        return;
    }
    detach(command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
    // A failure is harmless, since the link was also printed.
    let _ = command.spawn();
}

/// Puts the process out of reach of the signals that end this one and its group.
pub(crate) fn detach(command: &mut Command) {
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x0200;
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    }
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

/// Makes glibc give memory back. By default it gives each thread a heap of its own, keeps the peak of
/// each, and after one large block no longer unmaps others.
pub(crate) fn tune_allocator(threads: u16) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the allocator's settings have no safe interface")]
    // SAFETY: it takes two integers, and is called before there is a second thread.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, threads.into());
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
        // Or the small blocks that heavy work frees are merged all at once, during the next call.
        libc::mallopt(libc::M_MXFAST, 0);
    }
    let _ = threads;
}

/// Every few seconds, gives back the free pages that glibc would keep for ever.
pub(crate) async fn release_memory() -> ! {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(3)).await;
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        #[expect(unsafe_code, reason = "the allocator has no safe interface")]
        // SAFETY: it takes an integer, and may be called from any thread at any time.
        unsafe {
            libc::malloc_trim(0);
        }
    }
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
