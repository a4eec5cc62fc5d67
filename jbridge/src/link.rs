//! The linkers behind Java's methods and fields: from a call's arguments to guards and a target.

use crate::Bridge;
use crate::call::{Call, Constant, Dynamic, Receiver};
use crate::channel::Java;
use crate::mirror::Meaning;
use crate::overload::{self, Choice, Kind};
use crate::protocol::*;
use crate::types::{Signature, Sort, Type};
use jacinth_runtime::{
    Args, Builtin, ClassKey, Direct, ForeignTarget, Guard, Linkage, Linked, Linker, Method, MethodBody, MethodData,
    Missing, Module, Result, Symbol, Unwind, Value, Visibility, Vm,
};
use std::any::Any;
use std::rc::Rc;

/// Whether a method is one of Java's, under its own name.
pub fn is_java(method: &MethodData) -> bool {
    matches!(method.body, MethodBody::Linked(linked) if (&*linked.linker as &dyn Any).is::<Named>())
        && method.name == method.original_name
}

/// A linkage for any arguments of this number.
pub fn unguarded(args: &Args<'_>, target: impl ForeignTarget + 'static) -> Linkage {
    Linkage { guards: vec![Guard::Any; args.len], block: args.block.map(|_| Guard::Any), target: Box::new(target) }
}

fn argument_names(vm: &Vm, args: &Args<'_>) -> Vec<String> {
    args.values().iter().map(|&value| vm.describe_type(value)).chain(args.block.map(|_| "a block".into())).collect()
}

/// The members that one name stands for.
#[derive(Clone)]
pub struct Overloads {
    class: Rc<Type>,
    pub kind: u64,
    pub signatures: Rc<[Signature]>,
    pub receiver: Option<Receiver>,
    /// A block counts as an argument only if no member does without it.
    pub shuns_block: bool,
}

impl Overloads {
    pub fn new(class: &Rc<Type>, kind: u64, signatures: Rc<[Signature]>) -> Overloads {
        let has_receiver = kind != CONSTRUCTOR && signatures.iter().any(|signature| signature.flags & STATIC == 0);
        Overloads {
            class: class.clone(),
            kind,
            signatures,
            receiver: has_receiver.then_some(Receiver::Own),
            shuns_block: false,
        }
    }

    fn takes(&self, count: usize) -> bool {
        self.signatures.iter().any(|signature| signature.takes(count))
    }

    /// Whether any member takes this many arguments, with the block or without.
    pub fn suits(&self, args: &Args<'_>) -> bool {
        self.takes(args.len) || args.block.is_some() && self.takes(args.len + 1)
    }

    pub fn fits(&self, java: Java<'_>, args: &Args<'_>) -> Result<bool> {
        Ok(overload::choose(&self.signatures, &self.kinds(java, args)?).is_some())
    }

    fn title(&self) -> String {
        match (self.kind, self.signatures.first()) {
            (CONSTRUCTOR, _) | (_, None) => format!("{}.new", self.class.display()),
            (_, Some(first)) => {
                format!("{}{}{}", self.class.display(), if self.receiver.is_some() { "#" } else { "." }, first.name)
            }
        }
    }

    /// The arguments' kinds, the block's last if some member has room for it.
    fn kinds(&self, java: Java<'_>, args: &Args<'_>) -> Result<Vec<Kind>> {
        let mut kinds: Vec<_> = args.values().iter().map(|&value| java.kind_of(value)).collect::<Result<_>>()?;
        kinds.extend(
            args.block
                .filter(|_| self.takes(args.len + 1) && !(self.shuns_block && self.takes(args.len)))
                .map(|block| Kind::Callable { arity: block.arity(), is_block: true }),
        );
        for position in (0..kinds.len()).filter(|&position| matches!(kinds[position], Kind::Callable { .. })) {
            for signature in
                self.signatures.iter().filter(|signature| self.signatures.len() > 1 && signature.takes(kinds.len()))
            {
                java.describe_function(signature.type_at(position, signature.is_variadic()))?;
            }
        }
        Ok(kinds)
    }

