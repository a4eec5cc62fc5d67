//! GC and ObjectSpace: collecting, listing objects, weak maps and finalizers.

use super::kernel::object_id;
use jacinth_runtime::{
    Allocator, Array, Block, Builtin, Counter, Data, Extension, Keywords, Module, OrderedMap, Result, Survivors, Trace,
    Tracer, Value, Vm, ruby_class,
};
use std::cell::RefCell;

pub(super) fn define(vm: &Vm) {
    vm.define_module("GC");
    vm.define_module("ObjectSpace");
    let weak_map = vm.define_class("ObjectSpace::WeakMap", Builtin::Object);
    weak_map.set_allocator(Allocator::Native(|vm, class| {
        let map = Data::new(vm, class, WeakMap::default());
        vm.extension::<Weak>().maps.borrow_mut().push(map);
        Ok(map.into())
    }));
    super::loading::define_lazily(vm, vm.module_at("ObjectSpace"), "WeakKeyMap", "weak_key_map");
    Collector::define(vm);
    Space::define(vm);
    WeakMaps::define(vm);
}

/// Holds neither its keys nor its values.
#[derive(Default)]
struct WeakMap(RefCell<OrderedMap<Value, Value>>);

impl Trace for WeakMap {
    const NAME: &'static str = "weak map";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

#[derive(Clone, Copy)]
struct Finalizer {
    object: Value,
    id: Value,
    action: Value,
}

/// All that must hear of objects' deaths.
#[derive(Default)]
struct Weak {
    maps: RefCell<Vec<Data<WeakMap>>>,
    finalizers: RefCell<Vec<Finalizer>>,
    /// Their objects are dead.
    due: RefCell<Vec<Finalizer>>,
}

impl Extension for Weak {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        let all = tracer.peek(&self.finalizers).iter().chain(tracer.peek(&self.due));
        all.for_each(|finalizer| tracer.mark_all(&[finalizer.id, finalizer.action]));
    }

    fn sweep(&self, vm: &Vm, survivors: &Survivors<'_>) {
        self.maps.borrow_mut().retain(|&map| survivors.contains(map));
        for map in self.maps.borrow().iter() {
            map.0.borrow_mut().retain(|&key, &mut value| survivors.contains(key) && survivors.contains(value));
        }
        let (mut due, mut finalizers) = (self.due.borrow_mut(), self.finalizers.borrow_mut());
        due.extend(finalizers.extract_if(.., |finalizer| !survivors.contains(finalizer.object)));
        if !due.is_empty() {
            vm.current_thread().doorbell.post(Box::new(|vm| {
                run_due_finalizers(vm);
                Ok(())
            }));
        }
    }
}

/// What a finalizer raises has no caller to go to.
fn run_due_finalizers(vm: &Vm) {
    let next = || vm.extension::<Weak>().due.borrow_mut().pop();
    for finalizer in std::iter::from_fn(next) {
        if let Err(unwind) = vm.call(finalizer.action, "call", &[finalizer.id]) {
            let error = vm.take_thrown(unwind);
            if vm.is_a(error, Builtin::Exception) && vm.global("$VERBOSE").value.get().is_truthy() {
                super::report_error(vm, "warning: Exception in finalizer\n", error);
            }
        }
    }
}

/// Runs every finalizer, as the program ends.
pub(super) fn finalize_all(vm: &Vm) {
    let weak = vm.extension::<Weak>();
    while !weak.finalizers.borrow().is_empty() || !weak.due.borrow().is_empty() {
        weak.due.borrow_mut().append(&mut weak.finalizers.borrow_mut());
        run_due_finalizers(vm);
    }
}

#[ruby_class("GC")]
impl Collector {
    #[method(singleton)]
    fn start(vm: &Vm, keywords: Keywords) {
        vm.collect(keywords.get(vm, "full_mark").is_none_or(Value::is_truthy));
        run_due_finalizers(vm);
    }

    #[method(singleton)]
    fn count(vm: &Vm) -> u64 {
        vm.stats.get(Counter::MinorCollections) + vm.stats.get(Counter::MajorCollections)
    }

