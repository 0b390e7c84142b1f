use proptest::prelude::*;
use serde_json::{Map, json};

use super::*;

const SHORT: &str = "they do not fit the tool's input schema";

fn compile(schema: &Value) -> Schema {
    Schema::of(&Json::of(&json!({"inputSchema": schema})))
}

fn check(schema: &Value, arguments: &Value) -> Result<(), String> {
    let schema = compile(schema);
    assert!(schema.0.is_some(), "the schema was not compiled");
    schema.check(&Json::of(arguments))
}

fn nest(depth: usize, leaf: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..depth).fold(leaf, |inner, _| wrap(inner))
}

/// `length` definitions, each made from a reference to the next, and then a string.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut definitions: Map<_, _> = (0..length)
        .map(|at| (format!("d{at}"), link(json!({"$ref": format!("#/$defs/d{}", at + 1)}))))
        .collect();
    definitions.insert(format!("d{length}"), json!({"type": "string"}));
    json!({"$ref": "#/$defs/d0", "$defs": definitions})
}

/// Items that all differ, but share a hash.
fn alike_as_floats() -> Vec<[u64; 2]> {
    (0..16_000).map(|number| [number % 200, number / 200].map(|low| u64::MAX - low)).collect()
}

fn filter_schema(combinator: &str) -> Value {
    let operands = json!({"type": "array", "items": {"$ref": "#"}});
    let kind = |op| {
        json!({"type": "object", "properties": {"args": operands, "op": {"const": op}},
            "required": ["op", "args"], "unevaluatedProperties": false})
    };
    json!({combinator: [kind("and"), kind("or"), kind("not"), {"type": "string"}]})
}

fn filter(depth: usize, leaf: Value) -> Value {
    nest(depth, leaf, |inner| json!({"args": [inner], "op": "not"}))
}

#[test]
fn a_wrong_leaf_of_a_deep_tree_is_refused_briefly() {
    for combinator in ["anyOf", "oneOf"] {
        let schema = filter_schema(combinator);
        assert_eq!(check(&schema, &filter(60, json!("text"))), Ok(()));
        assert!(check(&schema, &filter(3, json!(1))).unwrap_err().contains(combinator));
        assert_eq!(check(&schema, &filter(60, json!(1))).unwrap_err(), SHORT);
    }
}

#[test]
fn a_large_honest_schema_is_checked() {
    let children = json!({"type": "array", "items": {"$ref": "#/$defs/block"}});
    let kinds = (0..40).map(|kind| {
        let text = json!({"type": "string", "maxLength": 2000, "description": "word ".repeat(40)});
        let properties = json!({"type": {"const": kind}, "text": text, "children": children,
            "id": {"pattern": "^[0-9a-f]{8}-[0-9a-f]{4}$"}});
        json!({"type": "object", "required": ["type"], "properties": properties})
    });
    let schema = json!({"properties": {"children": children, "page": {"type": "string"}},
        "$defs": {"block": {"oneOf": kinds.collect::<Vec<_>>()}}});
    let block = json!({"type": 39, "text": "a", "children": [{"type": 7, "id": "01234567-89ab"}]});
    let children = vec![block; 100];
    assert_eq!(check(&schema, &json!({"children": children, "page": "p"})), Ok(()));
    let message = check(&schema, &json!({"children": children, "page": 1})).unwrap_err();
    assert_eq!(message, r#"arguments/page is not of type "string""#);
}

#[test]
fn references_of_each_dialect_are_followed() {
    let object =
        |more| json!({"type": "object", "properties": {"n": {"type": "integer"}, "more": more}});
    let with = |mut schema: Value, key: &str, value: Value| {
        schema[key] = value;
        schema
    };
    let dialect = |schema, uri: &str| with(schema, "$schema", uri.into());
    let rooted = object(json!({"$ref": "#"}));
    let embedded = with(object(json!({"$ref": "T0"})), "$id", json!("T0"));
    for schema in [
        dialect(rooted.clone(), "http://json-schema.org/draft-04/schema#"),
        dialect(rooted.clone(), "http://json-schema.org/draft-07/schema#"),
        dialect(rooted.clone(), "https://json-schema.org/draft/2020-12/schema"),
        with(rooted.clone(), "$id", json!("https://example.com/tool.json#")),
        with(rooted, "$id", json!("Tool")),
        with(object(json!({"$ref": "#node"})), "$anchor", json!("node")),
        with(object(json!({"$dynamicRef": "#node"})), "$dynamicAnchor", json!("node")),
        dialect(
            with(object(json!({"$recursiveRef": "#"})), "$recursiveAnchor", json!(true)),
            "https://json-schema.org/draft/2019-09/schema",
        ),
        object(embedded),
    ] {
        let message = check(&schema, &json!({"more": {"more": {"n": "1"}}})).unwrap_err();
        assert_eq!(message, r#"arguments/more/more/n is not of type "integer""#, "{schema}");
    }
}

#[test]
fn a_schema_that_costs_too_much_is_not_compiled() {
    let resources: Map<_, _> = (0..14)
        .map(|id| {
            let others = (0..14).map(|other| json!({"$ref": format!("r{other}")}));
            let resource = json!({"$id": format!("r{id}"), "$dynamicAnchor": format!("a{id}"),
                "prefixItems": others.collect::<Vec<_>>()});
            (id.to_string(), resource)
        })
        .collect();
    let unique_choices =
        json!({"$schema": "http://json-schema.org/draft-04/schema#", "enum": alike_as_floats()});
    let mut schemas = vec![
        json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}]}),
        json!({"$dynamicAnchor": "a", "not": {"$dynamicRef": "#a"}}),
        json!({"items": unique_choices}),
        unique_choices,
        json!({"$ref": "r0", "$defs": resources}),
        json!({"properties": {"k".repeat(1 << 20): {"allOf": vec![true; 10_000]}}}),
        json!({"patternProperties": {"((a{1000}){1000}){1000}": true}}),
        json!({"enum": vec![0; MAX_SCHEMA_VALUES]}),
        chain(1001, |next| json!({"items": next})),
        chain(64, |next| next),
        chain(30, |next| json!({"if": next, "then": next, "unevaluatedItems": false})),
    ];
    for combinator in ["allOf", "anyOf", "oneOf"] {
        schemas.push(chain(30, |next| json!({combinator: [next, next]})));
    }
    for (position, schema) in schemas.iter().enumerate() {
        assert!(compile(schema).0.is_none(), "schema {position}");
    }
}

