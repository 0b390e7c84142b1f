//! Bounds the work of a condition. It counts steps, not time, so a call is always decided alike.
//!
//! CEL's interpreter counts nothing, so [`metered`] adds calls to the expression that do. Each
//! operation is linear in its operands, so it is enough to charge for reading values and for loops.

use std::cell::Cell;

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use cel::common::types::{CelBytes, CelInt, CelList, CelMap, CelString};
use cel::common::value::{CowVal, Val};
use cel::{Context, ExecutionError, FunctionContext, IdedExpr};

use super::syntax::{children_mut, is_args, nodes, string};

/// About half a second. A step is one look at a value, or at 32 bytes of text.
pub(super) const MAX_STEPS: usize = 32_000_000;
/// What a whole decision may take on a thread that carries calls.
const QUICK_STEPS: usize = 16_000;
const BYTES_PER_STEP: usize = 32;
const STEPS_PER_OPERATION: usize = 8;

/// No condition can spell these.
const READ: &str = "@read";
const MEASURE: &str = "@measure";
const REPEAT: &str = "@repeat";

thread_local! {
    /// `None` once the budget has run out.
    static LEFT: Cell<Option<usize>> = const { Cell::new(Some(usize::MAX)) };
}

pub(super) struct Exhausted;

impl From<Exhausted> for String {
    fn from(Exhausted: Exhausted) -> Self {
        "it takes too much work on these arguments".to_owned()
    }
}

impl From<Exhausted> for ExecutionError {
    fn from(exhausted: Exhausted) -> Self {
        Self::function_error(READ, String::from(exhausted))
    }
}

/// The result of `decide`, unless its conditions take more than a fraction of a millisecond in all.
pub fn quickly<T>(decide: impl FnOnce() -> T) -> Option<T> {
    with_budget(QUICK_STEPS, decide).ok()
}

/// Fails if `work` runs out of steps, even if CEL's logic hides that error. Budgets nest.
pub(super) fn with_budget<T>(steps: usize, work: impl FnOnce() -> T) -> Result<T, Exhausted> {
    let outer = LEFT.get().ok_or(Exhausted)?;
    let granted = steps.min(outer);
    LEFT.set(Some(granted));
    scopeguard::defer! {
        let spent = LEFT.get().map_or(granted + 1, |left| granted - left);
        LEFT.set(if outer == usize::MAX { Some(outer) } else { outer.checked_sub(spent) });
    }
    let done = work();
    LEFT.get().map(|_| done).ok_or(Exhausted)
}

pub(super) fn spend(steps: usize) -> Result<(), Exhausted> {
    LEFT.set(LEFT.get().and_then(|left| left.checked_sub(steps)));
    LEFT.get().map(drop).ok_or(Exhausted)
}

pub(super) fn spend_on_text(bytes: usize) -> Result<(), Exhausted> {
    spend(bytes / BYTES_PER_STEP)
}

/// `expression` with the calls that charge for its work.
pub(super) fn metered(mut expression: IdedExpr) -> Metered {
    let steps = steps_of(&expression);
    meter(&mut expression, "");
    Metered { expression, steps }
}

#[derive(Debug)]
pub(super) struct Metered {
    pub expression: IdedExpr,
    /// For evaluating each part of it once.
    pub steps: usize,
}

fn steps_of(expression: &IdedExpr) -> usize {
    let own = |node| STEPS_PER_OPERATION + string(node).map_or(0, str::len) / BYTES_PER_STEP;
    nodes(expression).map(own).sum()
}

