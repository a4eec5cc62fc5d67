//! Converting Ruby values for Java's types. This may run Ruby code, and cross.

use crate::channel::{Java, Request};
use crate::overload::{Category, LIST_TYPES};
use crate::protocol::*;
use crate::types::{Primitive, Sort, Type};
use jacinth_runtime::{Array, Builtin, Encoding, Foreign, Integer, Kind, Module, Result, Str, Unwind, Value, Vm};

pub fn category(class: Module) -> Category {
    let of = |class: Module| {
        Some(match &*class.name()? {
            "Hash" => Category::Hash,
            "Set" => Category::Set,
            "Time" | "Date" => Category::Time,
            "Rational" | "BigDecimal" => Category::Number,
            "Thread" => Category::Thread,
            "Module" => Category::Module,
            "IO" | "StringIO" | "Tempfile" => Category::Stream,
            "Dir" | "Pathname" => Category::Path,
            _ => return None,
        })
    };
    class.lineage().find_map(of).unwrap_or(Category::Plain)
}

fn keyword(primitive: Primitive) -> String {
    format!("{primitive:?}").to_lowercase()
}

#[cold]
fn mismatch(vm: &Vm, value: Value, target: &str) -> Unwind {
    vm.type_error(format!("cannot convert {} to {target}", vm.describe_type(value)))
}

#[cold]
fn overflow(vm: &Vm, value: Value, primitive: Primitive) -> Unwind {
    let refuse = |shown| vm.range_error(format!("{shown} is out of range for {}", keyword(primitive)));
    vm.inspect(value).map_or_else(std::convert::identity, refuse)
}

/// UTF-8 in which a lone surrogate may appear as three bytes, as strings from Java have it.
fn decode_with_surrogates(mut bytes: &[u8]) -> Option<Vec<u16>> {
    let mut units = Vec::with_capacity(bytes.len());
    while let Some(chunk) = bytes.utf8_chunks().next() {
        units.extend(chunk.valid().encode_utf16());
        bytes = match &bytes[chunk.valid().len()..] {
            [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, rest @ ..] => {
                units.push(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f));
                rest
            }
            [] => &[],
            _ => return None,
        };
    }
    Some(units)
}

