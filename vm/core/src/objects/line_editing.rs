//! The functions that `-n` and `-p` add, which edit the current line. They are native so that `$~` is the script's.

use jacinth_runtime::{Args, Result, Value, Vm, ruby_class};

pub fn define_line_editing(vm: &Vm) {
    LineEditing::define(vm);
}

fn edit(vm: &Vm, name: &'static str, args: &Args<'_>) -> Result<Value> {
    let line = vm.last_line();
    if line.as_str().is_none() {
        return Err(vm.type_error(format!("$_ value need to be String ({} given)", vm.describe_receiver(line))));
    }
    vm.send(line, vm.symbol(name), args).inspect(|&edited| vm.set_last_line(edited))
}

#[ruby_class("Kernel")]
impl LineEditing {
    #[method(module_function)]
    fn chomp(vm: &Vm, args: &Args<'_>) -> Result<Value> {
        edit(vm, "chomp", args)
    }

    #[method(module_function)]
    fn chop(vm: &Vm, args: &Args<'_>) -> Result<Value> {
        edit(vm, "chop", args)
    }

    #[method(module_function)]
    fn sub(vm: &Vm, args: &Args<'_>) -> Result<Value> {
        edit(vm, "sub", args)
    }

    #[method(module_function)]
    fn gsub(vm: &Vm, args: &Args<'_>) -> Result<Value> {
        edit(vm, "gsub", args)
    }
}