/// A loop's `accumulator` stays as it is, since the interpreter recognizes a cheap loop by it.
fn meter(node: &mut IdedExpr, accumulator: &str) {
    match &mut node.expr {
        Expr::Ident(name) if name == accumulator => {}
        Expr::Select(select) if select.test => meter_keys(&mut select.operand, accumulator),
        Expr::Ident(_) | Expr::Select(_) => meter_access(node, READ, accumulator),
        Expr::Call(call) if call.func_name == operators::INDEX => {
            meter_access(node, READ, accumulator);
        }
        Expr::Call(call) if call.func_name == "size" => {
            for operand in children_mut(node) {
                meter_access(operand, MEASURE, accumulator);
            }
        }
        Expr::Comprehension(each) => {
            let steps = steps_of(&each.loop_cond) + steps_of(&each.loop_step);
            let steps =
                Expr::Literal(LiteralValue::Int(i64::try_from(steps).unwrap_or(i64::MAX).into()));
            meter(&mut each.iter_range, accumulator);
            meter(&mut each.loop_step, &each.accu_var);
            wrap(&mut each.iter_range, REPEAT, Some(IdedExpr { id: 0, expr: steps }));
        }
        expr => {
            // A key is found in `args` without reading the rest.
            let is_lookup = matches!(expr, Expr::Call(call) if call.func_name == operators::IN);
            for (index, child) in children_mut(node).into_iter().enumerate() {
                if !(is_lookup && index == 1 && is_args(child)) {
                    meter(child, accumulator);
                }
            }
        }
    }
}

/// Only the value at the end of `a.b[c]` is read.
fn meter_access(node: &mut IdedExpr, charge: &str, accumulator: &str) {
    meter_keys(node, accumulator);
    wrap(node, charge, None);
}

fn meter_keys(node: &mut IdedExpr, accumulator: &str) {
    match &mut node.expr {
        Expr::Ident(_) => {}
        Expr::Select(select) => meter_keys(&mut select.operand, accumulator),
        Expr::Call(call) if call.func_name == operators::INDEX => {
            if let [container, key] = call.args.as_mut_slice() {
                meter_keys(container, accumulator);
                meter(key, accumulator);
            }
        }
        _ => meter(node, accumulator),
    }
}

fn wrap(node: &mut IdedExpr, function: &str, extra: Option<IdedExpr>) {
    let args = [std::mem::take(node)].into_iter().chain(extra).collect();
    node.expr = Expr::Call(CallExpr { func_name: function.to_owned(), target: None, args });
}

pub(super) fn add_functions(context: &mut Context<'_, '_>) {
    type Charge = fn(&dyn Val, usize) -> Result<(), Exhausted>;
    let charges: [(&str, Charge); 3] = [
        (READ, |value, _| spend_on_value(value)),
        (MEASURE, |value, _| spend_on_text(text_length(value))),
        // Paid in advance, so a loop that has begun never has to be stopped.
        (REPEAT, |range, steps| spend(item_count(range).saturating_mul(steps))),
    ];
    for (name, charge) in charges {
        let _ = context.add_function(name, passing_through(charge));
    }
}

type Function = Box<
    dyn for<'a, 'v> Fn(&mut FunctionContext<'a, 'v>) -> Result<CowVal<'a, 'v>, ExecutionError>
        + Send
        + Sync,
>;

/// A function that charges for its first argument, and gives that back uncopied.
fn passing_through(charge: fn(&dyn Val, usize) -> Result<(), Exhausted>) -> Function {
    Box::new(move |call| {
        let mut arguments = std::mem::take(&mut call.args).into_iter();
        let value = arguments.next().ok_or(Exhausted)?;
        let number =
            |extra: CowVal<'_, '_>| usize::try_from(*extra.downcast_ref::<CelInt>()?.inner()).ok();
        charge(&*value, arguments.next().and_then(number).unwrap_or(0))?;
        Ok(value)
    })
}

fn spend_on_value(value: &dyn Val) -> Result<(), Exhausted> {
    spend(1 + text_length(value) / BYTES_PER_STEP)?;
    if let Some(list) = value.downcast_ref::<CelList<'_>>() {
        list.iter().try_for_each(|item| spend_on_value(&**item))?;
    } else if let Some(map) = value.downcast_ref::<CelMap<'_>>() {
        for (key, member) in map.inner() {
            spend_on_value(key.inner())?;
            spend_on_value(&**member)?;
        }
    }
    Ok(())
}

fn text_length(value: &dyn Val) -> usize {
    let text = value.downcast_ref::<CelString<'_>>().map(|text| text.inner().len());
    text.or_else(|| Some(value.downcast_ref::<CelBytes<'_>>()?.inner().len())).unwrap_or(0)
}

fn item_count(range: &dyn Val) -> usize {
    let list = range.downcast_ref::<CelList<'_>>().map(|list| list.inner().len());
    list.or_else(|| Some(range.downcast_ref::<CelMap<'_>>()?.inner().len())).unwrap_or(0)
}
