//! The profiles of well-known servers, which are the files in `profiles/`.

mod launch;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use toolcrib_policy::Profile;

use self::launch::Origin;
use crate::config::SourceSpec;

macro_rules! files {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../profiles/", $name, ".toml")))),*]
    };
}

const FILES: &[(&str, &str)] = files!(
    "brave-search" "chrome-devtools" "context7" "exa" "fetch" "filesystem" "firecrawl"
    "git" "github" "github-reference" "memory" "notion" "playwright" "postgres"
    "postgres-pro" "puppeteer" "sequential-thinking" "slack" "sqlite" "tavily" "time"
);

/// By name.
pub fn all() -> &'static BTreeMap<&'static str, Profile> {
    static ALL: LazyLock<BTreeMap<&str, Profile>> = LazyLock::new(|| {
        let parse = |&(name, text)| Some((name, toml_edit::de::from_str(text).ok()?));
        FILES.iter().filter_map(parse).collect()
    });
    &ALL
}

/// The profile of the package, image or URL that `source` names. What a server calls itself plays no
/// part, since any can claim any name.
pub fn detect(source: &SourceSpec) -> Option<&'static str> {
    let origin = Origin::of(source)?;
    all().iter().find(|(_, profile)| origin.is_in(profile)).map(|(name, _)| *name)
}

#[cfg(test)]
mod tests;
