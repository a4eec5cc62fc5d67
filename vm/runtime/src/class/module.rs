//! A class or module, and its ancestry.
//!
//! Every class has a metaclass from birth, so a receiver's class key identifies a class used as a receiver. The
//! functions here run no Ruby hooks (`inherited`, `included`); their callers do.

use crate::{
    Assumption, Builtin, ClassKey, Constant, Data, Kind, Layout, Method, Name, NameFilter, OrderedMap, Result, Shape,
    Symbol, Trace, Tracer, Value, Vm,
};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

#[derive(Clone, Copy)]
pub enum Allocator {
    /// The superclass decides; at the root, a plain object.
    Inherited,
    Native(fn(&Vm, Module) -> Result<Value>),
    Undefined,
}

pub struct ModuleData {
    pub id: u32,
    is_class: bool,
    superclass: Option<Module>,
    attached: Option<Value>,
    /// A name that starts with `#<` is temporary.
    name: RefCell<Option<Rc<str>>>,
    /// The name is from `set_temporary_name`.
    has_nickname: Cell<bool>,
    /// The module's own part of its ancestors: prepended modules, itself, included modules.
    chain: RefCell<Vec<Module>>,
    /// All its ancestors, as of a version of the runtime's `shared_ancestry`.
    ancestors: RefCell<Option<(u32, Rc<[Module]>)>>,
    is_mixed_in: Cell<bool>,
    has_subclasses: Cell<bool>,
    /// With the runtime's `hierarchy`, covers which modules are its ancestors.
    pub ancestry: Assumption,
    /// The names of the methods that have been looked for here.
    pub(crate) searched: NameFilter,
    /// The instance variables that its own methods assign, once they have been listed.
    pub(crate) assigned_ivars: RefCell<Option<Vec<Symbol>>>,
    allocator: Cell<Allocator>,
    fields: RefCell<Option<Box<[Symbol]>>>,
    layout: Cell<Option<Layout>>,
    pub(crate) methods: RefCell<OrderedMap<Symbol, Method>>,
    /// A method, then its copies for this module's later places among some class's ancestors.
    pub(crate) repeats: RefCell<OrderedMap<Symbol, Vec<Method>>>,
    pub(crate) constants: RefCell<OrderedMap<Symbol, Constant>>,
    pub(crate) class_variables: RefCell<OrderedMap<Symbol, crate::ClassVariable>>,
}

impl Trace for ModuleData {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.superclass);
        tracer.mark(self.attached);
        tracer.mark_all(tracer.peek(&self.chain).as_slice());
        tracer.peek(&self.methods).values().for_each(|&method| tracer.mark(method));
        tracer.peek(&self.repeats).values().flatten().for_each(|&method| tracer.mark(method));
        tracer
            .peek(&self.constants)
            .values()
            .for_each(|constant| tracer.mark_all(&[constant.value, constant.autoload]));
        tracer.peek(&self.class_variables).values().for_each(|variable| tracer.mark(variable.0));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Module(Data<ModuleData>);

impl std::ops::Deref for Module {
    type Target = ModuleData;

    #[inline(always)]
    fn deref(&self) -> &ModuleData {
        &self.0
    }
}

impl From<Module> for Value {
    #[inline(always)]
    fn from(module: Module) -> Value {
        module.value()
    }
}

impl Value {
    #[inline]
    pub fn as_module(self) -> Option<Module> {
        // SAFETY: only `Module::create` makes this kind.
        self.has_kind(Kind::Module).then(|| Module(unsafe { Data::cast(self) }))
    }
}

impl Module {
    pub(crate) fn create(vm: &Vm, is_class: bool, superclass: Option<Module>, attached: Option<Value>) -> Module {
        let data = ModuleData {
            id: vm.classes.reserve(),
            is_class,
            superclass,
            attached,
            name: RefCell::default(),
            has_nickname: Cell::new(false),
            chain: RefCell::default(),
            ancestors: RefCell::default(),
            is_mixed_in: Cell::new(false),
            has_subclasses: Cell::new(false),
            ancestry: Assumption::default(),
            searched: NameFilter::default(),
            assigned_ivars: RefCell::default(),
            allocator: Cell::new(Allocator::Inherited),
            fields: RefCell::default(),
            layout: Cell::new(None),
            methods: RefCell::default(),
            repeats: RefCell::default(),
            constants: RefCell::default(),
            class_variables: RefCell::default(),
        };
        let class = if is_class { Builtin::Class } else { Builtin::Module };
        let module = Module(Data::with_key(vm, ClassKey::builtin(class, Kind::Module), data));
        module.chain.borrow_mut().push(module);
        superclass.inspect(|parent| parent.has_subclasses.set(true));
        vm.classes.set(module);
        module
    }

