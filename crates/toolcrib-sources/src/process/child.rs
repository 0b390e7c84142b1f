//! The process of a stdio source.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use regex::regex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, Command};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_mcp::client::Transport;
use toolcrib_shares::Pacer;

use super::output::ProcessOutput;
use super::program::Program;
use super::tree::ProcessTree;

/// What a child inherits: where programs, the home and temporary files are, the locale, proxies
/// and certificates. Compared without regard to case. `LC_*` passes too.
const INHERITED_VARIABLES: &str = "\
    PATH HOME USER LOGNAME SHELL TZ LANG LANGUAGE TMPDIR TEMP TMP \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    PATHEXT COMSPEC SYSTEMROOT SYSTEMDRIVE WINDIR USERPROFILE USERNAME HOMEDRIVE HOMEPATH \
    APPDATA LOCALAPPDATA PROGRAMFILES PROGRAMDATA PROCESSOR_ARCHITECTURE";

/// How long a child has to exit after its input closes, and again after it is asked to.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
/// How long standard error may lag behind standard output.
const STDERR_DELAY: Duration = Duration::from_millis(250);
/// Far more than the log keeps of a line, so that a secret is masked before the line is cut.
const MAX_READ_BYTES: u64 = 64 << 10;

pub(crate) struct Child {
    process: tokio::process::Child,
    tree: ProcessTree,
    stderr_tail: Arc<Mutex<ProcessOutput>>,
    /// What it wrote to standard output in place of the protocol, if it failed to start.
    pub(crate) printed: ProcessOutput,
    /// Reads standard error to its end. `None` once the exit has been seen.
    logging: Option<AbortOnDropHandle<()>>,
}

impl Child {
    pub(crate) fn spawn(
        program: &Program,
        log: impl Fn(&str) -> String + Send + 'static,
    ) -> Result<(Self, Transport), String> {
        let mut command = Command::new(locate(program)?);
        command.args(&program.args).env_clear().envs(inherited()).envs(program.env.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(cwd) = &program.cwd {
            command.current_dir(cwd);
        } else if let Some(own) = &program.own_folder {
            let mut folders = std::fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
            let made = folders.recursive(true).create(own);
            made.map_err(|error| format!("cannot make its folder {}: {error}", own.display()))?;
            command.current_dir(own);
        }
        let failed = |cause: &dyn std::fmt::Display| {
            format!("cannot start `{}`: {cause}", program.command.display())
        };
        let (mut process, tree) = ProcessTree::spawn(&mut command, program.confinement.as_ref())
            .map_err(|error| match (error.kind(), &program.confinement) {
                (std::io::ErrorKind::PermissionDenied, Some(_)) => failed(&format_args!(
                    "{error}; if it is a script, its sandbox must let it read the folder where its interpreter really is"
                )),
                // The file itself has just been found.
                (std::io::ErrorKind::NotFound, _) => failed(
                    &"the interpreter that it names is missing, or it has Windows line endings",
                ),
                _ => failed(&error),
            })?;
        let (Some(input), Some(output), Some(errors)) =
            (process.stdin.take(), process.stdout.take(), process.stderr.take())
        else {
            return Err(failed(&"it has no pipes"));
        };
        let stderr_tail = Arc::<Mutex<ProcessOutput>>::default();
        let logging = tokio::spawn(log_stderr(errors, log, stderr_tail.clone()));
        let logging = Some(AbortOnDropHandle::new(logging));
        let transport = Transport::Pipes { reader: Box::new(output), writer: Box::new(input) };
        let printed = ProcessOutput::default();
        Ok((Self { process, tree, stderr_tail, printed, logging }, transport))
    }

    /// Resolves when the process has exited, with its status and the cause from its output.
    pub(crate) async fn exited(&mut self) -> String {
        let status = self.process.wait().await;
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        // A grandchild can keep standard error open.
        self.tree.terminate();
        if let Some(logging) = self.logging.take() {
            let _ = timeout(STDERR_DELAY, logging).await;
        }
        self.with_cause(format!("the process ended ({status})"))
    }

    /// `event`, followed by the cause from the process's output.
    pub(crate) fn with_cause(&self, event: String) -> String {
        [event].into_iter().chain(self.cause()).collect::<Vec<_>>().join(": ")
    }

    /// The `refusal` that it answered with. JSON-RPC's own words for a fault name no cause, which
    /// servers then write to standard error.
    pub(crate) async fn explain_refusal(&self, refusal: String) -> String {
        if !regex!("(?i)internal (server )?error").is_match(&refusal) {
            return refusal;
        }
        sleep(STDERR_DELAY).await;
        let has_error = self.stderr_tail.lock().has_error();
        if has_error { self.with_cause(refusal) } else { refusal }
    }

    /// The cause from its output, once it was seen to exit with a status of its own.
    pub(crate) fn last_output(&mut self) -> Option<String> {
        if self.logging.is_some() {
            return None;
        }
        self.process.try_wait().ok()??.code().and_then(|_| self.cause())
    }

    fn cause(&self) -> Option<String> {
        let errors = self.stderr_tail.lock();
        let output = if self.printed.says_more_than(&errors) { &self.printed } else { &errors };
        Some(output.cause()).filter(|cause| !cause.is_empty())
    }

    /// Why the pipes closed: the exit, if one follows shortly, says more than `cause`.
    pub(crate) async fn explain(&mut self, cause: String) -> String {
        let exit = timeout(EXIT_TIMEOUT / 2, self.exited()).await;
        exit.unwrap_or_else(|_| self.with_cause(cause))
    }

    /// Call this after closing its input. It is asked to exit, and then killed.
    pub(crate) async fn stop(mut self) {
        if timeout(EXIT_TIMEOUT, self.process.wait()).await.is_err() {
            self.tree.terminate();
            let _ = timeout(EXIT_TIMEOUT, self.process.wait()).await;
        }
    }
}

fn inherited() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_ascii_uppercase();
        name.starts_with("LC_") || INHERITED_VARIABLES.split(' ').any(|inherited| inherited == name)
    })
}

