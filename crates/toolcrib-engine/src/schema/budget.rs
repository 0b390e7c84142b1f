//! Counts the work done on this thread, and stops it at a limit.
//!
//! A validator cannot be told to stop, so a spent budget unwinds through it. That bypasses the
//! panic hook, and harms nothing: a validator does not change while it validates.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use serde_json::Value;

/// A step is one look at a value, or this many bytes read or allocated.
const BYTES_PER_STEP: usize = 16;
/// Also bounds the time, since a validator can do much between two steps, as in a wide `allOf`.
const TIMEOUT: Duration = Duration::from_secs(2);
const STEPS_PER_CLOCK_READ: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub steps: usize,
    pub stack_bytes: usize,
}

/// The costs that depend on the schema, each at its worst.
#[derive(Clone, Copy, Default)]
pub(super) struct UnitCosts {
    /// What an error copies from the schema.
    pub error_bytes: usize,
    /// What an error's path through the schema grows by with each level of the arguments.
    pub level_bytes: usize,
    /// How often `patternProperties` reads each byte of a name.
    pub name_reads: usize,
}

#[derive(Clone, Copy)]
struct Meter {
    steps_left: usize,
    stack_start: usize,
    stack_bytes: usize,
    deadline: Instant,
    costs: UnitCosts,
}

thread_local! {
    static METER: Cell<Option<Meter>> = const { Cell::new(None) };
}

impl Budget {
    /// `None` if `work` went over this budget, gave up or panicked.
    pub(super) fn run<T>(self, costs: UnitCosts, work: impl FnOnce() -> T) -> Option<T> {
        // A host program that aborts on panic could not be stopped safely.
        if !cfg!(panic = "unwind") {
            return None;
        }
        METER.set(Some(Meter {
            steps_left: self.steps,
            stack_start: stack_position(),
            stack_bytes: self.stack_bytes,
            deadline: Instant::now() + TIMEOUT,
            costs,
        }));
        let outcome = catch_unwind(AssertUnwindSafe(work));
        METER.set(None);
        outcome.ok()
    }
}

/// Charges for one step, and for the `bytes` that it is about to read or allocate.
pub(super) fn charge(bytes: usize) {
    let Some(meter) = METER.get() else { return };
    let Some(steps_left) = meter.steps_left.checked_sub(1 + bytes / BYTES_PER_STEP) else {
        give_up()
    };
    if meter.stack_start.abs_diff(stack_position()) > meter.stack_bytes {
        give_up();
    }
    if steps_left / STEPS_PER_CLOCK_READ != meter.steps_left / STEPS_PER_CLOCK_READ {
        check_clock();
    }
    METER.set(Some(Meter { steps_left, ..meter }));
}

/// Charges for copying or comparing all of `value`, and gives its size in bytes.
pub(super) fn charge_value(value: &Value) -> usize {
    let own = size_of::<Value>() + value.as_str().map_or(0, str::len);
    charge(own);
    own + match value {
        Value::Array(items) => items.iter().map(charge_value).sum(),
        Value::Object(members) => {
            members.keys().for_each(|name| charge(name.len()));
            members.iter().map(|(name, member)| name.len() + charge_value(member)).sum()
        }
        _ => 0,
    }
}

pub(super) fn check_clock() {
    if METER.get().is_some_and(|meter| Instant::now() > meter.deadline) {
        give_up();
    }
}

/// Ends the innermost [`Budget::run`] without an answer.
pub(super) fn give_up() -> ! {
    resume_unwind(Box::new(()))
}

pub(super) fn costs() -> UnitCosts {
    METER.get().map(|meter| meter.costs).unwrap_or_default()
}

fn stack_position() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}