    /// An anonymous class.
    pub fn new_class(vm: &Vm, superclass: Module) -> Module {
        let class = Module::create(vm, true, Some(superclass), None);
        class.create_metaclass(vm);
        class
    }

    /// An anonymous module.
    pub fn new_module(vm: &Vm) -> Module {
        Module::create(vm, false, None, None)
    }

    /// An anonymous module that is an instance of `class`, a subclass of Module.
    pub fn new_module_of(vm: &Vm, class: Module) -> Module {
        let module = Module::new_module(vm);
        vm.set_class(module.value(), class);
        module
    }

    pub(crate) fn create_metaclass(self, vm: &Vm) -> Module {
        let parent = self.superclass.map_or(vm.class(Builtin::Class), |parent| parent.singleton(vm));
        vm.attach_singleton(self.value(), parent)
    }

    /// The module's own singleton class.
    pub fn singleton(self, vm: &Vm) -> Module {
        match vm.class_of(self) {
            class if class.attached == Some(self.value()) => class,
            _ if self.is_class => self.create_metaclass(vm),
            class => vm.attach_singleton(self.value(), class),
        }
    }

    #[inline(always)]
    pub fn value(self) -> Value {
        self.0.value()
    }

    /// For as long as the module is alive.
    pub fn data<'a>(self) -> &'a ModuleData {
        self.0.payload()
    }

    pub(crate) fn barrier(self, vm: &Vm) {
        self.0.barrier(vm);
    }

    #[inline]
    pub fn key(self, kind: Kind) -> ClassKey {
        ClassKey::new(self.id, kind)
    }

    pub fn is_class(self) -> bool {
        self.is_class
    }

