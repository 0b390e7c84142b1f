use std::fs;

use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

use crate::fixture::{Fixture, assert_fails, utf16};

#[tokio::test]
async fn marked_encodings_are_read_searched_and_kept() {
    let encoders: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    // In UTF-16, one of these pairs straddles two reads.
    let padding = "😀".repeat(17_000);
    let files = Fixture::new(&[]);
    for encode in encoders {
        files.put("a", encode(&format!("\u{feff}café\r\n{padding}\r\n日本\r\n")));
        assert!(files.read("a").await.unwrap() == format!("café\r\n{padding}\r\n日本\r\n"));
        assert_eq!(files.search("^café$|日本").await, ["a:1:café\na:3:日本"]);
        files.edit("a", "café\n", "thé\nnoir\n").await.unwrap();
        let expected = encode(&format!("\u{feff}thé\r\nnoir\r\n{padding}\r\n日本\r\n"));
        assert!(fs::read(files.root.join("a")).unwrap() == expected);
    }
}

#[tokio::test]
async fn other_encodings_are_refused_with_the_cause_and_left_alone() {
    let utf32 = |text: &str, unit: fn(u32) -> [u8; 4]| {
        text.chars().flat_map(|it| unit(it.into())).collect()
    };
    let japanese = "これは日本語のテキストです。\n";
    let unmarked = "UTF-16 without a byte order mark";
    let files = Fixture::new(&[]);
    for (bytes, cause) in [
        (utf16("plain text\n", u16::to_le_bytes), unmarked),
        (utf16("plain", u16::to_be_bytes), unmarked),
        (utf16("привет\n", u16::to_le_bytes), unmarked),
        (utf16(japanese, u16::to_le_bytes), unmarked),
        (utf32("\u{feff}text", u32::to_le_bytes), "has a NUL byte"),
        (utf32("text", u32::to_be_bytes), "has a NUL byte"),
        (WINDOWS_1252.encode("Le café est très chaud.\n").0.into(), "not valid UTF-8 at byte 6"),
        (
            WINDOWS_1251.encode("Это текст на русском языке.\n").0.into(),
            "not valid UTF-8 at byte 0",
        ),
        (SHIFT_JIS.encode(japanese).0.into(), "not valid UTF-8 at byte 0"),
        (b"\xff\xfea\0\0\xd8b\0".to_vec(), "not valid UTF-16 at byte 4"),
        (b"\xff\xfea\0b".to_vec(), "not valid UTF-16 at byte 4"),
        (b"cut \xe6\x97".to_vec(), "not valid UTF-8 at byte 4"),
        (["a".repeat(100_000).as_bytes(), b"\xe9 "].concat(), "not valid UTF-8 at byte 100000"),
        (b"source with a stray  \0 in it".to_vec(), "has a NUL byte"),
        (b"source with a stray \0 in it.".to_vec(), "has a NUL byte"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".to_vec(), "binary"),
        (["a".repeat(100_000).as_bytes(), b"\0"].concat(), "binary"),
    ] {
        files.put("a", &bytes);
        assert_fails(files.read("a").await, cause);
        assert_fails(files.edit("a", "a", "b").await, cause);
        assert!(fs::read(files.root.join("a")).unwrap() == bytes);
    }
}

#[tokio::test]
async fn control_characters_do_not_make_text_binary() {
    let files = Fixture::new(&[]);
    for text in ["\x1b[31mred\x1b(B\x1b[m\n", "1\x012\x013\n", "page\x0cbreak\x1a"] {
        files.put("a", text);
        assert_eq!(files.read("a").await.unwrap(), text);
    }
}
