//! Character encodings.

/// An encoding's number, which a String stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Encoding(u8);

/// What is known of a string's bytes under its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum CodeRange {
    Unknown,
    /// Only ASCII, in an encoding that is compatible with it.
    Ascii,
    Valid,
    Broken,
}

const NAMES: [&str; 3] = ["ASCII-8BIT", "UTF-8", "US-ASCII"];

impl Encoding {
    pub const BINARY: Encoding = Encoding(0);
    pub const UTF_8: Encoding = Encoding(1);
    pub const US_ASCII: Encoding = Encoding(2);

    pub fn find(name: &str) -> Option<Encoding> {
        NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)).map(|index| Encoding(index as u8))
    }

    pub fn index(self) -> u8 {
        self.0
    }

    pub fn name(self) -> &'static str {
        NAMES[usize::from(self.0)]
    }

    #[inline]
    pub fn is_ascii_compatible(self) -> bool {
        true
    }

    /// Classifies `bytes`; never gives [`CodeRange::Unknown`].
    pub fn scan(self, bytes: &[u8]) -> CodeRange {
        match self {
            _ if bytes.is_ascii() => CodeRange::Ascii,
            Encoding::BINARY => CodeRange::Valid,
            Encoding::UTF_8 if std::str::from_utf8(bytes).is_ok() => CodeRange::Valid,
            _ => CodeRange::Broken,
        }
    }
}