/// Looked up here, for a clear error, and because Windows would not find `npx.cmd` by itself.
fn locate(program: &Program) -> Result<PathBuf, String> {
    let cwd = program.cwd.as_deref().unwrap_or(Path::new("."));
    if !cwd.is_dir() {
        return Err(format!("its working folder {} does not exist", cwd.display()));
    }
    let own_path = program.env.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = own_path.map(|(_, path)| path.into()).or_else(|| std::env::var_os("PATH"));
    let found = which::which_in(&program.command, path, cwd).ok();
    found.and_then(|found| std::path::absolute(found).ok()).ok_or_else(|| {
        let command = program.command.display().to_string();
        let file = Some(cwd.join(&program.command)).filter(|_| command.contains(['/', '\\']));
        let advice = if file.as_deref().is_some_and(Path::is_file) {
            "is not executable; make it so, or give its interpreter as the program"
        } else if file.as_deref().is_some_and(Path::is_dir) {
            "is a folder; give the program in it"
        } else if command.contains(' ') && !Path::new(&command).is_absolute() {
            "was not found; give the program alone, and its arguments separately"
        } else {
            "was not found; install it, or give the full path of an executable file"
        };
        let command = toolcrib_engine::credentials::mask_command_line(&command);
        format!("command `{command}` {advice}")
    })
}

async fn log_stderr(
    errors: ChildStderr,
    log: impl Fn(&str) -> String,
    last: Arc<Mutex<ProcessOutput>>,
) {
    let mut errors = BufReader::new(errors);
    let mut line = Vec::new();
    let (mut continues, mut pacer) = (false, Pacer::default());
    while let Ok(1..) = (&mut errors).take(MAX_READ_BYTES).read_until(b'\n', &mut line).await {
        if !continues && !line.trim_ascii().is_empty() {
            let written = String::from_utf8_lossy(&line);
            let shown = log(&written);
            last.lock().push(&written, &shown);
        }
        continues = !line.ends_with(b"\n");
        pacer.count(line.len()).await;
        line.clear();
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_process_is_asked_to_exit_after_a_second_and_killed_after_two() {
        let script = "trap 'echo asked' TERM; echo ready; while :; do sleep 1 & wait; done";
        let (command, args) = ("/bin/sh".into(), vec!["-c".to_owned(), script.to_owned()]);
        let program = Program { command, args, ..Program::default() };
        let Ok((child, Transport::Pipes { reader, .. })) = Child::spawn(&program, str::to_owned)
        else {
            panic!("it did not start")
        };
        let mut lines = BufReader::new(reader).lines();
        assert_eq!(lines.next_line().await.unwrap().unwrap(), "ready");

        let (began, mut stopping) = (tokio::time::Instant::now(), Box::pin(child.stop()));
        timeout(Duration::from_millis(1001), &mut stopping).await.unwrap_err();
        assert_eq!(lines.next_line().await.unwrap().unwrap(), "asked");
        stopping.await;
        assert_eq!(began.elapsed(), Duration::from_secs(2));
        assert_eq!(lines.next_line().await.unwrap(), None);
    }
}
