//! Calls into C. An attached function is a linked method, so call sites reach it as they do any other target.
//!
//! A call keeps the runtime's lock and runs on the Ruby stack, unless it is `blocking`. One whose arguments all fit in
//! registers is made directly; libffi makes the others.

use super::callback::Outbound;
use super::memory::{self, Memory};
use super::scalar::Scalar;
use jacinth_runtime::{
    Args, Array, Data, ForeignTarget, Guard, Linkage, Linked, Linker, MethodBody, Module, Nilable, Result, Symbol,
    Trace, Tracer, Value, Visibility, Vm, ruby_class,
};
use libffi::middle::{Cif, Type};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::{c_int, c_void};

/// Both x86-64 and AArch64 pass at least so many integers, and so many floats, in registers.
const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;

thread_local! {
    /// `errno`, as this thread's last call left it.
    static LAST_ERROR: Cell<c_int> = const { Cell::new(0) };
}

/// A parameter or a result.
pub(super) struct Slot {
    /// For a struct that is passed by value, this is the pointer to it.
    pub scalar: Scalar,
    pub struct_size: Option<usize>,
    /// An `FFI::Type` whose `__to_c` and `__from_c` convert the value.
    converter: Option<Value>,
}

/// A shape is a scalar's code, or an Array of the shapes in a struct.
fn describe(vm: &Vm, shape: Value) -> Result<Type> {
    vm.check_stack()?;
    match shape.as_array() {
        Some(fields) => fields.iter().map(|field| describe(vm, field)).collect::<Result<Vec<_>>>().map(Type::structure),
        None => vm.coerce(shape).map(Scalar::description),
    }
}

impl Slot {
    fn new(vm: &Vm, kind: Value) -> Result<(Slot, Type)> {
        let shape = vm.call(kind, "__shape", &[])?;
        let (scalar, struct_size) = match shape.as_array() {
            Some(_) => (Scalar::Pointer, Some(vm.coerce::<i64>(vm.call(kind, "size", &[])?)? as usize)),
            None => (vm.coerce(shape)?, None),
        };
        let converter = vm.call(kind, "__converts?", &[])?.is_truthy().then_some(kind);
        Ok((Slot { scalar, struct_size, converter }, describe(vm, shape)?))
    }

    /// The word for a value, and what must stay alive while that is in use.
    #[inline(always)]
    pub fn encode(&self, vm: &Vm, value: Value, enums: Option<Value>) -> Result<(u64, Value)> {
        let value = match (self.converter, enums) {
            (Some(converter), _) => vm.call(converter, "__to_c", &[value])?,
            (None, Some(enums)) if value.as_symbol().is_some() => {
                let number = vm.call(enums, "__map_symbol", &[value])?.non_nil();
                number.ok_or_else(|| vm.argument_error("invalid enum value"))?
            }
            _ => value,
        };
        let value = if self.scalar == Scalar::Text && !value.is_nil() {
            vm.coerce::<jacinth_runtime::Str>(value)?.into()
        } else {
            value
        };
        if let Some(size) = self.struct_size {
            vm.coerce::<Data<Memory>>(value)?.bytes(vm, 0, size as i64, "read")?;
        }
        Ok((self.scalar.encode(vm, value)?, value))
    }

    /// For a struct, `word` is the address of its bytes, which are copied.
    #[inline(always)]
    pub fn decode(&self, vm: &Vm, word: u64) -> Result<Value> {
        let value = match self.struct_size {
            Some(size) => {
                let copy = memory::allocate(vm, vm.module_at("FFI::MemoryPointer"), size, 1)?;
                let original = memory::pointer(vm, word as usize).bytes(vm, 0, size as i64, "read")?;
                copy.bytes(vm, 0, size as i64, "write")?.copy_from_slice(original);
                copy.into()
            }
            None => self.scalar.decode(vm, word),
        };
        self.converter.map_or(Ok(value), |converter| vm.call(converter, "__from_c", &[value]))
    }
}

pub(super) struct Signature {
    pub parameters: Vec<Slot>,
    pub result: Slot,
    pub cif: Cif,
    pub enums: Option<Value>,
    /// The parameter that a block may stand for.
    block_parameter: Option<usize>,
    is_blocking: bool,
    fits_registers: bool,
}

