//! Struct and Data. Their instances are plain objects with a hidden variable for each member, so compiled code treats
//! the accessors as it treats attributes.

use super::support::dig_on;
use super::{Description, all, descend, hash_sequence, is_leaf};
use crate::text::inspect_symbol;
use jacinth_runtime::{
    Args, Array, Block, Builtin, Code, CompileOptions, Data, Encoding, Hash, Home, IvarCache, Keywords, MethodBody,
    MethodData, Module, Rest, Result, Scope, ScopeKind, Shape, Str, Symbol, Trace, Tracer, Unfrozen, Value, Visibility,
    Vm, ruby_class,
};
use std::rc::Rc;

pub(super) fn define(vm: &Vm) {
    let data = vm.define_class("Data", Builtin::Object);
    data.singleton(vm).add_method(vm, "new", Visibility::Public, MethodBody::Undefined);
    [vm.class(Builtin::Struct), data].iter().for_each(|class| class.define_natives(vm, Records::METHODS));
    Structs::define(vm);
    Values::define(vm);
}

/// The members of a class that `Struct.new` or `Data.define` has made.
struct Members {
    names: Box<[Symbol]>,
    fields: Box<[IvarCache]>,
    keyword_init: Option<bool>,
    /// As a Struct's are, and a Data's are not.
    is_indexed: bool,
}

impl Trace for Members {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

impl Members {
    #[inline]
    fn of_class(vm: &Vm, class: Module) -> Result<Data<Members>> {
        let members = class.lineage().find_map(|class| vm.ivar(class, "%members").as_data());
        members.ok_or_else(|| vm.type_error("uninitialized struct"))
    }

    fn position(&self, name: Value) -> Option<usize> {
        self.names.iter().position(|&member| name == member.into())
    }

    /// The member that a Symbol, a String or an index stands for, if there is one.
    fn find(&self, vm: &Vm, key: Value) -> Result<Option<usize>> {
        if !self.is_indexed || key.as_symbol().is_some() || key.as_str().is_some() {
            return Ok(self.position(vm.coerce::<Symbol>(key)?.into()));
        }
        let index: i64 = vm.coerce(key)?;
        let index = if index < 0 { index + self.names.len() as i64 } else { index };
        Ok(usize::try_from(index).ok().filter(|&index| index < self.names.len()))
    }

    fn list(&self, vm: &Vm) -> Array {
        Array::collect(vm, self.names.iter().copied())
    }
}

/// The names and places of the members of a Struct or a Data; `None` for any other object.
pub(crate) fn entries<'a>(vm: &Vm, object: Value) -> Option<impl ExactSizeIterator<Item = (Symbol, &'a IvarCache)>> {
    let class = (object.kind() == jacinth_runtime::Kind::Object).then(|| vm.class_of(object))?;
    let members: &Members =
        class.lineage().find_map(|class| vm.ivar(class, "%members").as_data::<Members>())?.payload();
    Some(members.names.iter().copied().zip(&members.fields))
}

#[derive(Clone, Copy)]
struct Record {
    object: Value,
    members: Data<Members>,
}

impl jacinth_runtime::FromValue for Record {
    #[inline]
    fn from_value(vm: &Vm, object: Value) -> Result<Record> {
        Ok(Record { object, members: Members::of_class(vm, vm.class_of(object))? })
    }
}

impl Record {
    fn values(self, vm: &Vm) -> impl Iterator<Item = Value> {
        self.members.payload().fields.iter().map(move |field| field.get(vm, self.object))
    }

    /// Gives the first members `values`, and the rest nil.
    #[inline]
    fn fill(self, vm: &Vm, values: &[Value]) -> Result<()> {
        let mut fields = self.members.fields.iter().enumerate();
        fields.try_for_each(|(index, field)| field.set(vm, self.object, values.get(index).copied().into()))
    }

    /// Stores the entries whose keys are members, and gives the other keys.
    fn assign(self, vm: &Vm, entries: Hash) -> Result<Vec<Value>> {
        let mut unknown = Vec::new();
        for (key, value) in entries.iter() {
            match self.members.find(vm, key)? {
                Some(index) => self.members.fields[index].set(vm, self.object, value)?,
                None => unknown.push(key),
            }
        }
        Ok(unknown)
    }