impl Java<'_> {
    /// The word for a primitive. A float's is that of the same value as a double.
    #[inline]
    pub fn to_primitive(self, value: Value, primitive: Primitive) -> Result<u64> {
        match (value.as_fixnum(), primitive.range()) {
            (Some(number), Some(range)) if range.contains(&number) => Ok(number as u64),
            _ => self.coerce_to_primitive(value, primitive),
        }
    }

    fn coerce_to_primitive(self, value: Value, primitive: Primitive) -> Result<u64> {
        let vm = self.vm;
        let out_of_range = || overflow(vm, value, primitive);
        if let Some(proxy) = value.as_foreign()
            && matches!(self.type_of_proxy(value)?.sort, Sort::Box(_))
        {
            return self.to_primitive(self.unwrap(proxy)?, primitive);
        }
        if primitive == Primitive::Boolean {
            let is_boolean = value == Value::TRUE || !value.is_truthy();
            return if is_boolean { Ok(value.is_truthy().into()) } else { Err(mismatch(vm, value, "boolean")) };
        }
        let real = match (value.as_integer(), value.as_float(), value.as_str(), primitive.range()) {
            (Some(integer), .., Some(range)) => {
                return integer
                    .to_i64()
                    .filter(|number| range.contains(number))
                    .map(|number| number as u64)
                    .ok_or_else(out_of_range);
            }
            (Some(integer), ..) => Some(integer.to_f64()).filter(|real| real.is_finite()).ok_or_else(out_of_range)?,
            (_, Some(real), ..) => real,
            (_, _, Some(text), _) if primitive == Primitive::Char => {
                let (is_binary, text) = (text.encoding() == Encoding::BINARY, self.to_unicode(text)?);
                let units = if is_binary {
                    Some(text.bytes().iter().map(|&byte| byte.into()).collect())
                } else {
                    decode_with_surrogates(text.bytes())
                };
                return if let Some(&[unit]) = units.as_deref() { Ok(unit.into()) } else { Err(out_of_range()) };
            }
            _ if category(vm.class_of(value)) == Category::Number => vm.coerce(vm.call(value, "to_f", &[])?)?,
            _ => return Err(mismatch(vm, value, &keyword(primitive))),
        };
        match primitive.range() {
            Some(range) if real.trunc() >= *range.start() as f64 && real < *range.end() as f64 + 1.0 => {
                Ok(real as i64 as u64)
            }
            None if primitive == Primitive::Double || (real as f32).is_finite() || !real.is_finite() => {
                Ok(real.to_bits())
            }
            _ => Err(out_of_range()),
        }
    }

    /// The string in UTF-8, unless its bytes are Latin-1 as they stand.
    fn to_unicode(self, text: Str) -> Result<Str> {
        if text.is_ascii() || matches!(text.encoding(), Encoding::UTF_8 | Encoding::BINARY) {
            return Ok(text);
        }
        self.vm.coerce(self.vm.call(text, "encode", &[self.vm.value("UTF-8")])?)
    }

    #[inline]
    pub fn write_string(self, request: &mut Request, text: Str) -> Result<()> {
        if text.is_ascii() {
            request.bytes(LATIN_1, text.bytes());
            return Ok(());
        }
        let text = self.to_unicode(text)?;
        if text.encoding() == Encoding::BINARY {
            request.bytes(LATIN_1, text.bytes());
        } else if text.code_range() != jacinth_runtime::CodeRange::Broken {
            request.bytes(UTF_8, text.bytes());
        } else {
            let units = decode_with_surrogates(text.bytes());
            let units = units.ok_or_else(|| {
                self.vm.error(Builtin::EncodingError, "invalid byte sequence in UTF-8, in a String for Java")
            })?;
            request.header(UTF_16, units.len() as u64);
            request.raw(&units.iter().flat_map(|unit| unit.to_ne_bytes()).collect::<Vec<_>>());
        }
        Ok(())
    }

    pub fn write_proxy(self, request: &mut Request, proxy: Foreign) -> Result<()> {
        if proxy.handle().get() == 0 {
            let class = self.vm.class_name_of(proxy.into());
            return Err(self.vm.runtime_error(format!(
                "the Java part of this {class} does not exist yet; call super in initialize first"
            )));
        }
        request.kept.get_or_insert_with(|| Array::new(self.vm)).push(self.vm, proxy);
        request.header(OBJECT, proxy.handle().get());
        Ok(())
    }

    /// Writes a new array of `count` values.
    pub fn write_array(
        self,
        request: &mut Request,
        component: &Type,
        count: usize,
        values: &mut dyn Iterator<Item = Value>,
    ) -> Result<()> {
        self.vm.check_stack()?;
        request.header(ARRAY, count as u64);
        request.words.push(component.number.into());
        let mut values = values.chain(std::iter::repeat(Value::NIL)).take(count);
        let Sort::Primitive(primitive) = component.sort else {
            return values.try_for_each(|value| self.write(request, value, component, 0));
        };
        let mut bytes = Vec::with_capacity(count * primitive.width());
        for value in values {
            let word = self.to_primitive(value, primitive)?;
            let word =
                if primitive == Primitive::Float { (f64::from_bits(word) as f32).to_bits().into() } else { word };
            bytes.extend_from_slice(&word.to_le_bytes()[..primitive.width()]);
        }
        request.raw(&bytes);
        Ok(())
    }

    /// Writes the record of a value for a reference type. `element` is as in [`crate::types::Parameter`].
    pub fn write(self, request: &mut Request, value: Value, target: &Type, element: u32) -> Result<()> {
        let (vm, sort) = (self.vm, target.sort);
        let is_numeric = sort.is_general() || sort == Sort::Number;
        let takes_text = sort.is_general() || matches!(sort, Sort::String | Sort::CharSequence);
        let primitive = match (value.kind(), sort.primitive()) {
            (Kind::String, _) if takes_text => return self.write_string(request, vm.coerce(value)?),
            (Kind::Nil, _) => {
                request.header(NULL, 0);
                return Ok(());
            }
            (Kind::Fixnum, _) if is_numeric => Primitive::Long,
            (Kind::Flonum | Kind::Float, _) if is_numeric => Primitive::Double,
            (Kind::True | Kind::False, _) if sort.is_general() => Primitive::Boolean,
            (Kind::Foreign, _) if sort == Sort::Object || self.type_of_proxy(value)?.is_subtype_of(target) => {
                self.record_frames(value)?;
                return self.write_proxy(request, vm.coerce(value)?);
            }
            (_, Some(primitive)) => primitive,
            (Kind::Fixnum | Kind::Bignum, _) if is_numeric || sort == Sort::BigInteger => {
                let integer: Integer = vm.coerce(value)?;
                if sort == Sort::BigInteger || integer.to_i64().is_none() {
                    request.bytes(BIG_INTEGER, &integer.to_big().to_signed_bytes_be());
                    return Ok(());
                }
                Primitive::Long
            }
            (Kind::Symbol, _) if matches!(sort, Sort::String | Sort::CharSequence) => {
                return self.write_string(request, vm.to_s(value)?);
            }
            _ => return self.write_object(request, value, target, element),
        };
        let word = self.to_primitive(value, primitive)?;
        request.words.extend([primitive as u64, word]);
        Ok(())
    }

    fn write_object(self, request: &mut Request, value: Value, target: &Type, element: u32) -> Result<()> {
        let (vm, is_object) = (self.vm, target.sort == Sort::Object);
        let form = match (value.kind(), value.as_array(), &target.component) {
            (_, Some(array), Some(component)) => {
                return self.write_array(request, component, array.len(), &mut array.iter());
            }
            (Kind::Array, ..) if is_object || LIST_TYPES.contains(&&*target.name) => Some(AS_LIST),
            (Kind::Symbol, ..) if target.sort.is_general() => Some(AS_OBJECT),
            (Kind::Proc, ..) if target.is_interface() && value.is_exactly(Builtin::Proc) => {
                Some(self.block_form(target)?)
            }
            (Kind::Object | Kind::Data | Kind::Module | Kind::Hash | Kind::Proc, ..) => {
                let (category, own_form) = self.own_form(vm.class_of(value))?;
                let (preferred, remote) = category.counterparts();
                let is_counterpart = preferred.iter().chain(remote).any(|&name| name == target.name);
                match category {
                    Category::Hash if is_object || is_counterpart => Some(AS_MAP),
                    Category::Set if is_object || is_counterpart => Some(AS_SET),
                    _ if is_counterpart || is_object && matches!(category, Category::Time | Category::Number) => {
                        let converted =
                            vm.call(vm.module_at("Java"), "__counterpart", &[value, vm.value(&*target.name)])?;
                        if !converted.is_nil() {
                            return self.write(request, converted, target, element);
                        }
                        is_object.then_some(own_form)
                    }
                    _ if is_object => Some(own_form),
                    _ if target.is_interface() => {
                        let form = self.form_as(vm.class_of(value), target, category.is_duck())?;
                        if form.is_some_and(|form| form != own_form && form != AS_OBJECT) {
                            self.note_pose(value, target)?;
                        }
                        form
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        let form = form.ok_or_else(|| mismatch(vm, value, &target.display()))?;
        self.bridge().peers.write(request, value, form, if form < FIRST_FACET { element } else { 0 });
        Ok(())
    }
}