impl Trace for Signature {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        self.parameters.iter().chain([&self.result]).for_each(|slot| tracer.mark(slot.converter));
        tracer.mark(self.enums);
    }
}

#[inline(always)]
fn note_errno() {
    LAST_ERROR.set(std::io::Error::last_os_error().raw_os_error().unwrap_or(0));
}

impl Signature {
    #[inline(always)]
    fn call(&self, vm: &Vm, address: usize, args: &Args<'_>) -> Result<Value> {
        let (values, count) = (args.values(), self.parameters.len());
        if let Some((index, block)) = self.block_parameter.zip(args.block).filter(|_| values.len() + 1 == count) {
            let all = Array::from_slice(vm, values);
            all.splice(vm, index..index, &[block.into()]);
            return self.call_generally(vm, address, all.as_slice());
        }
        vm.check_arity(values.len(), count, count)?;
        if self.fits_registers {
            self.call_directly(vm, address, values)
        } else {
            self.call_generally(vm, address, values)
        }
    }

    #[inline(always)]
    fn call_directly(&self, vm: &Vm, address: usize, values: &[Value]) -> Result<Value> {
        type Registers<R> =
            unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, f64, f64, f64, f64, f64, f64, f64, f64) -> R;
        let (mut integers, mut floats) = ([0; INTEGER_REGISTERS], [0.0; FLOAT_REGISTERS]);
        let (mut kept, mut integer_count, mut float_count) = ([Value::NIL; INTEGER_REGISTERS], 0, 0);
        for (slot, &value) in self.parameters.iter().zip(values) {
            let (word, source) = slot.encode(vm, value, self.enums)?;
            if slot.scalar.is_float() {
                floats[float_count] = f64::from_bits(word);
                float_count += 1;
            } else {
                (integers[integer_count], kept[integer_count]) = (word, source);
                integer_count += 1;
            }
        }
        let ([a, b, c, d, e, f], [s, t, u, v, w, x, y, z]) = (integers, floats);
        let function = std::ptr::with_exposed_provenance::<c_void>(address);
        // SAFETY: the program has given the signature. The function reads only the registers that it has parameters for.
        let word = Outbound::during(vm, || unsafe {
            let word = match self.result.scalar.is_float() {
                true => std::mem::transmute::<*const c_void, Registers<f64>>(function)(
                    a, b, c, d, e, f, s, t, u, v, w, x, y, z,
                )
                .to_bits(),
                false => std::mem::transmute::<*const c_void, Registers<u64>>(function)(
                    a, b, c, d, e, f, s, t, u, v, w, x, y, z,
                ),
            };
            note_errno();
            word
        })?;
        let result = self.result.decode(vm, word);
        std::hint::black_box(&kept);
        result
    }

    fn call_generally(&self, vm: &Vm, address: usize, values: &[Value]) -> Result<Value> {
        let (kept, mut words) = (Array::new(vm), SmallVec::<u64, 16>::new());
        for (slot, &value) in self.parameters.iter().zip(values) {
            let (word, source) = slot.encode(vm, value, self.enums)?;
            kept.push(vm, source);
            words.push(word);
        }
        let place = |(slot, word): (&Slot, &u64)| {
            if slot.struct_size.is_some() { *word as usize } else { std::ptr::from_ref(word).expose_provenance() }
        };
        let mut places: SmallVec<usize, 16> = self.parameters.iter().zip(&words).map(place).collect();
        let mut result =
            SmallVec::<u64, 8>::from_iter(std::iter::repeat_n(0, 2 + self.result.struct_size.unwrap_or(0) / 8));
        let cif = self.cif.as_raw_ptr().expose_provenance();
        let mut run = || {
            // SAFETY: the program has given the signature; there is a place for each argument, and room for the result.
            unsafe {
                let function = std::mem::transmute::<usize, Option<unsafe extern "C" fn()>>(address);
                let cif = std::ptr::with_exposed_provenance_mut(cif);
                libffi::raw::ffi_call(cif, function, result.as_mut_ptr().cast(), places.as_mut_ptr().cast());
            }
            note_errno();
        };
        if self.is_blocking {
            vm.blocking(run)
        } else {
            Outbound::during(vm, &mut run)?
        }
        let word =
            if self.result.struct_size.is_some() { result.as_ptr().expose_provenance() as u64 } else { result[0] };
        let value = self.result.decode(vm, word);
        std::hint::black_box(kept);
        value
    }
}

