//! A token's claims, and matching them against the config.

use serde::Deserialize;
use serde_json::{Map, Value};
use toolcrib_policy::Pattern;
use toolcrib_state::config::{ClaimsSpec, is_valid_subject};

use super::AuthError;

#[derive(Debug, Deserialize)]
pub(super) struct Claims(pub Map<String, Value>);

impl Claims {
    /// By its whole name, which is often a URL, or else by a path such as `realm_access.roles`.
    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        // An unverified address proves nothing.
        let is_false = |flag: &Value| *flag == false || *flag == "false";
        if name == "email" && self.0.get("email_verified").is_some_and(is_false) {
            return None;
        }
        self.0.get(name).or_else(|| {
            let mut steps = name.split('.');
            let first = self.0.get(steps.next()?)?;
            steps.try_fold(first, Value::get)
        })
    }

    pub(super) fn subject(&self, claim: &str) -> Result<&str, AuthError> {
        let subject = self.get(claim).and_then(Value::as_str).filter(|name| is_valid_subject(name));
        subject.ok_or_else(|| {
            AuthError::Forbidden(format!(
                "this gateway knows people by the claim `{claim}`, and the token has none that is \
                 verified and usable"
            ))
        })
    }

    pub(super) fn has_scope(&self, scope: &str) -> bool {
        ["scope", "scp"].iter().any(|name| self.has(name, |granted| granted == scope))
    }

    /// Whether the token only says where to fetch the claim, as Entra's do beyond 200 groups.
    fn is_omitted(&self, name: &str) -> bool {
        self.get(name).is_none()
            && self.0.get("_claim_names").is_some_and(|names| names.get(name).is_some())
    }

    fn fits(&self, name: &str, patterns: &[Pattern]) -> bool {
        self.has(name, |value| patterns.iter().any(|pattern| pattern.matches(value)))
    }

    /// Whether the claim, or an item of it, passes `test`. Scopes come as one text of many words.
    fn has(&self, name: &str, test: impl Fn(&str) -> bool) -> bool {
        let passes = |value: &Value| match value {
            Value::String(words) if matches!(name, "scope" | "scp") => words.split(' ').any(&test),
            Value::String(whole) => test(whole),
            Value::Bool(_) | Value::Number(_) => test(&value.to_string()),
            _ => false,
        };
        match self.get(name) {
            Some(Value::Array(items)) => items.iter().any(passes),
            value => value.is_some_and(passes),
        }
    }
}

/// A [`ClaimsSpec`], compiled.
pub(super) struct ClaimsMatcher(Vec<(String, Vec<Pattern>)>);

impl ClaimsMatcher {
    pub(super) fn new(spec: &ClaimsSpec) -> Self {
        let patterns = |values: &[String]| values.iter().map(|value| Pattern::new(value)).collect();
        Self(spec.iter().map(|(name, values)| (name.clone(), patterns(values.all()))).collect())
    }

    pub(super) fn matches(&self, claims: &Claims) -> bool {
        self.0.iter().all(|(name, patterns)| claims.fits(name, patterns))
    }

    /// A claim that the token omits, if only such claims keep it from matching.
    pub(super) fn undecided_by(&self, claims: &Claims) -> Option<&String> {
        let may_match = self
            .0
            .iter()
            .all(|(name, patterns)| claims.is_omitted(name) || claims.fits(name, patterns));
        self.names().find(|name| may_match && claims.is_omitted(name))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(name, _)| name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn every_named_claim_must_have_one_of_its_values() {
        let claims: Claims = from_value(json!({
            "groups": ["sre", "on call"],
            "email": "ana@example.com",
            "scope": "openid mcp",
            "staff": true,
            "realm_access": {"roles": ["lead"]},
            "https://example.com/team": "tools",
        }))
        .unwrap();
        for (matcher, is_met) in [
            (json!({"groups": ["sales", "sre"], "email": "*@example.com"}), true),
            (json!({"groups": "sre", "email": "*@example.org"}), false),
            (json!({"groups": "call"}), false),
            (json!({"scope": "mcp", "staff": "true"}), true),
            (json!({"realm_access.roles": "lead", "https://example.com/team": "tools"}), true),
            (json!({"realm_access": "*"}), false),
            (json!({"absent": "*"}), false),
        ] {
            let spec = from_value(matcher.clone()).unwrap();
            assert_eq!(ClaimsMatcher::new(&spec).matches(&claims), is_met, "{matcher}");
        }
    }

    #[test]
    fn a_subject_is_visible_text_and_no_unverified_address() {
        let subject =
            |claims| from_value::<Claims>(claims).unwrap().subject("email").ok().map(str::to_owned);
        assert_eq!(subject(json!({"email": "zoë@example.com"})).unwrap(), "zoë@example.com");
        assert_eq!(subject(json!({"email": "a@example.com", "email_verified": false})), None);
        for unfit in [json!(""), json!("a\0b"), json!("a "), json!("a\u{202e}"), json!(["a"])] {
            assert_eq!(subject(json!({"email": unfit})), None);
        }
    }

    #[test]
    fn a_subject_may_have_256_bytes() {
        assert_eq!([256, 257].map(|size| is_valid_subject(&"x".repeat(size))), [true, false]);
    }
}