    /// A line for each member, with what speaks against it.
    fn candidates(&self, kinds: &[Kind], names: &[String], chosen: Option<Choice>) -> String {
        let line = |(index, signature): (usize, &Signature)| {
            let verdict = match overload::objection(signature, kinds) {
                _ if chosen.is_some_and(|choice| choice.index == index) => {
                    let is_packed = chosen.is_some_and(|choice| choice.is_packed);
                    let conversion =
                        |(position, name)| format!(", {name} as {}", signature.type_at(position, is_packed).display());
                    let conversions: String = names.iter().take(kinds.len()).enumerate().map(conversion).collect();
                    format!("chosen{conversions}")
                }
                objection => objection.unwrap_or("fits less closely".into()),
            };
            format!("\n  {}: {verdict}", signature.display())
        };
        self.signatures.iter().enumerate().map(line).collect()
    }

    fn describe_call(&self, vm: &Vm, args: &Args<'_>) -> String {
        format!("{} for ({})", self.title(), argument_names(vm, args).join(", "))
    }

    /// Each member, as Java would declare it.
    pub fn declarations(&self) -> impl Iterator<Item = String> {
        self.signatures.iter().map(|signature| match self.kind {
            CONSTRUCTOR => signature.display(),
            _ => {
                let modifier = if signature.flags & STATIC == 0 { "" } else { "static " };
                format!("{modifier}{} {}", signature.result.display(), signature.display())
            }
        })
    }

    /// Which member a call would take, and why the others lose.
    pub fn explain(&self, java: Java<'_>, args: &Args<'_>) -> Result<String> {
        let kinds = self.kinds(java, args)?;
        let chosen = overload::choose(&self.signatures, &kinds);
        Ok(format!(
            "{}:{}",
            self.describe_call(java.vm, args),
            self.candidates(&kinds, &argument_names(java.vm, args), chosen)
        ))
    }

    fn refuse(&self, vm: &Vm, receiver: Value, args: &Args<'_>, kinds: &[Kind]) -> Unwind {
        let candidates = self.candidates(kinds, &[], None);
        if !self.takes(kinds.len()) {
            let count = |signature: &Signature| match signature.parameters.len() {
                count if signature.is_variadic() => format!("{}+", count - 1),
                count => count.to_string(),
            };
            let mut counts: Vec<_> = self.signatures.iter().map(count).collect();
            counts.dedup();
            let (given, expected, title) = (args.len, counts.join(" or "), self.title());
            return vm.argument_error(format!(
                "wrong number of arguments (given {given}, expected {expected}) for {title}{candidates}"
            ));
        }
        let message = format!("no overload of {}{candidates}", self.describe_call(vm, args));
        if self.receiver == Some(Receiver::Unborn) {
            return vm.argument_error(message);
        }
        vm.name_error(message, vm.intern(&self.signatures[0].name), receiver)
    }

    pub fn link(&self, java: Java<'_>, receiver: Value, args: &Args<'_>) -> Result<Linkage> {
        let (mut linkage, is_guardable) = self.resolve(java, receiver, args)?;
        if !is_guardable {
            let overloads = self.clone();
            let target = Dynamic::new(move |vm, receiver, args| {
                overloads.resolve(Java::of(vm)?, receiver, args)?.0.target.call(vm, receiver, args)
            });
            linkage.target = Box::new(target.keeping_classes_of(java.vm, args));
        }
        Ok(linkage)
    }