    pub fn noun(self) -> &'static str {
        if self.is_class { "class" } else { "module" }
    }

    pub fn superclass(self) -> Option<Module> {
        self.superclass
    }

    /// This class and its superclasses.
    pub fn lineage(self) -> impl Iterator<Item = Module> {
        std::iter::successors(Some(self), |class| class.superclass)
    }

    /// The object whose singleton class this is.
    #[inline]
    pub fn attached(self) -> Option<Value> {
        self.attached
    }

    /// The nearest class that is not a singleton class.
    #[inline]
    pub fn real(self) -> Module {
        self.lineage().find(|class| class.attached.is_none()).unwrap_or(self)
    }

    pub fn name(self) -> Option<Rc<str>> {
        self.name.borrow().clone()
    }

    pub fn permanent_name(self) -> Option<Rc<str>> {
        self.name().filter(|name| !name.starts_with("#<") && !self.has_nickname.get())
    }

    pub fn set_name(self, name: &str) {
        self.name.replace(Some(name.into()));
        self.has_nickname.set(false);
    }

    /// The modules that took their names from this one follow it.
    pub fn set_temporary_name(self, vm: &Vm, name: Option<&str>) {
        let former = self.display_name(vm);
        self.name.replace(name.map(Into::into));
        self.has_nickname.set(true);
        for (constant, inner) in self
            .constant_names()
            .into_iter()
            .filter_map(|name| Some((name, self.own_constant(name)?.value.as_module()?)))
        {
            if inner.name().as_deref() == Some(&format!("{former}::{}", constant.text(vm))) {
                inner.set_temporary_name(vm, name.map(|_| self.qualify(vm, constant)).as_deref());
            }
        }
    }

    /// `Module#to_s`
    pub fn display_name(self, vm: &Vm) -> String {
        match (self.attached.map(|object| (object, object.as_module())), self.name()) {
            (Some((_, Some(module))), _) => format!("#<Class:{}>", module.display_name(vm)),
            (Some((object, None)), _) => format!("#<Class:{}>", vm.default_to_s(object)),
            (None, Some(name)) => name.to_string(),
            (None, None) => vm.default_to_s(self.value()),
        }
    }

    /// In the order of lookup. The module keeps them all alive.
    #[inline]
    pub fn ancestors(self, vm: &Vm) -> Rc<[Module]> {
        let version = vm.shared_ancestry.get();
        if let Some((known, ancestors)) = &*self.ancestors.borrow()
            && *known == version
        {
            return ancestors.clone();
        }
        let ancestors: Rc<[Module]> = self
            .lineage()
            .fold(Vec::new(), |mut all, class| {
                all.extend_from_slice(&class.chain.borrow());
                all
            })
            .into();
        self.ancestors.replace(Some((version, ancestors.clone())));
        ancestors
    }

    /// The ancestors before the superclass's.
    pub fn chain(self) -> Vec<Module> {
        self.chain.borrow().clone()
    }

    pub(crate) fn chain_defines(self, name: Symbol) -> bool {
        self.chain.borrow().iter().any(|module| module.own_method(name).is_some())
    }

    pub(crate) fn is_mixed_in(self) -> bool {
        self.is_mixed_in.get()
    }

    /// Whether `ancestor` is this module or one of its ancestors.
    #[inline]
    pub fn inherits(self, vm: &Vm, ancestor: Module) -> bool {
        if ancestor.is_class {
            self.lineage().any(|class| class == ancestor)
        } else {
            self.ancestors(vm).contains(&ancestor)
        }
    }

    /// The caller has ruled out a cycle.
    pub fn include(self, vm: &Vm, mixin: Module) {
        self.mix_in(vm, mixin, false);
    }

    /// The caller has ruled out a cycle.
    pub fn prepend(self, vm: &Vm, mixin: Module) {
        self.mix_in(vm, mixin, true);
    }

    fn mix_in(self, vm: &Vm, mixin: Module, prepend: bool) {
        let (added, own) = (mixin.chain(), self.chain());
        let users = self.is_mixed_in.get().then(|| vm.all_modules().filter(|user| user.chain.borrow().contains(&self)));
        for user in users.map_or_else(|| vec![self], Iterator::collect) {
            let inherited: Vec<_> = user.lineage().skip(1).filter(|_| !prepend).flat_map(Module::chain).collect();
            let mut chain = user.chain.borrow_mut();
            let origin = chain.iter().position(|&module| module == self).unwrap_or(0);
            let front = chain[..origin].iter().position(|module| own.contains(module)).unwrap_or(origin);
            let mut at = if prepend { front } else { origin + 1 };
            for &module in &added {
                let searched =
                    if prepend { chain.iter().position(|&module| module == self).unwrap_or(0) } else { chain.len() };
                match chain[..searched].iter().position(|&known| known == module) {
                    Some(position) => at = at.max(position + 1),
                    None if inherited.contains(&module) => {}
                    None => {
                        chain.insert(at, module);
                        at += 1;
                    }
                }
            }
            user.barrier(vm);
        }
        if self.has_subclasses.get() || self.is_mixed_in.get() {
            vm.shared_ancestry.update(|version| version.wrapping_add(1));
            vm.hierarchy.changed(vm);
        } else {
            self.ancestors.take();
            vm.hierarchy.expire_caches();
            self.ancestry.changed(vm);
        }
        for module in added {
            module.is_mixed_in.set(true);
            module.own_methods().into_iter().for_each(|method| vm.method_changed(self, method.name));
            let names = module.constant_names().into_iter().chain(module.class_variable_names());
            names.for_each(|name| name.constant_assumption(vm).changed(vm));
        }
    }

    pub fn set_allocator(self, allocator: Allocator) {
        self.allocator.set(allocator);
        self.layout.set(None);
    }

    /// The allocator in force; `Inherited` stands for plain objects.
    #[inline]
    pub fn allocator(self) -> Allocator {
        let mut allocators = self.lineage().map(|class| class.allocator.get());
        allocators.find(|allocator| !matches!(allocator, Allocator::Inherited)).unwrap_or(Allocator::Inherited)
    }

    /// `Class#allocate`
    #[inline]
    pub fn allocate(self, vm: &Vm) -> Result<Value> {
        match self.allocator() {
            _ if self.attached.is_some() => Err(vm.type_error("can't create instance of singleton class")),
            Allocator::Inherited => Ok(self.layout(vm).allocate(vm)),
            Allocator::Native(allocate) => allocate(vm, self),
            Allocator::Undefined => Err(vm.type_error(format!("allocator undefined for {}", self.display_name(vm)))),
        }
    }

    /// Names instance variables that every instance has from birth, set to nil, such as a Struct's members. Up to
    /// [`Shape::MAX_INLINE`] of them are laid out so; the rest read as nil until they are set.
    pub fn set_fields(self, names: &[Symbol]) {
        self.fields.replace(Some(names[..names.len().min(Shape::MAX_INLINE)].into()));
        self.layout.set(None);
    }

    /// Fixed at first use, with room for the variables that the class's methods assign.
    #[inline]
    pub fn layout(self, vm: &Vm) -> Layout {
        self.layout.get().unwrap_or_else(|| self.plan_layout(vm))
    }

    #[cold]
    fn plan_layout(self, vm: &Vm) -> Layout {
        let fields = self.lineage().find_map(|class| class.fields.borrow().clone()).unwrap_or_default();
        let mut names = fields.to_vec();
        let shared = vm.class(Builtin::Object).ancestors(vm);
        for module in self.ancestors(vm).iter().filter(|module| !shared.contains(module)) {
            names.extend(&*module.assigned_ivars.borrow_mut().get_or_insert_with(|| {
                let mut own = Vec::new();
                module.methods.borrow().values().for_each(|method| method.assigned_ivars(vm, &mut own));
                own
            }));
        }
        names.sort();
        names.dedup();
        let reserved = if self.inherits(vm, vm.class(Builtin::Exception)) { 3 } else { 0 };
        let inline_slots = (names.len() + reserved).next_multiple_of(2).min(Shape::MAX_INLINE);
        let shape = fields.iter().fold(Shape::root(inline_slots), |shape, &name| vm.shapes.child(shape, name));
        let layout = Layout { key: self.key(Kind::Object), shape, inline_slots, fields: fields.len() };
        self.layout.set(Some(layout));
        layout
    }
}

