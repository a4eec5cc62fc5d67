//! `JSON::State`: how JSON is to be written.

use super::generate::generate;
use jacinth_runtime::{
    Allocator, Builtin, Data, Hash, MethodBody, Result, Str, Trace, Tracer, Unfrozen, Value, Visibility, Vm, ruby_class,
};
use std::cell::Cell;
use std::rc::Rc;

pub(super) const CLASS: &str = "JSON::Ext::Generator::State";

#[derive(Clone, Copy, Default)]
pub(super) struct Format {
    pub indent: Option<Str>,
    pub space: Option<Str>,
    pub space_before: Option<Str>,
    pub object_nl: Option<Str>,
    pub array_nl: Option<Str>,
    pub as_json: Option<Value>,
    pub sort_keys: Option<Value>,
    pub max_nesting: usize,
    pub depth: usize,
    pub buffer_initial_length: usize,
    pub allow_nan: bool,
    pub ascii_only: bool,
    pub script_safe: bool,
    pub strict: bool,
    pub allow_duplicate_key: Option<bool>,
}

/// A number for which false means zero.
pub(super) fn count(vm: &Vm, value: Value) -> Result<usize> {
    Ok(if value.is_truthy() { vm.coerce::<i64>(value)?.max(0) as usize } else { 0 })
}

impl Format {
    fn new() -> Format {
        Format { max_nesting: 100, buffer_initial_length: 1024, ..Format::default() }
    }

    fn set(&mut self, vm: &Vm, name: &[u8], value: Value) -> Result<()> {
        let given = value.is_truthy().then_some(value);
        let text = || {
            let text = given.map(|value| value.as_str().ok_or_else(|| vm.wrong_type(value, "String"))).transpose()?;
            let own = |text: Str| if text.value().is_frozen() { text } else { text.dup(vm) };
            Ok(text.filter(|text| !text.is_empty()).map(own).inspect(|text| _ = text.value().freeze()))
        };
        let callable = || given.map(|value| vm.call(value, "to_proc", &[])).transpose();
        match name {
            b"indent" => self.indent = text()?,
            b"space" => self.space = text()?,
            b"space_before" => self.space_before = text()?,
            b"object_nl" => self.object_nl = text()?,
            b"array_nl" => self.array_nl = text()?,
            b"as_json" => self.as_json = callable()?,
            b"sort_keys" if value == Value::TRUE => self.sort_keys = vm.ivar(vm.module_at(CLASS), "%sort").non_nil(),
            b"sort_keys" => self.sort_keys = callable()?,
            b"max_nesting" => self.max_nesting = count(vm, value)?,
            b"depth" => self.depth = count(vm, value)?,
            b"buffer_initial_length" if count(vm, value)? > 0 => self.buffer_initial_length = count(vm, value)?,
            b"allow_nan" => self.allow_nan = given.is_some(),
            b"ascii_only" => self.ascii_only = given.is_some(),
            b"script_safe" | b"escape_slash" => self.script_safe = given.is_some(),
            b"strict" => self.strict = given.is_some(),
            b"allow_duplicate_key" => self.allow_duplicate_key = value.non_nil().map(Value::is_truthy),
            _ => {}
        }
        Ok(())
    }

    fn with(mut self, vm: &Vm, options: Value) -> Result<Format> {
        if options.is_truthy() {
            for (name, value) in vm.coerce::<Hash>(options)?.iter() {
                self.set(vm, name.as_symbol().map_or(b"", |name| name.bytes(vm)), value)?;
            }
        }
        Ok(self)
    }
}

pub(super) struct State {
    pub format: Cell<Format>,
}

impl Trace for State {
    const NAME: &'static str = "JSON::State";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        let format = self.format.get();
        tracer.mark_all(&[format.indent, format.space, format.space_before, format.object_nl, format.array_nl]);
        tracer.mark_all(&[format.as_json, format.sort_keys]);
    }
}

fn store(vm: &Vm, state: Data<State>, format: Format) {
    state.format.set(format);
    state.barrier(vm);
}

fn text(vm: &Vm, text: Option<Str>) -> Value {
    text.unwrap_or_else(|| Str::new(vm, "")).value().freeze()
}

type Reader = fn(&Vm, Format) -> Value;

