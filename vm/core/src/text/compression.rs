//! Checksums and whole-string compression, behind `require 'zlib'`.

use flate2::{Compression, bufread};
use jacinth_runtime::{Encoding, Result, Str, Value, Vm, ruby_class};
use std::io::{ErrorKind, Read};

/// `window_bits` picks the framing as zlib's own parameter does: negative for none, and from 16 up for gzip.
fn coder<'a>(bytes: &'a [u8], level: Option<Compression>, window_bits: i64) -> Box<dyn Read + 'a> {
    let is_gzip = (16..32).contains(&window_bits) || (window_bits >= 32 && bytes.starts_with(b"\x1f\x8b"));
    match level {
        Some(level) if window_bits < 0 => Box::new(bufread::DeflateEncoder::new(bytes, level)),
        Some(level) if is_gzip => Box::new(bufread::GzEncoder::new(bytes, level)),
        Some(level) => Box::new(bufread::ZlibEncoder::new(bytes, level)),
        None if window_bits < 0 => Box::new(bufread::DeflateDecoder::new(bytes)),
        None if is_gzip => Box::new(bufread::MultiGzDecoder::new(bytes)),
        None => Box::new(bufread::ZlibDecoder::new(bytes)),
    }
}

/// Gives the result, or else the Symbol `:truncated` or `:corrupt`.
fn run(vm: &Vm, text: Str, level: Option<Compression>, window_bits: i64) -> Result<Value> {
    let mut coder = coder(text.bytes(), level, window_bits);
    let (out, mut chunk) = (Str::with_capacity(vm, 0, Encoding::BINARY), vec![0; 32 << 10]);
    loop {
        match coder.read(&mut chunk) {
            Ok(0) => {
                // Only the boxed coder refers to the input, and the collector does not look there.
                std::hint::black_box(text);
                return Ok(out.into());
            }
            Ok(len) => Str::check_len(vm, out.len() + len).map(|()| out.append_bytes(vm, &chunk[..len]))?,
            Err(error) => {
                return Ok(vm
                    .symbol(if error.kind() == ErrorKind::UnexpectedEof { "truncated" } else { "corrupt" })
                    .into());
            }
        }
    }
}

#[ruby_class("Primitive")]
impl Compressing {
    #[method(hidden)]
    fn crc32(text: Str, start: i64) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(start as u32);
        hasher.update(text.bytes());
        hasher.finalize()
    }

    #[method(hidden)]
    fn adler32(text: Str, start: i64) -> u32 {
        let mut hasher = adler2::Adler32::from_checksum(start as u32);
        hasher.write_slice(text.bytes());
        hasher.checksum()
    }

    /// A negative `level` is the default.
    #[method(hidden)]
    fn deflate(vm: &Vm, text: Str, level: i64, window_bits: i64) -> Result<Value> {
        let level = u32::try_from(level.min(9)).map_or(Compression::default(), Compression::new);
        run(vm, text, Some(level), window_bits)
    }

    #[method(hidden)]
    fn inflate(vm: &Vm, text: Str, window_bits: i64) -> Result<Value> {
        run(vm, text, None, window_bits)
    }
}
