//! A rule's `when`: CEL over `args`, `tool`, `client`, `subject` and `folder`.

mod budget;
mod errors;
mod letter_case;
mod patterns;
mod syntax;
mod variables;
mod within;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use cel::common::ast::Expr;
use cel::common::types::CelString;
use cel::extractors::This;
use cel::parser::Parser;
use cel::{Context, ExecutionError, FunctionContext, IdedExpr, Value};

pub use self::budget::quickly;
use self::budget::{MAX_STEPS, Metered, metered, spend, with_budget};
use self::letter_case::Spellings;
use self::patterns::{Patterns, matches};
use self::syntax::{argument_name, children, is_args, nodes, word};
use self::variables::Variables;
use self::within::{within, within_from};
use crate::guard::normal_names;
use crate::word_list::has;
use crate::{Call, is_protected};

const MAX_CONDITION_CHARS: usize = 2000;
/// Evaluation recurses on the caller's stack.
const MAX_CONDITION_DEPTH: u16 = 24;
/// The parser's frames are so large that a few brackets overflow an ordinary thread's stack.
const PARSER_STACK: usize = 64 << 20;

/// Both take a path apart, and `is_protected` compares each name with many.
const STEPS_PER_PATH_BYTE: usize = 3;
const STEPS_PER_PROTECTED_BYTE: usize = 40;

const FUNCTIONS: &str = "within is_protected size contains startsWith endsWith matches int uint double string bytes bool dyn type";
const MACROS: &str = "all exists exists_one filter map";
const NAMES: &str = "args tool client subject folder has_folder int uint double string bytes bool list map null_type type";

/// Holds [`Call::root`] for `within`. No condition can spell this name.
const CALL_ROOT: &str = "@root";

static ROOT: LazyLock<Context<'static, 'static>> = LazyLock::new(|| {
    let mut context = Context::default();
    // Fails only for a name that CEL already has, which the tests would show.
    let _ = context.add_function(
        "within",
        |call: &FunctionContext<'_, '_>, path: Arc<String>, folder: Arc<String>| {
            spend(STEPS_PER_PATH_BYTE * (path.len() + folder.len()))?;
            let root = call.ptx.get_variable(CALL_ROOT);
            match root.as_ref().and_then(|root| root.downcast_ref::<CelString<'_>>()) {
                Some(root) => within_from(root.inner(), &path, &folder),
                None => within(&path, &folder),
            }
            .map_err(|cause| ExecutionError::function_error("within", cause))
        },
    );
    let _ = context.add_function("matches", |This(text): This<Arc<String>>, regex: Arc<String>| {
        matches(&text, &regex).map_err(|cause| ExecutionError::function_error("matches", cause))
    });
    let _ =
        context.add_function("is_protected", |path: Arc<String>| -> Result<_, ExecutionError> {
            spend(STEPS_PER_PROTECTED_BYTE * path.len())?;
            Ok(is_protected(&normal_names(&path)))
        });
    budget::add_functions(&mut context);
    context
});

/// The conditions that some rule has, so that reading a config again compiles only the new ones.
static COMPILED: LazyLock<Mutex<HashMap<String, Weak<Condition>>>> = LazyLock::new(Mutex::default);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConditionError {
    #[error("it is longer than {MAX_CONDITION_CHARS} characters; split it into several rules")]
    TooLong,
    /// `column` counts from 1.
    #[error("at character {column}: {message}")]
    Syntax { column: usize, message: String },
    #[error("the CEL parser failed on it")]
    ParserFailed,
    #[error(
        "`{0}` is not defined; a condition sees `args`, `tool`, `client`, `subject` and `folder`{hint}", hint = spelling_hint(.0)
    )]
    UnknownVariable(String),
    #[error("there is no function `{0}`; there are: {FUNCTIONS} has {MACROS}")]
    UnknownFunction(String),
    #[error("`{0}` is a string and has no fields; compare it directly: {0} == \"...\"")]
    NoFields(String),
    #[error("`within` takes a path and a folder: within(args.path, \"docs\")")]
    WithinArguments,
    #[error("`{0}` takes a name for each item, and a test of it: args.paths.{0}(p, p != \"\")")]
    MacroArguments(String),
    #[error("`{0}` follows the text that it tests: args.path.{0}(\"docs\")")]
    MethodArguments(String),
    #[error("`{0}` takes one value: {0}(args.value)")]
    OneArgument(String),
    #[error("`is_protected` takes a path: is_protected(args.path)")]
    ProtectedArguments,
    #[error("`matches` takes one pattern: args.branch.matches(\"^release/\")")]
    MatchesArguments,
}

