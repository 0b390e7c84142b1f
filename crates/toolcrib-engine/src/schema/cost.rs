//! Charges the budget in advance for the validator's work that does not depend on the arguments:
//! compiling a schema, and following subschemas that apply to the same value.

use std::collections::HashSet;
use std::sync::Arc;

use referencing::{Draft, Registry, Resolver, Uri};
use serde_json::Value;

use super::budget::{UnitCosts, charge, charge_value};
use super::pattern::Cost;

/// Compiling takes memory that is quadratic in the subschemas that references lead to.
const MAX_TARGETS: usize = 1000;
/// How deep subschemas nest that apply to one value. A `$ref` loop that consumes no input is deeper.
const MAX_IN_PLACE_DEPTH: usize = 64;
/// What the library may allocate on each visit to a subschema.
const VISIT_BYTES: usize = 256;

/// These apply their subschemas to the value itself.
const IN_PLACE: &[&str] =
    &["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];
/// These apply their subschemas to the value's items or members.
const TO_CHILDREN: &[&str] = &[
    "properties",
    "patternProperties",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
];
/// These hold their subschemas by name.
const NAMED: &[&str] = &["properties", "patternProperties", "dependentSchemas", "dependencies"];
/// An error copies from these.
const QUOTED: &[&str] = &["not", "pattern", "required", "dependentRequired", "dependencies"];

/// `None` if the schema is broken or beyond a limit.
pub(super) fn costs(schema: &Value, draft: Draft) -> Option<UnitCosts> {
    // First, since a registry reads the whole document.
    let max_pointer_bytes = charge_document(schema, 0, 1);
    let resource = draft.create_resource_ref(schema);
    let base = referencing::uri::from_str(resource.id().unwrap_or("json-schema:///")).ok()?;
    let registry = Registry::new().draft(draft).add(base.as_str(), resource).ok()?;
    let registry = registry.prepare().ok()?;
    let base = referencing::uri::from_str(base.as_str().trim_end_matches('#')).ok()?;
    let root = Subschema { value: schema, resolver: registry.resolver(base), draft };
    let mut estimator = Estimator { max_pointer_bytes, ..Estimator::default() };
    estimator.visit_target(&root)?;
    Some(estimator.costs)
}

/// Charges for the pointer to each value, and for a copy of the value in each that encloses it.
/// Gives the length of the longest pointer.
fn charge_document(value: &Value, pointer_bytes: usize, depth: usize) -> usize {
    let text_bytes = |value: Option<&Value>| value.and_then(Value::as_str).map_or(0, str::len);
    let pointer_bytes = pointer_bytes + text_bytes(value.get("$id")) + text_bytes(value.get("id"));
    charge(pointer_bytes + depth * (size_of::<Value>() + text_bytes(Some(value))));
    let below = |name_bytes, child| charge_document(child, pointer_bytes + name_bytes, depth + 1);
    let longest = match value {
        Value::Array(items) => items.iter().map(|item| below(4, item)).max(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| below(key.len() + 1, member)).max()
        }
        _ => None,
    };
    longest.unwrap_or(pointer_bytes)
}

#[derive(Default)]
struct Estimator {
    costs: UnitCosts,
    max_pointer_bytes: usize,
    targets: usize,
    /// The resources on the path from the root, which decide where a `$dynamicRef` leads.
    resources: Vec<Arc<Uri<String>>>,
    /// Targets that need no further visit, each with the number of resources on its path.
    seen: HashSet<(*const Value, usize)>,
}

impl Estimator {
    fn visit_target(&mut self, target: &Subschema<'_>) -> Option<()> {
        let key = (std::ptr::from_ref(target.value), self.resources_with(target));
        if !self.seen.insert(key) {
            return Some(());
        }
        self.targets += 1;
        if self.targets > MAX_TARGETS {
            return None;
        }
        // The first is the root, which has been charged for.
        if self.targets > 1 {
            charge_document(target.value, self.max_pointer_bytes, 1);
        }
        self.visit(target)?;
        // Across resources, the library compiles a target anew for each path to it.
        if key.1 > 1 {
            self.seen.remove(&key);
        }
        Some(())
    }

