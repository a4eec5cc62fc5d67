//! The byte sequences that are characters in the legacy encodings of East Asia.

/// Encodings that lay out their characters alike. In each, ASCII stands for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Big5,
    Cp949,
    EmacsMule,
    /// Two high bytes, as in EUC-KR and GB2312.
    Euc,
    EucJp,
    EucTw,
    Gb18030,
    Gbk,
    ShiftJis,
}

/// The inclusive ranges that a byte may lie in.
type Class = &'static [(u8, u8)];

const HIGH: Class = &[(0xa1, 0xfe)];
const MULE: Class = &[(0xa0, 0xff)];
const LEAD: Class = &[(0x81, 0xfe)];
const DIGIT: Class = &[(0x30, 0x39)];
const GBK_TRAIL: Class = &[(0x40, 0x7e), (0x80, 0xfe)];

impl Family {
    /// The forms of the characters beyond ASCII.
    fn forms(self) -> &'static [&'static [Class]] {
        match self {
            Family::Big5 => &[&[LEAD, &[(0x40, 0x7e), (0xa1, 0xfe)]]],
            Family::Cp949 => &[&[LEAD, &[(0x41, 0x5a), (0x61, 0x7a), (0x81, 0xfe)]], &[&[(0x80, 0x80)]]],
            Family::EmacsMule => &[
                &[&[(0x81, 0x8f)], MULE],
                &[&[(0x90, 0x99)], MULE, MULE],
                &[&[(0x9a, 0x9b)], &[(0xe0, 0xef)], MULE],
                &[&[(0x9c, 0x9c)], &[(0xf0, 0xf4)], MULE, MULE],
                &[&[(0x9d, 0x9d)], &[(0xf5, 0xfe)], MULE, MULE],
            ],
            Family::Euc => &[&[HIGH, HIGH]],
            Family::EucJp => &[&[&[(0xa1, 0xfe), (0x8e, 0x8e)], HIGH], &[&[(0x8f, 0x8f)], HIGH, HIGH]],
            Family::EucTw => &[&[HIGH, HIGH], &[&[(0x8e, 0x8e)], &[(0xa1, 0xb0)], HIGH, HIGH]],
            Family::Gb18030 => &[&[LEAD, GBK_TRAIL], &[LEAD, DIGIT, LEAD, DIGIT]],
            Family::Gbk => &[&[LEAD, GBK_TRAIL], &[&[(0x80, 0x80)]]],
            Family::ShiftJis => &[&[&[(0x81, 0x9f), (0xe0, 0xfc)], &[(0x40, 0x7e), (0x80, 0xfc)]], &[&[(0xa1, 0xdf)]]],
        }
    }

    /// The length of the character that `bytes` start with, or else the number of them that could start one.
    pub(crate) fn measure(self, bytes: &[u8]) -> Result<usize, usize> {
        let mut longest = 0;
        for form in self.forms() {
            let fits = |&(class, byte): &(&Class, &u8)| class.iter().any(|&(low, high)| (low..=high).contains(byte));
            match form.iter().zip(bytes).take_while(fits).count() {
                len if len == form.len() => return Ok(len),
                len => longest = longest.max(len),
            }
        }
        Err(longest)
    }
}
