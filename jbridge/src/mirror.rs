//! The Ruby classes and modules that stand for Java types.
//!
//! A mirror's methods hold only their Ruby name. What that name means is worked out from the receiver's own type when a
//! site is linked, so it does not matter which ancestor's entry a lookup happens to meet first.

use crate::channel::Java;
use crate::link::{Named, is_java};
use crate::naming::{self, Claim};
use crate::protocol::*;
use crate::types::Type;
use jacinth_runtime::{
    Args, Builtin, Constant, FastMap, Linked, MethodBody, MethodData, Module, OrderedMap, Proc, Result, Symbol, Value,
    Visibility, Vm,
};
use std::cell::RefCell;
use std::rc::Rc;

/// What a Ruby name stands for.
#[derive(Clone)]
pub struct Meaning {
    /// Whether the member is protected, then the name's claim: the least wins.
    strength: (bool, Claim),
    /// Only subclasses may call it.
    is_closed: bool,
    is_default: bool,
    /// As Ruby counts: where the members differ in it, or are variadic, minus one less the fewest arguments.
    arity: i64,
    pub kind: u64,
    pub java_name: Rc<str>,
}

/// The names of the members that one type declares.
#[derive(Default)]
struct Declared {
    /// Those of instances, then those of the class.
    methods: [OrderedMap<Symbol, Meaning>; 2],
    /// With whether each is a field, rather than a class.
    constants: Vec<(Symbol, bool)>,
}

#[derive(Default)]
pub struct Mirrors {
    /// By the type's number. They are pinned.
    modules: RefCell<Vec<Option<Module>>>,
    /// The same, but only of types whose objects simply get a new proxy each time.
    stateless: RefCell<Vec<Option<Module>>>,
    types: RefCell<FastMap<u32, Rc<Type>>>,
    declared: RefCell<FastMap<u32, Rc<Declared>>>,
    /// The types whose objects are likely to gain Ruby state, and so never get a second proxy.
    stateful: RefCell<Vec<Rc<Type>>>,
}

impl Mirrors {
    #[inline]
    pub fn stateless(&self, number: u64) -> Option<Module> {
        self.stateless.borrow().get(number as usize).copied().flatten()
    }

    /// Notes that proxies of this class may have Ruby state; says whether it is a mirror.
    pub fn expect_state(&self, class: Module) -> bool {
        self.type_of(class).map(|class| self.stateless.borrow_mut()[class.number as usize] = None).is_some()
    }

    pub fn is_stateful(&self, class: &Type) -> bool {
        self.stateful.borrow().iter().any(|known| class.is_subtype_of(known))
    }

    pub fn make_stateful(&self, class: Rc<Type>) {
        for heir in self.types.borrow().values().filter(|heir| heir.is_subtype_of(&class)) {
            self.stateless.borrow_mut()[heir.number as usize] = None;
        }
        self.stateful.borrow_mut().push(class);
    }

    fn known(&self, number: u64) -> Option<Module> {
        self.modules.borrow().get(number as usize).copied().flatten()
    }

    /// The type of which `module` is the mirror.
    pub fn type_of(&self, module: Module) -> Option<Rc<Type>> {
        self.types.borrow().get(&module.id).cloned()
    }

    /// The type of the nearest mirror among a class and its superclasses.
    pub fn nearest_type(&self, class: Module) -> Option<Rc<Type>> {
        class.lineage().find_map(|class| self.type_of(class))
    }

    /// The interfaces that a Ruby class includes, beyond those of the Java class that it may extend.
    pub fn interfaces_of(&self, vm: &Vm, class: Module) -> Vec<Rc<Type>> {
        let ancestors = class.ancestors(vm);
        let types = ancestors.iter().filter_map(|&ancestor| self.type_of(ancestor));
        types.take_while(|ancestor| ancestor.is_interface()).collect()
    }

    /// The strongest meaning of `name` for a mirrored type or its instances.
    pub fn meaning(&self, class: &Rc<Type>, name: Symbol, is_static: bool) -> Option<Meaning> {
        self.meanings(class, name, is_static).into_iter().min_by_key(|meaning| (meaning.strength, meaning.is_closed))
    }

