//! Machine code, by way of Cranelift. Each unit is a module of its own, so that it can be freed alone.

mod lower;

use crate::ir::Graph;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use jacinth_runtime::Entry;
use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::JoinHandle;

pub struct Job {
    pub graph: Graph,
    /// For the perf map.
    pub name: Option<String>,
    /// The addresses of the unit, of its validity mask, and of its first call point.
    pub unit: u64,
    pub validity: usize,
    pub first_point: usize,
    pub is_loop: bool,
    /// Operations must stay between the marks that say whose they are.
    pub is_profiled: bool,
    pub result: Weak<OnceLock<Result<Machine, String>>>,
}

/// One function in executable memory.
struct Text {
    module: Option<JITModule>,
    address: usize,
    len: usize,
}

static PERF_MAP: OnceLock<File> = OnceLock::new();

pub fn open_perf_map() -> std::io::Result<()> {
    let map = File::create_new(format!("/tmp/perf-{}.map", std::process::id()))?;
    PERF_MAP.get_or_init(|| map);
    Ok(())
}

static RELEASE_SCRATCH: OnceLock<fn()> = OnceLock::new();

/// Has the compiler's thread call `release` whenever it runs out of work, having freed all its working memory.
pub fn release_scratch_with(release: fn()) {
    RELEASE_SCRATCH.get_or_init(|| release);
}

pub fn has_perf_map() -> bool {
    PERF_MAP.get().is_some()
}

// SAFETY: a finished module is only ever dropped, which any thread may do.
unsafe impl Send for Text {}
// SAFETY: as above.
unsafe impl Sync for Text {}

impl Drop for Text {
    fn drop(&mut self) {
        // SAFETY: the collector drops a unit only when no frame runs it and no code points at it.
        self.module.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

pub struct Machine {
    pub entry: Entry,
    _text: Text,
    _trampoline: Arc<Text>,
}

fn signature(params: usize, convention: CallConv) -> Signature {
    let word = AbiParam::new(types::I64);
    let returns = if convention == CallConv::PreserveAll { Vec::new() } else { vec![word] };
    Signature { params: vec![word; params], returns, call_conv: convention }
}

fn assemble(
    isa: &OwnedTargetIsa,
    signature: Signature,
    write: impl FnOnce(&mut FunctionBuilder<'_>),
) -> Result<Text, String> {
    let mut module = JITModule::new(JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names()));
    let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature = signature;
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    write(&mut builder);
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    let id = module.declare_anonymous_function(&context.func.signature).map_err(|error| error.to_string())?;
    module.define_function(id, &mut context).map_err(|error| format!("{error:?}"))?;
    module.finalize_definitions().map_err(|error| error.to_string())?;
    let len = context.compiled_code().map_or(0, |code| code.code_buffer().len());
    Ok(Text { address: module.get_finalized_function(id) as usize, len, module: Some(module) })
}

fn target(optimisation: &str) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    let choices = [
        ("opt_level", optimisation),
        ("enable_verifier", verify),
        ("unwind_info", "false"),
        ("stack_switch_model", "basic"),
    ];
    choices.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
}

struct Generator {
    isa: OwnedTargetIsa,
    /// Skips Cranelift's own optimiser, which takes half of its time.
    draft_isa: OwnedTargetIsa,
    /// Takes the address of a function and its three arguments, and leaves the result there. It saves every register,
    /// so that a seldom taken call costs the code around it no spills.
    trampoline: Arc<Text>,
}

impl Generator {
    fn new() -> Result<Generator, String> {
        let (isa, draft_isa) = (target("speed")?, target("none")?);
        let trampoline = assemble(&isa, signature(1, CallConv::PreserveAll), |builder| {
            let block = builder.create_block();
            builder.append_block_params_for_function_params(block);
            builder.switch_to_block(block);
            let area = builder.block_params(block)[0];
            let [function, args @ ..] =
                [0, 8, 16, 24].map(|offset| builder.ins().load(types::I64, MemFlagsData::trusted(), area, offset));
            let signature = builder.import_signature(signature(3, isa.default_call_conv()));
            let call = builder.ins().call_indirect(signature, function, &args);
            let result = builder.inst_results(call)[0];
            builder.ins().store(MemFlagsData::trusted(), result, area, 0);
            builder.ins().return_(&[]);
        })?;
        Ok(Generator { isa, draft_isa, trampoline: Arc::new(trampoline) })
    }

    fn generate(&self, job: &Job) -> Result<Machine, String> {
        let convention = self.isa.default_call_conv();
        let isa = if job.graph.is_draft || job.is_profiled { &self.draft_isa } else { &self.isa };
        let text = assemble(isa, signature(5, convention), |builder| {
            lower::lower(builder, job, convention, self.trampoline.address)
        })?;
        if let Some((mut map, name)) = PERF_MAP.get().zip(job.name.as_ref()) {
            let line = format!("{:x} {:x} {}\n", text.address, text.len, name.replace('\n', " "));
            map.write_all(line.as_bytes()).map_err(|error| error.to_string())?;
        }
        // SAFETY: the function was built with the signature of an `Entry`.
        let entry = unsafe { std::mem::transmute::<usize, Entry>(text.address) };
        Ok(Machine { entry, _text: text, _trampoline: self.trampoline.clone() })
    }
}

/// The compiler's thread, which starts with the first job and ends with the runtime.
#[derive(Default)]
pub struct Backend {
    worker: RefCell<Option<(Sender<Job>, JoinHandle<()>)>>,
}

impl Backend {
    pub fn compile(&self, job: Job, wait: bool) {
        let result = job.result.upgrade();
        let worker = self.worker.take().or_else(start_thread);
        let is_queued = worker.as_ref().is_some_and(|(jobs, _)| jobs.send(job).is_ok());
        self.worker.replace(worker);
        match result {
            Some(result) if !is_queued => drop(result.set(Err("the compiler's thread did not start".into()))),
            Some(result) if wait => _ = result.wait(),
            _ => {}
        }
    }

    /// Waits for the jobs that are queued, and ends the thread.
    pub fn rest(&self) {
        if let Some((jobs, thread)) = self.worker.take() {
            drop(jobs);
            drop(thread.join());
        }
    }
}

fn start_thread() -> Option<(Sender<Job>, JoinHandle<()>)> {
    let (sender, jobs) = channel::<Job>();
    let work = move || {
        let generator = Generator::new();
        let mut waiting: Vec<Job> = Vec::new();
        // The smallest first, so that one large unit does not keep many others in the interpreter.
        let next = || {
            waiting.extend(jobs.try_iter());
            let smallest = (0..waiting.len()).min_by_key(|&index| waiting[index].graph.nodes.len());
            smallest.map(|index| waiting.remove(index)).or_else(|| {
                RELEASE_SCRATCH.get().inspect(|release| release());
                jobs.recv().ok()
            })
        };
        for job in std::iter::from_fn(next) {
            let Some(result) = job.result.upgrade() else { continue };
            let generate = AssertUnwindSafe(|| generator.as_ref().map_err(String::clone)?.generate(&job));
            let machine = result.get_or_init(|| catch_unwind(generate).unwrap_or_else(|_| Err("it panicked".into())));
            debug_assert!(machine.is_ok(), "{:?}\n{}", machine.as_ref().err(), job.graph);
        }
    };
    std::thread::Builder::new()
        .name("jacinth-jit".into())
        .stack_size(16 << 20)
        .spawn(work)
        .ok()
        .map(|thread| (sender, thread))
}
