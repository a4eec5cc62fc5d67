//! Writing YAML from events.

use jacinth_core::text::transcode;
use jacinth_runtime::{
    Allocator, Array, Builtin, Data, Encoding, Nilable, Result, Str, Trace, Tracer, Value, Vm, ruby_class,
};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::{CStr, CString, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use unsafe_libyaml::*;

pub(super) fn define(vm: &Vm) {
    let allocate = |vm: &Vm, class| Ok(Data::new(vm, class, Emitter::new()).into());
    vm.module_at("Psych::Emitter").set_allocator(Allocator::Native(allocate));
    Emitting::define(vm);
}

struct Emitter {
    raw: Box<UnsafeCell<MaybeUninit<yaml_emitter_t>>>,
    /// What libyaml has written, and the IO has yet to get.
    pending: Box<RefCell<Vec<u8>>>,
    io: Cell<Value>,
    is_canonical: Cell<bool>,
    indentation: Cell<i64>,
    line_width: Cell<i64>,
}

impl Trace for Emitter {
    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.io.get());
    }

    fn outside_bytes(&self) -> usize {
        48 << 10
    }
}

unsafe fn collect(pending: *mut c_void, bytes: *mut u8, len: u64) -> i32 {
    // SAFETY: libyaml passes the emitter's buffer, as it was given, and bytes of its own.
    unsafe {
        (*pending.cast::<RefCell<Vec<u8>>>()).borrow_mut().extend(std::slice::from_raw_parts(bytes, len as usize))
    };
    1
}

impl Emitter {
    fn new() -> Emitter {
        let (raw, pending) = (Box::new(MaybeUninit::uninit().into()), Box::default());
        let emitter = Emitter {
            raw,
            pending,
            io: <_>::default(),
            is_canonical: false.into(),
            indentation: 2.into(),
            line_width: 0.into(),
        };
        // SAFETY: neither the emitter nor the buffer moves, since both are boxed, and they are dropped together.
        unsafe {
            _ = yaml_emitter_initialize(emitter.raw());
            yaml_emitter_set_unicode(emitter.raw(), true);
            yaml_emitter_set_output(emitter.raw(), collect, (&raw const *emitter.pending).cast_mut().cast());
        }
        emitter.configure();
        emitter
    }

    fn raw(&self) -> *mut yaml_emitter_t {
        self.raw.get().cast()
    }

    fn configure(&self) {
        // SAFETY: the emitter is set up, and checks the numbers.
        unsafe {
            yaml_emitter_set_canonical(self.raw(), self.is_canonical.get());
            yaml_emitter_set_indent(self.raw(), self.indentation.get() as i32);
            yaml_emitter_set_width(self.raw(), self.line_width.get() as i32);
        }
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: the emitter is set up, and not used again.
        unsafe { yaml_emitter_delete(self.raw()) }
    }
}

type Handle = Data<Emitter>;

/// `make` fills in an event, and says whether it could.
fn emit(vm: &Vm, this: Handle, make: impl FnOnce(*mut yaml_event_t) -> bool) -> Result<Handle> {
    let mut event = MaybeUninit::uninit();
    if !make(event.as_mut_ptr()) {
        return Err(vm.argument_error("invalid byte sequence in UTF-8"));
    }
    // SAFETY: the emitter is set up, and takes the event over. Its problems are static C strings.
    unsafe {
        if !yaml_emitter_emit(this.raw(), event.as_mut_ptr()).ok {
            let raw = &*this.raw();
            let problem = if raw.problem.is_null() { c"cannot emit" } else { CStr::from_ptr(raw.problem.cast()) };
            return Err(vm.error(Builtin::RuntimeError, problem.to_string_lossy()));
        }
    }
    let written = this.pending.take();
    if !written.is_empty() {
        vm.call(this.io.get(), "write", &[Str::from_bytes(vm, &written, Encoding::UTF_8).into()])?;
    }
    Ok(this)
}

fn utf8(vm: &Vm, value: Value) -> Result<Str> {
    let text = value.as_str().ok_or_else(|| vm.wrong_type(value, "String"))?;
    if text.is_ascii() || text.encoding() == Encoding::BINARY { Ok(text) } else { transcode(vm, text, Encoding::UTF_8) }
}

