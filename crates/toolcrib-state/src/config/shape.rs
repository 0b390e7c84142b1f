//! A source's profile and its tools' shapes, as they are written.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcrib_engine::Problem;

use super::{SourceKind, SourceSpec};
use crate::profiles;

const MAX_NAME_LEN: usize = 48;
/// A larger float is a whole number that has been rounded.
const MAX_EXACT_FLOAT: f64 = 9e15;
/// The key under which `toml_edit` hands over a date.
const TOML_DATE: &str = "$__toml_private_datetime";

/// The name of a profile, or `false` for none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write the name of a profile, or false")]
#[schemars(inline)]
pub enum ProfileSpec {
    Named(String),
    Switch(bool),
}

/// How one tool is offered. Its id and its results stay as they are.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ToolShape")]
pub struct ShapeSpec {
    /// Takes the place of its own name in the advertised one.
    pub name: Option<String>,
    /// Takes the place of its own.
    pub description: Option<String>,
    /// Arguments that the gateway supplies, and callers cannot send.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub fixed: IndexMap<String, Value>,
}

impl SourceSpec {
    /// For settings that came as JSON: fails for a fixed value that TOML cannot hold as it is.
    pub fn check_storable(&self) -> Result<(), Problem> {
        fn fits(value: &Value) -> bool {
            match value {
                Value::Null => false,
                Value::Number(number) => {
                    number.is_i64() || number.as_f64().is_some_and(|it| it.abs() < MAX_EXACT_FLOAT)
                }
                Value::Array(items) => items.iter().all(fits),
                Value::Object(members) => members.values().all(fits),
                Value::Bool(_) | Value::String(_) => true,
            }
        }
        let mut all = self.tools.values().flat_map(|shape| &shape.fixed).chain(&self.fixed);
        all.find(|(_, value)| !fits(value)).map_or(Ok(()), |(name, _)| {
            let problem = Problem::new(format!("`{name}` cannot be fixed to this value"));
            Err(problem.hint(
                "the config can hold no null, and no whole number beyond 64 bits with a sign",
            ))
        })
    }
}

/// The first fault, with the keys that lead to it.
pub(super) fn fault(source: &SourceSpec) -> Option<(Vec<&str>, Problem)> {
    if let Err(problem) = check_profile(source) {
        return Some((vec!["profile"], problem));
    }
    if let Some((name, problem)) = date_in(&source.fixed) {
        return Some((vec!["fixed", name], problem));
    }
    let mut names = IndexMap::new();
    source.tools.iter().find_map(|(tool, shape)| {
        if let Some((name, problem)) = date_in(&shape.fixed) {
            return Some((vec!["tools", tool, "fixed", name], problem));
        }
        let name = shape.name.as_ref()?;
        let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let problem = if (1..=MAX_NAME_LEN).contains(&name.len()) && name.chars().all(is_safe) {
            let other = names.insert(name, tool)?;
            Problem::new(format!("`{other}` and `{tool}` are both named `{name}`"))
        } else {
            Problem::new(format!("`{name:.60}` cannot name a tool")).hint(format!(
                "use up to {MAX_NAME_LEN} characters: letters a to z, digits, _ and -"
            ))
        };
        Some((vec!["tools", tool, "name"], problem))
    })
}

fn check_profile(source: &SourceSpec) -> Result<(), Problem> {
    match &source.profile {
        Some(ProfileSpec::Switch(true)) => {
            Err(Problem::new("`profile` is the name of a profile, or false")
                .hint("`toolcrib source profiles` lists them"))
        }
        Some(ProfileSpec::Named(_)) if source.kind() == SourceKind::Files => {
            Err(Problem::new("`profile` goes only with `command` or `url`"))
        }
        Some(ProfileSpec::Named(name)) if source.profile().is_none() => {
            let problem = Problem::new(format!("there is no profile `{name:.60}`"))
                .hint("`toolcrib source profiles` lists them");
            Err(problem.suggest(name, profiles::all().keys().copied()))
        }
        _ => Ok(()),
    }
}

fn date_in(fixed: &IndexMap<String, Value>) -> Option<(&str, Problem)> {
    let (name, _) = fixed.iter().find(|(_, value)| value.to_string().contains(TOML_DATE))?;
    let problem = Problem::new(format!("`{name}` is a date, which JSON does not have"));
    Some((name, problem.hint("put it in quotes")))
}
