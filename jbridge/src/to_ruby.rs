//! Making Ruby values of the records that Java has written.

use crate::channel::{Java, Reader};
use crate::protocol::*;
use jacinth_runtime::{Array, Builtin, CodeRange, Encoding, Foreign, Module, Result, Str, Value, Vm};
use num_bigint::BigInt;

/// A lone surrogate becomes the three bytes that it would have in UTF-8, so that it can go back as it came.
fn string(vm: &Vm, units: &[u16]) -> Str {
    if units.iter().fold(0, |all, unit| all | unit) < 0x80 {
        let text = Str::with_capacity(vm, units.len(), Encoding::UTF_8);
        text.resize(vm, units.len());
        text.modify(vm).iter_mut().zip(units).for_each(|(byte, &unit)| *byte = unit as u8);
        text.set_code_range(CodeRange::Ascii);
        return text;
    }
    let mut bytes = smallvec::SmallVec::<u8, 256>::new();
    for letter in char::decode_utf16(units.iter().copied()) {
        match letter.map_err(|lone| lone.unpaired_surrogate()) {
            Ok(letter) if letter.is_ascii() => bytes.push(letter as u8),
            Ok(letter) => bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes()),
            Err(lone) => bytes.extend([0xed, 0x80 | (lone >> 6) as u8 & 0x3f, 0x80 | lone as u8 & 0x3f]),
        }
    }
    Str::from_bytes(vm, &bytes, Encoding::UTF_8)
}

impl Java<'_> {
    /// This crosses if it meets a new class, after detaching the reader.
    #[inline(always)]
    pub fn read(self, reader: &mut Reader) -> Result<Value> {
        let (vm, header) = (self.vm, reader.word());
        let (tag, number) = (header & 0xffff_ffff, header >> 32);
        Ok(match tag {
            NULL => Value::NIL,
            OBJECT => {
                let word = reader.word();
                match self.bridge().mirrors.stateless(number) {
                    Some(class) => self.new_proxy(class, word).into(),
                    None => self.find_proxy(reader, number, word)?.into(),
                }
            }
            PEER => {
                self.await_collection();
                let (object, handle) = (self.bridge().peers.get(number), reader.word());
                if let Some(instance) = object.as_foreign().filter(|_| handle != 0) {
                    instance.handle().set(handle);
                    self.bridge().proxies.add(instance);
                }
                object
            }
            UTF_16 => string(vm, reader.slice(number as usize)).into(),
            _ if tag == u64::from(b'J') => vm.integer(reader.word() as i64),
            _ => return self.read_other(reader, tag, number),
        })
    }

    /// The word holds the handle, and above it an array's length.
    #[inline]
    fn new_proxy(self, class: Module, word: u64) -> Foreign {
        let proxy = Foreign::new(self.vm, class, word & 0xffff_ffff);
        proxy.extra().set(word >> 32);
        self.bridge().proxies.add(proxy);
        proxy
    }

    /// For a class that is new, or whose objects may have Ruby state.
    #[cold]
    fn find_proxy(self, reader: &mut Reader, number: u64, word: u64) -> Result<Foreign> {
        reader.detach();
        let (mirrors, class) = (&self.bridge().mirrors, self.type_numbered(number)?);
        let proxy = self.new_proxy(self.mirror(&class)?, word);
        if mirrors.stateless(number).is_some() { Ok(proxy) } else { self.canonical(proxy, mirrors.is_stateful(&class)) }
    }

    #[inline(never)]
    fn read_other(self, reader: &mut Reader, tag: u64, number: u64) -> Result<Value> {
        let (vm, count) = (self.vm, number as usize);
        Ok(match tag {
            FACET => {
                self.await_collection();
                let (object, class) = (self.bridge().peers.get(number), reader.word());
                if object.is_exactly(Builtin::Proc) {
                    reader.detach();
                    self.give_interface_methods(object, &*self.type_numbered(class)?)?;
                }
                object
            }
            RETHROWN => self.outbound().take(),
            EXHAUSTED => vm.symbol("%finished").into(),
            BYTES => Str::from_bytes(vm, reader.slice(count), Encoding::BINARY).into(),
            BIG_INTEGER => vm.big_integer(BigInt::from_signed_bytes_be(reader.slice(count))),
            ARRAY => self.read_array(reader, count)?.into(),
            _ if tag == u64::from(b'Z') => (reader.word() != 0).into(),
            _ => vm.float(f64::from_bits(reader.word())),
        })
    }

    fn read_array(self, reader: &mut Reader, count: usize) -> Result<Array> {
        let (vm, array) = (self.vm, Array::with_capacity(self.vm, count));
        macro_rules! fill {
            ($kind:ty, $convert:expr) => {
                reader.slice::<$kind>(count).iter().for_each(|&element| array.push(vm, vm.value($convert(element))))
            };
        }
        match reader.word() as u8 {
            b'Z' => fill!(u8, |byte| byte != 0),
            b'B' => fill!(i8, i32::from),
            b'C' => fill!(u16, i32::from),
            b'S' => fill!(i16, i32::from),
            b'I' => fill!(i32, i64::from),
            b'J' => fill!(i64, std::convert::identity),
            b'F' => fill!(f32, f64::from),
            b'D' => fill!(f64, std::convert::identity),
            _ => (0..count).try_for_each(|_| self.read(reader).map(|element| array.push(vm, element)))?,
        }
        Ok(array)
    }

    /// The Ruby value of a proxy for a box, a String or a BigInteger.
    pub fn unwrap(self, proxy: Foreign) -> Result<Value> {
        let mut request = self.request();
        self.write_proxy(&mut request, proxy)?;
        self.read(&mut self.exchange(CONVERT, request)?)
    }
}
