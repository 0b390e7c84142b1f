//! `${secret:name}`, `${VARIABLE}`, `${VARIABLE:-default}` and `${session:folder}` in the config's values.

use toolcrib_engine::credentials::{self, SECRET_START, split_reference};
use toolcrib_engine::{FOLDER_PLACEHOLDER, Problem};

use super::Secrets;
use crate::tokens::{ADMIN_TOKEN_VARIABLE, SECRET_KEY_VARIABLE};

const FOLDER: &str = "session:folder";

/// Expands references, and collects the credentials that they expand to.
pub struct Variables<'a> {
    pub secrets: &'a Secrets,
    /// For masking.
    pub credentials: Vec<String>,
}

impl<'a> Variables<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, credentials: secrets.values().flat_map(credentials::in_secret).collect() }
    }

    /// `is_secret` says that whatever is taken from the environment here is a credential.
    /// `$${` stands for a literal `${`. What a reference gives is never expanded again.
    pub fn expand(&mut self, text: &str, is_secret: bool) -> Result<String, Problem> {
        self.expand_for(text, is_secret, false)
    }

    /// The same. For a source that `is_per_session`, its folder becomes [`FOLDER_PLACEHOLDER`].
    pub fn expand_for(
        &mut self,
        text: &str,
        is_secret: bool,
        is_per_session: bool,
    ) -> Result<String, Problem> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                expanded.extend([before, "${"]);
                rest = after;
                continue;
            }
            let (reference, after) = split_reference(after).ok_or_else(|| {
                Problem::new("a `${` is never closed").hint("write `$${` for those two characters")
            })?;
            let value = match reference {
                FOLDER if is_per_session => FOLDER_PLACEHOLDER.to_owned(),
                FOLDER => {
                    return Err(Problem::new("`${session:folder}` cannot stand here").hint(
                        "it takes `per_session = true`, and goes in `command`, `args`, `env`, \
                         `cwd`, `sandbox`, `url`, `headers` or `root`, or in any source's `fixed`",
                    ));
                }
                _ => self.look_up(reference, is_secret)?,
            };
            expanded.extend([before, &value]);
            rest = after;
        }
        expanded.push_str(rest);
        Ok(expanded)
    }

    /// Only references to secrets are expanded in a default, so that no key has to be in the
    /// config.
    fn expand_default(&self, written: &str) -> Result<String, Problem> {
        let (mut expanded, mut rest) = (String::new(), written);
        while let Some((before, after)) = rest.split_once(SECRET_START)
            && let Some((name, after)) = after.split_once('}')
        {
            expanded.extend([before, self.secret(name)?]);
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn secret(&self, name: &str) -> Result<&'a str, Problem> {
        self.secrets.get(name).ok_or_else(|| {
            Problem::new(format!("there is no secret `{name}`"))
                .hint(format!(
                    "store it with `toolcrib secret set {name}`, or under Secrets in the console"
                ))
                .suggest(name, self.secrets.names())
        })
    }

    fn look_up(&mut self, reference: &str, is_secret: bool) -> Result<String, Problem> {
        if let Some(name) = reference.strip_prefix("secret:") {
            return self.secret(name).map(str::to_owned);
        }
        let (name, default) = reference
            .split_once(":-")
            .map_or((reference, None), |(name, default)| (name, Some(default)));
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            // A default can be a credential.
            let shown = if default.is_some() { format!("{name}:-…") } else { name.to_owned() };
            return Err(Problem::new(format!("`${{{shown}}}` is not a reference")).hint(
                "write ${VARIABLE}, ${VARIABLE:-default}, ${secret:name} or ${session:folder}",
            ));
        }
        let own = [ADMIN_TOKEN_VARIABLE, SECRET_KEY_VARIABLE];
        if let Some(own) = own.iter().find(|own| name.eq_ignore_ascii_case(own)) {
            return Err(Problem::new(format!("{own} is never passed on")));
        }
        match (std::env::var(name), default) {
            (Ok(value), _) if !value.is_empty() || default.is_none() => {
                self.credentials.extend(if is_secret {
                    credentials::in_secret(&value)
                } else {
                    credentials::in_variable(name, &value)
                });
                Ok(value)
            }
            (_, Some(default)) => self.expand_default(default),
            (_, None) => {
                let set: Vec<_> =
                    std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect();
                Err(Problem::new(format!("the variable `{name}` is not set"))
                    .hint(format!("set it where the gateway starts, or write ${{{name}:-default}}"))
                    .suggest(name, set.iter().map(String::as_str)))
            }
        }
    }
}