    fn field(self, vm: &Vm, key: Value) -> Result<&IvarCache> {
        match self.members.find(vm, key)? {
            Some(index) => Ok(&self.members.payload().fields[index]),
            None if key.as_symbol().is_some() || key.as_str().is_some() => {
                let name: Symbol = vm.coerce(key)?;
                Err(vm.name_error(format!("no member '{}' in struct", name.text(vm)), name, self.object))
            }
            None => {
                let (index, size) = (vm.coerce::<i64>(key)?, self.members.names.len());
                let problem = if index < 0 { "small" } else { "large" };
                Err(vm.index_error(format!("offset {index} too {problem} for struct(size:{size})")))
            }
        }
    }

    fn guarded<T>(
        self,
        vm: &Vm,
        operation: &'static str,
        other: Value,
        action: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        descend(vm, operation, (self.object, other), self.values(vm).all(is_leaf), action)
    }

    fn agrees(
        self,
        vm: &Vm,
        name: &'static str,
        other: Value,
        test: fn(&Vm, Value, Value) -> Result<bool>,
    ) -> Result<bool> {
        if self.object == other || vm.real_class_of(self.object) != vm.real_class_of(other) {
            return Ok(self.object == other);
        }
        let pairs = self.values(vm).zip(Record { object: other, ..self }.values(vm));
        Ok(self.guarded(vm, name, other, || all(pairs, |(left, right)| test(vm, left, right)))?.unwrap_or(true))
    }
}

/// Gives `class` its members and their accessors.
fn set_members(vm: &Vm, class: Module, names: &[Value], keyword_init: Option<bool>, writable: bool) -> Result<()> {
    let names = names.iter().map(|&name| vm.coerce(name)).collect::<Result<Box<[Symbol]>>>()?;
    let fields: Vec<_> = (0..names.len()).map(|index| vm.intern(&format!("%m{index}"))).collect();
    for (index, (&name, &field)) in names.iter().zip(&fields).enumerate() {
        if names[..index].contains(&name) {
            return Err(vm.argument_error(format!("duplicate member: {}", name.text(vm))));
        } else if !writable && name.bytes(vm).ends_with(b"=") {
            return Err(vm.argument_error(format!("invalid data member: {}", name.text(vm))));
        }
        class.add_method(vm, name, Visibility::Public, MethodBody::Reader(Rc::new(IvarCache::new(field))));
        if writable {
            let writer = crate::objects::affixed(vm, "", name, "=");
            class.add_method(vm, writer, Visibility::Public, MethodBody::Writer(Rc::new(IvarCache::new(field))));
        }
    }
    class.set_fields(&fields);
    specialise(vm, class, &names, keyword_init, writable)?;
    let fields = fields.into_iter().map(IvarCache::new).collect();
    vm.init_ivar(class, "%members", Data::internal(vm, Members { names, fields, keyword_init, is_indexed: writable }));
    Ok(())
}

