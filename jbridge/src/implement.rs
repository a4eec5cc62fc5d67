//! The Java classes of Ruby objects: those that implement interfaces, and those that extend a Java class.
//!
//! A generated class overrides the abstract methods, and those that the Ruby class defines at the time. It is generated
//! again, for later objects, when that set has changed; earlier objects then ask about the new members on each call.
//! Which Ruby method an override reaches is decided on each call.

use crate::channel::Java;
use crate::link::is_java;
use crate::naming::{self, Claim};
use crate::overload::Category;
use crate::protocol::*;
use crate::types::{Primitive, Type};
use jacinth_runtime::{Array, Builtin, FastMap, Method, Module, Result, Survivors, Symbol, Value, Vm};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A Java method that Ruby may implement.
pub struct Slot {
    member: u64,
    pub flags: u64,
    arity: usize,
    pub result: Rc<Type>,
    /// The bounds of the Integers that are its result as they stand; the wrong way round if there are none.
    pub integers: (i64, i64),
    /// The Java name, its spellings, then its bean forms.
    pub names: Vec<Symbol>,
    spellings: usize,
    latest: Cell<Option<Implementer>>,
}

/// The method that last implemented a slot.
#[derive(Clone, Copy)]
struct Implementer {
    class_id: u32,
    /// How many of the slot's names were looked up to find it, and the sum of their versions.
    names: usize,
    version: u32,
    /// Not traced: it cannot leave its class without a change of version.
    method: Method,
}

impl Slot {
    #[inline(always)]
    fn version(&self, vm: &Vm, names: usize) -> u32 {
        if names == 1 { self.names[0].method_assumption(vm).version() } else { version(vm, &self.names[..names]) }
    }
}

#[derive(Clone)]
struct Form {
    class: Module,
    category: Category,
    generated: Option<Rc<Type>>,
    /// Those that the generated class overrides.
    members: Vec<u64>,
    /// The names on whose lookup the generated class depends, and the sum of their versions and the hierarchy's.
    watched: Vec<Symbol>,
    version: u32,
    /// `generated` is from `become_java!`, and stays.
    is_reified: bool,
}

/// The numbers of a superclass, or zero, and of interfaces.
type Ancestry = Vec<u64>;
/// With the name and the members that it overrides.
type Blueprint = (Ancestry, String, Vec<u64>);

#[derive(Default)]
pub struct Implementations {
    /// By the member's number.
    slots: RefCell<Vec<Option<Rc<Slot>>>>,
    overridable: RefCell<FastMap<Ancestry, Rc<[Rc<Slot>]>>>,
    generated: RefCell<FastMap<Blueprint, Rc<Type>>>,
    /// By the Ruby class's number, and that of an interface that it poses as, or zero.
    forms: RefCell<FastMap<(u32, u32), Rc<Form>>>,
}

impl Implementations {
    #[inline]
    pub fn slot(&self, member: u64) -> Option<&Slot> {
        // SAFETY: a slot is never removed or replaced.
        self.slots.borrow().get(member as usize)?.as_ref().map(|slot| unsafe { &*Rc::as_ptr(slot) })
    }

    pub fn sweep(&self, survivors: &Survivors<'_>) {
        self.forms.borrow_mut().retain(|_, form| survivors.contains(form.class));
    }
}

fn version(vm: &Vm, watched: &[Symbol]) -> u32 {
    watched.iter().fold(vm.hierarchy.version(), |sum, name| sum.wrapping_add(name.method_assumption(vm).version()))
}

fn takes(method: Method, count: usize) -> bool {
    method.arity() == count as i64 || method.arity() < 0 && !method.arity() <= count as i64
}

fn form_number(generated: Option<&Rc<Type>>) -> u64 {
    generated.map_or(AS_OBJECT, |generated| FIRST_FACET + u64::from(generated.number))
}

fn ancestry(parent: Option<&Rc<Type>>, interfaces: &[Rc<Type>]) -> Ancestry {
    let is_implied = |interface: &Type| {
        parent
            .into_iter()
            .chain(interfaces)
            .any(|other| other.number != interface.number && other.is_subtype_of(interface))
    };
    let direct = interfaces.iter().filter(|interface| !is_implied(interface));
    let direct: Vec<_> = direct.map(|interface| interface.number.into()).collect();
    [parent.map_or(0, |parent| parent.number.into()), direct.len() as u64].into_iter().chain(direct).collect()
}

