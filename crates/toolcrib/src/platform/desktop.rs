//! A person's desktop: its apps' settings, its editor, browser and notifications, and how a process
//! outlives the app that started it.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;

pub(crate) const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// The folder of desktop apps' settings, for the user whose home is `user`.
pub(crate) fn app_settings(user: &Path) -> PathBuf {
    let chosen = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    if cfg!(target_os = "macos") {
        user.join("Library/Application Support")
    } else if cfg!(windows) {
        chosen("APPDATA").unwrap_or_else(|| user.join("AppData").join("Roaming"))
    } else {
        chosen("XDG_CONFIG_HOME").unwrap_or_else(|| user.join(".config"))
    }
}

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

/// The command that shows a desktop notification, where there is a desktop. The texts are passed
/// as data, never as part of a script.
pub(crate) fn desktop_notification(title: &str, body: &str) -> Option<Command> {
    let mut command;
    if cfg!(target_os = "macos") {
        command = Command::new("osascript");
        let show = "display notification (item 2 of argv) with title (item 1 of argv)";
        command.args(["-e", "on run argv", "-e", show, "-e", "end run", "--", title, body]);
    } else if cfg!(windows) {
        command = Command::new("powershell");
        let show = "Add-Type -AssemblyName System.Windows.Forms; \
            $n = New-Object System.Windows.Forms.NotifyIcon; \
            $n.Icon = [System.Drawing.SystemIcons]::Information; $n.Visible = $true; \
            $n.ShowBalloonTip(5000, $env:NOTICE_TITLE, $env:NOTICE_BODY, 'Info'); \
            Start-Sleep 5; $n.Dispose()";
        command.args(["-NoProfile", "-Command", show]);
        command.env("NOTICE_TITLE", title).env("NOTICE_BODY", body);
    } else {
        std::env::var_os("WAYLAND_DISPLAY").or_else(|| std::env::var_os("DISPLAY"))?;
        command = Command::new("notify-send");
        // It reads the body as markup, and backslashes in it as escapes.
        let body = body.replace('&', "&amp;").replace('<', "&lt;").replace('\\', "\\\\");
        command.args(["--app-name=toolcrib", "--", title, &body]);
    }
    Some(command)
}
