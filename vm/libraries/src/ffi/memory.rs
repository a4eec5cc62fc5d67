//! Memory outside the heap: `FFI::AbstractMemory`, and what its subclasses are made from.

use super::scalar::Scalar;
use crate::support::binary;
use jacinth_runtime::{
    Allocator, Array, Builtin, Data, Extension, MethodBody, Module, Nilable, Result, Str, Trace, Tracer, Value,
    Visibility, Vm, ruby_class,
};
use std::cell::Cell;
use std::ffi::CStr;
use std::rc::Rc;

/// The size of memory whose size is not known.
const UNBOUNDED: usize = i64::MAX as usize;

#[derive(Default)]
pub(super) struct Memory {
    pub address: Cell<usize>,
    size: Cell<usize>,
    type_size: Cell<usize>,
    is_swapped: Cell<bool>,
    /// Whether the memory is freed with this object.
    is_owned: Cell<bool>,
    /// What this is a part of.
    whole: Cell<Option<Data<Memory>>>,
}

type Handle = Data<Memory>;

impl Trace for Memory {
    const NAME: &'static str = "FFI::AbstractMemory";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        self.whole.get().into_iter().for_each(|whole| tracer.mark(whole));
    }

    fn outside_bytes(&self) -> usize {
        if self.is_owned.get() { self.size.get() } else { 0 }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.is_owned.get() {
            self.free();
        }
    }
}

/// `FFI::Pointer`, which is wanted for every pointer that C gives.
#[derive(Default)]
struct PointerClass(Cell<Option<Module>>);

impl Extension for PointerClass {}

pub(super) fn pointer(vm: &Vm, address: usize) -> Handle {
    let class = vm.extension::<PointerClass>().0.get().expect("the class is defined with the library");
    let memory = Memory::default();
    memory.set(address, UNBOUNDED, 1);
    Data::new(vm, class, memory)
}

/// Zeroed memory that is freed when it is collected.
pub(super) fn allocate(vm: &Vm, class: Module, type_size: usize, count: usize) -> Result<Handle> {
    // SAFETY: any sizes will do.
    let address = unsafe { libc::calloc(type_size.max(1), count.max(1)) }.expose_provenance();
    if address == 0 {
        return Err(
            vm.error(Builtin::NoMemoryError, format!("Failed to allocate memory size={type_size}*{count} bytes"))
        );
    }
    let memory = Memory::default();
    memory.set(address, type_size * count, type_size);
    memory.is_owned.set(true);
    Ok(Data::new(vm, class, memory))
}

impl Memory {
    fn set(&self, address: usize, size: usize, type_size: usize) {
        self.address.set(address);
        self.size.set(size);
        self.type_size.set(type_size);
    }

    fn free(&self) {
        self.is_owned.set(false);
        // SAFETY: the address is from `calloc`, or the program has said that it is, and it is forgotten here.
        unsafe { libc::free(std::ptr::with_exposed_provenance_mut(self.address.take())) }
    }

    #[inline(always)]
    fn check_bounds(&self, vm: &Vm, offset: i64, len: i64) -> Result<()> {
        match offset.checked_add(len) {
            Some(end) if (offset | len) >= 0 && end as usize <= self.size.get() => Ok(()),
            _ => Err(vm.index_error(format!("Memory access offset={offset} size={len} is out of bounds"))),
        }
    }

    #[inline(always)]
    pub fn bytes<'a>(&self, vm: &Vm, offset: i64, len: i64, verb: &str) -> Result<&'a mut [u8]> {
        let address = self.address.get();
        if address == 0 || self.whole.get().is_some_and(|whole| whole.address.get() == 0) {
            let message = format!("invalid memory {verb} at address={:#018x}", 0);
            return if len == 0 { Ok(&mut []) } else { Err(vm.error_at("FFI::NullPointerError", message)) };
        }
        self.check_bounds(vm, offset, len)?;
        let start = std::ptr::with_exposed_provenance_mut(address.wrapping_add(offset as usize));
        // SAFETY: the range is within the memory, as far as its size is known.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, len as usize) })
    }