fn spelling_hint(name: &str) -> &'static str {
    match name.to_ascii_lowercase().as_str() {
        "true" | "false" | "null" | "none" | "nil" => ". Write true, false or null, in lower case",
        _ => ". Put a text in quotes, and an argument with a `-` in brackets: args[\"a-b\"]",
    }
}

#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub(crate) struct Condition {
    program: Metered,
    patterns: Patterns,
    /// The error for the first literal `matches` pattern that is not a valid regular expression.
    pub bad_pattern: Option<String>,
    pub uses_arguments: bool,
    /// Whether it uses `args` otherwise than by the `argument_names`.
    reads_any_argument: bool,
    pub uses_folder: bool,
    pub uses_only_tool: bool,
    pub argument_names: Vec<String>,
    spellings: Spellings,
}

impl Condition {
    pub(crate) fn compile(source: &str) -> Result<Arc<Self>, ConditionError> {
        let compiled = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = compiled().get(source).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let condition = Arc::new(Self::new(source)?);
        let mut compiled = compiled();
        if compiled.len() == compiled.capacity() {
            compiled.retain(|_, known| known.strong_count() > 0);
        }
        compiled.insert(source.to_owned(), Arc::downgrade(&condition));
        Ok(condition)
    }

    fn new(source: &str) -> Result<Self, ConditionError> {
        if source.chars().count() > MAX_CONDITION_CHARS {
            return Err(ConditionError::TooLong);
        }
        let expression = std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(PARSER_STACK);
            parser.spawn_scoped(scope, || parse(source)).ok()?.join().ok()
        });
        let expression = expression.ok_or(ConditionError::ParserFailed)??;
        check_names(&expression, &mut NAMES.split(' ').collect())?;

        let words: Vec<_> = nodes(&expression).filter_map(word).collect();
        let mentions = nodes(&expression).filter(|node| is_args(node)).count();
        let uses_arguments = mentions > 0;
        let uses = |wanted: &[&str]| {
            nodes(&expression).any(
                |node| matches!(&node.expr, Expr::Ident(name) if wanted.contains(&name.as_str())),
            )
        };
        let uses_folder = uses(&["folder", "has_folder"]);
        let uses_only_tool = !uses_arguments && !uses_folder && !uses(&["client", "subject"]);
        let mut argument_names: Vec<_> =
            nodes(&expression).filter_map(argument_name).map(str::to_owned).collect();
        let reads_any_argument = mentions > argument_names.len();
        argument_names.sort_unstable();
        argument_names.dedup();
        let spellings = Spellings::new(&words);
        let patterns = Patterns::of(&expression);
        Ok(Self {
            bad_pattern: patterns.fault(&expression),
            patterns,
            program: metered(expression),
            uses_arguments,
            reads_any_argument,
            uses_folder,
            uses_only_tool,
            argument_names,
            spellings,
        })
    }

    /// Fails if it runs out of its budget.
    pub(crate) fn holds(&self, call: &Call<'_>) -> Result<bool, String> {
        with_budget(MAX_STEPS, || self.patterns.during(|| self.holds_in_any_case(call)))?
    }

    /// Fails if the answer would differ on a server or a disk that ignores case.
    fn holds_in_any_case(&self, call: &Call<'_>) -> Result<bool, String> {
        let holds = self.evaluate(call)?;
        let Some((arguments, example)) = self.spellings.apply(call.arguments) else {
            return Ok(holds);
        };
        if arguments.ambiguous_key().is_none()
            && self.evaluate(&Call { arguments: &arguments, ..*call }) == Ok(holds)
        {
            return Ok(holds);
        }
        Err(format!("it depends on the letter case of `{example:.100}`"))
    }

    fn evaluate(&self, call: &Call<'_>) -> Result<bool, String> {
        spend(self.program.steps)?;
        let is_read = |name: &str| {
            self.reads_any_argument || self.argument_names.iter().any(|read| read == name)
        };
        let variables = Variables::of(call, is_read)?;
        let root: &Context<'_, '_> = &ROOT;
        let mut scope = root.new_inner_scope();
        scope.set_variable_resolver(&variables);
        // `folder` has its links resolved, as the root has. A path that a person wrote may not.
        if let Some(call_root) = call.root.filter(|_| self.uses_folder) {
            scope.add_variable_from_value(CALL_ROOT, call_root);
        }
        match scope.resolve(&self.program.expression) {
            Ok(Value::Bool(holds)) => Ok(holds),
            Ok(other) => {
                let kind = errors::kind(&other.type_of().to_string());
                Err(format!("it gave {kind}, not true or false"))
            }
            Err(ExecutionError::UndeclaredReference(name)) if *name == "folder" => {
                Err("this session has no folder".to_owned())
            }
            Err(ExecutionError::NoSuchKey(key)) => {
                let is_argument = self.argument_names.contains(&key)
                    && call.arguments.get(&key).is_none()
                    && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
                Err(if is_argument {
                    format!("`args.{key}` is missing. Test for it with `has(args.{key})`")
                } else {
                    format!("the key `{key:.100}` is missing. Test for it with `has` or `in`")
                })
            }
            Err(error) => Err(errors::evaluation(&error)),
        }
    }
}