#[derive(Clone, Copy)]
struct Attached {
    signature: Data<Signature>,
    /// It may be a callback, which keeps its own code alive.
    function: Data<Memory>,
}

impl Linker for Attached {
    fn link(&self, _: &Vm, _: Value, args: &Args<'_>) -> Result<Linkage> {
        Ok(Linkage {
            guards: vec![Guard::Any; args.values().len()],
            block: args.block.map(|_| Guard::Any),
            target: Box::new(*self),
        })
    }

    fn arity(&self) -> i64 {
        if self.signature.block_parameter.is_some() { -1 } else { self.signature.parameters.len() as i64 }
    }

    fn trace(&self, tracer: &mut Tracer<'_>) {
        ForeignTarget::trace(self, tracer);
    }
}

impl ForeignTarget for Attached {
    fn call(&self, vm: &Vm, _: Value, args: &Args<'_>) -> Result<Value> {
        match self.function.address.get() {
            0 => Err(vm.error_at("FFI::NullPointerError", "the function's address is null")),
            address => self.signature.call(vm, address, args),
        }
    }

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.signature.value(), self.function.value()]);
    }
}

#[ruby_class("Primitive")]
impl Calling {
    /// With `fixed`, the parameters from there on are those of one call to a variadic function.
    #[method(hidden)]
    fn ffi_signature(
        vm: &Vm,
        result: Value,
        kinds: Array,
        fixed: Nilable<i64>,
        enums: Value,
        is_blocking: bool,
    ) -> Result<Data<Signature>> {
        let (parameters, types): (Vec<_>, Vec<_>) =
            kinds.iter().map(|kind| Slot::new(vm, kind)).collect::<Result<_>>()?;
        let (result, result_type) = Slot::new(vm, result)?;
        let cif = match fixed.0 {
            Some(fixed) => Cif::try_new_variadic(types, fixed as usize, result_type),
            None => Cif::try_new(types, result_type),
        };
        let cif = cif.map_err(|_| vm.argument_error("invalid types for a C function"))?;
        let floats = parameters.iter().filter(|slot| slot.scalar.is_float()).count();
        let fits_registers = fixed.0.is_none()
            && !is_blocking
            && floats <= FLOAT_REGISTERS
            && parameters.len() - floats <= INTEGER_REGISTERS
            && parameters.iter().chain([&result]).all(|slot| slot.struct_size.is_none());
        let block_parameter = kinds.iter().position(|kind| vm.is_a(kind, vm.module_at("FFI::FunctionType")));
        let enums = enums.non_nil();
        Ok(Data::internal(
            vm,
            Signature { parameters, result, cif, enums, block_parameter, is_blocking, fits_registers },
        ))
    }

    #[method(hidden)]
    fn ffi_call(vm: &Vm, signature: Data<Signature>, function: Data<Memory>, args: &Args<'_>) -> Result<Value> {
        Attached { signature, function }.call(vm, Value::NIL, args)
    }

    #[method(hidden)]
    fn ffi_attach(
        vm: &Vm,
        signature: Data<Signature>,
        function: Data<Memory>,
        module: Module,
        name: Symbol,
    ) -> Result<()> {
        let body = || MethodBody::Linked(Linked::new(vm, Attached { signature, function }));
        [vm.singleton_class(module)?, module]
            .into_iter()
            .try_for_each(|owner| owner.define_method(vm, name, Visibility::Public, body()).map(drop))
    }

    /// The last call's `errno`, after any change to it.
    #[method(hidden)]
    fn ffi_errno(code: Option<i64>) -> c_int {
        if let Some(code) = code {
            LAST_ERROR.set(code as c_int);
            errno::set_errno(errno::Errno(code as c_int));
        }
        LAST_ERROR.get()
    }
}