    #[method(singleton)]
    fn disable(vm: &Vm) -> bool {
        vm.set_gc_disabled(true)
    }

    #[method(singleton)]
    fn enable(vm: &Vm) -> bool {
        vm.set_gc_disabled(false)
    }

    #[method(singleton)]
    fn stress(vm: &Vm) -> bool {
        vm.gc_stress()
    }

    #[method("stress=", singleton)]
    fn set_stress(vm: &Vm, stress: bool) {
        vm.set_gc_stress(stress);
    }
}

#[ruby_class("ObjectSpace")]
impl Space {
    #[method(module_function)]
    fn garbage_collect(vm: &Vm, keywords: Keywords) {
        Collector::start(vm, keywords);
    }

    #[method(module_function)]
    fn each_object(vm: &Vm, this: Value, kind: Option<Module>, block: Block) -> Result<Value> {
        let kind = kind.unwrap_or(vm.class(Builtin::BasicObject));
        let Some(block) = block else {
            return vm.call(this, "to_enum", &[vm.symbol("each_object").into(), kind.into()]);
        };
        let is_hidden = |module: Module| {
            let subject = module.attached().and_then(Value::as_module).unwrap_or(module);
            subject == vm.class(Builtin::Internal) || subject == vm.class(Builtin::Primitive)
        };
        let mut found = Vec::new();
        vm.each_object(|object| {
            let is_visible = !is_hidden(vm.class_of(object)) && !object.as_module().is_some_and(is_hidden);
            found.extend((is_visible && vm.is_a(object, kind)).then_some(object));
        });
        let found = vm.without_collection(|| Array::from_slice(vm, &found));
        found.iter().try_for_each(|object| vm.call_block(block, &[object]).map(drop)).map(|()| vm.value(found.len()))
    }

    #[method(module_function)]
    fn define_finalizer(vm: &Vm, object: Value, action: Option<Value>, block: Block) -> Result<Array> {
        vm.check_frozen(object)?;
        let action = action.unwrap_or(block.into());
        if !vm.responds_to(action, "call", true)? {
            return Err(
                vm.argument_error(format!("wrong type argument {} (should be callable)", vm.class_name_of(action)))
            );
        }
        let finalizer = Finalizer { object, id: object_id(vm, object), action };
        vm.extension::<Weak>().finalizers.borrow_mut().push(finalizer);
        Ok(Array::from_slice(vm, &[0.into(), action]))
    }

    #[method(module_function)]
    fn undefine_finalizer(vm: &Vm, object: Value) -> Result<Value> {
        vm.check_frozen(object)?;
        vm.extension::<Weak>().finalizers.borrow_mut().retain(|finalizer| finalizer.object != object);
        Ok(object)
    }
}

#[ruby_class("ObjectSpace::WeakMap")]
impl WeakMaps {
    #[method("[]")]
    fn at(this: Data<WeakMap>, key: Value) -> Option<Value> {
        this.0.borrow().get(&key).copied()
    }

    #[method("[]=")]
    fn store(this: Data<WeakMap>, key: Value, value: Value) -> Value {
        this.0.borrow_mut().insert(key, value);
        value
    }

    #[method("key?", alias = "include?", alias = "member?")]
    fn has_key(this: Data<WeakMap>, key: Value) -> bool {
        this.0.borrow().contains_key(&key)
    }

    #[method]
    fn delete(vm: &Vm, this: Data<WeakMap>, key: Value, block: Block) -> Result<Value> {
        let removed = this.0.borrow_mut().swap_remove(&key);
        removed.map_or_else(|| block.map_or(Ok(Value::NIL), |block| vm.call_block(block, &[key])), Ok)
    }

    #[method(alias = "length")]
    fn size(this: Data<WeakMap>) -> usize {
        this.0.borrow().len()
    }

    #[method("__pairs")]
    fn pairs(vm: &Vm, this: Data<WeakMap>) -> Array {
        let pair = |(&key, &value): (&Value, &Value)| Array::from_slice(vm, &[key, value]);
        vm.without_collection(|| Array::collect(vm, this.0.borrow().iter().map(pair)))
    }
}