    #[inline(always)]
    fn get(&self, vm: &Vm, scalar: Scalar, offset: i64) -> Result<Value> {
        let word = match *self.bytes(vm, offset, scalar.size() as i64, "read")? {
            [only] => only.into(),
            [low, high] => u16::from_ne_bytes([low, high]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            ref all => all.try_into().map_or(0, u64::from_ne_bytes),
        };
        Ok(scalar.decode(vm, self.ordered(scalar, word)))
    }

    #[inline(always)]
    fn put(&self, vm: &Vm, scalar: Scalar, offset: i64, value: Value) -> Result<()> {
        let word = match scalar {
            Scalar::Pointer if value.as_integer().is_some() => Scalar::U64.encode(vm, value)?,
            // The String would not be kept alive.
            Scalar::Pointer | Scalar::Text if value.as_str().is_some() => {
                return Err(vm.argument_error("value is not a pointer"));
            }
            _ => scalar.encode(vm, value)?,
        };
        let (word, target) =
            (self.ordered(scalar, word).to_le_bytes(), self.bytes(vm, offset, scalar.size() as i64, "write")?);
        match target.len() {
            4 => target.copy_from_slice(&word[..4]),
            8 => target.copy_from_slice(&word),
            len => target.copy_from_slice(&word[..len]),
        }
        Ok(())
    }

    #[inline(always)]
    fn ordered(&self, scalar: Scalar, word: u64) -> u64 {
        if self.is_swapped.get() { word.swap_bytes() >> (64 - 8 * scalar.size()) } else { word }
    }

    fn get_array(&self, vm: &Vm, scalar: Scalar, offset: i64, count: i64) -> Result<Value> {
        let size = scalar.size() as i64;
        self.bytes(vm, offset, count.saturating_mul(size), "read")?;
        Array::check_len(vm, count as usize)?;
        Array::try_collect(vm, (0..count).map(|index| self.get(vm, scalar, offset + index * size))).map(Value::from)
    }

    fn put_array(&self, vm: &Vm, scalar: Scalar, offset: i64, values: Array) -> Result<()> {
        self.bytes(vm, offset, (values.len() * scalar.size()) as i64, "write")?;
        values
            .iter()
            .zip((offset..).step_by(scalar.size()))
            .try_for_each(|(value, offset)| self.put(vm, scalar, offset, value))
    }
}

/// Takes the type, the offset and any last argument.
type Access = fn(&Vm, Handle, Scalar, i64, Value) -> Result<Value>;

/// The prefix of the method that takes an offset, that of the one that does not, and how many other arguments there are.
const ACCESSES: [(&str, &str, usize, Access); 4] = [
    ("get", "read", 0, |vm, this, scalar, offset, _| this.get(vm, scalar, offset)),
    ("put", "write", 1, |vm, this, scalar, offset, value| this.put(vm, scalar, offset, value).map(|()| this.into())),
    ("get_array_of", "read_array_of", 1, |vm, this, scalar, offset, count| {
        this.get_array(vm, scalar, offset, vm.coerce(count)?)
    }),
    ("put_array_of", "write_array_of", 1, |vm, this, scalar, offset, values| {
        this.put_array(vm, scalar, offset, vm.coerce(values)?).map(|()| this.into())
    }),
];

const NAMES: [(Scalar, &str); 11] = [
    (Scalar::I8, "int8 char"),
    (Scalar::U8, "uint8 uchar"),
    (Scalar::I16, "int16 short"),
    (Scalar::U16, "uint16 ushort"),
    (Scalar::I32, "int32 int"),
    (Scalar::U32, "uint32 uint"),
    (Scalar::I64, "int64 long long_long"),
    (Scalar::U64, "uint64 ulong ulong_long"),
    (Scalar::F32, "float32 float"),
    (Scalar::F64, "float64 double"),
    (Scalar::Pointer, "pointer"),
];

fn define_access(vm: &Vm, class: Module, name: &str, scalar: Scalar, offsets: usize, others: usize, access: Access) {
    let arity = offsets + others;
    let function = Rc::new(move |vm: &Vm, _, this, args: &jacinth_runtime::Args<'_>| {
        let values = args.values();
        vm.check_arity(values.len(), arity, arity)?;
        let offset = if offsets == 1 { vm.coerce(values[0])? } else { 0 };
        access(vm, vm.coerce(this)?, scalar, offset, values.last().copied().into())
    });
    class.add_method(
        vm,
        vm.intern(name),
        Visibility::Public,
        MethodBody::Closure { function, state: Value::NIL, arity: arity as i64 },
    );
}

pub(super) fn define(vm: &Vm) {
    let class = vm.define_class("FFI::AbstractMemory", Builtin::Object);
    class.set_allocator(Allocator::Native(|vm, class| Ok(Data::new(vm, class, Memory::default()).into())));
    vm.extension::<PointerClass>().0.set(Some(vm.pin(vm.define_class("FFI::Pointer", class))));
    for (scalar, name) in NAMES.into_iter().flat_map(|(scalar, names)| names.split(' ').map(move |name| (scalar, name)))
    {
        for (with_offset, without, others, access) in ACCESSES {
            define_access(vm, class, &format!("{with_offset}_{name}"), scalar, 1, others, access);
            define_access(vm, class, &format!("{without}_{name}"), scalar, 0, others, access);
        }
    }
    Methods::define(vm);
    Making::define(vm);
}

#[ruby_class("FFI::AbstractMemory")]
impl Methods {
    #[method(alias = "to_i")]
    fn address(this: Handle) -> usize {
        this.address.get()
    }

    #[method(alias = "total")]
    fn size(this: Handle) -> usize {
        this.size.get()
    }

    #[method]
    fn type_size(this: Handle) -> usize {
        this.type_size.get()
    }

