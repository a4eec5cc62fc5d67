//! `ObjectSpace.define_finalizer`, and the running of finalizers.

use super::kernel::object_id;
use jacinth_runtime::{Array, Block, Builtin, Extension, OrderedMap, Result, Survivors, Tracer, Value, Vm, ruby_class};
use std::cell::RefCell;

/// An object's id, and what is to be called with it.
struct Finalizers {
    id: Value,
    actions: Vec<Value>,
}

#[derive(Default)]
struct Registry {
    by_object: RefCell<OrderedMap<Value, Finalizers>>,
    /// Their objects are dead.
    due: RefCell<Vec<Finalizers>>,
}

impl Extension for Registry {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        for finalizers in tracer.peek(&self.by_object).values().chain(tracer.peek(&self.due)) {
            tracer.mark(finalizers.id);
            tracer.mark_all(&finalizers.actions);
        }
    }

    fn sweep(&self, vm: &Vm, survivors: &Survivors<'_>) {
        let (mut due, mut by_object) = (self.due.borrow_mut(), self.by_object.borrow_mut());
        due.extend(
            by_object.extract_if(.., |&object, _| !survivors.contains(object)).map(|(_, finalizers)| finalizers),
        );
        if !due.is_empty() {
            vm.current_thread().doorbell.post(Box::new(|vm| {
                run_due(vm);
                Ok(())
            }));
        }
    }
}

/// What a finalizer raises has no caller to go to.
pub(super) fn run_due(vm: &Vm) {
    let next = || {
        let Finalizers { id, actions } = vm.extension::<Registry>().due.borrow_mut().pop()?;
        Some((id, vm.without_collection(|| Array::from_slice(vm, &actions))))
    };
    for (id, actions) in std::iter::from_fn(next) {
        for action in actions.iter() {
            let Err(unwind) = vm.call(action, "call", &[id]) else { continue };
            let error = vm.take_thrown(unwind);
            if vm.is_a(error, Builtin::Exception) && !vm.verbosity().is_nil() {
                super::report_error(vm, "warning: Exception in finalizer\n", error);
            }
        }
    }
}

/// Runs every finalizer, as the program ends.
pub(super) fn run_all(vm: &Vm) {
    let registry = vm.extension::<Registry>();
    while !registry.by_object.borrow().is_empty() || !registry.due.borrow().is_empty() {
        registry.due.borrow_mut().extend(registry.by_object.take().into_values());
        run_due(vm);
    }
}

fn actions_of(vm: &Vm, object: Value) -> Vec<Value> {
    vm.extension::<Registry>().by_object.borrow().get(&object).map(|known| known.actions.clone()).unwrap_or_default()
}

fn add(vm: &Vm, object: Value, action: Value) {
    let (id, mut by_object) = (object_id(vm, object), vm.extension::<Registry>().by_object.borrow_mut());
    by_object.entry(object).or_insert(Finalizers { id, actions: Vec::new() }).actions.push(action);
}

/// `dup` and `clone` give the copy the same finalizers.
pub(super) fn copy(vm: &Vm, from: Value, to: Value) {
    actions_of(vm, from).into_iter().for_each(|action| add(vm, to, action));
}

#[ruby_class("ObjectSpace")]
impl Definitions {
    #[method(module_function)]
    fn define_finalizer(vm: &Vm, object: Value, action: Option<Value>, block: Block) -> Result<Array> {
        if !object.is_heap() {
            return Err(vm.argument_error(format!("cannot define finalizer for {}", vm.class_name_of(object))));
        }
        vm.check_frozen(object)?;
        let action = action.unwrap_or(block.into());
        if !vm.responds_to(action, "call", true)? {
            let class = vm.class_name_of(action);
            return Err(vm.argument_error(format!("wrong type argument {class} (should be callable)")));
        }
        let receiver = action.as_proc().map(|block| block.this()).or_else(|| super::method_object::receiver(action));
        if receiver.unwrap_or(action) == object {
            vm.warn("finalizer references object to be finalized")?;
        }
        for known in actions_of(vm, object) {
            if vm.equal(known, action)? {
                return Ok(Array::from_slice(vm, &[0.into(), known]));
            }
        }
        add(vm, object, action);
        Ok(Array::from_slice(vm, &[0.into(), action]))
    }

    #[method(module_function)]
    fn undefine_finalizer(vm: &Vm, object: Value) -> Result<Value> {
        vm.check_frozen(object)?;
        vm.extension::<Registry>().by_object.borrow_mut().swap_remove(&object);
        Ok(object)
    }
}