impl Vm {
    /// Changes an object's class. Compiled code checks classes again after every call, so it need not be told.
    pub fn set_class(&self, object: Value, class: Module) {
        object.header().inspect(|header| header.set_key(class.key(object.kind())));
        self.barrier(object);
    }

    fn attach_singleton(&self, object: Value, parent: Module) -> Module {
        let singleton = Module::create(self, true, Some(parent), Some(object));
        self.set_class(object, singleton);
        self.note_foreign_state(object);
        singleton
    }

    /// `Kernel#singleton_class`
    pub fn singleton_class(&self, object: impl Into<Value>) -> Result<Module> {
        let object = object.into();
        match (object.kind(), object.as_module(), self.class_of(object)) {
            (Kind::Fixnum | Kind::Bignum | Kind::Flonum | Kind::Float | Kind::Symbol, ..) => {
                Err(self.type_error("can't define singleton"))
            }
            (_, Some(module), _) => Ok(module.singleton(self)),
            (kind, _, class) if !kind.is_heap() || class.attached.is_some() => Ok(class),
            (.., class) => Ok(self.attach_singleton(object, class)),
        }
    }

    /// Like [`Vm::singleton_class`], for handing to Ruby code, which may call class methods on it.
    pub fn exposed_singleton_class(&self, object: Value) -> Result<Module> {
        self.singleton_class(object).inspect(|singleton| _ = singleton.singleton(self))
    }

    /// The built-in class or module at a path such as `File::Stat`. `Primitive` is the module that only core Ruby sees.
    pub fn module_at(&self, path: &str) -> Module {
        if path == "Primitive" {
            return self.class(Builtin::Primitive);
        }
        if let Some(&known) = self.paths.borrow().get(path) {
            return known;
        }
        let step = |outer: Module, name: &str| outer.own_constant(self.intern(name))?.value.as_module();
        let module = path.split("::").try_fold(self.class(Builtin::Object), step);
        let module = module.unwrap_or_else(|| panic!("{path} is not defined"));
        self.paths.borrow_mut().insert(path.into(), self.pin(module));
        module
    }

    /// Defines a built-in class at a path such as `File::Stat`.
    pub fn define_class(&self, path: &'static str, superclass: impl crate::IntoModule) -> Module {
        self.define_at(path, Module::new_class(self, superclass.module(self)))
    }

    pub fn define_module(&self, path: &'static str) -> Module {
        self.define_at(path, Module::new_module(self))
    }

    fn define_at(&self, path: &'static str, module: Module) -> Module {
        let (outer, name) = path.rsplit_once("::").unwrap_or(("Object", path));
        self.module_at(outer).define_constant(self, name.symbol(self), module);
        self.paths.borrow_mut().insert(path.into(), module);
        self.pin(module)
    }
}
