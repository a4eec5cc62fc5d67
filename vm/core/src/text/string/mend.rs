//! Mending and normalising text.

use super::{Builder, invalid_bytes};
use crate::text::transcode;
use jacinth_runtime::{Block, CodeRange, Encoding, Nilable, Result, Str, Symbol, Vm, ruby_class};
use unicode_normalization::UnicodeNormalization;

/// `text` with what `substitute` gives in the place of each broken sequence; the usual mark where that is `None`.
pub(crate) fn scrub(vm: &Vm, text: Str, mut substitute: impl FnMut(&[u8]) -> Result<Option<Str>>) -> Result<Str> {
    let (text, encoding) = (text.dup(vm), text.encoding());
    if text.code_range() != CodeRange::Broken {
        return Ok(text);
    }
    let mut buffer = [0; 4];
    let mark = if encoding.is_unicode() { encoding.encode(0xfffd, &mut buffer) } else { None };
    let mark = Str::from_bytes(vm, mark.unwrap_or(b"?"), encoding);
    let (mut out, mut rest) = (Builder::new(vm, text, text.len()), text.bytes());
    loop {
        let mut valid = 0;
        while let Some((_, len)) = encoding.decode(&rest[valid..]) {
            valid += len;
        }
        out.push(text, rest.split_off(..valid).unwrap_or_default())?;
        if rest.is_empty() {
            return Ok(out.finish());
        }
        let given = substitute(rest.split_off(..encoding.broken(rest).len).unwrap_or_default())?.unwrap_or(mark);
        if given.code_range() == CodeRange::Broken {
            return Err(vm.argument_error(format!("replacement must be valid byte sequence '{}'", given.text())));
        }
        text.compatible_encoding(vm, given)?;
        out.push_str(given)?;
    }
}

#[ruby_class("String")]
impl Mending {
    #[method]
    fn scrub(vm: &Vm, this: Str, replacement: Option<Nilable<Str>>, block: Block) -> Result<Str> {
        let (replacement, encoding) = (replacement.and_then(|given| given.0), this.encoding());
        if replacement.is_some() && block.is_some() {
            return Err(vm.argument_error("both of block and replacement given"));
        }
        scrub(vm, this, |bytes| match block {
            Some(block) => vm.coerce(vm.call_block(block, &[Str::from_bytes(vm, bytes, encoding).into()])?).map(Some),
            None => Ok(replacement),
        })
    }

    #[method("scrub!")]
    fn scrub_in_place(vm: &Vm, this: Str, replacement: Option<Nilable<Str>>, block: Block) -> Result<Str> {
        if this.code_range() == CodeRange::Broken {
            vm.check_frozen(this)?;
            this.replace(vm, Self::scrub(vm, this, replacement, block)?);
        }
        Ok(this)
    }

    #[method]
    fn unicode_normalize(vm: &Vm, this: Str, form: Option<Symbol>) -> Result<Str> {
        let encoding = this.encoding();
        if !encoding.is_unicode() && encoding != Encoding::US_ASCII {
            let message = format!("Unicode Normalization not appropriate for {}", encoding.name());
            return Err(vm.error_at("Encoding::CompatibilityError", message));
        }
        let text =
            std::str::from_utf8(transcode(vm, this, Encoding::UTF_8)?.bytes()).map_err(|_| invalid_bytes(vm, this))?;
        let normal: String = match form.map_or("nfc".into(), |form| form.text(vm)).as_ref() {
            "nfc" => text.nfc().collect(),
            "nfd" => text.nfd().collect(),
            "nfkc" => text.nfkc().collect(),
            "nfkd" => text.nfkd().collect(),
            other => return Err(vm.argument_error(format!("Invalid normalization form {other}."))),
        };
        Str::check_len(vm, normal.len())?;
        transcode(vm, Str::new(vm, &normal), encoding)
    }
}