#[test]
fn faults_that_double_with_each_level_give_way_to_the_first() {
    let schema = chain(60, |next| json!({"allOf": [{"items": next}, {"items": next}]}));
    let message = check(&schema, &nest(60, json!(1), |inner| json!([inner]))).unwrap_err();
    assert_eq!(message, format!(r#"arguments{} is not of type "string""#, "/0".repeat(60)));
}

#[test]
fn a_long_name_is_not_copied_into_every_fault() {
    let schema = json!({"additionalProperties": {"items": {"type": "string"}}});
    let message = check(&schema, &json!({"k".repeat(1 << 20): vec![0; 50_000]})).unwrap_err();
    assert_eq!(message.len(), MAX_ERROR_BYTES);
}

#[test]
fn deep_schemas_and_arguments_do_not_overflow_the_stack() {
    let deep = chain(10, |next| nest(90, next, |inner| json!({"items": inner})));
    assert_eq!(check(&deep, &json!([[[]]])), Ok(()));
    let step = nest(60, json!({"items": {"$ref": "#"}}), |inner| json!({"not": inner}));
    assert_eq!(check(&step, &nest(126, json!(1), |inner| json!([inner]))), Ok(()));
}

#[test]
fn a_budget_stops_runaway_recursion_and_endless_work() {
    fn descend(levels: usize) -> usize {
        budget::charge(0);
        levels.checked_sub(1).map_or(0, |left| std::hint::black_box(descend(left)) + 1)
    }
    assert_eq!(CHECK_BUDGET.run(UnitCosts::default(), || descend(1_000_000)), None);
    let budget = Budget { steps: 100, ..CHECK_BUDGET };
    assert_eq!(budget.run(UnitCosts::default(), || descend(99)), Some(99));
    assert_eq!(budget.run(UnitCosts::default(), || descend(100)), None);
}

#[test]
fn work_beyond_the_budget_leaves_the_tool_to_judge() {
    let choices: Vec<_> = (0..10_000).map(|number| json!([number])).collect();
    let mut items = vec![json!([9999]); 40_000];
    items.push(json!([-1]));
    assert_eq!(check(&json!({"items": {"enum": choices}}), &items.into()), Ok(()));
    let mut alike = alike_as_floats();
    alike.push(*alike.last().unwrap());
    assert_eq!(check(&json!({"uniqueItems": true}), &json!(alike)), Ok(()));
    assert_eq!(check(&json!({"type": "object"}), &json!(vec![0; MAX_ARGUMENT_VALUES])), Ok(()));
}

#[test]
fn large_arguments_are_checked() {
    let mut numbers: Vec<_> = (0..50_000).collect();
    numbers.push(0);
    assert!(check(&json!({"uniqueItems": true}), &json!(numbers)).unwrap_err().contains("unique"));
    let schema = json!({"properties": {"text": {"minLength": 1}}, "required": ["path"]});
    let message = check(&schema, &json!({"text": "\",[".repeat(1 << 20)})).unwrap_err();
    assert_eq!(message, r#""path" is a required property"#);
    assert!(check(&json!({"multipleOf": 7e-300}), &json!(1e308)).is_err());
}

#[test]
fn a_costly_pattern_spoils_only_the_arguments_that_meet_it() {
    for pattern in [
        r"^(a|a?)+\1(?<!a)$",
        "((a{1000}){1000}){1000}",
        "(((?=a){9999}){9999}){9999}b",
        &"(b)".repeat(2000),
    ] {
        let schema = json!({"properties": {"a": {"pattern": pattern}, "b": {"type": "string"}}});
        assert_eq!(check(&schema, &json!({"a": "a".repeat(50)})), Ok(()), "{pattern}");
        assert!(check(&schema, &json!({"b": 1})).is_err(), "{pattern}");
    }
    let slow = json!({"pattern": "[ab]*a[ab]{2000}c"});
    assert_eq!(check(&slow, &json!("ab".repeat(1 << 20))), Ok(()));
    assert!(check(&json!({"pattern": "^(a+)+$"}), &json!("a".repeat(5000) + "!")).is_err());
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalars = json!([null, true, 0, -0.0, 1, 1.0, 2.5, "", "a", "ab", "a@b.co", "a..@b.co"]);
    prop::sample::select(scalars.as_array().unwrap().clone()).prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[abc]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn any_schema() -> impl Strategy<Value = Value> {
    let leaves = json!([
        true, false, {"type": "integer"}, {"type": ["string", "null"]}, {"type": "object"},
        {"const": 1}, {"const": {"a": "a"}}, {"enum": ["a", 0, []]}, {"minLength": 2},
        {"pattern": r"^\w$"}, {"pattern": r"^(?!\.)(?!.*\.\.)[\w.]+@[a-z]+\.[a-z]{2,}$"},
        {"pattern": r"^[\p{L}]{1,64}(?<!b)$"}, {"uniqueItems": true}, {"required": ["a", "b"]},
        {"multipleOf": 2}, {"pattern": r"\bb\b"},
        {"items": {"$ref": "#"}}, {"additionalProperties": {"$ref": "#"}},
    ]);
    prop::sample::select(leaves.as_array().unwrap().clone()).prop_recursive(3, 8, 2, |inner| {
        (inner.clone(), inner, 0..9_usize).prop_map(|(a, b, choice)| {
            json!([
                {"allOf": [a, b]}, {"anyOf": [a, b]}, {"oneOf": [a, b, false]}, {"not": a},
                {"if": a, "else": b}, {"prefixItems": [a], "unevaluatedItems": b},
                {"properties": {"a": a}, "unevaluatedProperties": b},
                {"patternProperties": {"^[ab]": a}, "additionalProperties": b},
                {"propertyNames": a, "contains": b},
            ])[choice]
                .take()
        })
    })
}

proptest! {
    #[test]
    fn within_the_budget_the_faults_are_the_librarys(
        schema in any_schema(),
        values in prop::collection::vec(any_value(), 8),
    ) {
        let (metered, plain) = (compile(&schema), jsonschema::validator_for(&schema).unwrap());
        for value in values {
            let errors = plain.iter_errors(&value).take(MAX_ERRORS).map(|error| describe(&error));
            let message = metered.check(&Json::of(&value)).err().unwrap_or_default();
            prop_assert_eq!(message, errors.collect::<Vec<_>>().join("; "), "{}", value);
        }
    }
}

#[test]
fn nullable_allows_null_and_nothing_else() {
    for mut property in [
        json!({"type": "string"}),
        json!({"type": ["string", "boolean"]}),
        json!({"type": "string", "enum": ["a"]}),
        json!({"const": "a"}),
        json!({"$ref": "#/$defs/text"}),
        json!({"allOf": [{"$ref": "#/$defs/text"}]}),
        json!({"oneOf": [{"type": "string"}, {"type": "boolean"}]}),
    ] {
        for is_nullable in [true, false] {
            property["nullable"] = is_nullable.into();
            let schema = json!({"properties": {"default": {"items": property}},
                "$defs": {"text": {"type": "string"}}});
            let fits = |item: Value| check(&schema, &json!({"default": [item]})).is_ok();
            let fitting = [Value::Null, json!("a"), json!(1)].map(fits);
            assert_eq!(fitting, [is_nullable, true, false], "{schema}");
        }
    }
}
