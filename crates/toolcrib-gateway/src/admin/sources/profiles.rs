//! `source.profiles`, and the profile that a new or changed source gets.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_state::config::{ProfileSpec, SourceSpec};
use toolcrib_state::profiles;

use crate::admin::{Context, Result};

/// Lists the profiles of well-known servers.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    pub profiles: Vec<Profile>,
}

/// What is known about a well-known server.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    /// For a source's `profile`.
    pub name: String,
    pub title: String,
    /// The releases that it was checked against.
    pub checked: String,
    /// Whether sessions can share the server.
    pub stateless: bool,
}

pub(crate) async fn list(_: &Context, _: List) -> Result<Many> {
    let profiles = profiles::all().iter().map(|(&name, profile)| Profile {
        name: name.to_owned(),
        title: profile.title.clone(),
        checked: profile.checked.clone(),
        stateless: profile.stateless,
    });
    Ok(Many { profiles: profiles.collect() })
}

/// `new` with the profile of what it starts, unless the operator chose one. A profile that was
/// detected for `old` must not stay on another server.
pub(super) fn detected(old: &SourceSpec, new: SourceSpec) -> SourceSpec {
    let of = |spec| profiles::detect(spec).map(|name| ProfileSpec::Named(name.to_owned()));
    let (before, after) = (of(old), of(&new));
    let follows = new.profile == old.profile && old.profile == before;
    if follows { SourceSpec { profile: after, ..new } } else { new }
}
