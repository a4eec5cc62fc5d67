//! The parser and generator behind `require 'json'`.

mod generate;
mod parse;
mod state;

use jacinth_runtime::{Result, Unwind, Vm};
pub(crate) use {parse::define as define_parser, parse::read, state::define as define_generator};

/// The limit that `max_nesting: false` leaves.
const DEEPEST: usize = 10_000;

/// A `limit` of zero is none.
#[inline]
fn check_depth(vm: &Vm, depth: usize, limit: usize, message: impl Fn() -> String) -> Result<()> {
    if depth > if limit == 0 { DEEPEST } else { limit } { Err(too_deep(vm, message())) } else { vm.check_stack() }
}

#[cold]
fn too_deep(vm: &Vm, message: String) -> Unwind {
    let loaded = jacinth_core::objects::require(vm, "json".as_ref());
    loaded.map_or_else(|unwind| unwind, |_| vm.error_at("JSON::NestingError", message))
}

/// How many bytes at the start of `bytes` stand for themselves in a JSON string.
#[inline(always)]
fn plain_len(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        // Flipping one bit puts the quotation mark next to the control characters.
        let word = u64::from_le_bytes(word);
        let controls = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
        let backslashes = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let found = (controls | backslashes) & !word & (ONES * 0x80);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}

#[test]
fn plain_len_stops_at_exactly_the_special_bytes() {
    for (byte, filler) in (0..=255).flat_map(|byte| [b' ', b'#', b']', 0xff].map(|filler| (byte, filler))) {
        for at in 0..19 {
            let mut bytes = [filler; 19];
            bytes[at] = byte;
            assert_eq!(plain_len(&bytes), if byte < b' ' || b"\"\\".contains(&byte) { at } else { 19 });
        }
    }
}
