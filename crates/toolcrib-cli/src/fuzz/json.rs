//! Checks that `Json` agrees with `serde_json` on what is valid and on what it contains.

#![expect(clippy::expect_used, reason = "a fuzz target reports a bug by panicking")]

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use toolcrib_json::{Json, Kind};

/// Each level reads all those inside it again.
const MAX_WALK_DEPTH: usize = 12;
/// Text is scanned in blocks of up to this many bytes.
const BLOCK: usize = 64;
/// Enough to make a value one of the large ones, whose ends are remembered and not searched for.
const PADDING: usize = 600;

pub(super) fn check(input: &[u8]) {
    let parsed = parse(input);
    // The same bytes at another place in their blocks, and inside a large value.
    let padding =
        "x".repeat(PADDING + input.iter().map(|byte| usize::from(*byte)).sum::<usize>() % BLOCK);
    let padded =
        parse(&[br#"{"a":[""#, padding.as_bytes(), b"\",", input, br#"],"b":0}"#].concat());
    for json in parsed.iter().chain(&padded) {
        let shape = walk(json, MAX_WALK_DEPTH);
        if let Some(Shape { repeats_a_key, .. }) = shape {
            assert_eq!(json.ambiguous_key().is_some(), repeats_a_key, "on repeated keys");
        }
        if let Some(Shape { depth, repeats_a_key: false }) = shape {
            assert!(!json.is_deeper_than(depth) && (depth == 0 || json.is_deeper_than(depth - 1)));
        }
    }
    if let Some(json) = &parsed {
        respell(json);
    }
}

fn parse(input: &[u8]) -> Option<Json> {
    let text = str::from_utf8(input).ok();
    let text = text.filter(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
    let parsed = Json::parse(input.to_vec()).ok();
    assert_eq!(parsed.as_ref().map(Json::as_str), text.map(str::trim_ascii), "on what is JSON");
    parsed
}

#[derive(Clone, Copy)]
struct Shape {
    depth: usize,
    repeats_a_key: bool,
}

/// Compares every part, byte for byte. `None` if it is too deep, or has a key that is not text.
fn walk(json: &Json, levels: usize) -> Option<Shape> {
    let (parts, repeats_a_key) = match json.kind() {
        Kind::Array => {
            let expected: Vec<&RawValue> = json.to().expect("an array");
            let items = json.items().expect("an array");
            assert!(items.iter().map(Json::as_str).eq(expected.iter().map(|raw| raw.get())));
            (items, false)
        }
        Kind::Object => {
            let expected: IndexMap<String, &RawValue> = json.to().ok()?;
            let object = json.object().expect("an object");
            let members: IndexMap<_, _> = object.iter().collect();
            assert!(members.keys().eq(expected.keys()), "on the keys of {json}");
            for (key, value) in &expected {
                assert_eq!(object.get(key).map(Json::as_str), Some(value.get()));
                assert_eq!(json.get(key).as_ref(), object.get(key));
            }
            let values: Vec<_> = object.iter().map(|(_, value)| value.clone()).collect();
            let repeats_a_key = values.len() > expected.len();
            (values, repeats_a_key)
        }
        kind => {
            assert_eq!(json.text().map(String::from), json.to().ok());
            assert_eq!(json.boolean(), json.to().ok());
            assert_eq!(kind == Kind::Null, json.to::<()>().is_ok());
            assert!(json.items().is_none() && json.object().is_none());
            return Some(Shape { depth: 0, repeats_a_key: false });
        }
    };
    let levels = levels.checked_sub(1)?;
    parts.iter().try_fold(Shape { depth: 1, repeats_a_key }, |shape, part| {
        let inner = walk(part, levels)?;
        Some(Shape {
            depth: shape.depth.max(inner.depth + 1),
            repeats_a_key: shape.repeats_a_key || inner.repeats_a_key,
        })
    })
}

/// Every other spelling is JSON, and means the same.
fn respell(json: &Json) {
    let (tree, canonical) = (json.to::<Value>().ok(), json.canonical());
    let rebuilt = json.object().map_or_else(|| json.clone(), Json::from);
    for spelling in [json.pretty(), json.single_line(), canonical.clone(), rebuilt] {
        let reread = parse(spelling.as_str().as_bytes()).expect("JSON");
        assert_eq!(reread.to::<Value>().ok(), tree, "{spelling} is not {json}");
        assert_eq!(reread.canonical(), canonical);
    }
    assert_eq!(json.replace_scalars(|_| None), *json);
    let replaced = json.replace_scalars(|scalar| Some(scalar.text().into_owned()));
    parse(replaced.as_str().as_bytes()).expect("JSON");
}
