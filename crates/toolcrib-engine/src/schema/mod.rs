//! Checks arguments against a tool's input schema, within a budget of time, memory and stack.
//!
//! Both are untrusted, and `jsonschema` has no budget of its own. So [`cost`] charges for a schema
//! before it is compiled, and [`metered`] for each access to the arguments.

mod budget;
mod cost;
mod keywords;
mod metered;
mod nullable;
mod pattern;
#[cfg(test)]
mod tests;
mod vocabulary;

use jsonschema::{Draft, PatternOptions, ValidationError, Validator};
use serde_json::Value;
use toolcrib_json::Json;

use self::budget::{Budget, UnitCosts};
use self::metered::{Metered, Node};
pub(crate) use self::vocabulary::KEYWORDS;
pub use self::vocabulary::Subschemas;
use crate::truncate;

const MAX_ERRORS: usize = 5;
const MAX_ERROR_BYTES: usize = 300;
/// Values are counted because two bytes of JSON can take hundreds once parsed.
const MAX_SCHEMA_VALUES: usize = 50_000;
const MAX_ARGUMENT_VALUES: usize = 100_000;
const COMPILE_STACK_BYTES: usize = 64 << 20;

const COMPILE_BUDGET: Budget = Budget { steps: 4_000_000, stack_bytes: COMPILE_STACK_BYTES / 2 };
/// Its stack limit is half the stack of a Tokio thread.
const CHECK_BUDGET: Budget = Budget { steps: 2_000_000, stack_bytes: 1 << 20 };

/// A tool's input schema, compiled.
pub(crate) struct Schema(Option<Compiled>);

struct Compiled {
    validator: Validator<Metered>,
    costs: UnitCosts,
}

impl Schema {
    pub(crate) fn of(definition: &Json) -> Self {
        let compile = || {
            let mut schema = parse(&definition.get("inputSchema")?, MAX_SCHEMA_VALUES)?;
            nullable::rewrite(&mut schema);
            COMPILE_BUDGET.run(UnitCosts::default(), || Compiled::new(&schema))?
        };
        Self(on_large_stack(compile).flatten())
    }

    /// Where `arguments` cannot be checked (a broken schema, a remote `$ref`, a number beyond any
    /// float, a spent budget), the tool is left to judge for itself.
    pub(crate) fn check(&self, arguments: &Json) -> Result<(), String> {
        let Some(Compiled { validator, costs }) = &self.0 else { return Ok(()) };
        let Some(arguments) = parse(arguments, MAX_ARGUMENT_VALUES) else { return Ok(()) };
        let arguments = Node::root(&arguments);
        if CHECK_BUDGET.run(*costs, || validator.is_valid(arguments)) != Some(false) {
            return Ok(());
        }
        // Describing the errors can cost far more than validating: it follows every failed branch.
        let several = || {
            let errors = validator.iter_errors(arguments).take(MAX_ERRORS);
            errors.map(|error| describe(&error)).collect::<Vec<_>>().join("; ")
        };
        let first = || validator.validate(arguments).err().as_ref().map(describe);
        let errors =
            CHECK_BUDGET.run(*costs, several).or_else(|| CHECK_BUDGET.run(*costs, first)?);
        Err(errors.unwrap_or_else(|| "they do not fit the tool's input schema".to_owned()))
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        // A validator owns what it refers to, so freeing it recurses along each chain of `$ref`s.
        if let Some(compiled) = self.0.take() {
            on_large_stack(move || drop(compiled));
        }
    }
}

impl Compiled {
    fn new(schema: &Value) -> Option<Self> {
        // Building would find this out too, but unmetered, and would describe every error.
        if !fits_meta_schema(schema) || embeds_broken_schema(schema) {
            return None;
        }
        let draft = Draft::default().detect(schema);
        let costs = cost::costs(schema, draft)?;
        // For `patternProperties`, whose matching cannot be metered and so must not backtrack.
        let linear = PatternOptions::regex().dfa_size_limit(pattern::MAX_CACHE_BYTES);
        let options = jsonschema::options_for::<Metered>()
            .offline()
            .should_validate_formats(false)
            .without_content_media_type_support("application/json")
            .with_pattern_options(linear);
        Some(Self { validator: keywords::replace(options, draft).build(schema).ok()?, costs })
    }
}

fn fits_meta_schema(schema: &Value) -> bool {
    jsonschema::meta::is_valid_for::<Metered>(Node::root(schema)).unwrap_or(false)
}

/// A subschema that names a dialect must fit that dialect's meta-schema.
fn embeds_broken_schema(value: &Value) -> bool {
    let is_broken = |part: &Value| {
        let dialect = part.get("$schema").and_then(Value::as_str).map(Draft::from_schema_uri);
        dialect.is_some_and(|draft| draft != Draft::Unknown && !fits_meta_schema(part))
            || embeds_broken_schema(part)
    };
    match value {
        Value::Array(items) => items.iter().any(is_broken),
        Value::Object(members) => members.values().any(is_broken),
        _ => false,
    }
}

fn describe(error: &ValidationError<'_>) -> String {
    let place = format!("arguments{}", error.instance_path());
    truncate(&error.masked_with(place).to_string(), MAX_ERROR_BYTES).to_owned()
}

fn parse(json: &Json, max_values: usize) -> Option<Value> {
    let text = json.as_str();
    if text.len() > max_values && count_values(text) > max_values {
        return None;
    }
    json.to().ok()
}

/// An empty array or object counts twice.
fn count_values(json: &str) -> usize {
    let (mut count, mut is_in_string) = (1, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    let thread = std::thread::Builder::new().stack_size(COMPILE_STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).ok()?.join().ok())
}
