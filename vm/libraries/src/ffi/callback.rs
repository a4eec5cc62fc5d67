//! Calls from C into Ruby.
//!
//! Inside a call that kept the lock, a callback runs at once, and what it raises waits until C has returned. Any other
//! runs as a new Ruby thread, on the OS thread that called it.

use super::call::Signature;
use jacinth_core::objects::report_error;
use jacinth_runtime::{Array, Builtin, Data, Host, Result, Runtime, Trace, Tracer, Value, Vm, ruby_class};
use libffi::low::ffi_cif;
use libffi::middle::Closure;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::{Arc, Weak};

thread_local! {
    /// Set while this thread is in C and holds the lock.
    static OUTBOUND: Cell<*const Outbound> = const { Cell::new(std::ptr::null()) };
}

/// A call into C. It lives on the Ruby stack, where the collector sees it.
pub(super) struct Outbound {
    vm: *const Vm,
    thrown: Cell<Option<Value>>,
}

impl Outbound {
    #[inline(always)]
    pub fn during<T>(vm: &Vm, call: impl FnOnce() -> T) -> Result<T> {
        let outbound = Outbound { vm, thrown: Cell::new(None) };
        OUTBOUND.set(&outbound);
        let result = call();
        OUTBOUND.set(std::ptr::null());
        outbound.thrown.get().map_or(Ok(result), |thrown| Err(vm.rethrow(thrown)))
    }
}

struct Target {
    runtime: Weak<Runtime>,
    signature: Data<Signature>,
    callable: Value,
}

struct Callback {
    /// Borrows `target`, so it is dropped first.
    code: Closure<'static>,
    target: Box<Target>,
}

impl Trace for Callback {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.target.signature.value(), self.target.callable]);
    }
}

/// What C passed.
#[derive(Clone, Copy)]
struct Inbound {
    target: *const Target,
    arguments: *const *const c_void,
    result: *mut u64,
}

// SAFETY: the call is answered before C's frame ends, and only under the runtime's lock.
unsafe impl Send for Inbound {}

impl Inbound {
    fn answer(self, vm: &Vm) -> Result<()> {
        // SAFETY: libffi passes the target, the address of each argument, and room for the result or for a word.
        unsafe {
            let Target { signature, callable, .. } = *self.target;
            let values = signature.parameters.iter().enumerate().map(|(index, slot)| {
                let (place, mut word) = (*self.arguments.add(index), 0u64);
                match slot.struct_size {
                    Some(_) => word = place.expose_provenance() as u64,
                    None => place.cast::<u8>().copy_to((&raw mut word).cast(), slot.scalar.size()),
                }
                slot.decode(vm, word)
            });
            let value = vm.call(callable, "call", Array::try_collect(vm, values)?.as_slice())?;
            let (word, source) = signature.result.encode(vm, value, signature.enums)?;
            match signature.result.struct_size {
                Some(size) => {
                    self.result.cast::<u8>().copy_from(std::ptr::with_exposed_provenance(word as usize), size)
                }
                None => *self.result = word,
            }
            std::hint::black_box(source);
        }
        Ok(())
    }
}

unsafe extern "C" fn enter(cif: &ffi_cif, result: &mut u64, arguments: *const *const c_void, target: &Target) {
    let (inbound, current) = (Inbound { target, arguments, result }, OUTBOUND.replace(std::ptr::null()));
    // SAFETY: there is room for the result. An outbound call outlives the C code that it runs, and its VM outlives it.
    let outbound = unsafe {
        inbound.result.cast::<u8>().write_bytes(0, (*cif.rtype).size.max(8));
        current.as_ref().map(|outbound| (outbound, &*outbound.vm))
    };
    match outbound.filter(|(_, vm)| Arc::as_ptr(&vm.runtime) == target.runtime.as_ptr()) {
        Some((outbound, _)) if outbound.thrown.get().is_some() => {}
        Some((outbound, vm)) => outbound.thrown.set(inbound.answer(vm).err().map(|unwind| vm.take_thrown(unwind))),
        None => {
            let body = move |vm: &Vm| {
                let thrown = vm
                    .contain_jumps(inbound.answer(vm).map(|()| Value::NIL))
                    .err()
                    .map(|unwind| vm.take_thrown(unwind));
                thrown
                    .filter(|&thrown| vm.is_a(thrown, Builtin::Exception))
                    .inspect(|&error| report_error(vm, "", error));
            };
            target.runtime.upgrade().and_then(|runtime| Host::new(&runtime, body).ok()).into_iter().for_each(Host::run);
        }
    }
    OUTBOUND.set(current);
}

#[ruby_class("Primitive")]
impl Callbacks {
    /// The address of code that calls `callable`, and what keeps that code alive.
    #[method(hidden)]
    fn ffi_callback(vm: &Vm, signature: Data<Signature>, callable: Value) -> Result<Array> {
        let target = Box::new(Target { runtime: Arc::downgrade(&vm.runtime), signature, callable });
        // SAFETY: the target is boxed, and outlives the code.
        let borrowed = unsafe { &*std::ptr::from_ref(&*target) };
        let code = Closure::try_new(signature.cif.clone(), enter, borrowed);
        let code = code.map_err(|_| vm.error(Builtin::NoMemoryError, "cannot make a callback"))?;
        let callback = Data::internal(vm, Callback { code, target });
        Ok(Array::from_slice(vm, &[vm.value(*callback.code.code_ptr() as usize), callback.into()]))
    }

    /// The functions that stand for `callable`, by their types, which live as long as it does.
    #[method(hidden)]
    fn ffi_functions_of(vm: &Vm, callable: Value) -> jacinth_runtime::Hash {
        vm.ivar(callable, "%ffi_functions").as_hash().unwrap_or_else(|| {
            let functions = jacinth_runtime::Hash::new(vm);
            vm.init_ivar(callable, "%ffi_functions", functions);
            functions
        })
    }
}
