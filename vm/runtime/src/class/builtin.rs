//! The classes that the runtime itself needs, and the table that numbers all classes.

use crate::{Allocator, Array, Encoding, Hash, Module, Range, Str, Survivors, Tracer, Value, Vm};
use std::cell::{RefCell, UnsafeCell};

macro_rules! builtins {
    ($($name:ident $(< $parent:ident)?,)*) => {
        /// Each has a fixed number. Those without a superclass are modules, but for `BasicObject`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Builtin { $($name,)* }

        const ALL: &[(Builtin, &str, &[Builtin])] = &[$((Builtin::$name, stringify!($name), &[$(Builtin::$parent)?])),*];
    };
}

builtins! {
    BasicObject, Object < BasicObject, Module < Object, Class < Module, Internal < BasicObject,
    Kernel, Comparable, Enumerable, Warning, Primitive,
    NilClass < Object, TrueClass < Object, FalseClass < Object, Symbol < Object,
    Numeric < Object, Integer < Numeric, Float < Numeric, Rational < Numeric, Complex < Numeric,
    String < Object, Encoding < Object, Regexp < Object, MatchData < Object, Array < Object, Hash < Object,
    Range < Object, Struct < Object, Enumerator < Object, Time < Object, IO < Object,
    Proc < Object, Method < Object, UnboundMethod < Object, Binding < Object, Thread < Object, Fiber < Object,
    Exception < Object, NoMemoryError < Exception, SecurityError < Exception, SystemExit < Exception,
    SystemStackError < Exception, SignalException < Exception, Interrupt < SignalException,
    ScriptError < Exception, LoadError < ScriptError, NotImplementedError < ScriptError, SyntaxError < ScriptError,
    StandardError < Exception, ArgumentError < StandardError, UncaughtThrowError < ArgumentError,
    EncodingError < StandardError, FiberError < StandardError, IOError < StandardError, EOFError < IOError,
    IndexError < StandardError, KeyError < IndexError, StopIteration < IndexError, LocalJumpError < StandardError,
    NameError < StandardError, NoMethodError < NameError, RangeError < StandardError, FloatDomainError < RangeError,
    RegexpError < StandardError, RuntimeError < StandardError, FrozenError < RuntimeError,
    SystemCallError < StandardError, ThreadError < StandardError, TypeError < StandardError,
    ZeroDivisionError < StandardError, NoMatchingPatternError < StandardError,
    NoMatchingPatternKeyError < NoMatchingPatternError,
}

impl Builtin {
    pub const COUNT: u32 = ALL.len() as u32;
}

/// A [`Module`] or a [`Builtin`].
pub trait IntoModule: Copy {
    fn module(self, vm: &Vm) -> Module;
}

impl IntoModule for Module {
    #[inline]
    fn module(self, _: &Vm) -> Module {
        self
    }
}

impl IntoModule for Builtin {
    #[inline]
    fn module(self, vm: &Vm) -> Module {
        vm.class(self)
    }
}

/// Holds all but the built-in modules weakly.
#[derive(Default)]
pub(crate) struct Classes {
    table: UnsafeCell<Vec<Option<Module>>>,
    /// Numbers of dead modules that a cache may still mention.
    dead: RefCell<Vec<u32>>,
    free: RefCell<Vec<u32>>,
}

impl Classes {
    #[inline(always)]
    fn with<T>(&self, action: impl FnOnce(&mut Vec<Option<Module>>) -> T) -> T {
        // SAFETY: the runtime's lock is held, and no action comes back here.
        action(unsafe { &mut *self.table.get() })
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<Module> {
        self.with(|table| table.get(id as usize).copied().flatten())
    }

    pub fn reserve(&self) -> u32 {
        self.free.borrow_mut().pop().unwrap_or_else(|| {
            self.with(|table| {
                assert!(table.len() < 1 << 24, "too many live classes");
                table.push(None);
                table.len() as u32 - 1
            })
        })
    }

    pub fn set(&self, module: Module) {
        self.with(|table| table[module.id as usize] = Some(module));
    }

    pub fn trace(&self, tracer: &mut Tracer<'_>) {
        (0..Builtin::COUNT).for_each(|id| tracer.mark(self.get(id)));
    }
}

impl Vm {
    #[inline]
    pub fn class(&self, class: Builtin) -> Module {
        self.class_with_id(class as u32).expect("built-in classes live as long as the runtime")
    }