    fn meanings(&self, class: &Rc<Type>, name: Symbol, is_static: bool) -> Vec<Meaning> {
        let declared = self.declared.borrow();
        let owners =
            class.and_supertypes().filter(|owner| !is_static || !owner.is_interface() || owner.number == class.number);
        owners
            .filter_map(|owner| declared.get(&owner.number)?.methods[usize::from(is_static)].get(&name).cloned())
            .collect()
    }
}

fn joint_arity(left: i64, right: i64) -> i64 {
    let fewest = |arity: i64| if arity < 0 { !arity } else { arity };
    if left == right { left } else { !fewest(left).min(fewest(right)) }
}

impl Declared {
    fn add(&mut self, vm: &Vm, name: &str, flags: u64, meaning: Meaning) {
        let is_static = flags & STATIC != 0;
        let name = match naming::is_reserved(name, is_static) {
            true if meaning.strength.1 == Claim::Exact => vm.intern(&format!("{name}__method")),
            true => return,
            false => vm.intern(name),
        };
        let known = self.methods[usize::from(is_static)].entry(name).or_insert_with(|| meaning.clone());
        let is_default = known.is_default || meaning.is_default;
        let arity = (known.java_name == meaning.java_name).then(|| joint_arity(known.arity, meaning.arity));
        if (meaning.strength, &meaning.java_name) < (known.strength, &known.java_name) {
            *known = meaning;
        }
        (known.is_default, known.arity) = (is_default, arity.unwrap_or(known.arity));
    }

    fn parse(vm: &Vm, class: &Type, lines: &str) -> Declared {
        let mut declared = Declared::default();
        for line in lines.split_terminator('\n') {
            let mut letters = line.chars();
            let [kind, flags, arity] = [(); 3].map(|()| letters.next().map_or(0, |letter| letter as u64 - '0' as u64));
            let (name, is_protected): (Rc<str>, _) = (letters.as_str().into(), flags & PROTECTED != 0);
            let meaning = |kind, claim| Meaning {
                strength: (is_protected, claim),
                is_closed: flags & CLOSED != 0,
                is_default: flags & ABSTRACT == 0,
                arity: if flags & VARARGS != 0 { -(arity as i64) } else { arity as i64 + i64::from(kind == SETTER) },
                kind,
                java_name: name.clone(),
            };
            let is_capital = name.starts_with(char::is_uppercase);
            if kind == METHOD {
                let kind = if flags & STATIC != 0 { STATIC_METHOD } else { METHOD };
                for (alias, claim) in naming::method_names(&name, arity as usize, flags & BOOLEAN != 0) {
                    if alias == "hash" && kind == METHOD {
                        // Hash and Set ask a proxy for this.
                        let hash_code =
                            Meaning { java_name: "hashCode".into(), arity: 0, ..meaning(kind, Claim::Exact) };
                        declared.add(vm, "__hash", flags, hash_code);
                    }
                    declared.add(vm, &alias, flags, meaning(kind, claim));
                }
                let protocol: &[&str] = match &*name {
                    _ if class.superclass.is_some() || class.is_interface() => &[],
                    "equals" => &["==", "eql?"],
                    "hashCode" => &["hash"],
                    "toString" => &["to_s"],
                    _ => &[],
                };
                protocol.iter().for_each(|alias| declared.add(vm, alias, flags, meaning(kind, Claim::Courtesy)));
            } else if kind == NESTED && !is_capital {
                declared.add(vm, &name, STATIC, meaning(NESTED, Claim::Courtesy));
            } else if is_capital && (kind == NESTED || flags & (STATIC | FINAL) == STATIC | FINAL) {
                declared.constants.push((vm.intern(&name), kind != NESTED));
            }
            if kind == GETTER && !is_protected {
                let snake = (!is_capital).then(|| (naming::snake_case(&name), Claim::Courtesy));
                for (alias, claim) in snake.into_iter().chain([(name.to_string(), Claim::Field)]) {
                    declared.add(vm, &alias, flags, meaning(GETTER, claim));
                    if flags & FINAL == 0 {
                        declared.add(vm, &format!("{alias}="), flags, meaning(SETTER, claim));
                    }
                }
            }
        }
        declared
    }
}

