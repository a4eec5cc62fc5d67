//! `String#succ`: counting on like an odometer.

use jacinth_runtime::{CodeRange, Encoding, Result, Str, Unfrozen, Vm, ruby_class};
use smallvec::SmallVec;

type Codes = SmallVec<u32, 24>;

/// Steps the last run of letters and digits; says whether there is one.
fn step_alphanumeric(codes: &mut Codes, is_unicode: bool) -> bool {
    let as_letter = |code: u32| {
        char::from_u32(code).filter(|c| c.is_ascii_digit() || (c.is_alphabetic() && (is_unicode || c.is_ascii())))
    };
    // Where the leftmost character that wrapped around stands, and what a carry out of it inserts.
    let mut carry: Option<(usize, char)> = None;
    for index in (0..codes.len()).rev() {
        let Some(letter) = as_letter(codes[index]) else { continue };
        if carry.is_some_and(|(at, carried)| {
            at > index + 1 && letter.is_ascii() && carried.is_ascii_digit() != letter.is_ascii_digit()
        }) {
            break;
        }
        let (restart, carried) = match letter {
            '9' => ('0', '1'),
            'z' => ('a', 'a'),
            'Z' => ('A', 'A'),
            _ => {
                let next = (1..=2).map(|step| codes[index] + step).find(|&next| as_letter(next).is_some());
                codes[index] = next.unwrap_or(codes[index] + 1);
                return true;
            }
        };
        (codes[index], carry) = (restart.into(), Some((index, carried)));
    }
    carry.map(|(at, carried)| codes.insert(at, carried.into())).is_some()
}

fn step_any(codes: &mut Codes, encoding: Encoding) {
    for code in codes.iter_mut().rev() {
        let len = |code| encoding.encode(code, &mut [0; 4]).map(<[u8]>::len);
        let next = (*code + 1..*code + 0x900).find(|&next| len(next).is_some()).filter(|&next| len(next) == len(*code));
        *code = next.unwrap_or(0);
        if next.is_some() {
            return;
        }
    }
    codes.insert(0, 1);
}

#[ruby_class("String")]
impl Successor {
    #[method(alias = "next")]
    fn succ(vm: &Vm, this: Str) -> Result<Str> {
        let reading = if this.code_range() == CodeRange::Broken { Encoding::BINARY } else { this.encoding() };
        let mut codes: Codes = reading.chars(this.bytes()).filter_map(|bytes| Some(reading.decode(bytes)?.0)).collect();
        if !codes.is_empty() && !step_alphanumeric(&mut codes, reading.is_unicode()) {
            step_any(&mut codes, reading);
        }
        Str::check_len(vm, this.len() + 8)?;
        let result = Str::with_capacity(vm, this.len() + 1, this.encoding());
        codes.iter().for_each(|&code| result.append_bytes(vm, reading.encode(code, &mut [0; 4]).unwrap_or_default()));
        Ok(result)
    }

    #[method("succ!", alias = "next!")]
    fn succ_in_place(vm: &Vm, this: Unfrozen<Str>) -> Result<Str> {
        this.replace(vm, Self::succ(vm, *this)?);
        Ok(*this)
    }
}
