//! Backtraces. Raising records only code and positions; they become text on demand.

use crate::bytecode::BodyKind;
use crate::{Builtin, Code, Data, MethodBody, Module, Place, Symbol, Trace, Tracer, Value, Vm};

pub struct Backtrace {
    pub places: Vec<Place>,
    skip: usize,
    limit: usize,
}

impl Trace for Backtrace {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        for place in &self.places {
            match *place {
                Place::Ruby(code, _) => tracer.mark(code),
                Place::Native(method) => tracer.mark(method),
            }
        }
    }

    fn outside_bytes(&self) -> usize {
        size_of_val(&*self.places)
    }
}

#[derive(Clone, Debug)]
pub struct Location {
    pub path: String,
    pub line: i32,
    /// Such as `block in Shape#area`.
    pub label: String,
    /// Such as `area`.
    pub base_label: String,
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}:in '{}'", self.path, self.line, self.label)
    }
}

impl Place {
    /// Core Ruby shows as native methods do: without its blocks, and without helpers, whose names start with `__`.
    pub fn is_shown(self) -> bool {
        match self {
            Place::Native(method) => {
                !matches!(method.body, MethodBody::Native(native) if native.hidden || native.name.starts_with("__"))
                    && !is_primitive(method.owner)
            }
            Place::Ruby(code, _) => {
                !code.program.is_core || (code.body().kind == BodyKind::Method && !code.body().name.starts_with(b"__"))
            }
        }
    }

    /// The file and line, for code that the user wrote.
    pub fn position(self) -> Option<(String, i32)> {
        let Place::Ruby(code, pc) = self else { return None };
        (!code.program.is_core).then(|| (code.path().into_owned(), code.body().lines[pc as usize]))
    }

    fn labels(self, vm: &Vm) -> (String, String) {
        let code = match self {
            Place::Native(method) => {
                return (method_label(vm, method.owner, method.original_name), method.original_name.text(vm).into());
            }
            Place::Ruby(code, _) => code,
        };
        let outermost = code.outermost();
        let base = String::from_utf8_lossy(&outermost.body().name).into_owned();
        let label = outermost.home.map_or(base.clone(), |home| method_label(vm, home.owner, home.name));
        let enclosing = std::iter::successors(Some(code), |code: &Code| code.parent);
        match enclosing.filter(|code| code.body().kind == BodyKind::Block).count() {
            0 => (label, base),
            1 => (format!("block in {label}"), base),
            levels => (format!("block ({levels} levels) in {label}"), base),
        }
    }
}

fn is_primitive(owner: Module) -> bool {
    owner.attached().and_then(Value::as_module).is_some_and(|module| module.id == Builtin::Primitive as u32)
}

pub(crate) fn method_label(vm: &Vm, owner: Module, name: Symbol) -> String {
    let (module, separator) = owner.attached().map_or((Some(owner), '#'), |object| (object.as_module(), '.'));
    match module.and_then(Module::permanent_name) {
        Some(module) => format!("{module}{separator}{}", name.text(vm)),
        None => name.text(vm).into(),
    }
}

impl Backtrace {
    /// Of any stack's places, innermost first.
    pub fn capture(vm: &Vm, places: impl Iterator<Item = Place>, skip: usize, limit: usize) -> Data<Backtrace> {
        // Built-in frames borrow the position of the first user frame below them, so go on until there is one.
        let (mut wanted, mut kept) = (skip.saturating_add(limit), Vec::with_capacity(16));
        let keep = |place: Place| {
            kept.push(place);
            wanted = wanted.saturating_sub(1);
            wanted == 0 && matches!(place, Place::Ruby(code, _) if !code.program.is_core)
        };
        places.filter(|place| place.is_shown()).any(keep);
        Data::internal(vm, Backtrace { places: kept, skip, limit })
    }

    pub fn locations(&self, vm: &Vm) -> Vec<Location> {
        locations_of(vm, &self.places).into_iter().skip(self.skip).take(self.limit).collect()
    }
}

/// A built-in frame borrows the position of its nearest caller that has one.
pub fn locations_of(vm: &Vm, places: &[Place]) -> Vec<Location> {
    let mut position = (String::from("jacinth"), 0);
    let locate = |place: &Place| {
        position = place.position().unwrap_or_else(|| position.clone());
        let (label, base_label) = place.labels(vm);
        Location { path: position.0.clone(), line: position.1, label, base_label }
    };
    let mut locations: Vec<_> = places.iter().rev().map(locate).collect();
    locations.reverse();
    locations
}

impl Vm {
    /// At most `limit` of the frames that backtraces show, after the innermost `skip`.
    pub fn backtrace(&self, skip: usize, limit: usize) -> Data<Backtrace> {
        Backtrace::capture(self, self.places(), skip, limit)
    }

    /// The file and line of the innermost code that the user wrote.
    pub fn caller_position(&self) -> Option<(String, i32)> {
        self.places().find_map(Place::position)
    }
}