/// The module of the bridge's Ruby under `registry` that is meant for this type.
fn extension(vm: &Vm, registry: &'static str, class: &Type) -> Result<Option<Module>> {
    let table = vm.ivar(vm.module_at("Java"), registry).as_hash();
    let found = table.map(|table| table.get(vm, vm.intern(&class.name))).transpose()?;
    Ok(found.flatten().and_then(Value::as_module))
}

fn ruby_name(class: &Type) -> String {
    match &class.component {
        Some(component) => ruby_name(component) + "[]",
        None if class.is_reference() => naming::class_name(&class.name),
        None => format!("Java::{}", class.name),
    }
}

impl Java<'_> {
    pub fn mirror(self, class: &Rc<Type>) -> Result<Module> {
        let (vm, mirrors) = (self.vm, &self.bridge().mirrors);
        if let Some(known) = mirrors.known(class.number.into()) {
            return Ok(known);
        }
        let superclass = match (&class.superclass, &class.component) {
            (Some(object), Some(_)) => self.array_root(object)?,
            (Some(superclass), _) => self.mirror(superclass)?,
            (None, _) => vm.module_at("JavaProxy"),
        };
        let interfaces = class.interfaces.iter().map(|interface| self.mirror(interface)).collect::<Result<Vec<_>>>()?;
        for registry in ["%additions", "%overrides"] {
            if let Some(table) = vm.ivar(vm.module_at("Java"), registry).as_hash() {
                let name = vm.intern(&class.name);
                if let Some(body) = table.get(vm, name)?.filter(|entry| entry.as_proc().is_some()) {
                    table.insert(vm, name, vm.call(vm.module_at("Java"), "__realise", &[name.into(), body])?)?;
                }
            }
        }
        let lines = self.ask(MEMBERS, &[class.number.into()], None)?.text();
        // Nothing crosses from here on, so no other thread can see the mirror half made, or make one too.
        if let Some(known) = mirrors.known(class.number.into()) {
            return Ok(known);
        }
        let mirror =
            vm.pin(if class.is_interface() { Module::new_module(vm) } else { Module::new_class(vm, superclass) });
        mirror.set_name(&ruby_name(class));
        let declared = Rc::new(Declared::parse(vm, class, &lines));
        mirrors.declared.borrow_mut().insert(class.number, declared.clone());
        mirrors.types.borrow_mut().insert(mirror.id, class.clone());
        for mut modules in [mirrors.modules.borrow_mut(), mirrors.stateless.borrow_mut()] {
            let length = modules.len().max(class.number as usize + 1);
            modules.resize(length, None);
            modules[class.number as usize] = Some(mirror);
        }

        if mirrors.is_stateful(class) {
            mirrors.expect_state(mirror);
        }
        interfaces.iter().rev().for_each(|&interface| mirror.include(vm, interface));
        extension(vm, "%additions", class)?.inspect(|&additions| mirror.include(vm, additions));
        if class.is_interface() {
            mirror.singleton(vm).include(vm, vm.module_at("Java::InterfaceMethods"));
        }
        self.define_methods(mirror, class, &declared)?;
        define_constants(vm, mirror, &declared);
        Ok(mirror)
    }

    /// The superclass of all arrays' mirrors.
    fn array_root(self, object: &Rc<Type>) -> Result<Module> {
        let (vm, object) = (self.vm, self.mirror(object)?);
        let known = vm.class(Builtin::Object).own_constant(vm.symbol("ArrayJavaProxy"));
        Ok(known.and_then(|constant| constant.value.as_module()).unwrap_or_else(|| {
            let root = vm.define_class("ArrayJavaProxy", object);
            root.include(vm, vm.module_at("Java::ArrayMethods"));
            crate::link::define_array_access(vm, root);
            root
        }))
    }

    fn define_methods(self, mirror: Module, class: &Rc<Type>, declared: &Declared) -> Result<()> {
        let (vm, mirrors) = (self.vm, &self.bridge().mirrors);
        let define = |name: Symbol, meaning: &Meaning, is_static| {
            let is_closed =
                meaning.is_closed && mirrors.meaning(class, name, is_static).is_some_and(|best| best.is_closed);
            let visibility = if is_closed { Visibility::Protected } else { Visibility::Public };
            let inherited = mirrors.meanings(class, name, is_static);
            let overloads = inherited.iter().filter(|other| other.java_name == meaning.java_name);
            let arity = overloads.map(|other| other.arity).fold(meaning.arity, joint_arity);
            let linker = Named { name, is_static, owner: class.clone(), arity };
            let owner = if is_static { mirror.singleton(vm) } else { mirror };
            owner.add_method(vm, name, visibility, MethodBody::Linked(Linked::new(vm, linker)));
        };
        declared.methods[1].iter().for_each(|(&name, meaning)| define(name, meaning, true));
        // An interface has no entries for its abstract methods, which would hide what a Ruby implementer inherits.
        let own = declared.methods[0].iter().filter(|(_, meaning)| !class.is_interface() || meaning.is_default);
        own.for_each(|(&name, meaning)| define(name, meaning, false));
        if class.is_interface() {
            return Ok(());
        }
        // Java's methods win over those of modules, such as Enumerable, that the class has just gained.
        let is_settled = |method: &MethodData| {
            is_java(method) || mirrors.nearest_type(method.owner).is_some() && method.owner.is_class()
        };
        for supertype in class.supertypes.iter().filter(|_| mirror.chain().len() > 1 && class.component.is_none()) {
            let inherited = mirrors.declared.borrow().get(&supertype.number).cloned().unwrap_or_default();
            for (&name, meaning) in &inherited.methods[0] {
                if !vm.find_method(mirror, name).is_some_and(|method| is_settled(&method)) {
                    define(name, meaning, false);
                }
            }
        }
        for owner in class.supertypes.iter().rev().chain([class]) {
            for method in extension(vm, "%overrides", owner)?.into_iter().flat_map(Module::own_methods) {
                if owner.number == class.number || mirror.own_method(method.name).is_some() {
                    mirror.insert_method(vm, MethodData { owner: mirror, ..(*method).clone() });
                }
            }
        }
        Ok(())
    }

    /// The class nested in `outer` under this name.
    pub fn nested(self, outer: &Type, name: &str) -> Result<Option<Module>> {
        self.find_type(&format!("{}${name}", outer.name))?.map(|nested| self.mirror(&nested)).transpose()
    }
}