fn parse(source: &str) -> Result<IdedExpr, ConditionError> {
    Parser::new().max_recursion_depth(MAX_CONDITION_DEPTH).parse(source).map_err(|failure| {
        let first = failure.errors.into_iter().next();
        let (place, message) = first.map(|error| (error.pos, error.msg)).unwrap_or_default();
        let (column, mut cause) = errors::syntax(source, place, &message);
        // The parser reports this error in its debug form, and counts the outermost level too.
        if message.contains("Recursion limit") {
            cause = format!("nested deeper than {MAX_CONDITION_DEPTH}");
        }
        ConditionError::Syntax { column, message: cause }
    })
}

/// CEL finds a misspelt name only when it runs; a rule's author should hear of it at once.
fn check_names<'a>(node: &'a IdedExpr, known: &mut Vec<&'a str>) -> Result<(), ConditionError> {
    let enclosing = known.len();
    match &node.expr {
        Expr::Ident(name) if !known.contains(&name.as_str()) => {
            return Err(ConditionError::UnknownVariable(name.clone()));
        }
        Expr::Select(select) => {
            if let Expr::Ident(name) = &select.operand.expr
                && matches!(name.as_str(), "tool" | "client" | "subject" | "folder")
                // A macro's own variable may go by the same name.
                && known.iter().filter(|known| *known == name).count() == 1
            {
                return Err(ConditionError::NoFields(name.clone()));
            }
        }
        Expr::Call(call) => {
            let name = call.func_name.as_str();
            let is_operator = !name.starts_with(char::is_alphabetic);
            let given = call.target.iter().count() + call.args.len();
            if has(MACROS, name) {
                return Err(ConditionError::MacroArguments(name.to_owned()));
            }
            if ["contains", "startsWith", "endsWith"].contains(&name)
                && (call.target.is_none() || given != 2)
            {
                return Err(ConditionError::MethodArguments(name.to_owned()));
            }
            if ["size", "int", "uint", "double", "string", "bool"].contains(&name) && given != 1 {
                return Err(ConditionError::OneArgument(name.to_owned()));
            }
            if !is_operator && !has(FUNCTIONS, name) {
                return Err(ConditionError::UnknownFunction(name.to_owned()));
            }
            if name == "within" && (call.target.is_some() || call.args.len() != 2) {
                return Err(ConditionError::WithinArguments);
            }
            if name == "is_protected" && (call.target.is_some() || call.args.len() != 1) {
                return Err(ConditionError::ProtectedArguments);
            }
            if name == "matches" && given != 2 {
                return Err(ConditionError::MatchesArguments);
            }
        }
        Expr::Comprehension(each) => {
            known.extend([&each.iter_var, &each.accu_var].map(String::as_str));
            known.extend(each.iter_var2.as_deref());
        }
        _ => {}
    }
    children(node).into_iter().try_for_each(|child| check_names(child, known))?;
    known.truncate(enclosing);
    Ok(())
}