/// Compiles the common cases of making an instance for `class`'s own members, so that compiled code can see through
/// them. They override the general ones in `ruby/struct.rb`, and fall back on those.
fn specialise(vm: &Vm, class: Module, names: &[Symbol], keyword_init: Option<bool>, is_struct: bool) -> Result<()> {
    let count = names.len();
    if !(1..=Shape::MAX_INLINE).contains(&count) || !names.iter().all(|name| name.bytes(vm).is_ascii()) {
        return Ok(());
    }
    let each = |separator: &str, write: &dyn Fn(usize, &str) -> String| {
        let parts = names.iter().enumerate().map(|(index, &name)| write(index, &inspect_symbol(vm, name).text()));
        parts.collect::<Vec<_>>().join(separator)
    };
    let mut source = String::new();
    if keyword_init != Some(false) {
        let has_all = each(" && ", &|index, name| format!("!nil.equal?(m{index} = named[{name}])"));
        let stores = each("; ", &|index, _| format!("@m{index} = m{index}"));
        source += &format!("def __fill_named(named) = named.__size == {count} && {has_all} ? ({stores}) : super\n");
    }
    if !is_struct {
        let entries = each(", ", &|index, name| format!("{name} => values.__at({index})"));
        source += &format!("def __name(values) = values.__size == {count} ? {{ {entries} }} : super\n");
    } else if keyword_init != Some(true) {
        let stores = each("; ", &|index, _| format!("@m{index} = values.__at({index})"));
        source += &format!("def __fill(values) = values.__size <= {count} ? ({stores}) : super\n");
    }
    let program =
        vm.compile(source.as_bytes(), &CompileOptions { path: b"<internal:struct>", core: true, ..<_>::default() })?;
    for &index in &program.body(program.root()).children {
        let name = vm.intern_bytes(program.name(index), Encoding::US_ASCII);
        let owner = if name == vm.symbol("__name") { class.singleton(vm) } else { class };
        let home = Home { owner, name, called: name, from_block: false, repeat: 0 };
        let code = Code::instantiate(vm, &program, index, Scope::top(vm), Some(home), None);
        owner.add_method(vm, name, Visibility::Public, MethodBody::Ruby(code));
    }
    Ok(())
}

/// Makes `source`'s method `original` the `new` and `[]` of `class`.
fn adopt(vm: &Vm, class: Module, source: Module, original: &'static str) -> Result<()> {
    let (owner, method) = (class.singleton(vm), source.existing_method(vm, vm.symbol(original))?);
    for name in ["new", "[]"].map(|name| vm.symbol(name)) {
        owner.insert_method(
            vm,
            MethodData { name, original_name: vm.symbol("new"), owner, inherited: None, ..(*method).clone() },
        );
    }
    Ok(())
}

fn announce(vm: &Vm, parent: Module, class: Module, block: Block) -> Result<Module> {
    vm.call(parent, "inherited", &[class.into()])?;
    let run = |block| vm.exec_block(block, class.into(), ScopeKind::ClassEval, &Args::new(&[class.into()]));
    block.map(run).transpose().map(|_| class)
}

#[ruby_class("Struct")]
impl Records {
    #[method]
    fn members(vm: &Vm, this: Record) -> Array {
        this.members.list(vm)
    }

    #[method("==")]
    fn equals(vm: &Vm, this: Record, other: Value) -> Result<bool> {
        this.agrees(vm, "==", other, Vm::equal)
    }

    #[method("eql?")]
    fn is_eql(vm: &Vm, this: Record, other: Value) -> Result<bool> {
        this.agrees(vm, "eql?", other, Vm::eql)
    }

    #[method]
    fn hash(vm: &Vm, this: Record) -> Result<i64> {
        let seed = vm.real_class_of(this.object).id.into();
        Ok(this.guarded(vm, "hash", Value::NIL, || hash_sequence(vm, seed, this.values(vm)))?.unwrap_or(0))
    }

    #[method(alias = "__values")]
    fn deconstruct(vm: &Vm, this: Record) -> Array {
        Array::collect(vm, this.values(vm))
    }

    #[method]
    fn to_h(vm: &Vm, this: Record, block: Block) -> Result<Value> {
        let hash = Hash::with_capacity(vm, this.members.names.len());
        this.members.names.iter().zip(this.values(vm)).try_for_each(|(&name, value)| hash.insert(vm, name, value))?;
        if block.is_some() { vm.call_with_block(hash, "to_h", &[], block) } else { Ok(hash.into()) }
    }

    #[method]
    fn deconstruct_keys(vm: &Vm, this: Record, keys: Value) -> Result<Value> {
        if keys.is_nil() {
            return Records::to_h(vm, this, None);
        }
        let keys = keys.as_array().ok_or_else(|| vm.wrong_type(keys, "Array or nil"))?;
        let hash = Hash::with_capacity(vm, keys.len());
        for key in keys.iter().filter(|_| keys.len() <= this.members.names.len()) {
            let Some(index) = this.members.find(vm, key)? else { break };
            hash.insert(vm, key, this.members.fields[index].get(vm, this.object))?;
        }
        Ok(hash.into())
    }

