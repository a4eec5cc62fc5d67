//! The `jacinth` executable.

use jacinth_runtime::{CompileOptions, HOST_STACK, Host, Runtime, Vm};

fn run(vm: &Vm, path: &str) {
    jacinth_jit::install(vm, jacinth_jit::Mode::On);
    let source = std::fs::read(path).expect("the script is readable");
    let options = CompileOptions { path: path.as_bytes(), main: true, ..CompileOptions::default() };
    let outcome = jacinth_core::install(vm).and_then(|()| {
        jacinth_jbridge::install(vm, Vec::new());
        vm.run_source(&source, &options)
    });
    if let Err(unwind) = outcome {
        let error = vm.take_thrown(unwind);
        eprintln!("{}: {:?}", vm.class_name_of(error), vm.ivar(error, "%message").as_str().map(|text| text.text()));
        std::process::exit(1);
    }
}

fn main() -> std::io::Result<()> {
    let path = std::env::args().nth(1).unwrap_or_default();
    let host = Host::new(&Runtime::new()?, move |vm| run(vm, &path))?;
    std::thread::Builder::new().stack_size(HOST_STACK).spawn(|| host.run())?.join().expect("the main thread ends");
    Ok(())
}
