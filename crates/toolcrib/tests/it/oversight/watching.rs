//! `toolcrib approvals watch`, at a terminal and in a pipe.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;
use tokio::process::{Child, Command};

use super::scene::{NO_HOLD, Scene, ask, start};
use crate::support::{Era, assert_contains, each, eventually, value};

const PROMPT: &str = "[s] skip: ";

/// A command on a pseudo-terminal.
struct Terminal {
    keys: File,
    screen: Arc<Mutex<Vec<u8>>>,
    _command: Child,
}

impl Terminal {
    async fn open(scene: &Scene) -> Self {
        let terminal = Self::running(&scene.sandbox, &["approvals", "watch"]);
        terminal.shows("Waiting for calls").await;
        terminal
    }

    fn running(sandbox: &crate::support::Sandbox, arguments: &[&str]) -> Self {
        let keys = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        grantpt(&keys).and_then(|()| unlockpt(&keys)).unwrap();
        let name = ptsname(&keys, []).unwrap().into_string().unwrap();
        let line = || File::options().read(true).write(true).open(&name).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolcrib"));
        command.args(arguments).env_clear().env("HOME", sandbox.path(""));
        let child = command.stdin(line()).stdout(line()).stderr(line()).kill_on_drop(true).spawn();

        let screen = Arc::<Mutex<Vec<u8>>>::default();
        let (mut output, shown) = (keys.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut byte = [0];
            while output.read_exact(&mut byte).is_ok() {
                shown.lock().extend(byte);
            }
        });
        Self { keys, screen, _command: child.unwrap() }
    }

    /// Waits for `text`, and gives what was shown since the last wait.
    async fn shows(&self, text: &str) -> String {
        let shown = || String::from_utf8_lossy(&self.screen.lock()).into_owned();
        eventually(text, async || shown().contains(text)).await;
        String::from_utf8(std::mem::take(&mut self.screen.lock())).unwrap()
    }

    fn types(&self, keys: &str) {
        (&self.keys).write_all(keys.as_bytes()).unwrap();
    }
}

#[tokio::test]
async fn a_person_allows_and_denies_calls_as_they_arrive() {
    let scene = Scene::with("").await;
    let (ann, terminal) = (scene.ann().await, Terminal::open(&scene).await);
    let held = start(&ann, "mail__send", json!({"to": "ben"}));
    assert_contains(terminal.shows(PROMPT).await, r#""to": "ben""#);
    terminal.types("\n");
    terminal.shows(PROMPT).await;
    terminal.types("y\n");
    held.await.unwrap().text();

    let held = start(&ann, "mail__send", json!({"to": "all"}));
    terminal.shows(PROMPT).await;
    terminal.types("n\n");
    terminal.shows("A note for the model").await;
    terminal.types("Not to all.\n");
    assert_contains(held.await.unwrap().failure(), "Their note: Not to all.");
}

#[tokio::test]
async fn what_was_typed_before_a_call_was_shown_does_not_answer_it() {
    let scene = Scene::with(NO_HOLD).await;
    let (ann, terminal) = (scene.ann().await, Terminal::open(&scene).await);
    let first = ask(&ann, "mail__send", json!({"n": 1})).await;
    let second = ask(&ann, "mail__send", json!({"n": 2})).await;
    terminal.shows(PROMPT).await;
    terminal.types("y\ny\n");
    assert_contains(terminal.shows(PROMPT).await, &second);
    terminal.types("n\n");
    terminal.shows("A note for the model").await;
    terminal.types("\n");
    scene.reaches(&second, "denied").await;
    assert_eq!(scene.approval(&first).await["state"], "allowed");
}

#[tokio::test]
async fn a_question_that_someone_else_answers_makes_way_for_the_next() {
    let scene = Scene::with(NO_HOLD).await;
    let (ann, terminal) = (scene.ann().await, Terminal::open(&scene).await);
    let first = ask(&ann, "mail__send", json!({"n": 1})).await;
    terminal.shows(PROMPT).await;
    scene.decide(&first, "deny").await;
    terminal.shows("It no longer waits: denied.").await;
    let second = ask(&ann, "mail__send", json!({"n": 2})).await;
    assert_contains(terminal.shows(PROMPT).await, &second);
}

#[tokio::test]
async fn a_script_can_answer_ahead() {
    let scene = Scene::with(NO_HOLD).await;
    let ann = scene.ann().await;
    for tool in ["mail__send", "mail__mystery"] {
        for to in 0..2 {
            ask(&ann, tool, json!({"to": to})).await;
        }
    }
    ask(&scene.agent("ben", Era::Legacy).await, "mail__send", "{}").await;
    scene.sandbox.command("approvals watch").input("s\na\nt\n15m\n").output().await.success();
    let all = scene.rpc("approval.list", json!({"all": true})).await;
    assert_eq!(
        each(&all["approvals"], "state"),
        ["pending", "allowed", "allowed", "allowed", "pending"]
    );
    assert_eq!(all["approvals"][1]["answer"]["decision"], "allow-always");
    assert_eq!(all["approvals"][2]["answer"]["decision"], "allow-tool");
}

#[tokio::test]
async fn as_json_it_prints_each_approval_once_and_outlasts_a_crash() {
    let scene = Scene::with(NO_HOLD).await;
    let mut watch = scene.sandbox.command("--json approvals watch").spawn();
    let first = ask(&scene.ann().await, "mail__send", json!({"n": 1})).await;
    assert_eq!(value(&watch.line().await)["id"], first);
    let scene = scene.crash_and_restart().await;
    let second = ask(&scene.ann().await, "mail__send", json!({"n": 2})).await;
    assert_eq!(value(&watch.line().await)["id"], second);
}

#[tokio::test]
async fn serve_shows_its_sign_in_link_at_a_terminal() {
    let sandbox = crate::support::Sandbox::new("");
    Terminal::running(&sandbox, &["serve", "--listen", "127.0.0.1:0"])
        .shows("/#/sign-in/tcl_")
        .await;
}