/// Each setting's readers. The first of them names its writer.
const SETTINGS: &[(&[&str], Reader)] = &[
    (&["indent"], |vm, format| text(vm, format.indent)),
    (&["space"], |vm, format| text(vm, format.space)),
    (&["space_before"], |vm, format| text(vm, format.space_before)),
    (&["object_nl"], |vm, format| text(vm, format.object_nl)),
    (&["array_nl"], |vm, format| text(vm, format.array_nl)),
    (&["as_json"], |_, format| format.as_json.unwrap_or(Value::FALSE)),
    (&["sort_keys"], |_, format| format.sort_keys.unwrap_or(Value::FALSE)),
    (&["max_nesting"], |vm, format| vm.value(format.max_nesting)),
    (&["depth"], |vm, format| vm.value(format.depth)),
    (&["buffer_initial_length"], |vm, format| vm.value(format.buffer_initial_length)),
    (&["allow_nan?"], |_, format| format.allow_nan.into()),
    (&["ascii_only?"], |_, format| format.ascii_only.into()),
    (&["script_safe", "script_safe?"], |_, format| format.script_safe.into()),
    (&["escape_slash", "escape_slash?"], |_, format| format.script_safe.into()),
    (&["strict", "strict?"], |_, format| format.strict.into()),
    (&["allow_duplicate_key?"], |_, format| format.allow_duplicate_key.into()),
];

pub(crate) fn define(vm: &Vm) -> Result<()> {
    vm.define_module("JSON::Ext::Generator");
    let class = vm.define_class(CLASS, Builtin::Object);
    class.set_allocator(Allocator::Native(|vm, class| {
        Ok(Data::new(vm, class, State { format: Format::new().into() }).into())
    }));
    let add = |name: &str, arity, function| {
        let body = MethodBody::Closure { function, state: Value::NIL, arity };
        class.add_method(vm, vm.intern(name), Visibility::Public, body);
    };
    for &(readers, read) in SETTINGS {
        for name in readers {
            add(name, 0, Rc::new(move |vm, _, this, _| Ok(read(vm, vm.coerce::<Data<State>>(this)?.format.get()))));
        }
        let name = readers[0].trim_end_matches('?');
        add(
            &format!("{name}="),
            1,
            Rc::new(move |vm, _, this, args| {
                vm.check_arity(args.values().len(), 1, 1)?;
                let state = vm.coerce::<Unfrozen<Data<State>>>(this)?.0;
                let mut format = state.format.get();
                format.set(vm, name.as_bytes(), args.values()[0])?;
                store(vm, state, format);
                Ok(args.values()[0])
            }),
        );
    }
    Methods::define(vm);
    jacinth_core::objects::require(vm, "json/ext/generator/state".as_ref()).map(drop)
}

#[ruby_class("JSON::Ext::Generator::State")]
impl Methods {
    #[method(singleton)]
    fn from_state(vm: &Vm, this: Value, options: Value) -> Result<Value> {
        match options.as_data::<State>() {
            Some(_) => Ok(options),
            None => vm.call(this, "new", options.as_hash().map(Value::from).as_slice()),
        }
    }

    #[method("default_sort_keys_proc=", singleton)]
    fn set_default_sort(vm: &Vm, this: Value, sort: Value) {
        vm.init_ivar(this, "%sort", sort);
    }

    #[method("generate", singleton)]
    fn generate_with(vm: &Vm, object: Value, options: Value, io: Value) -> Result<Value> {
        generate(vm, object, &Format::new().with(vm, options)?, io, false)
    }

    /// The `to_json` of `object`, which must not be called again.
    #[method("_generate_no_fallback", singleton)]
    fn generate_own_with(vm: &Vm, object: Value, options: Value, io: Value) -> Result<Value> {
        generate(vm, object, &Format::new().with(vm, options)?, io, true)
    }

    #[method]
    fn generate(vm: &Vm, this: Data<State>, object: Value, io: Option<Value>) -> Result<Value> {
        generate(vm, object, &this.format.get(), io.into(), false)
    }

    #[method("_generate_no_fallback")]
    fn generate_own(vm: &Vm, this: Data<State>, object: Value, io: Option<Value>) -> Result<Value> {
        generate(vm, object, &this.format.get(), io.into(), true)
    }

    #[method("_configure", private)]
    fn configure(vm: &Vm, this: Unfrozen<Data<State>>, options: Value) -> Result<Data<State>> {
        store(vm, *this, this.format.get().with(vm, options)?);
        Ok(*this)
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Data<State>, original: Data<State>) {
        store(vm, this, original.format.get());
    }

    #[method("check_circular?")]
    fn checks_circles(this: Data<State>) -> bool {
        this.format.get().max_nesting != 0
    }
}