    #[method]
    fn clear(vm: &Vm, this: Handle) -> Result<Handle> {
        if this.size.get() == UNBOUNDED {
            return Err(vm.index_error("cannot clear memory whose size is not known"));
        }
        this.bytes(vm, 0, this.size.get() as i64, "write").map(|bytes| bytes.fill(0)).map(|()| this)
    }

    #[method]
    fn get_bytes(vm: &Vm, this: Handle, offset: i64, len: i64) -> Result<Str> {
        let bytes = this.bytes(vm, offset, len, "read")?;
        Str::check_len(vm, bytes.len()).map(|()| binary(vm, bytes))
    }

    #[method]
    fn put_bytes(
        vm: &Vm,
        this: Handle,
        offset: i64,
        text: Str,
        start: Option<Nilable<i64>>,
        len: Option<Nilable<i64>>,
    ) -> Result<Handle> {
        let rest = text.bytes().get(start.and_then(|start| start.0).unwrap_or(0) as usize..);
        let part = rest.and_then(|rest| len.and_then(|len| len.0).map_or(Some(rest), |len| rest.get(..len as usize)));
        let part = part.ok_or_else(|| vm.range_error("index+length is greater than size of string"))?;
        this.bytes(vm, offset, part.len() as i64, "write")?.copy_from_slice(part);
        Ok(this)
    }

    #[method]
    fn get_string(vm: &Vm, this: Handle, offset: i64, len: Option<Nilable<i64>>) -> Result<Str> {
        let limit = len.and_then(|len| len.0).unwrap_or((this.size.get() as i64).saturating_sub(offset));
        let start = this.bytes(vm, offset, limit.min(1), "read")?.as_ptr().cast();
        this.check_bounds(vm, offset, limit)?;
        // SAFETY: the search ends at the memory's end, or else at the zero that the program has said is there.
        let len = unsafe {
            if limit == i64::MAX { CStr::from_ptr(start).count_bytes() } else { libc::strnlen(start, limit as usize) }
        };
        Methods::get_bytes(vm, this, offset, len as i64)
    }
}

#[ruby_class("Primitive")]
impl Making {
    #[method(hidden)]
    fn ffi_get(vm: &Vm, memory: Handle, scalar: Scalar, offset: i64) -> Result<Value> {
        memory.get(vm, scalar, offset)
    }

    #[method(hidden)]
    fn ffi_put(vm: &Vm, memory: Handle, scalar: Scalar, offset: i64, value: Value) -> Result<()> {
        memory.put(vm, scalar, offset, value)
    }

    #[method(hidden)]
    fn ffi_point(vm: &Vm, memory: Handle, address: Value, type_size: i64) -> Result<()> {
        memory.set(Scalar::U64.encode(vm, address)? as usize, UNBOUNDED, type_size as usize);
        Ok(())
    }

    /// Makes `memory` a part of `whole`: without `len`, all from `offset` on.
    #[method(hidden)]
    fn ffi_view(
        vm: &Vm,
        memory: Handle,
        whole: Handle,
        offset: i64,
        len: Nilable<i64>,
        type_size: i64,
    ) -> Result<Handle> {
        let size = whole.size.get() as i64;
        let len = len.0.unwrap_or(if size == i64::MAX { size } else { size.saturating_sub(offset) });
        if size != i64::MAX || len < 0 {
            whole.check_bounds(vm, offset, len)?;
        }
        memory.set(whole.address.get().wrapping_add(offset as usize), len as usize, type_size as usize);
        memory.is_swapped.set(whole.is_swapped.get());
        memory.whole.set(whole.whole.get().or(Some(whole)));
        memory.barrier(vm);
        Ok(memory)
    }

    /// New memory, which is not for programs to see but through views.
    #[method(hidden)]
    fn ffi_allocate(vm: &Vm, type_size: i64, count: i64) -> Result<Handle> {
        if (type_size | count) < 0 {
            return Err(vm.argument_error("negative size"));
        }
        allocate(vm, vm.module_at("FFI::AbstractMemory"), type_size as usize, count as usize)
    }

    /// Frees the memory that `memory` is a part of.
    #[method(hidden)]
    fn ffi_free(memory: Handle) {
        memory.whole.get().unwrap_or(memory).free();
    }

    /// Says whether the collector frees the memory, after any change to that.
    #[method(hidden)]
    fn ffi_ownership(memory: Handle, wanted: Option<bool>) -> bool {
        let whole = memory.whole.get().unwrap_or(memory);
        wanted.into_iter().for_each(|wanted| whole.is_owned.set(wanted));
        whole.is_owned.get()
    }

    /// Says whether numbers are in the other byte order, after any change to that.
    #[method(hidden)]
    fn ffi_swapping(memory: Handle, wanted: Option<bool>) -> bool {
        wanted.into_iter().for_each(|wanted| memory.is_swapped.set(wanted));
        memory.is_swapped.get()
    }
}