fn name(vm: &Vm, value: Value) -> Result<Option<CString>> {
    let convert =
        |value| CString::new(utf8(vm, value)?.bytes()).map_err(|_| vm.argument_error("string contains null byte"));
    value.non_nil().map(convert).transpose()
}

fn pointer(name: &Option<CString>) -> *const u8 {
    name.as_ref().map_or(null(), |name| name.as_ptr().cast())
}

fn pick<T: Copy, const N: usize>(choices: [T; N], number: i64) -> T {
    *choices.get(number as usize).unwrap_or(&choices[0])
}

#[ruby_class("Psych::Emitter")]
impl Emitting {
    #[method(private)]
    fn initialize(vm: &Vm, this: Handle, io: Value, options: Option<Value>) -> Result<()> {
        this.io.set(io);
        if let Some(options) = options {
            this.line_width.set(vm.coerce(vm.call(options, "line_width", &[])?)?);
            this.indentation.set(vm.coerce(vm.call(options, "indentation", &[])?)?);
            this.is_canonical.set(vm.call(options, "canonical", &[])?.is_truthy());
            this.configure();
        }
        Ok(())
    }

    #[method]
    fn canonical(this: Handle) -> bool {
        this.is_canonical.get()
    }

    #[method("canonical=")]
    fn set_canonical(this: Handle, is_canonical: bool) {
        this.is_canonical.set(is_canonical);
        this.configure();
    }

    #[method]
    fn indentation(this: Handle) -> i64 {
        this.indentation.get()
    }

    #[method("indentation=")]
    fn set_indentation(this: Handle, indentation: i64) {
        this.indentation.set(indentation);
        this.configure();
    }

    #[method]
    fn line_width(this: Handle) -> i64 {
        this.line_width.get()
    }

    #[method("line_width=")]
    fn set_line_width(this: Handle, width: i64) {
        this.line_width.set(width);
        this.configure();
    }

    #[method]
    fn start_stream(vm: &Vm, this: Handle, encoding: i64) -> Result<Handle> {
        let encodings = [YAML_ANY_ENCODING, YAML_UTF8_ENCODING, YAML_UTF16LE_ENCODING, YAML_UTF16BE_ENCODING];
        // SAFETY: there is room for the event.
        emit(vm, this, |event| unsafe { yaml_stream_start_event_initialize(event, pick(encodings, encoding)).ok })
    }

    #[method]
    fn end_stream(vm: &Vm, this: Handle) -> Result<Handle> {
        // SAFETY: there is room for the event.
        emit(vm, this, |event| unsafe { yaml_stream_end_event_initialize(event).ok })
    }

    #[method]
    fn start_document(vm: &Vm, this: Handle, version: Array, tags: Nilable<Array>, implicit: bool) -> Result<Handle> {
        let numbers = version.iter().map(|number| Ok(vm.coerce::<i64>(number)? as i32)).collect::<Result<Vec<_>>>()?;
        let mut names = Vec::new();
        for tag in tags.0.into_iter().flat_map(Array::iter) {
            let &[handle, prefix, ..] = vm.coerce::<Array>(tag)?.as_slice() else {
                return Err(vm.error(Builtin::RuntimeError, "tag tuple must be of length 2"));
            };
            names.push([name(vm, vm.coerce::<Str>(handle)?.into())?, name(vm, vm.coerce::<Str>(prefix)?.into())?]);
        }
        // SAFETY: zeroes are valid directives, there is room for the event, and it copies what it is given.
        emit(vm, this, |event| unsafe {
            let mut directive: yaml_version_directive_t = std::mem::zeroed();
            let version = numbers.first_chunk().map_or(null_mut(), |&[major, minor]| {
                (directive.major, directive.minor) = (major, minor);
                &raw mut directive
            });
            let mut tags = vec![std::mem::zeroed::<yaml_tag_directive_t>(); names.len()];
            for (tag, [handle, prefix]) in tags.iter_mut().zip(&names) {
                (tag.handle, tag.prefix) = (pointer(handle).cast_mut(), pointer(prefix).cast_mut());
            }
            let tags = tags.as_mut_ptr_range();
            yaml_document_start_event_initialize(event, version, tags.start, tags.end, implicit).ok
        })
    }

