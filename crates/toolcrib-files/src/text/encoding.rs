//! Text encodings: UTF-8, and UTF-16 with a byte order mark. Nothing is guessed.

const BOM: char = '\u{feff}';

/// The encodings that are read and kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
pub(crate) enum Encoding {
    #[display("UTF-8")]
    Utf8,
    #[display("UTF-8 with a byte order mark")]
    Utf8WithBom,
    #[display("UTF-16LE")]
    Utf16Le,
    #[display("UTF-16BE")]
    Utf16Be,
}

impl Encoding {
    /// From a file's first bytes.
    pub(super) fn from_bom(head: &[u8]) -> Self {
        match head {
            [0xff, 0xfe, ..] => Self::Utf16Le,
            [0xfe, 0xff, ..] => Self::Utf16Be,
            [0xef, 0xbb, 0xbf, ..] => Self::Utf8WithBom,
            _ => Self::Utf8,
        }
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
}
