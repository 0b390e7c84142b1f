//! One QuickJS runtime and its event loop, good for one run.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use rquickjs::{Context, Ctx, Error, Function, Object, Promise, Runtime};
use toolcrib_json::Json;

use super::bytecode::Modules;
use super::failure::{self, MODULE};
use super::{RUNNING, web};
use crate::sandbox::protocol::{Cause, Failure, Start, ToWorker};

/// The stack that scripts may use: some thousands of calls.
pub(super) const STACK_BYTES: usize = 4 << 20;
const PRELUDE: &str = include_str!("prelude.js");
/// Where the prelude's functions wait for the run, which removes them before any script sees them.
const HANDOVER: &str = "prelude";

pub(super) struct Engine<'m> {
    runtime: Runtime,
    context: Context,
    modules: &'m mut Modules,
}

/// Why the event loop ended without a result.
#[derive(derive_more::From)]
enum Stop {
    Thrown(Error),
    Stuck,
    OutOfTime,
}

impl<'m> Engine<'m> {
    pub(super) fn new(modules: &'m mut Modules) -> rquickjs::Result<Self> {
        let runtime = Runtime::new()?;
        runtime.set_max_stack_size(STACK_BYTES);
        let context = Context::full(&runtime)?;
        context.with(|ctx| {
            let send = Function::new(ctx.clone(), |line: String| super::send(&line))?;
            let mark = Function::new(ctx.clone(), |node: Option<String>| *RUNNING.lock() = node)?;
            let load_web = Function::new(ctx.clone(), web::load)?;
            let prepare: Function<'_> =
                modules.evaluate(&ctx, "prelude", PRELUDE)?.get("default")?;
            let prelude: Object<'_> = prepare.call((send, mark, load_web))?;
            ctx.globals().set(HANDOVER, prelude)
        })?;
        Ok(Self { runtime, context, modules })
    }

    pub(super) fn run(
        &mut self,
        start: &Start,
        inbox: &Receiver<ToWorker>,
    ) -> Result<Json, Failure> {
        let deadline = Instant::now() + start.time;
        let memory = start.memory;
        self.runtime.set_memory_limit(memory);
        self.runtime.set_interrupt_handler(Some(Box::new(move || Instant::now() >= deadline)));
        let outcome = self.context.with(|ctx| {
            let globals = ctx.globals();
            let prelude: Object<'_> =
                globals.get(HANDOVER).map_err(|e| failure::thrown(&ctx, &e))?;
            let _ = globals.remove(HANDOVER);
            drive(&ctx, &prelude, self.modules, start, inbox, deadline)
                .map_err(|stop| explain(&ctx, &prelude, stop))
        });
        outcome.map_err(|failure| {
            // With the heap full, even the error that says so may not have been made.
            let used = usize::try_from(self.runtime.memory_usage().malloc_size).unwrap_or(0);
            if Instant::now() >= deadline {
                Failure { cause: Cause::Time, ..failure }
            } else if used > memory - memory / 50 {
                Failure { cause: Cause::Memory, ..failure }
            } else {
                failure
            }
        })
    }
}

fn drive<'js>(
    ctx: &Ctx<'js>,
    prelude: &Object<'js>,
    modules: &mut Modules,
    start: &Start,
    inbox: &Receiver<ToWorker>,
    deadline: Instant,
) -> Result<Json, Stop> {
    let function = |name: &str| prelude.get::<_, Function<'js>>(name);
    let workflow: Function<'js> = modules.evaluate(ctx, MODULE, &start.code)?.get("default")?;
    let secrets = Json::of(&start.secrets);
    let arguments = (workflow, start.arguments.as_str(), secrets.as_str(), start.is_traced);
    let running: Promise<'js> = function("start")?.call(arguments)?;
    loop {
        match running.finish::<String>() {
            Err(Error::WouldBlock) => {}
            result => return Json::parse(result?).map_err(|_| Error::Unknown.into()),
        }
        let idle_ms: f64 = function("tick")?.call(())?;
        if idle_ms < 0.0 {
            return Err(Stop::Stuck);
        }
        let left = deadline.checked_duration_since(Instant::now()).ok_or(Stop::OutOfTime)?;
        let idle =
            Duration::try_from_secs_f64(idle_ms / 1000.0).map_or(left, |idle| idle.min(left));
        if let Ok(ToWorker::Answer { id, outcome }) = inbox.recv_timeout(idle) {
            let text = outcome.as_ref().map_or_else(String::as_str, Json::as_str);
            function("answer")?.call::<_, ()>((id, outcome.is_ok(), text))?;
        }
    }
}

fn explain<'js>(ctx: &Ctx<'js>, prelude: &Object<'js>, stop: Stop) -> Failure {
    let mut failure = match stop {
        Stop::Thrown(error) => failure::thrown(ctx, &error),
        Stop::OutOfTime => Failure { cause: Cause::Time, ..Failure::default() },
        Stop::Stuck => {
            let message = "it waits for a promise that nothing can settle".into();
            Failure { message, ..Failure::default() }
        }
    };
    if failure.node.is_none() {
        let running = prelude.get::<_, Vec<String>>("running").unwrap_or_default();
        failure.node = running.into_iter().next();
    }
    failure
}
