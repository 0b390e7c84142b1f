//! A person's desktop: its editor and browser, and how a process outlives
//! the app that started it.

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
    // Whoever asked has been shown the link.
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