/// Constants are fetched when they are first read, since that may load and initialise classes.
fn define_constants(vm: &Vm, mirror: Module, declared: &Declared) {
    let loader = |is_field: bool| {
        Proc::from_fn(vm, mirror.into(), 1, true, move |vm, mirror, args| {
            let (java, mirror, name) =
                (Java::of(vm)?, vm.coerce::<Module>(mirror)?, vm.coerce::<Symbol>(args.values()[0])?);
            let Some(class) = java.bridge().mirrors.type_of(mirror) else { return Ok(Value::NIL) };
            let value = if is_field {
                let signatures = java.signatures(&class, GETTER, &name.text(vm).into())?;
                let overloads = crate::link::Overloads::new(&class, GETTER, signatures);
                overloads.link(java, mirror.into(), &Args::new(&[]))?.target.call(vm, mirror.into(), &Args::new(&[]))?
            } else {
                vm.call(vm.module_at("Java"), "__find", &[vm.value(format!("{}${}", class.name, name.text(vm)))])?
            };
            if mirror.own_constant(name).is_some_and(|constant| constant.value.defined().is_none()) {
                mirror.define_constant(vm, name, value);
            }
            Ok(value)
        })
    };
    if !declared.constants.is_empty() {
        let loaders = [loader(false), loader(true)];
        // Fields are listed first, and win over classes.
        for &(name, is_field) in declared.constants.iter().rev() {
            let autoload = loaders[usize::from(is_field)].into();
            mirror.put_constant(
                vm,
                name,
                Some(Constant { value: Value::UNDEFINED, autoload, private: false, deprecated: false }),
            );
        }
    }
}
