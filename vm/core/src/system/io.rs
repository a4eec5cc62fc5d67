//! The IO class.

use super::stream::{Stream, Streams};
use jacinth_runtime::{Builtin, Data, Rest, Result, Symbol, Trace, Tracer, Value, Vm, ruby_class};
use std::io::IsTerminal;
use std::rc::Rc;

pub(super) struct IoData {
    pub stream: Rc<Stream>,
}

pub(super) type Io = Data<IoData>;

impl Trace for IoData {
    const NAME: &'static str = "IO";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

fn writable_only(vm: &Vm, name: Symbol, value: Value) -> Result<Value> {
    if vm.responds_to(value, "write", false)? {
        return Ok(value);
    }
    Err(vm.type_error(format!("{} must have write method, {} given", name.text(vm), vm.class_name_of(value))))
}

pub(super) fn define(vm: &Vm) {
    for (fd, constant, global) in [(0, "STDIN", "$stdin"), (1, "STDOUT", "$stdout"), (2, "STDERR", "$stderr")] {
        let io = Data::new(vm, vm.class(Builtin::IO), IoData { stream: Stream::new(vm, fd) });
        io.stream.sync.set(fd == 2 || (fd == 1 && std::io::stdout().is_terminal()));
        vm.class(Builtin::Object).define_constant(vm, constant, io);
        vm.global(global).store(vm, io);
        if fd == 1 {
            vm.extension::<Streams>().stdout.get_or_init(|| io.stream.clone());
        }
        if fd > 0 {
            vm.global(global).setter.set(Some(writable_only));
        }
    }
    vm.alias_global("$>", "$stdout");
    Methods::define(vm);
}

#[ruby_class("IO")]
impl Methods {
    #[method]
    pub(super) fn write(vm: &Vm, this: Io, objects: Rest<'_>) -> Result<usize> {
        let mut total = 0;
        for &object in objects {
            let text = vm.to_s(object)?;
            this.stream.put(text.bytes());
            total += text.len();
        }
        this.stream.finish_write(vm).map(|()| total)
    }

    #[method]
    fn flush(vm: &Vm, this: Io) -> Result<Io> {
        this.stream.flush(vm).map(|()| this)
    }

    #[method]
    fn sync(this: Io) -> bool {
        this.stream.sync.get()
    }

    #[method("sync=")]
    fn set_sync(this: Io, sync: bool) -> bool {
        this.stream.sync.set(sync);
        sync
    }
}