    /// Also says whether the guards settle the choice: none can look inside a big Integer or an Array.
    fn resolve(&self, java: Java<'_>, receiver: Value, args: &Args<'_>) -> Result<(Linkage, bool)> {
        let (vm, mut kinds) = (java.vm, self.kinds(java, args)?);
        let mut choice = overload::choose(&self.signatures, &kinds);
        if choice.is_none() && kinds.len() > args.len && self.takes(args.len) {
            choice = overload::choose(&self.signatures, &kinds[..args.len]).inspect(|_| kinds.truncate(args.len));
        }
        let choice = match (choice, &*self.signatures) {
            (Some(choice), _) => choice,
            // The conversions will say what is wrong.
            (None, [only]) if only.takes(kinds.len()) && self.receiver != Some(Receiver::Unborn) => {
                Choice { index: 0, is_packed: only.is_variadic(), is_tied: false }
            }
            (None, _) => return Err(self.refuse(vm, receiver, args, &kinds)),
        };
        let signature = &self.signatures[choice.index];
        if choice.is_tied {
            vm.warn(format!("ambiguous call of {}; using {}", self.describe_call(vm, args), signature.display()))?;
        }
        let rivals = || self.signatures.iter().filter(|signature| signature.takes(kinds.len()));
        let is_settled = rivals().count() == 1 && !signature.is_variadic();
        let (mut guards, mut is_guardable) = (Vec::new(), true);
        for (position, &value) in args.values().iter().enumerate() {
            let takes_array = |rival: &Signature| {
                rival.parameters.get(position).is_some_and(|parameter| parameter.kind.component.is_some())
            };
            let target = signature.type_at(position, choice.is_packed);
            guards.push(match &kinds[position] {
                Kind::Integer(_) if value.as_fixnum().is_some() => {
                    let (low, high) = overload::stable_range(&self.signatures, &kinds, choice, position);
                    Guard::Integer(low.max(Value::FIXNUM_MIN), high.min(Value::FIXNUM_MAX))
                }
                Kind::Float => Guard::Float,
                Kind::Boolean => Guard::Boolean,
                Kind::Callable { arity, .. } if value.as_proc().is_some() => Guard::Proc(*arity),
                Kind::Object { .. }
                    if is_settled && target.sort == Sort::Object && vm.class_of(value).attached().is_some() =>
                {
                    Guard::Any
                }
                kind => {
                    is_guardable &= match kind {
                        Kind::Integer(_) | Kind::BigInteger | Kind::Callable { .. } => rivals().count() == 1,
                        Kind::Array(_) => {
                            is_settled || !rivals().any(takes_array) || target.component.is_none() && !choice.is_packed
                        }
                        _ => true,
                    };
                    Guard::Class(value.class_key())
                }
            });
        }
        let call = Call::new(java, self, choice, receiver, args, &kinds, &guards)?;
        let block = args.block.map(|block| if is_settled { Guard::Any } else { Guard::Proc(block.arity()) });
        Ok((Linkage { guards, block, target: Box::new(call) }, is_guardable))
    }
}

/// The Ruby method that Java's method of this name hides.
fn hidden_method(vm: &Vm, receiver: Value, name: Symbol) -> Option<Method> {
    let ancestors = vm.class_of(receiver).ancestors(vm);
    let entries = ancestors.iter().filter_map(|module| module.own_method(name));
    let is_linked = |method: &Method| matches!(method.body, MethodBody::Linked(_));
    entries
        .skip_while(|method| !is_linked(method))
        .find(|method| !is_linked(method))
        .filter(|method| method.visibility == Visibility::Public)
}

fn call_hidden_method(name: Symbol) -> Dynamic {
    Dynamic::new(move |vm, receiver, args| match hidden_method(vm, receiver, name) {
        Some(method) => vm.invoke(method, receiver, args),
        None => vm.call_missing(receiver, name, args, Missing::Method),
    })
}

/// Whatever a Ruby name means for the receiver's Java type.
pub struct Named {
    pub name: Symbol,
    pub is_static: bool,
    pub owner: Rc<Type>,
    pub arity: i64,
}

impl Java<'_> {
    /// The members that `name` stands for on a mirror, a proxy or a Ruby object that includes interfaces.
    pub fn overloads(
        self,
        receiver: Value,
        name: Symbol,
        owner: Option<&Rc<Type>>,
    ) -> Result<Option<(Meaning, Overloads)>> {
        let (mirrors, module) = (&self.bridge().mirrors, receiver.as_module());
        let is_static = module.is_some_and(|module| mirrors.nearest_type(module).is_some());
        let class = module.filter(|_| is_static).unwrap_or(self.vm.class_of(receiver));
        let types = mirrors.nearest_type(class).into_iter().chain(owner.cloned());
        let mut meanings = types.filter_map(|each| Some((mirrors.meaning(&each, name, is_static)?, each)));
        let Some((meaning, found)) = meanings.next() else { return Ok(None) };
        let mut signatures =
            self.signatures(&found, if meaning.kind == NESTED { GETTER } else { meaning.kind }, &meaning.java_name)?;
        if mirrors.type_of(class.real()).is_some() {
            signatures = signatures.iter().filter(|signature| signature.flags & CLOSED == 0).cloned().collect();
        }
        let overloads = Overloads::new(&found, meaning.kind, signatures);
        Ok(Some((meaning, overloads)))
    }
}

