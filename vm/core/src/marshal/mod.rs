//! Marshal, in version 4.8 of the format.
//!
//! Nesting is limited only by the stack, and ends in SystemStackError as in CRuby.

mod reader;
mod writer;

use jacinth_runtime::{Builtin, Encoding, Keywords, Result, Str, Value, Vm, ruby_class};

const VERSION: [u8; 2] = [4, 8];

/// The state that core classes keep in hidden variables, with the names that it is stored under.
const EXCEPTION_STATE: [(&str, &str); 10] = [
    ("cause", "%cause"),
    ("receiver", "%receiver"),
    ("key", "%key"),
    ("name", "%name"),
    ("args", "%args"),
    ("errno", "%errno"),
    ("status", "%status"),
    ("signo", "%signo"),
    ("result", "%result"),
    ("@path", "%path"),
];
const STATUS_STATE: [(&str, &str); 2] = [("status", "%status"), ("pid", "%pid")];

pub(crate) fn define(vm: &Vm) {
    let module = vm.define_module("Marshal");
    module.define_constant(vm, "MAJOR_VERSION", i32::from(VERSION[0]));
    module.define_constant(vm, "MINOR_VERSION", i32::from(VERSION[1]));
    Functions::define(vm);
}

/// A number of at most 32 bits, in one to five bytes.
#[inline]
pub(crate) fn put_long(out: &mut Vec<u8>, number: i64) {
    match number {
        0 => out.push(0),
        1..123 => out.push(number as u8 + 5),
        -123..0 => out.push((number - 5) as u8),
        _ => {
            let len = (64 - (number ^ number >> 63).leading_zeros()).div_ceil(8).clamp(1, 4) as i8;
            out.push(if number < 0 { -len } else { len } as u8);
            out.extend(&number.to_le_bytes()[..len as usize]);
        }
    }
}

#[inline]
pub(crate) fn take_long(mut byte: impl FnMut() -> Result<u8>) -> Result<i64> {
    match i64::from(byte()? as i8) {
        first @ 5.. => Ok(first - 5),
        first @ ..=-5 => Ok(first + 5),
        len => {
            let sign = if len < 0 { -1 << (-8 * len) } else { 0 };
            (0..len.abs()).try_fold(sign, |number, index| Ok(number | i64::from(byte()?) << (8 * index)))
        }
    }
}

/// Whether `object` is of a core class that is written in Ruby, and may not be loaded yet.
fn is_of_class(vm: &Vm, object: Value, name: &str) -> bool {
    vm.class_of(object).lineage().any(|class| class.permanent_name().is_some_and(|own| *own == *name))
}

#[ruby_class("Marshal")]
impl Functions {
    #[method(module_function)]
    fn dump(vm: &Vm, object: Value, second: Option<Value>, third: Option<Value>) -> Result<Value> {
        let (target, depth) = if second.is_some_and(|depth| depth.as_fixnum().is_some()) && third.is_none() {
            (None, second)
        } else {
            (second, third)
        };
        let depth = depth.and_then(Value::non_nil).map_or(Ok(-1), |depth| vm.coerce(depth))?;
        if let Some(target) = target {
            if !vm.responds_to(target, "write", false)? {
                return Err(vm.type_error("instance of IO needed"));
            }
            vm.try_call(target, "binmode", &[])?;
        }
        let bytes = writer::dump(vm, object, depth)?;
        Str::check_len(vm, bytes.len())?;
        let text = Str::from_bytes(vm, &bytes, Encoding::BINARY).into();
        target.map_or(Ok(text), |target| vm.call(target, "write", &[text]).map(|_| target))
    }

    #[method(singleton, alias = "restore")]
    fn load(vm: &Vm, source: Value, visitor: Option<Value>, keywords: Keywords) -> Result<Value> {
        let [freezes] = keywords.only(vm, ["freeze"])?;
        let source = match vm.try_str(source)? {
            Some(text) => reader::Source::Text(text.dup(vm).bytes()),
            None if vm.responds_to(source, "getbyte", false)? && vm.responds_to(source, "read", false)? => {
                vm.try_call(source, "binmode", &[])?;
                reader::Source::Stream(source)
            }
            None => return Err(vm.error(Builtin::TypeError, "instance of IO needed")),
        };
        reader::load(vm, source, visitor.and_then(Value::non_nil), freezes.is_some_and(Value::is_truthy))
    }
}
