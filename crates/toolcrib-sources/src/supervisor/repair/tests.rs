//! What each flaw becomes. `e2e/tests/odd-definitions.test.ts` holds the result against the clients.

use serde_json::{Value, json};

use super::*;

fn checked(kind: List, entries: impl IntoIterator<Item = Value>) -> Checked {
    list(kind, Listed { entries: entries.into_iter().map(Json::from).collect(), flaws: Vec::new() })
}

/// What becomes of the member `key` of a tool.
fn member(key: &str, value: &Value) -> Option<Value> {
    let mut tool = json!({"name": "a", "inputSchema": {"type": "object"}});
    tool[key] = value.clone();
    entry(List::Tools, &tool.into())?.get(key)?.to().ok()
}

fn keeps_output(property: &Value) -> bool {
    member("outputSchema", &json!({"type": "object", "properties": {"a": property}})).is_some()
}

#[test]
fn what_has_a_clear_meaning_is_repaired() {
    for (key, written, expected) in [
        ("inputSchema", json!([]), json!({"type": "object"})),
        ("inputSchema", json!(r#"{"required":"a"}"#), json!({"type": "object", "required": ["a"]})),
        (
            "inputSchema",
            json!({"type": ["object", "null"], "required": null}),
            json!({"type": "object"}),
        ),
        (
            "inputSchema",
            json!({"properties": {"a": true, "b": false, "c": "string"}}),
            json!({"type": "object", "properties": {"a": {}, "b": {"not": {}}, "c": {"type": "string"}}}),
        ),
        ("outputSchema", json!({"$id": "a", "properties": []}), json!({"properties": {}})),
        (
            "icons",
            json!({"src": "a", "sizes": "any", "theme": 1}),
            json!([{"src": "a", "sizes": ["any"]}]),
        ),
        (
            "execution",
            json!({"taskSupport": "REQUIRED", "x": 1}),
            json!({"taskSupport": "required", "x": 1}),
        ),
        ("_meta", json!({"ui": {"visibility": ["app"]}}), json!({"ui": {"visibility": ["app"]}})),
    ] {
        assert_eq!(member(key, &written), Some(expected));
    }
    let resource = json!({"uri": "a://b", "size": "12",
        "annotations": {"priority": 5, "lastModified": "2026-01-02 03:04+01:00"}});
    let expected = json!({"uri": "a://b", "name": "a://b", "size": 12,
        "annotations": {"lastModified": "2026-01-02T02:04:00Z"}});
    assert_eq!(entry(List::Resources, &resource.into()).unwrap().to::<Value>().unwrap(), expected);
}

#[test]
fn a_repaired_hint_never_makes_a_tool_look_safer() {
    for (yes, no) in [(json!("true"), json!("false")), (json!(1), json!(0))] {
        let hints = |harmless: &Value, harmful: &Value| {
            json!({"readOnlyHint": harmless, "idempotentHint": harmless,
                "destructiveHint": harmful, "openWorldHint": harmful})
        };
        assert_eq!(member("annotations", &hints(&yes, &no)), Some(json!({})));
        assert_eq!(
            member("annotations", &hints(&no, &yes)),
            Some(hints(&json!(false), &json!(true)))
        );
    }
}

#[test]
fn a_sound_output_schema_is_kept() {
    for property in [
        json!({"type": "array", "items": {"$ref": "#"}}),
        json!({"$ref": "#/properties/a/$defs/a~1b%20c", "$defs": {"a/b c": true}}),
        json!({"$ref": "#it", "$defs": {"b": {"$anchor": "it"}}}),
        json!({"type": "string", "nullable": true, "pattern": r"^(?<a>\p{L})(?!-)\k<a>$"}),
        json!({"properties": {"id": {}, "$id": {}, "pattern": {}}, "default": {"$ref": 1, "$id": "a"}}),
    ] {
        assert!(keeps_output(&property), "{property}");
    }
}

#[test]
fn an_output_schema_with_a_reference_past_an_id_is_left_out() {
    assert!(!keeps_output(
        &json!({"$ref": "#/properties/a/$defs/b", "$defs": {"b": {}, "$id": true}})
    ));
}

#[test]
fn an_output_schema_in_an_unknown_dialect_or_with_a_remote_dynamic_reference_is_left_out() {
    let keeps_dialect = |dialect: &str| {
        let uri = format!("http://json-schema.org/{dialect}/schema#");
        member("outputSchema", &json!({"$schema": uri, "type": "object"})).is_some()
    };
    assert!(keeps_dialect("draft-07") && !keeps_dialect("draft-04"));
    for keyword in ["$dynamicRef", "$recursiveRef"] {
        assert!(keeps_output(&json!({keyword: "#"})) && !keeps_output(&json!({keyword: "other#"})));
    }
}

#[test]
fn an_output_schema_has_1_mib_100_levels_and_1000_branches() {
    let chain = |length: usize| {
        let link = |at| {
            (
                format!("d{at}"),
                json!({"not": {"$ref": format!("#/properties/a/$defs/d{}", at + 1)}}),
            )
        };
        let end = (format!("d{length}"), json!(true));
        let backwards: Value = (0..length).map(link).chain([end]).rev().collect();
        json!({"$defs": backwards, "$ref": "#/properties/a/$defs/d0"})
    };
    assert!(keeps_output(&chain(49)) && !keeps_output(&chain(50)));
    let branches = |count| json!({"oneOf": [{"anyOf": vec![true; count]}]});
    assert!(keeps_output(&branches(998)) && !keeps_output(&branches(999)));
    let text = |size| json!({"title": "x".repeat(size)});
    assert!(keeps_output(&text((1 << 20) - 100)) && !keeps_output(&text(1 << 20)));
}

#[test]
fn a_pattern_has_16_kib_100_groups_and_500_alternatives() {
    assert!(
        pattern::is_portable(&"a".repeat(16 << 10)) && !pattern::is_portable(&"a".repeat(16_385))
    );
    let is_portable = |groups, bars| {
        pattern::is_portable(&["(".repeat(groups), "|".repeat(bars), ")".repeat(groups)].concat())
    };
    assert!(is_portable(100, 499) && !is_portable(101, 0) && !is_portable(0, 500));
}

#[test]
fn an_entry_may_have_8_mib_and_numbers_of_4300_digits() {
    let is_kept = |value: String| {
        let prompt = Json::parse(format!(r#"{{"name":"a","x":{value}}}"#)).unwrap();
        entry(List::Prompts, &prompt).is_some()
    };
    assert!(is_kept("1".repeat(4300)) && !is_kept("1".repeat(4301)));
    let text = |size: usize| format!("{:?}", "x".repeat(size - r#"{"name":"a","x":""}"#.len()));
    assert!(is_kept(text(8 << 20)) && !is_kept(text((8 << 20) + 1)));
}

#[test]
fn at_most_100_flaws_of_a_list_are_reported_each_with_100_names() {
    let tool =
        |number: u32, schema: Value| json!({"name": number.to_string(), "inputSchema": schema});
    let alike = checked(List::Tools, (0..102).map(|number| tool(number, json!({}))));
    let [flaw] = alike.flaws.as_slice() else { panic!("{:?}", alike.flaws) };
    assert!(flaw.ends_with("`99` and 2 more: set `inputSchema.type` to `object`"), "{flaw}");

    let odd = |number: u32| json!({"type": "object", "properties": {number.to_string(): true}});
    let distinct = (0..101).map(|number| tool(number, odd(number)));
    let flaws = checked(List::Tools, distinct.chain([tool(101, json!(7))])).flaws;
    assert_eq!(flaws[0], "skipped the tool `101`: `inputSchema` is not an object");
    assert_eq!(flaws[100..], ["its tools have 2 more flaws"]);
}

#[test]
fn a_repeated_entry_is_a_flaw_only_if_it_differs() {
    let prompts = [json!({"name": "a"}), json!({"name": "a"}), json!({"name": "a", "title": "A"})];
    let Checked { entries, flaws } = checked(List::Prompts, prompts);
    assert_eq!(entries.len(), 1);
    assert_eq!(flaws, ["skipped the prompt `a`: an earlier one has the same name"]);
}
