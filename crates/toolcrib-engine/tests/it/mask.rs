//! What the mask hides, and what it leaves.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use proptest::prelude::*;
use toolcrib_engine::{MASKED, Mask};
use toolcrib_json::Json;

fn masked(secrets: &[&str], json: &str) -> String {
    let mask = Mask::new(secrets.iter().copied()).unwrap();
    mask.json(Json::parse(json.to_owned()).unwrap()).to_string()
}

#[test]
fn a_secret_is_hidden_however_json_spells_it() {
    let secret = "pa\"ss/wörd<1";
    for spelling in [
        r#""pa\"ss/wörd<1""#,
        r#""pa\u0022ss\/w\u00f6rd\u003c1""#,
        r#""pa\\\"ss/wörd<1""#,
        r#""pa\\\"ss\\/w\\u00f6rd<1""#,
    ] {
        assert_eq!(masked(&[secret], spelling), r#""[masked]""#, "{spelling}");
    }
}

#[test]
fn a_secret_is_hidden_among_few_and_among_many_at_any_place() {
    let secrets: Vec<_> = (0..200).map(|number| format!("{number:x<50}-{number}")).collect();
    for count in [1, 64, 65, 200] {
        let mask = Mask::new(secrets[..count].iter().map(String::as_str)).unwrap();
        for lead in (0..70).map(|length| " ".repeat(length)) {
            assert_eq!(mask.text(&(lead.clone() + &secrets[count - 1])), lead + MASKED);
        }
    }
}

#[test]
fn the_rest_stays_valid_and_unchanged() {
    assert_eq!(
        masked(&["12345678"], r#"{"12345678": [9123456789, 1.50, "\u0061"]}"#),
        r#"{"[masked]": ["9[masked]9", 1.50, "\u0061"]}"#
    );
}

#[test]
fn overlapping_secrets_leave_nothing_and_short_ones_are_ignored() {
    let secrets = ["abcdefgh", "efghijkl", "short"];
    assert_eq!(masked(&secrets, r#""-abcdefghijkl- short""#), r#""-[masked]- short""#);
    assert_eq!(masked(&["!@#$%^&*"], r#""!@#$%^\u0026*""#), r#""[masked]""#);
}

fn wrapped(text: &str, width: usize, line_end: &str) -> String {
    let lines = text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
    lines.collect::<Vec<_>>().join(line_end)
}

fn percent(text: &str, is_escaped: impl Fn(usize, u8) -> bool) -> String {
    let byte = |(index, byte): (usize, u8)| {
        let is_plain = byte.is_ascii_alphanumeric() && !is_escaped(index, byte);
        if is_plain { char::from(byte).to_string() } else { format!("%{byte:02x}") }
    };
    text.bytes().enumerate().map(byte).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(128))]

    #[test]
    fn an_encoded_secret_is_hidden_at_any_place_and_however_it_is_wrapped(
        secret in "[ -~é]{8,90}|[a-zA-Z0-9_-]{18,60}",
        before in "[a-z\n]{0,80}",
        after in "[a-z\n]{0,5}",
        escaped: u64,
    ) {
        let (mask, file) = (Mask::new([&*secret]).unwrap(), [&*before, &secret, &after].concat());
        for text in [
            STANDARD.encode(&file),
            URL_SAFE.encode(&file),
            wrapped(&STANDARD.encode(&file), 76, "\r\n"),
            wrapped(&STANDARD.encode(&file), 60, "\\n").replace('/', "\\/"),
            percent(&STANDARD.encode(&file), |_, _| false),
            wrapped(&hex::encode(&file), 60, "\n"),
            hex::encode_upper(&file),
            wrapped(&STANDARD.encode(&file), 64, "\n    "),
            file.chars().flat_map(|character| [character, '\0']).collect(),
            percent(&file, |_, _| false),
            percent(&file, |index, _| escaped >> (index % 64) & 1 == 1),
        ] {
            let shown: String = mask.json(Json::string(&text)).to().unwrap();
            let (start, end) = shown.split_once(MASKED).unwrap_or((&shown, ""));
            prop_assert!(text.len() - start.len() - end.len() >= secret.len(), "{shown}");
        }
    }
}

#[test]
fn a_blob_stays_base64_without_the_secret_or_a_well_known_key() {
    let mask = Mask::new(["hunter2-hunter2"]).unwrap().with_formats();
    let file = |secret: &[u8]| STANDARD.encode([b"\xff a = ", secret, b"\n"].concat());
    let key = format!("ghp_{}", "a1".repeat(18));
    for name in ["blob", "data"] {
        let result = |data: String| Json::from(serde_json::json!({"mimeType": "a/b", name: data}));
        for secret in ["hunter2-hunter2", &key] {
            assert_eq!(mask.json(result(file(secret.as_bytes()))), result(file(MASKED.as_bytes())));
        }
    }
}

#[test]
fn a_picture_whose_base64_looks_like_a_key_stays_as_it_is() {
    let data = format!("/AIza{}", "b7Q".repeat(13));
    let result = Json::from(serde_json::json!({"mimeType": "image/png", "data": data}));
    assert_eq!(Mask::default().with_formats().json(result.clone()), result);
}

#[test]
fn a_stream_hides_what_the_whole_text_would_wherever_its_pieces_end() {
    let mask = Mask::new(["hunter2-hunter2"]).unwrap().with_formats();
    let frame = |word| format!("-----{word} PRIVATE KEY-----\n");
    let key =
        [frame("BEGIN"), format!("{}\n", "Zm9v".repeat(16)).repeat(20), frame("END")].concat();
    let text = format!("é hunter2-hunter2 {key}").repeat(300);
    let expected = mask.text(&text);
    assert_eq!(expected.matches(MASKED).count(), 600);
    for size in [7, 1000, 65_536] {
        let streamed = |mut stream: toolcrib_engine::MaskStream<'_>| {
            let characters: Vec<char> = text.chars().collect();
            let pieces =
                characters.chunks(size).map(|piece| stream.push(&String::from_iter(piece)));
            pieces.collect::<String>() + &stream.finish()
        };
        assert!(streamed(mask.stream()) == expected, "in pieces of {size}");
        assert_eq!(streamed(mask.stream().keeping_lines()).lines().count(), text.lines().count());
    }
}