    #[method(alias = "to_s")]
    fn inspect(vm: &Vm, this: Record) -> Result<Str> {
        let class = vm.real_class_of(this.object);
        let out = Description::new(vm, if vm.is_a(this.object, Builtin::Struct) { "#<struct " } else { "#<data " });
        let name = class.permanent_name();
        let describe = |(&member, value): (&Symbol, Value)| {
            if crate::objects::is_identifier(member.bytes(vm)) {
                out.text(&member.text(vm))
            } else {
                out.value(member.into())?
            }
            out.text("=");
            out.value(value)
        };
        let shown = this.guarded(vm, "inspect", Value::NIL, || {
            out.text(name.as_deref().unwrap_or_default());
            out.text(if name.is_some() && !this.members.names.is_empty() { " " } else { "" });
            out.list(this.members.names.iter().zip(this.values(vm)), describe)
        })?;
        Ok(out.end(&shown.map_or_else(|| format!("{}:...>", class.display_name(vm)), |()| ">".into())))
    }
}

#[ruby_class("Struct")]
impl Structs {
    #[method("new", singleton)]
    fn create(vm: &Vm, this: Module, names: Rest<'_>, keywords: Keywords, block: Block) -> Result<Module> {
        let [keyword_init] = keywords.only(vm, ["keyword_init"])?;
        let (title, names) = match names.split_first() {
            Some((title, names)) if title.as_symbol().is_none() => (title.non_nil(), names),
            _ => (None, names),
        };
        let class = Module::new_class(vm, this);
        set_members(vm, class, names, keyword_init.and_then(Value::non_nil).map(Value::is_truthy), true)?;
        adopt(vm, class, vm.class(Builtin::Class), "new")?;
        [RecordClasses::METHODS, StructClasses::METHODS]
            .iter()
            .for_each(|methods| class.singleton(vm).define_natives(vm, methods));
        if let Some(title) = title {
            let name = vm.coerce::<Str>(title)?.to_symbol(vm);
            if !crate::objects::is_constant(name.bytes(vm)) {
                return Err(vm.name_error(format!("identifier {} needs to be constant", name.text(vm)), name, this));
            }
            this.set_constant(vm, name, class.into())?;
        }
        announce(vm, this, class, block)
    }

    #[method("__initialize")]
    fn initialize(vm: &Vm, this: Record, args: &Args<'_>) -> Result<()> {
        let by_name = match (args.values(), this.members.keyword_init) {
            ([], _) | (_, Some(false)) => None,
            ([only], choice) if choice.unwrap_or(args.keywords) && only.as_hash().is_some() => only.as_hash(),
            (_, Some(true)) => return vm.check_arity(args.len, 0, 0),
            _ => None,
        };
        let Some(entries) = by_name else {
            let fits = args.len <= this.members.names.len();
            return if fits { this.fill(vm, args.values()) } else { Err(vm.argument_error("struct size differs")) };
        };
        this.fill(vm, &[])?;
        let unknown = this.assign(vm, entries)?;
        let shown = unknown.iter().map(|&key| Ok(vm.to_s(key)?.text())).collect::<Result<Vec<_>>>()?;
        if shown.is_empty() {
            Ok(())
        } else {
            Err(vm.argument_error(format!("unknown keywords: {}", shown.join(", "))))
        }
    }

    #[method("[]")]
    fn at(vm: &Vm, this: Record, key: Value) -> Result<Value> {
        Ok(this.field(vm, key)?.get(vm, this.object))
    }

    #[method("[]=")]
    fn store(vm: &Vm, this: Record, key: Value, value: Value) -> Result<Value> {
        this.field(vm, key)?.set(vm, this.object, value).map(|()| value)
    }

    #[method]
    fn dig(vm: &Vm, this: Record, key: Value, keys: Rest<'_>) -> Result<Value> {
        let value = this.members.find(vm, key)?.map(|index| this.members.fields[index].get(vm, this.object));
        dig_on(vm, value.into(), keys)
    }