    #[inline]
    pub fn class_with_id(&self, id: u32) -> Option<Module> {
        self.classes.get(id)
    }

    /// The singleton class if there is one.
    #[inline]
    pub fn class_of(&self, value: impl Into<Value>) -> Module {
        self.class_with_id(value.into().class_key().id()).expect("an object keeps its class alive")
    }

    /// `Kernel#class`
    #[inline]
    pub fn real_class_of(&self, value: impl Into<Value>) -> Module {
        self.class_of(value).real()
    }

    #[inline]
    pub fn is_a(&self, value: impl Into<Value>, module: impl IntoModule) -> bool {
        self.class_of(value).inherits(self, module.module(self))
    }

    /// Every class and module, singleton classes too, oldest number first.
    pub fn all_modules(&self) -> impl Iterator<Item = Module> {
        (0..self.classes.with(|table| table.len() as u32)).filter_map(|id| self.classes.get(id))
    }

    pub(crate) fn sweep_classes(&self, survivors: &Survivors<'_>) {
        let mut dead = self.classes.dead.borrow_mut();
        self.classes.with(|table| {
            for (id, entry) in table.iter_mut().enumerate() {
                dead.extend(entry.take_if(|module| !survivors.contains(*module)).map(|_| id as u32));
            }
        });
        if dead.len() >= 4096 {
            self.all_symbols().for_each(|name| name.method_assumption(self).expire_caches());
            self.classes.free.borrow_mut().append(&mut dead);
        }
    }

    pub(crate) fn create_builtins(&self) {
        use Builtin::*;
        for &(class, _, parent) in ALL {
            let is_class = class == BasicObject || !parent.is_empty();
            crate::Module::create(self, is_class, parent.first().map(|&parent| self.class(parent)), None);
        }
        for &(class, name, _) in ALL {
            let module = self.class(class);
            if module.is_class() {
                module.create_metaclass(self);
            }
            module.set_name(name);
            if !matches!(class, Internal | Primitive) {
                self.class(Object).define_constant(self, name, module);
            }
        }
        self.class(BasicObject).define_constant(self, "BasicObject", self.class(BasicObject));
        let mixins = [
            (Kernel, &[Object][..]),
            (Comparable, &[Numeric, String, Symbol, Time]),
            (Enumerable, &[Array, Hash, Range, Struct, Enumerator, IO]),
        ];
        for (mixin, classes) in mixins {
            classes.iter().for_each(|&class| self.class(class).include(self, self.class(mixin)));
        }
        let unallocatable =
            [NilClass, TrueClass, FalseClass, Symbol, Integer, Float, Encoding, MatchData, Proc, Method];
        for class in unallocatable.into_iter().chain([UnboundMethod, Binding, Thread, Class]) {
            self.class(class).set_allocator(Allocator::Undefined);
        }
        self.set_builtin_allocators();
    }

    fn set_builtin_allocators(&self) {
        let set = |class, allocate| self.class(class).set_allocator(Allocator::Native(allocate));
        set(Builtin::String, |vm, class| Ok(Str::with_class(vm, class).into()));
        set(Builtin::Array, |vm, class| Ok(Array::with_class(vm, class).into()));
        set(Builtin::Hash, |vm, class| Ok(Hash::with_class(vm, class).into()));
        set(Builtin::Module, |vm, class| Ok(Module::new_module_of(vm, class).into()));
        let fields = Range::FIELDS.map(|name| self.intern_bytes(name.as_bytes(), Encoding::US_ASCII));
        self.class(Builtin::Range).set_fields(&fields);
    }
}