impl Linker for Named {
    fn link(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Linkage> {
        let (java, name) = (Java::of(vm)?, self.name);
        let Some((meaning, mut overloads)) = java.overloads(receiver, name, Some(&self.owner))? else {
            return Ok(unguarded(args, call_hidden_method(name)));
        };
        if meaning.kind == NESTED {
            vm.check_arity(args.len, 0, 0)?;
            return Ok(unguarded(args, Constant(java.nested(&self.owner, &meaning.java_name)?.into())));
        }
        if overloads.signatures.is_empty() || !overloads.suits(args) && hidden_method(vm, receiver, name).is_some() {
            return Ok(unguarded(args, call_hidden_method(name)));
        }
        if self.is_static
            || meaning.kind != METHOD
            || java.bridge().mirrors.type_of(vm.real_class_of(receiver)).is_some()
        {
            return overloads.link(java, receiver, args);
        }
        // A Ruby override must reach Java's version by `super`, and any other spelling of the name must reach the
        // override.
        let mut linkage = overloads.link(java, receiver, args)?;
        overloads.kind = SUPER_METHOD;
        let (ordinary, inherited) = (linkage.target, overloads.link(java, receiver, args)?.target);
        let is_exact = *name.text(vm) == *meaning.java_name;
        let names = [name, if is_exact { vm.intern(&crate::naming::snake_case(&meaning.java_name)) } else { name }];
        let target = Dynamic::new(move |vm, receiver, args| {
            let class = vm.class_of(receiver);
            let is_overridden =
                names.iter().any(|&name| vm.find_method(class, name).is_some_and(|method| !is_java(&method)));
            if is_overridden { &inherited } else { &ordinary }.call(vm, receiver, args)
        });
        linkage.target = Box::new(target.keeping_classes_of(vm, args));
        Ok(linkage)
    }

    fn arity(&self) -> i64 {
        self.arity
    }
}

/// Members that were picked out by their Java name and signature.
pub struct Exact(pub Overloads);

impl Linker for Exact {
    fn link(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Linkage> {
        self.0.link(Java::of(vm)?, receiver, args)
    }

    fn arity(&self) -> i64 {
        if let [only] = &*self.0.signatures { only.parameters.len() as i64 } else { -1 }
    }
}

/// `[]` or `[]=` of a Java array. Ruby code takes all but a plain index.
struct Element {
    name: Symbol,
    java_name: &'static str,
    count: usize,
}

impl Linker for Element {
    fn link(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Linkage> {
        let (java, values) = (Java::of(vm)?, args.values());
        let class = vm.extension::<Bridge>().mirrors.nearest_type(vm.class_of(receiver));
        let index = values.first().and_then(|index| index.as_fixnum()).filter(|_| args.len == self.count);
        let (Some(component), Some(index)) = (class.as_ref().and_then(|class| class.component.clone()), index) else {
            let mut linkage = unguarded(args, call_hidden_method(self.name));
            if args.len == self.count {
                linkage.guards[0] = Guard::Class(values[0].class_key());
                linkage.target = Box::new(call_hidden_method(self.name).keeping_classes_of(vm, args));
            }
            return Ok(linkage);
        };
        if i32::try_from(index).is_err() {
            return Err(crate::call::out_of_bounds(vm, index));
        }
        let helper = java.known_type("dev.jacinth.bridge.Elements")?;
        let takes_array = |signature: &&Signature| {
            class.as_ref().is_some_and(|class| class.is_subtype_of(&signature.parameters[0].kind))
        };
        let mut signatures: Vec<_> = java
            .signatures(&helper, STATIC_METHOD, &self.java_name.into())?
            .iter()
            .filter(takes_array)
            .cloned()
            .collect();
        for signature in &mut signatures {
            signature.parameters.remove(0);
            signature.parameters.get_mut(1).into_iter().for_each(|value| value.kind = component.clone());
        }
        let overloads =
            Overloads { receiver: Some(Receiver::Array), ..Overloads::new(&helper, STATIC_METHOD, signatures.into()) };
        overloads.link(java, receiver, args)
    }

    fn arity(&self) -> i64 {
        -1
    }
}

struct Length;

impl Linker for Length {
    fn link(&self, vm: &Vm, _: Value, args: &Args<'_>) -> Result<Linkage> {
        vm.check_arity(args.len, 0, 0).map(|()| unguarded(args, Length))
    }