    #[method]
    fn values_at(vm: &Vm, this: Record, selectors: Rest<'_>) -> Result<Value> {
        for &selector in selectors.iter().filter(|selector| selector.as_range(vm).is_none()) {
            this.field(vm, vm.to_integer(selector)?)?;
        }
        vm.call(Records::deconstruct(vm, this), "values_at", selectors)
    }

    #[method(alias = "values")]
    fn to_a(vm: &Vm, this: Record) -> Array {
        Records::deconstruct(vm, this)
    }

    #[method(alias = "length", alias = "__size")]
    fn size(this: Record) -> usize {
        this.members.names.len()
    }

    #[method("__member")]
    fn member(this: Record, index: i64) -> Option<Symbol> {
        this.members.names.get(index as usize).copied()
    }

    #[method("__at")]
    fn value(vm: &Vm, this: Record, index: Value) -> Result<Value> {
        Structs::at(vm, this, index)
    }
}

#[ruby_class("Class")]
impl RecordClasses {
    #[method]
    fn members(vm: &Vm, this: Module) -> Result<Array> {
        Ok(Members::of_class(vm, this)?.list(vm))
    }
}

#[ruby_class("Class")]
impl StructClasses {
    #[method("keyword_init?")]
    fn takes_keywords(vm: &Vm, this: Module) -> Result<Option<bool>> {
        Ok(Members::of_class(vm, this)?.keyword_init)
    }

    #[method]
    fn inspect(vm: &Vm, this: Module) -> Result<String> {
        let by_name = Members::of_class(vm, this)?.keyword_init == Some(true);
        Ok(this.display_name(vm) + if by_name { "(keyword_init: true)" } else { "" })
    }
}

#[ruby_class("Data")]
impl Values {
    #[method("define", singleton)]
    fn create(vm: &Vm, this: Module, names: Rest<'_>, block: Block) -> Result<Module> {
        let class = Module::new_class(vm, this);
        set_members(vm, class, names, None, false)?;
        adopt(vm, class, this.singleton(vm), "__new")?;
        class.singleton(vm).define_natives(vm, RecordClasses::METHODS);
        class.singleton(vm).add_method(vm, "define", Visibility::Public, MethodBody::Undefined);
        announce(vm, this, class, block)
    }

    #[method("__name", singleton)]
    fn name_values(vm: &Vm, this: Module, values: Array) -> Result<Hash> {
        let members = Members::of_class(vm, this)?;
        let (count, entries) = (members.names.len(), Hash::with_capacity(vm, values.len()));
        if values.len() > count {
            vm.check_arity(values.len(), if count > 1 { 0 } else { count }, count)?;
        }
        members.names.iter().zip(values.iter()).try_for_each(|(&name, value)| entries.insert(vm, name, value))?;
        Ok(entries)
    }

    #[method("__fill_named")]
    fn fill_named(vm: &Vm, this: Unfrozen<Record>, entries: Hash) -> Result<()> {
        if entries.len() < this.members.names.len() || entries.iter().any(|(key, _)| key.as_symbol().is_none()) {
            let given = entries.iter().map(|(key, _)| this.members.find(vm, key)).collect::<Result<Vec<_>>>()?;
            let missing = this.members.names.iter().enumerate().filter(|(index, _)| !given.contains(&Some(*index)));
            vm.refuse_keywords("missing", &missing.map(|(_, &name)| name.into()).collect::<Vec<_>>())?;
        }
        let unknown = this.assign(vm, entries)?;
        this.object.freeze();
        vm.refuse_keywords("unknown", &unknown)
    }

    #[method(private)]
    fn initialize_copy(this: Value, _original: Value) -> Value {
        this.freeze()
    }

    #[method]
    fn with(vm: &Vm, this: Record, changes: Keywords) -> Result<Value> {
        let Some(changes) = changes.0 else { return Ok(this.object) };
        let entries: Hash = vm.coerce(Records::to_h(vm, this, None)?)?;
        for (key, value) in changes.iter() {
            entries.insert(vm, key.as_str().map_or(key, |name| name.to_symbol(vm).into()), value)?;
        }
        vm.instantiate(vm.real_class_of(this.object), &Args::new(&[entries.into()]).with_keywords(true))
    }
}
