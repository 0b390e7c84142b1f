//! Tells encodings apart. A guess only ever names a refusal: nothing is decoded on one.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

const BOM: char = '\u{feff}';

/// The encodings that are read and kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
}

/// Why bytes are not shown as text. Each message goes on from the file's path.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Undecodable {
    #[error("has a NUL byte, so it is taken for a binary file")]
    Binary,
    #[error("looks like {0}, which is not supported. Convert it to UTF-8")]
    Unsupported(&'static str),
    #[error("has a UTF-16 byte order mark, but is not valid UTF-16 at byte {at}")]
    BrokenUtf16 { at: u64 },
    #[error(
        "is not valid UTF-8 at byte {at}. It is damaged, or in a legacy encoding such as {}. \
         Convert it to UTF-8",
        guess(sample)
    )]
    Legacy { at: u64, sample: Vec<u8> },
}

impl Encoding {
    /// Judges by a file's first bytes. What claims nothing else is UTF-8 until proven otherwise.
    pub(super) fn detect(head: &[u8]) -> Result<Self, Undecodable> {
        let unsupported = match head {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => "UTF-32",
            [0xff, 0xfe, ..] => return Ok(Self::Utf16Le),
            [0xfe, 0xff, ..] => return Ok(Self::Utf16Be),
            [0xef, 0xbb, 0xbf, ..] => return Ok(Self::Utf8WithBom),
            // Each of these can pass for UTF-8, but only with control characters in it.
            _ if !head.iter().any(|byte| matches!(byte, 0..=6 | 0x1b)) => return Ok(Self::Utf8),
            _ if is_iso_2022(head) => "ISO-2022",
            _ if is_utf32(head, u32::from_le_bytes) || is_utf32(head, u32::from_be_bytes) => {
                "UTF-32"
            }
            _ if is_utf16(head, u16::from_le_bytes) || is_utf16(head, u16::from_be_bytes) => {
                "UTF-16 without a byte order mark"
            }
            _ if head.contains(&0) => return Err(Undecodable::Binary),
            _ => return Ok(Self::Utf8),
        };
        Err(Undecodable::Unsupported(unsupported))
    }

    pub(super) fn decoder(self) -> encoding_rs::Decoder {
        let encoding = match self {
            Self::Utf8 | Self::Utf8WithBom => encoding_rs::UTF_8,
            Self::Utf16Le => encoding_rs::UTF_16LE,
            Self::Utf16Be => encoding_rs::UTF_16BE,
        };
        encoding.new_decoder_with_bom_removal()
    }

    /// Gives back the very bytes that `text` was decoded from.
    pub(crate) fn encode(self, text: &str) -> Vec<u8> {
        let marked = || format!("{BOM}{text}");
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithBom => marked().into(),
            Self::Utf16Le => marked().encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => marked().encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Utf8WithBom => "UTF-8 with a byte order mark",
            Self::Utf16Le => "UTF-16LE",
            Self::Utf16Be => "UTF-16BE",
        }
    }

    /// What to say of a malformed sequence at byte `at`, in the stretch `sample`.
    pub(super) fn malformed(self, at: u64, sample: &[u8]) -> Undecodable {
        match self {
            Self::Utf16Le | Self::Utf16Be => Undecodable::BrokenUtf16 { at },
            _ if sample.contains(&0) => Undecodable::Binary,
            _ => Undecodable::Legacy { at, sample: sample.to_vec() },
        }
    }
}

fn guess(sample: &[u8]) -> &'static str {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Deny).name()
}

/// Seven-bit text with an escape into a Japanese, Korean or Chinese character set.
fn is_iso_2022(head: &[u8]) -> bool {
    let is_escape = |bytes: &[u8]| matches!(bytes, [0x1b, b'$', b'@' | b'B' | b'(' | b')']);
    head.is_ascii() && head.windows(3).any(is_escape)
}

fn is_utf32(head: &[u8], unit: fn([u8; 4]) -> u32) -> bool {
    let (units, rest) = head.as_chunks();
    rest.is_empty() && units.iter().all(|&bytes| char::from_u32(unit(bytes)).is_some_and(is_text))
}

fn is_utf16(head: &[u8], unit: fn([u8; 2]) -> u16) -> bool {
    let (pairs, rest) = head.as_chunks();
    let units = pairs.iter().map(|&bytes| unit(bytes));
    // The head may end between the halves of a surrogate pair.
    let faults = char::decode_utf16(units.clone()).filter(|it| !it.clone().is_ok_and(is_text));
    let allowed = usize::from(matches!(units.clone().next_back(), Some(0xd800..0xdc00)));
    // Other scripts show only by their spacing, which a stray NUL in UTF-8 can imitate.
    let is_utf8 = str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
    let has_spacing = !is_utf8 && units.clone().any(|unit| matches!(unit, 0x0a | 0x20));
    // Latin, and Greek to Arabic.
    let letters = units.filter(|unit| matches!(unit >> 8, 0 | 3..=6)).count();
    rest.is_empty() && faults.count() <= allowed && (has_spacing || letters * 2 > pairs.len())
}

fn is_text(character: char) -> bool {
    !character.is_control() || character.is_whitespace()
}
