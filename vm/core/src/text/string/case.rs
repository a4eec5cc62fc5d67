//! Changing and ignoring case.

use super::update;
use jacinth_runtime::{Builtin, CodeRange, Encoding, Rest, Result, Str, Unfrozen, Value, Vm, ruby_class};
use std::cmp::Ordering;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Up,
    Down,
    Capitalize,
    Swap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rules {
    Unicode,
    Ascii,
    Turkic,
    Fold,
}

#[inline]
fn rules(vm: &Vm, change: Change, options: Rest<'_>) -> Result<Rules> {
    let name =
        |index| options.get(index).map(|option: &Value| option.as_symbol().map_or(&b"?"[..], |name| name.bytes(vm)));
    match (name(0), name(1), name(2)) {
        (None, ..) | (Some(b"lithuanian"), None, _) => Ok(Rules::Unicode),
        (Some(b"ascii"), None, _) => Ok(Rules::Ascii),
        (Some(b"turkic"), None | Some(b"lithuanian"), None) | (Some(b"lithuanian"), Some(b"turkic"), None) => {
            Ok(Rules::Turkic)
        }
        (Some(b"fold"), None, _) if change == Change::Down => Ok(Rules::Fold),
        (Some(b"fold"), None, _) => Err(vm.argument_error("option :fold only allowed for downcasing")),
        _ => Err(vm.argument_error(format!("invalid option: {}", vm.to_s(options[options.len() - 1])?.text()))),
    }
}

fn map_char(character: char, is_up: bool, is_title: bool, rules: Rules, mut put: impl FnMut(char)) {
    match (character, rules) {
        (_, Rules::Ascii) => put(if is_up { character.to_ascii_uppercase() } else { character.to_ascii_lowercase() }),
        ('i', Rules::Turkic) if is_up => put('İ'),
        ('I', Rules::Turkic) if !is_up => put('ı'),
        ('İ', Rules::Turkic) if !is_up => put('i'),
        (_, Rules::Fold) if character != 'ı' => {
            character.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase).for_each(put)
        }
        // These digraphs come in threes: upper, title and lower case.
        ('Ǆ'..='ǌ', _) if is_title => put(['ǅ', 'ǈ', 'ǋ'][(character as usize - 'Ǆ' as usize) / 3]),
        ('Ǳ'..='ǳ', _) if is_title => put('ǲ'),
        _ if is_title => {
            let mut upper = character.to_uppercase();
            upper.next().into_iter().chain(upper.flat_map(char::to_lowercase)).for_each(put);
        }
        _ if is_up => character.to_uppercase().for_each(put),
        _ => character.to_lowercase().for_each(put),
    }
}

#[inline]
fn convert(vm: &Vm, text: Str, change: Change, options: Rest<'_>) -> Result<Str> {
    let (rules, encoding) = (rules(vm, change, options)?, text.encoding());
    let is_latin = encoding == Encoding::ISO_8859_1;
    let is_bytewise = (text.is_ascii() && rules != Rules::Turkic)
        || (encoding.is_single_byte() && !is_latin)
        || (rules == Rules::Ascii && encoding == Encoding::UTF_8);
    if !is_bytewise {
        return convert_chars(vm, text, change, if encoding.is_unicode() || is_latin { rules } else { Rules::Ascii });
    }
    let result = Str::from_bytes(vm, text.bytes(), encoding);
    let bytes = result.modify(vm);
    match change {
        Change::Up => bytes.make_ascii_uppercase(),
        Change::Down | Change::Capitalize => bytes.make_ascii_lowercase(),
        Change::Swap => bytes.iter_mut().for_each(|byte| *byte ^= u8::from(byte.is_ascii_alphabetic()) << 5),
    }
    bytes.first_mut().filter(|_| change == Change::Capitalize).into_iter().for_each(u8::make_ascii_uppercase);
    result.set_code_range(text.code_range());
    Ok(result)
}

fn convert_chars(vm: &Vm, text: Str, change: Change, rules: Rules) -> Result<Str> {
    if text.code_range() == CodeRange::Broken {
        return Err(vm.argument_error("input string invalid"));
    }
    Str::check_len(vm, text.len() * 3)?;
    let (encoding, out) = (text.encoding(), Str::with_capacity(vm, text.len(), text.encoding()));
    for bytes in encoding.chars(text.bytes()) {
        if let (&[byte @ ..0x80], Change::Up | Change::Down, false) = (bytes, change, rules == Rules::Turkic) {
            out.append_bytes(
                vm,
                &[if change == Change::Up { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() }],
            );
            continue;
        }
        let character = encoding.decode(bytes).and_then(|(code, _)| char::from_u32(code));
        let Some(character) = character.filter(|character| rules != Rules::Ascii || character.is_ascii()) else {
            out.append_bytes(vm, bytes);
            continue;
        };
        let is_title = change == Change::Capitalize && out.is_empty();
        let is_up = is_title || change == Change::Up || (change == Change::Swap && character.is_lowercase());
        map_char(character, is_up, is_title, rules, |mapped| {
            out.append_bytes(vm, encoding.encode(mapped.into(), &mut [0; 4]).unwrap_or(bytes));
        });
    }
    Ok(out)
}

/// `other`, if it is a string that can be compared with `text`.
fn comparable(vm: &Vm, text: Str, other: Value) -> Result<Option<Str>> {
    let Some(other) = vm.try_str(other)? else { return Ok(None) };
    text.compatible_encoding(vm, other)
        .map(|_| Some(other))
        .or_else(|unwind| vm.rescue(unwind, Builtin::EncodingError).map(|_| None))
}

macro_rules! changes {
    ($($name:ident, $in_place:ident, $bang:literal => $change:ident;)* { $($rest:tt)* }) => {
        #[ruby_class("String")]
        impl Case {
            $(
                #[method]
                fn $name(vm: &Vm, this: Str, options: Rest<'_>) -> Result<Str> {
                    convert(vm, this, Change::$change, options)
                }

                #[method($bang)]
                fn $in_place(vm: &Vm, this: Unfrozen<Str>, options: Rest<'_>) -> Result<Option<Str>> {
                    Ok(update(vm, this, convert(vm, *this, Change::$change, options)?))
                }
            )*
            $($rest)*
        }
    };
}

changes! {
    upcase, upcase_in_place, "upcase!" => Up;
    downcase, downcase_in_place, "downcase!" => Down;
    capitalize, capitalize_in_place, "capitalize!" => Capitalize;
    swapcase, swapcase_in_place, "swapcase!" => Swap;
    {
        #[method]
        fn casecmp(vm: &Vm, this: Str, other: Value) -> Result<Option<Ordering>> {
            let lower = |text: Str| text.bytes().iter().map(u8::to_ascii_lowercase);
            Ok(comparable(vm, this, other)?.map(|other| lower(this).cmp(lower(other))))
        }

        #[method("casecmp?")]
        fn equals_folded(vm: &Vm, this: Str, other: Value) -> Result<Option<bool>> {
            let Some(other) = comparable(vm, this, other)? else { return Ok(None) };
            if this.is_ascii() && other.is_ascii() {
                return Ok(Some(this.bytes().eq_ignore_ascii_case(other.bytes())));
            }
            let fold = |text| convert(vm, text, Change::Down, &[vm.symbol("fold").into()]);
            Ok(Some(fold(this)?.equals(fold(other)?)))
        }
    }
}
