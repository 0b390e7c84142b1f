//! The worker process: one run after another, each in a fresh engine. It knows no declarations and
//! enforces nothing that the gateway relies on.

mod bytecode;
mod engine;
mod failure;
mod web;

use std::io::{self, BufRead, Write};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};

use parking_lot::Mutex;

use self::bytecode::Modules;
use self::engine::Engine;
use crate::platform::Restrictions;
use crate::sandbox::protocol::{self, FromWorker, ToWorker};

/// Four times what scripts may use, which leaves room for native code that does not check.
const THREAD_STACK_BYTES: usize = 4 * engine::STACK_BYTES;

/// Kept outside the engine, which cannot be asked while a built-in runs.
static RUNNING: Mutex<Option<String>> = Mutex::new(None);

/// Serves a [`Sandbox`](crate::Sandbox) on standard input and output until the input closes.
///
/// Call it first thing in `main`, before any thread or async runtime is started or any file opened,
/// and return what it returns: it confines the whole process for good.
pub fn worker_main() -> ExitCode {
    let restrictions = Restrictions::begin();
    // Holds at most an answer to each request of one run, within the process's memory limit.
    let (sender, inbox) = mpsc::channel();
    let runs = std::thread::Builder::new().stack_size(THREAD_STACK_BYTES);
    let serve_then_exit = move || {
        let confinement = restrictions
            .and_then(Restrictions::complete)
            .map_err(|error| format!("cannot confine it: {error}"));
        let is_confined = confinement.is_ok();
        let version = protocol::VERSION.into();
        send(&protocol::line(&FromWorker::Ready { version, confinement }));
        if is_confined {
            let _ = std::panic::catch_unwind(move || serve(&inbox));
        }
        std::process::exit(1)
    };
    if runs.spawn(serve_then_exit).is_err() {
        return ExitCode::FAILURE;
    }
    // This thread runs no script, so the worker ends with the gateway even if a script never yields.
    for line in io::stdin().lock().lines() {
        let message = line.ok().and_then(|line| serde_json::from_str(&line).ok());
        if let Some(ToWorker::Locate) = message {
            send(&protocol::line(&FromWorker::Running(RUNNING.lock().clone())));
        } else if message.and_then(|message| sender.send(message).ok()).is_none() {
            return ExitCode::FAILURE;
        }
    }
    // Kept, so that the other thread does not take its closing for a failure.
    std::mem::forget(sender);
    ExitCode::SUCCESS
}

fn serve(inbox: &Receiver<ToWorker>) -> Option<()> {
    let mut modules = Modules::default();
    loop {
        modules.trim();
        // Made while waiting, so that a call seldom pays for it.
        let mut engine = Engine::new(&mut modules).ok()?;
        // An answer that comes now is for a run that has ended.
        let start = inbox.iter().find_map(|message| match message {
            ToWorker::Start(start) => Some(start),
            ToWorker::Answer { .. } | ToWorker::Locate => None,
        })?;
        *RUNNING.lock() = None;
        send(&protocol::line(&FromWorker::Finished(engine.run(&start, inbox))));
    }
}

/// If the gateway has gone, the reading thread is about to notice.
fn send(line: &str) {
    let mut output = io::stdout().lock();
    let _ = output.write_all(line.as_bytes()).and_then(|()| output.flush());
}
