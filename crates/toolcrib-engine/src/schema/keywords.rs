//! The keywords that replace the library's, to keep their work within the budget.

use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::json::Node as _;
use jsonschema::{
    Draft, Keyword, PatternOptions, Retrieve, ValidationError, ValidationOptions, Validator,
};
use serde_json::{Value, json};

use super::budget;
use super::metered::{Metered, Node};
use super::pattern::{Cost, MAX_BACKTRACKS, MAX_CACHE_BYTES};
use crate::truncate;

type Options<'a> = ValidationOptions<'a, Arc<dyn Retrieve>, Metered>;

pub(super) fn replace(options: Options<'_>, draft: Draft) -> Options<'_> {
    options
        .with_keyword("pattern", |_, source, _| Ok(Box::new(Pattern(compile(source)))))
        .with_keyword("const", move |_, expected, _| {
            budget::charge_value(expected);
            // Draft 4 has no such keyword.
            Ok(Box::new(Const((draft != Draft::Draft4).then(|| expected.clone()))))
        })
}

/// The library's `pattern`, charged for before each match. If it could not be compiled, validation
/// is skipped only for arguments that reach it.
struct Pattern(Option<(Validator, Cost)>);

fn compile(source: &Value) -> Option<(Validator, Cost)> {
    let cost = Cost::admit(source.as_str()?)?;
    let limits = PatternOptions::fancy_regex()
        .backtrack_limit(MAX_BACKTRACKS)
        .dfa_size_limit(MAX_CACHE_BYTES);
    let options = jsonschema::options().offline().with_pattern_options(limits);
    Some((options.build(&json!({"pattern": source})).ok()?, cost))
}

impl<'i> Keyword<'i, Metered> for Pattern {
    fn validate(&self, instance: Node<&'i Value>) -> Result<(), ValidationError<'i>> {
        let value = instance.read();
        let Some(text) = value.as_str() else { return Ok(()) };
        let Some((validator, cost)) = &self.0 else { budget::give_up() };
        cost.charge_match(text.len());
        validator.validate(value).inspect_err(|error| {
            // Any other error comes from the regex engine, and says nothing about the text.
            if !matches!(error.kind(), ValidationErrorKind::Pattern { .. }) {
                budget::give_up();
            }
        })
    }

    fn is_valid(&self, instance: Node<&'i Value>) -> bool {
        self.validate(instance).is_ok()
    }
}

/// With its own `const`, the library builds a table for each `anyOf` and `oneOf`, in a time that is
/// cubic in their branches and cannot be metered.
struct Const(Option<Value>);

impl<'i> Keyword<'i, Metered> for Const {
    fn validate(&self, instance: Node<&'i Value>) -> Result<(), ValidationError<'i>> {
        match &self.0 {
            Some(expected) if !instance.equals_value(expected) => {
                let message = format!("{expected} was expected");
                Err(ValidationError::custom(truncate(&message, super::MAX_ERROR_BYTES)))
            }
            _ => Ok(()),
        }
    }

    fn is_valid(&self, instance: Node<&'i Value>) -> bool {
        self.0.as_ref().is_none_or(|expected| instance.equals_value(expected))
    }
}