impl Java<'_> {
    /// Whether a method is the work of a Ruby implementer: not Java's, nor added to a mirror, nor common to all
    /// objects.
    pub fn is_implementation(self, method: Method) -> bool {
        let (vm, owner) = (self.vm, method.owner);
        let is_mixed_in = method.is_builtin() && !owner.is_class();
        !(is_java(&method)
            || is_mixed_in
            || self.bridge().mirrors.type_of(owner).is_some()
            || vm.module_at("JavaProxy").inherits(vm, owner))
    }

    /// The Ruby method that Java's calls of `slot` reach on instances of `class`.
    #[inline(always)]
    pub fn implementer(self, slot: &Slot, class: Module) -> Option<Method> {
        match slot.latest.get() {
            Some(known) if known.class_id == class.id && known.version == slot.version(self.vm, known.names) => {
                Some(known.method)
            }
            _ => self.find_implementer(slot, class),
        }
    }

    #[inline(never)]
    fn find_implementer(self, slot: &Slot, class: Module) -> Option<Method> {
        let known = slot.latest.get().filter(|known| known.version == slot.version(self.vm, known.names));
        let known = known.map(|known| Value::from(known.method));
        let is_proper = |method: &Method| known == Some((*method).into()) || self.is_implementation(*method);
        let (method, names) = slot
            .names
            .iter()
            .zip(1..)
            .find_map(|(&name, names)| Some((self.vm.find_method(class, name).filter(is_proper)?, names)))?;
        slot.latest.set(Some(Implementer { class_id: class.id, names, version: slot.version(self.vm, names), method }));
        Some(method)
    }

    fn overridable(self, ancestry: &Ancestry) -> Result<Rc<[Rc<Slot>]>> {
        let implementations = &self.bridge().implementations;
        if let Some(known) = implementations.overridable.borrow().get(ancestry) {
            return Ok(known.clone());
        }
        let (mut answer, mut found) = (self.ask(OVERRIDABLE, ancestry, None)?, Vec::new());
        while !answer.is_empty() {
            let (member, flags, arity) = (answer.word(), answer.word(), answer.word() as usize);
            let (result, name) = (self.type_numbered(answer.word())?, answer.text());
            let (snake, mut names) =
                (naming::snake_case(&name), naming::method_names(&name, arity, flags & BOOLEAN != 0));
            let predicates =
                names.iter().filter(|(alias, _)| flags & BOOLEAN != 0 && alias.contains(char::is_uppercase));
            let predicates: Vec<_> = predicates.map(|(alias, _)| (format!("{alias}?"), Claim::Courtesy)).collect();
            names.splice(1..1, predicates);
            let is_spelling = |(alias, claim): &(String, Claim)| *claim == Claim::Exact || *alias == snake;
            names.sort_by_key(|name| (!is_spelling(name), name.0.ends_with('?')));
            let spellings = names.iter().filter(|name| is_spelling(name)).count();
            names.retain(|(alias, _)| !naming::is_reserved(alias, false) || *alias == name);
            let rename =
                |alias: &str| if naming::is_reserved(alias, false) { format!("{alias}__method") } else { alias.into() };
            let names = names.iter().map(|(alias, _)| self.vm.intern(&rename(alias))).collect();
            let range = result.sort.primitive().filter(|_| !result.is_reference()).and_then(Primitive::range);
            let integers = range.map_or((1, 0), |range| range.into_inner());
            let slot =
                Rc::new(Slot { member, flags, arity, result, integers, names, spellings, latest: Cell::new(None) });
            let mut slots = implementations.slots.borrow_mut();
            let length = slots.len().max(member as usize + 1);
            slots.resize(length, None);
            found.push(slots[member as usize].get_or_insert(slot).clone());
        }
        Ok(implementations.overridable.borrow_mut().entry(ancestry.clone()).or_insert(found.into()).clone())
    }

    /// The Java names of the methods that an implementation of `interface` may define.
    pub fn method_names_of(self, interface: &Rc<Type>) -> Result<Vec<Value>> {
        let slots = self.overridable(&ancestry(None, std::slice::from_ref(interface)))?;
        Ok(slots.iter().filter(|slot| slot.flags & (FINAL | PROTECTED) == 0).map(|slot| slot.names[0].into()).collect())
    }

    fn generate(self, blueprint: Blueprint) -> Result<Rc<Type>> {
        let generated = &self.bridge().implementations.generated;
        if let Some(known) = generated.borrow().get(&blueprint) {
            return Ok(known.clone());
        }
        let ((ancestry, name, members), int) = (&blueprint, self.primitive_number("int")?);
        let mut request = self.request();
        request.words.extend(ancestry);
        request.bytes(UTF_8, name.as_bytes());
        request.words.extend([(members.len() as u64) << 32 | ARRAY, int]);
        request.integers(&members.iter().map(|&member| member as u32).collect::<Vec<_>>());
        let class = self.type_numbered(self.exchange(GENERATE, request)?.word())?;
        Ok(generated.borrow_mut().entry(blueprint).or_insert(class).clone())
    }

    /// The form in which a block serves every abstract method of `interface`.
    #[inline]
    pub fn block_form(self, interface: &Type) -> Result<u64> {
        if interface.block_form.get() == 0 {
            let ancestry = vec![0, 1, interface.number.into()];
            let members = self
                .overridable(&ancestry)?
                .iter()
                .filter(|slot| slot.flags & ABSTRACT != 0)
                .map(|slot| slot.member)
                .collect();
            interface.block_form.set(form_number(Some(&self.generate((ancestry, String::new(), members))?)));
        }
        Ok(interface.block_form.get())
    }

    #[inline]
    fn form(self, class: Module, extra: Option<&Type>) -> Result<Rc<Form>> {
        let (forms, key) = (&self.bridge().implementations.forms, (class.id, extra.map_or(0, |extra| extra.number)));
        if let Some(known) = forms.borrow().get(&key).filter(|form| form.version == version(self.vm, &form.watched)) {
            return Ok(known.clone());
        }
        self.renew_form(class, extra, key)
    }

    #[cold]
    fn renew_form(self, class: Module, extra: Option<&Type>, key: (u32, u32)) -> Result<Rc<Form>> {
        let (forms, form) = (&self.bridge().implementations.forms, Rc::new(self.plan_form(class, extra, "")?));
        let former = forms.borrow().get(&(class.real().id, key.1)).cloned();
        if let Some(former) = former.filter(|_| self.bridge().mirrors.nearest_type(class).is_some()) {
            let mut gained = form.members.clone();
            gained.retain(|member| !former.members.contains(member));
            if !gained.is_empty() {
                gained.insert(0, gained.len() as u64);
                self.ask(EXPECT_OVERRIDES, &gained, None)?;
            }
        }
        let mut forms = forms.borrow_mut();
        // A class that has become a Java class keeps it.
        let form = match forms.get(&key).filter(|known| known.is_reified) {
            Some(known) => Rc::new(Form { generated: known.generated.clone(), is_reified: true, ..(*form).clone() }),
            None => form,
        };
        forms.insert(key, form.clone());
        Ok(form)
    }

    /// Call this when a Ruby subclass of a Java class, or the singleton class of its instance, has gained methods.
    pub fn review_overrides(self, changed: Module) -> Result<()> {
        let affected = Array::new(self.vm);
        if changed.attached().is_some() {
            affected.push(self.vm, changed);
        } else {
            let forms =
                self.bridge().implementations.forms.borrow().values().map(|form| form.class).collect::<Vec<_>>();
            self.vm.without_collection(|| {
                let heirs = forms.into_iter().filter(|class| class.inherits(self.vm, changed));
                heirs.for_each(|class| affected.push(self.vm, class));
            });
        }
        affected.iter().try_for_each(|class| self.form(self.vm.coerce(class)?, None).map(drop))
    }

    /// Whether `receiver` has its own version of a member by now.
    pub fn overrides(self, receiver: Value, slot: &Slot) -> Result<bool> {
        let class = self.vm.class_of(receiver);
        if receiver.as_foreign().is_some() {
            return Ok(self.form(class, None)?.members.contains(&slot.member));
        }
        let mut methods = slot.names.iter().filter_map(|&name| self.vm.find_method(class, name));
        Ok(methods.any(|method| self.is_implementation(method) && takes(method, slot.arity)))
    }

    /// With a `suffix` for its name, there is a Java class even if the Ruby class has no Java ancestor.
    #[cold]
    fn plan_form(self, class: Module, extra: Option<&Type>, suffix: &str) -> Result<Form> {
        let (vm, mirrors) = (self.vm, &self.bridge().mirrors);
        let (parent, mut interfaces) = (mirrors.nearest_type(class), mirrors.interfaces_of(vm, class));
        interfaces.extend(extra.map(|extra| self.type_numbered(extra.number.into())).transpose()?);
        let mut form = Form {
            class,
            category: crate::to_java::category(class),
            generated: None,
            watched: Vec::new(),
            members: Vec::new(),
            version: version(vm, &[]),
            is_reified: false,
        };
        if parent.is_none() && interfaces.is_empty() && suffix.is_empty() {
            return Ok(form);
        }
        let ancestry = ancestry(parent.as_ref(), &interfaces);
        let (slots, mut members, mut finals) = (self.overridable(&ancestry)?, Vec::new(), Vec::new());
        for slot in slots.iter() {
            let names = if parent.is_some() { &slot.names[..slot.spellings] } else { &slot.names };
            let own = names
                .iter()
                .filter_map(|&name| vm.find_method(class, name))
                .find(|&method| self.is_implementation(method));
            // Of several overloads, those of the Ruby method's arity are taken; all of them if none has it.
            let has_arity = |slot: &Slot| own.is_some_and(|method| method.arity() == slot.arity as i64);
            let is_taken = own.is_some()
                && (has_arity(slot) || !slots.iter().any(|other| other.names[0] == slot.names[0] && has_arity(other)));
            if slot.flags & ABSTRACT != 0 || is_taken && slot.flags & FINAL == 0 {
                members.push(slot.member);
            } else if parent.is_some() && has_arity(slot) {
                finals.push(slot.names[0]);
            }
            form.watched.extend(names.iter().filter(|_| slot.flags & (ABSTRACT | FINAL) == 0));
        }
        form.version = version(vm, &form.watched);
        form.members.clone_from(&members);
        let name = format!(
            "rubyobj.{}{suffix}",
            class.real().permanent_name().as_deref().unwrap_or("Anonymous").replace("::", ".")
        );
        let blueprint = (ancestry, name, members);
        if !self.bridge().implementations.generated.borrow().contains_key(&blueprint) {
            for name in finals {
                vm.warn(format!(
                    "{}#{} is final in Java, so only Ruby callers reach it",
                    class.display_name(vm),
                    name.text(vm)
                ))?;
            }
        }
        Ok(Form { generated: Some(self.generate(blueprint)?), ..form })
    }

    /// How Java sees instances of a Ruby class where any object will do.
    pub fn own_form(self, class: Module) -> Result<(Category, u64)> {
        self.form(class, None).map(|form| (form.category, form_number(form.generated.as_ref())))
    }

    /// How Java sees them as `interface`; `None` if they neither include it nor `may_pose`.
    pub fn form_as(self, class: Module, interface: &Type, may_pose: bool) -> Result<Option<u64>> {
        let own = self.form(class, None)?;
        Ok(match &own.generated {
            Some(generated) if generated.is_subtype_of(interface) => Some(form_number(Some(generated))),
            None if interface.sort == crate::types::Sort::Comparable
                && !class.inherits(self.vm, self.vm.class(Builtin::Proc)) =>
            {
                Some(AS_OBJECT)
            }
            _ if may_pose => Some(form_number(self.form(class, Some(interface))?.generated.as_ref())),
            _ => None,
        })
    }

    /// Lets Ruby call a Proc that Java hands back as the interface that Java takes it for.
    pub fn give_interface_methods(self, block: Value, facet: &Type) -> Result<()> {
        let Some(interface) = facet.interfaces.first() else { return Ok(()) };
        let methods = self.vm.call(self.mirror(interface)?, "__proc_methods", &[])?;
        self.vm.singleton_class(block)?.include(self.vm, self.vm.coerce(methods)?);
        Ok(())
    }

    /// Has `is_a?` remember that an object was passed as an interface that its class does not include.
    pub fn note_pose(self, object: Value, interface: &Type) -> Result<()> {
        let (vm, class) = (self.vm, self.vm.class_of(object));
        let mirror = self.mirror(&self.type_numbered(interface.number.into())?)?;
        let known = vm.ivar(object, "%poses").as_array();
        if !known.is_some_and(|known| known.as_slice().contains(&mirror.into())) {
            vm.init_ivar(
                object,
                "%poses",
                Array::collect(vm, known.iter().flat_map(|known| known.iter()).chain([mirror.value()])),
            );
            let poser = vm.module_at("Java::Poser");
            if !class.inherits(vm, poser) {
                // Not every Object, Module or IO should pay for one.
                let is_shared =
                    class.real().permanent_name().is_some_and(|name| matches!(&*name, "Object" | "Class" | "Module"))
                        || crate::to_java::category(class) != Category::Plain;
                if is_shared { vm.singleton_class(object)? } else { class }.include(vm, poser);
            }
        }
        Ok(())
    }

    /// The class for `become_java!` to extend.
    pub fn base_class(self, class: Module) -> Result<Option<Rc<Type>>> {
        Ok(self.plan_form(class, None, "$Base")?.generated)
    }

    /// Makes `reified` the Java class of all further instances.
    pub fn use_class(self, class: Module, reified: Rc<Type>) -> Result<()> {
        let form = Form { generated: Some(reified), is_reified: true, ..(*self.form(class, None)?).clone() };
        self.bridge().implementations.forms.borrow_mut().insert((class.id, 0), Rc::new(form));
        Ok(())
    }

    /// The Java class of the next instance of a Ruby class.
    pub fn generated_class(self, class: Module) -> Result<Option<Rc<Type>>> {
        Ok(self.form(class, None)?.generated.clone())
    }

    /// The type of a proxy, or of an instance of a Ruby subclass with all its interfaces.
    pub fn type_of_proxy(self, proxy: Value) -> Result<Rc<Type>> {
        let class = self.vm.real_class_of(proxy);
        let known =
            self.bridge().mirrors.type_of(class).map_or_else(|| self.generated_class(class), |own| Ok(Some(own)))?;
        known.ok_or_else(|| self.vm.wrong_type(proxy, "Java object"))
    }
}