    #[method]
    fn end_document(vm: &Vm, this: Handle, implicit: Option<bool>) -> Result<Handle> {
        // SAFETY: there is room for the event.
        emit(vm, this, |event| unsafe { yaml_document_end_event_initialize(event, implicit == Some(true)).ok })
    }

    #[method]
    #[expect(clippy::too_many_arguments, reason = "Psych's handlers take these")]
    fn scalar(
        vm: &Vm,
        this: Handle,
        text: Value,
        anchor: Value,
        tag: Value,
        plain: bool,
        quoted: bool,
        style: i64,
    ) -> Result<Handle> {
        let (text, anchor, tag) = (utf8(vm, text)?.bytes(), name(vm, anchor)?, name(vm, tag)?);
        let len = i32::try_from(text.len()).map_err(|_| vm.argument_error("string too long for YAML"))?;
        let styles = [
            YAML_ANY_SCALAR_STYLE,
            YAML_PLAIN_SCALAR_STYLE,
            YAML_SINGLE_QUOTED_SCALAR_STYLE,
            YAML_DOUBLE_QUOTED_SCALAR_STYLE,
            YAML_LITERAL_SCALAR_STYLE,
            YAML_FOLDED_SCALAR_STYLE,
        ];
        let (names, style) = ((pointer(&anchor), pointer(&tag)), pick(styles, style));
        // SAFETY: there is room for the event, which copies the texts.
        emit(vm, this, |event| unsafe {
            yaml_scalar_event_initialize(event, names.0, names.1, text.as_ptr(), len, plain, quoted, style).ok
        })
    }

    #[method]
    fn start_sequence(vm: &Vm, this: Handle, anchor: Value, tag: Value, implicit: bool, style: i64) -> Result<Handle> {
        let (anchor, tag) = (name(vm, anchor)?, name(vm, tag)?);
        let styles = [YAML_ANY_SEQUENCE_STYLE, YAML_BLOCK_SEQUENCE_STYLE, YAML_FLOW_SEQUENCE_STYLE];
        // SAFETY: there is room for the event, which copies the texts.
        emit(vm, this, |event| unsafe {
            yaml_sequence_start_event_initialize(event, pointer(&anchor), pointer(&tag), implicit, pick(styles, style))
                .ok
        })
    }

    #[method]
    fn end_sequence(vm: &Vm, this: Handle) -> Result<Handle> {
        // SAFETY: there is room for the event.
        emit(vm, this, |event| unsafe { yaml_sequence_end_event_initialize(event).ok })
    }

    #[method]
    fn start_mapping(vm: &Vm, this: Handle, anchor: Value, tag: Value, implicit: bool, style: i64) -> Result<Handle> {
        let (anchor, tag) = (name(vm, anchor)?, name(vm, tag)?);
        let styles = [YAML_ANY_MAPPING_STYLE, YAML_BLOCK_MAPPING_STYLE, YAML_FLOW_MAPPING_STYLE];
        // SAFETY: there is room for the event, which copies the texts.
        emit(vm, this, |event| unsafe {
            yaml_mapping_start_event_initialize(event, pointer(&anchor), pointer(&tag), implicit, pick(styles, style))
                .ok
        })
    }

    #[method]
    fn end_mapping(vm: &Vm, this: Handle) -> Result<Handle> {
        // SAFETY: there is room for the event.
        emit(vm, this, |event| unsafe { yaml_mapping_end_event_initialize(event).ok })
    }

    #[method]
    fn alias(vm: &Vm, this: Handle, anchor: Str) -> Result<Handle> {
        let anchor = name(vm, anchor.into())?;
        // SAFETY: there is room for the event, which copies the text, and that is not null.
        emit(vm, this, |event| unsafe { yaml_alias_event_initialize(event, pointer(&anchor)).ok })
    }
}
