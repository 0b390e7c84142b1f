//! What JSON Schema's keywords hold, in any of its drafts.

/// The keywords for which null is no value. It is one for `const` and `default`.
pub(crate) const KEYWORDS: &str = "$schema $id $ref $defs $comment definitions title description \
    examples deprecated readOnly writeOnly type nullable enum format pattern minLength maxLength \
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf items prefixItems additionalItems \
    contains minItems maxItems uniqueItems properties patternProperties additionalProperties \
    propertyNames required minProperties maxProperties dependencies dependentRequired \
    dependentSchemas allOf anyOf oneOf not if then else contentEncoding contentMediaType";

/// How a keyword holds other schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subschemas {
    /// Its value is one, or a list of them.
    Direct,
    /// Its value is an object of them.
    Named,
    None,
}

impl Subschemas {
    pub fn under(keyword: &str) -> Self {
        match keyword {
            "allOf"
            | "anyOf"
            | "oneOf"
            | "not"
            | "if"
            | "then"
            | "else"
            | "items"
            | "prefixItems"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "propertyNames" => Self::Direct,
            "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
            | "definitions" => Self::Named,
            _ => Self::None,
        }
    }
}