    fn arity(&self) -> i64 {
        0
    }
}

impl ForeignTarget for Length {
    fn call(&self, vm: &Vm, receiver: Value, _: &Args<'_>) -> Result<Value> {
        Ok(vm.value(vm.coerce::<jacinth_runtime::Foreign>(receiver)?.extra().get()))
    }

    fn direct(&self, _: &Vm) -> Option<Direct> {
        Some(Direct::Extra)
    }
}

pub fn define_linked(vm: &Vm, owner: Module, name: Symbol, visibility: Visibility, linker: impl Linker) {
    owner.add_method(vm, name, visibility, MethodBody::Linked(Linked::new(vm, linker)));
}

pub fn define_array_access(vm: &Vm, root: Module) {
    for (name, java_name, count) in [("[]", "get", 1), ("[]=", "set", 2)] {
        define_linked(
            vm,
            root,
            vm.symbol(name),
            Visibility::Public,
            Element { name: vm.symbol(name), java_name, count },
        );
    }
    ["length", "size"]
        .into_iter()
        .for_each(|name| define_linked(vm, root, vm.symbol(name), Visibility::Public, Length));
}

impl Java<'_> {
    pub fn kind_of(self, value: Value) -> Result<Kind> {
        use jacinth_runtime::Kind as Layout;
        let (vm, mirrors) = (self.vm, &self.bridge().mirrors);
        let class = vm.class_of(value);
        Ok(match value.kind() {
            Layout::Nil => Kind::Nil,
            Layout::True | Layout::False => Kind::Boolean,
            Layout::Fixnum | Layout::Bignum => {
                value.as_integer().and_then(|number| number.to_i64()).map_or(Kind::BigInteger, Kind::Integer)
            }
            Layout::Flonum | Layout::Float => Kind::Float,
            Layout::String | Layout::Symbol => Kind::Text,
            Layout::Array => {
                vm.check_stack()?;
                let elements = value.as_array().map_or(&[][..], |array| array.as_slice());
                // The element that is hardest to hold decides: a Float among Integers, or the largest of them.
                let weight = |element: &&Value| match element.as_fixnum() {
                    _ if element.is_nil() => 0,
                    Some(number) => 1 + (number ^ (number >> 63)) as u64,
                    None => u64::MAX - u64::from(element.class_key() == ClassKey::FLONUM),
                };
                let element = elements.iter().max_by_key(weight).filter(|&&element| element != value);
                Kind::Array(Box::new(element.map_or(Ok(Kind::Nil), |&element| self.kind_of(element))?))
            }
            Layout::Foreign => Kind::Proxy(self.type_of_proxy(value)?),
            _ => match (value.as_proc(), mirrors.interfaces_of(vm, class)) {
                (Some(block), interfaces) if interfaces.is_empty() => {
                    Kind::Callable { arity: block.arity(), is_block: false }
                }
                _ if vm.is_a(value, Builtin::Method) => {
                    Kind::Callable { arity: vm.coerce(vm.call(value, "arity", &[])?)?, is_block: false }
                }
                (_, interfaces) => Kind::Object { category: crate::to_java::category(class), interfaces },
            },
        })
    }
}
