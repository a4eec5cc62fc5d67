//! GC and ObjectSpace: collecting, listing objects, and weak maps.

use super::finalizers;
use jacinth_runtime::{
    Allocator, Array, Block, Builtin, Counter, Data, Extension, Hash, Keywords, Module, OrderedMap, Result, Survivors,
    Trace, Tracer, Value, Vm, ruby_class,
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
    super::loading::define_lazily(vm, vm.module_at("GC"), "Profiler", "gc_profiler");
    finalizers::Definitions::define(vm);
    Support::define(vm);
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

/// The maps that must hear of objects' deaths.
#[derive(Default)]
struct Weak {
    maps: RefCell<Vec<Data<WeakMap>>>,
}

impl Extension for Weak {
    fn sweep(&self, _: &Vm, survivors: &Survivors<'_>) {
        self.maps.borrow_mut().retain(|&map| survivors.contains(map));
        for map in self.maps.borrow().iter() {
            map.0.borrow_mut().retain(|&key, &mut value| survivors.contains(key) && survivors.contains(value));
        }
    }
}

#[ruby_class("Primitive")]
impl Support {
    /// What `GC.stat` gives.
    #[method]
    fn collector_figures(vm: &Vm) -> Result<Hash> {
        let ((old, young), all) = (vm.heap.usage(), Hash::new(vm));
        let figures = [
            ("count", Collector::count(vm)),
            ("time", Collector::total_time(vm) / 1_000_000),
            ("minor_gc_count", vm.stats.get(Counter::MinorCollections)),
            ("major_gc_count", vm.stats.get(Counter::MajorCollections)),
            ("total_allocated_objects", vm.heap.objects_allocated() as u64),
            ("heap_free_slots", vm.heap.free_objects() as u64),
            ("old_bytes", old as u64),
            ("young_bytes", young as u64),
        ];
        figures.into_iter().try_for_each(|(name, figure)| all.insert(vm, vm.symbol(name), vm.value(figure)))?;
        Ok(all)
    }
}

#[ruby_class("GC")]
impl Collector {
    #[method(singleton)]
    fn start(vm: &Vm, keywords: Keywords) {
        vm.collect(keywords.get(vm, "full_mark").is_none_or(Value::is_truthy));
        finalizers::run_due(vm);
    }

    /// In nanoseconds.
    #[method(singleton)]
    fn total_time(vm: &Vm) -> u64 {
        vm.collection_time().as_nanos() as u64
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