    fn visit(&mut self, schema: &Subschema<'_>) -> Option<()> {
        let outer_resources = self.resources.len();
        if self.resources_with(schema) > outer_resources {
            self.resources.push(schema.resolver.base_uri());
        }
        self.raise_costs(schema)?;
        for child in schema.children(IN_PLACE).chain(schema.children(TO_CHILDREN)) {
            self.visit(&child?)?;
        }
        for target in schema.targets() {
            self.visit_target(&target?)?;
        }
        self.resources.truncate(outer_resources);
        Some(())
    }

    fn resources_with(&self, schema: &Subschema<'_>) -> usize {
        charge(self.resources.len() * self.max_pointer_bytes);
        self.resources.len() + usize::from(!self.resources.contains(&schema.resolver.base_uri()))
    }

    fn raise_costs(&mut self, schema: &Subschema<'_>) -> Option<()> {
        let costs = &mut self.costs;
        let depth = schema.charge_in_place(1)?;
        costs.level_bytes = costs.level_bytes.max(depth * self.max_pointer_bytes);
        for quoted in QUOTED.iter().filter_map(|keyword| schema.value.get(keyword)) {
            costs.error_bytes = costs.error_bytes.max(charge_value(quoted));
        }
        let patterns = schema.value.get("patternProperties").and_then(Value::as_object);
        for (source, _) in patterns.into_iter().flatten() {
            costs.name_reads += Cost::admit(source)?.reads;
        }
        Some(())
    }
}

struct Subschema<'a> {
    value: &'a Value,
    resolver: Resolver<'a>,
    draft: Draft,
}

impl Subschema<'_> {
    /// Charges for each path to a subschema that applies to the same value, and for the names of
    /// its properties, which the library merges. Gives the greatest depth.
    fn charge_in_place(&self, depth: usize) -> Option<usize> {
        if depth > MAX_IN_PLACE_DEPTH {
            return None;
        }
        charge(VISIT_BYTES);
        let named = NAMED.iter().filter_map(|keyword| self.value.get(keyword)?.as_object());
        named.flatten().for_each(|(name, _)| charge(size_of::<String>() + name.len()));
        let mut next = self.children(IN_PLACE).chain(self.targets());
        next.try_fold(depth, |max, next| Some(max.max(next?.charge_in_place(depth + 1)?)))
    }

    /// Its subschemas under these keywords; `None` for one whose `$id` is malformed.
    fn children(&self, keywords: &'static [&str]) -> impl Iterator<Item = Option<Self>> {
        let under = |keyword: &&str| -> Vec<&Value> {
            match self.value.get(keyword) {
                Some(Value::Array(items)) => items.iter().collect(),
                Some(Value::Object(named)) if NAMED.contains(keyword) => named.values().collect(),
                single => single.into_iter().collect(),
            }
        };
        keywords.iter().flat_map(under).map(|value| {
            let draft = self.draft.detect(value);
            let resolver = self.resolver.in_subresource(draft.create_resource_ref(value)).ok()?;
            Some(Self { value, resolver, draft })
        })
    }

    /// What its references lead to; `None` for one that leads nowhere.
    fn targets(&self) -> impl Iterator<Item = Option<Self>> {
        ["$ref", "$dynamicRef", "$recursiveRef"].into_iter().filter_map(|keyword| {
            let reference = self.value.get(keyword)?.as_str()?;
            charge(reference.len());
            let resolved = match keyword {
                "$ref" => self.resolver.lookup(reference),
                "$dynamicRef" => self.resolver.lookup_dynamic_ref(reference),
                _ => self.resolver.lookup_recursive_ref(),
            };
            let target = resolved.ok().map(referencing::Resolved::into_inner);
            Some(target.map(|(value, resolver, draft)| Self { value, resolver, draft }))
        })
    }
}
