use proptest::prelude::*;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{Json, Object, Scalar};

fn json(text: &str) -> Json {
    Json::parse(text.to_owned()).unwrap()
}

fn values() -> impl Strategy<Value = Value> {
    let text = || r#"[a"\\:,\]} \né😀]{0,6}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from),
        text().prop_map(|text| Value::from(text.repeat(100))),
    ];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

fn rebuilt(json: &Json) -> Value {
    if let Some(object) = json.object() {
        object.iter().map(|(key, value)| (key.into_owned(), rebuilt(value))).collect()
    } else if let Some(items) = json.items() {
        items.iter().map(rebuilt).collect()
    } else {
        json.to().unwrap()
    }
}

fn is_accepted_alike(text: &[u8]) -> bool {
    let is_json =
        str::from_utf8(text).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
    Json::parse(text.to_vec()).is_ok() == is_json
}

#[test]
fn every_byte_is_judged_at_every_place_in_a_string() {
    for (byte, place) in (0..=u8::MAX).flat_map(|byte| (1..54).map(move |place| (byte, place))) {
        for opening in ["nn", r"\n"] {
            let mut text = format!("\"{opening}{}\"", "n".repeat(50)).into_bytes();
            text[place] = byte;
            assert!(is_accepted_alike(&text), "{text:?}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(4000))]

    #[test]
    fn scraps_of_the_grammar_are_judged_as_serde_json_judges_them(
        text in r#"(\{|\}|\[|\]|,|:|"|"a":|"a"|\\|\\u|00e9|-|0|1|\.|e|E|\+|true|null|fals| |\n|\x0c){0,7}"#,
    ) {
        prop_assert!(is_accepted_alike(text.as_bytes()));
    }

    #[test]
    fn so_are_escapes_wherever_a_block_ends(
        first in r#"(\\["nrt]|[an ]{1,9}){0,9}"#,
        odd in r#"\\{0,3}("|",|","|n|u00e9|u00e|/|x|\n|)"#,
        last in r#"(\\["nrt\\]|[an ]{1,9}){0,9}"#,
    ) {
        let text = format!(r#"["{first}{odd}{last}"]"#);
        prop_assert!(is_accepted_alike(text.as_bytes()));
    }
}

proptest! {
    #[test]
    fn so_is_a_value_with_one_byte_changed(value in values(), at: prop::sample::Index, byte: u8) {
        let mut text = value.to_string().into_bytes();
        *at.get_mut(&mut text) = byte;
        prop_assert!(is_accepted_alike(&text));
    }

    #[test]
    fn every_view_agrees_with_serde_json(value in values()) {
        let spaced = json(&format!(" {value:#}\r\n"));
        prop_assert_eq!(&rebuilt(&spaced), &value);
        prop_assert_eq!(spaced.ambiguous_key(), None);
        if let Some(members) = value.as_object() {
            let add = |all: Object, (key, value): (&String, _)| all.with(key.clone(), Json::of(value));
            let built = members.iter().fold(Object::new(), add).joined(&[], "");
            prop_assert_eq!((built.capacity(), &built), (built.len(), &value.to_string()));
        }
        prop_assert_eq!(&spaced.single_line().to::<Value>().unwrap(), &value);
        prop_assert_eq!(&spaced.canonical().to::<Value>().unwrap(), &value);
        prop_assert_eq!(Json::of(&value).pretty().to_string(), format!("{value:#}"));

        let mut sorted = value;
        sorted.sort_all_objects();
        prop_assert_eq!(spaced.canonical(), Json::of(&sorted).canonical());
    }
}

#[test]
fn editing_one_member_keeps_the_others_verbatim() {
    let original =
        json(r#"{"z": 123456789012345678901234567890, "n\u0061me":"a", "x":[1.0, 1e999]}"#);
    let mut object = original.object().unwrap();
    object.set("name", "b\"");
    assert_eq!(
        Json::from(object).as_str(),
        r#"{"z":123456789012345678901234567890,"n\u0061me":"b\"","x":[1.0, 1e999]}"#
    );
    assert_eq!(Json::from(Object::new()), Json::EMPTY_OBJECT);
}

#[test]
fn long_numbers_survive_serde_and_stay_distinct() {
    let long = json("[9007199254740993,123456789012345678901234567890]");
    assert_eq!(Json::of(&[&long]).to::<[Json; 1]>().unwrap(), [long]);
    assert_ne!(json("9007199254740993").canonical(), json("9007199254740992").canonical());
}

#[test]
fn repeated_keys_are_found_at_any_depth_and_spelling() {
    assert_eq!(json(r#"{"a":[{"p":1,"\u0070":2}]}"#).ambiguous_key().as_deref(), Some("p"));
    assert_eq!(json(r#"{"a":{"b":1},"a":2}"#).ambiguous_key().as_deref(), Some("a"));
    assert_eq!(json(r#"{"a":{"a":"a"},"b":[{"a":1},{"a":2}]}"#).ambiguous_key(), None);
    assert!(json(r#"{"\ud800":1}"#).ambiguous_key().is_some());
}

#[test]
fn depth_is_measured_without_recursion() {
    let nested = |depth| json(&format!("{}\"[[\"{}", "[".repeat(depth), "]".repeat(depth)));
    assert!(!nested(128).is_deeper_than(128));
    assert!(nested(129).is_deeper_than(128));
    assert_eq!(nested(200_000).items().unwrap().len(), 1);
}

#[test]
fn anything_but_one_value_is_refused() {
    for text in [&b""[..], b"{", b"{} {}", b"[1,]", b"\"\xff\"", b"\"\n\"", b"01"] {
        assert!(Json::parse(text).is_err(), "{text:?}");
    }
}

#[test]
fn scalars_are_replaced_by_what_they_mean() {
    let original = json(r#"{"\u0031": [ 1, "\ud800 1", 2.50 ]}"#);
    let replaced =
        original.replace_scalars(|scalar| scalar.text().contains('1').then(|| "\"".to_owned()));
    assert_eq!(replaced.as_str(), r#"{"\"": [ "\"", "\"", 2.50 ]}"#);
}

#[test]
fn an_object_is_written_around_its_large_value() {
    for size in [1, 5000] {
        let value = Json::string(&"x".repeat(size));
        let object = Object::new().with("a", "1").with("b", value.clone()).with("c", value.clone());
        let parts = object.between(&["<"], ">");
        assert_eq!(parts.concat(), format!("<{}>", Json::from(object)).as_bytes());
        assert_eq!(parts[1].as_ptr() == value.as_str().as_ptr(), size > 1);
        let parts = value.clone().between(&["<", "("], ">");
        assert_eq!(parts.concat(), format!("<({value}>").as_bytes());
        assert_eq!(parts[1].as_ptr() == value.as_str().as_ptr(), size > 1);
    }
}

#[test]
fn a_key_is_found_by_what_it_means() {
    let object = json(r#"{"": 0, "ab": 1, "a\u0062c": 2, "a\\": 3, "a\n": 4}"#);
    let found = |key| {
        assert_eq!(object.get(key).as_ref(), object.object().unwrap().get(key));
        object.get(key).map(|value| value.to::<u8>().unwrap())
    };
    assert_eq!(["", "ab", "abc", "a\\", "a\n"].map(found), [0, 1, 2, 3, 4].map(Some));
    assert_eq!(["a", "abcd", r"a\u0062c", r"a\\", r"a\n"].map(found), [None; 5]);
}

#[test]
fn a_scalar_stands_under_the_nearest_key_above_it() {
    let json = Json::parse(r#"{"\u0061": [1, {"b": "c"}, [null]], "d": {}, "e": "f"}"#).unwrap();
    let show = |scalar: Scalar<'_>| format!("{}:{}", scalar.label(), scalar.text());
    let found: Vec<_> = json.scalars().map(show).collect();
    assert_eq!(found, [":a", "a:1", "a:b", "b:c", "a:null", ":d", ":e", "e:f"]);
}
