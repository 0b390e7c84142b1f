//! Notifications on a person's desktop.

use tokio::process::Command;

/// The command that shows a desktop notification, where there is a desktop. The texts are passed
/// as data, never as part of a script.
pub(super) fn notification(title: &str, body: &str) -> Option<Command> {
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
