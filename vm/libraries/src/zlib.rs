//! zlib's streams and checksums. The library is zlib itself, so that compressed bytes are the same as CRuby's.

use jacinth_runtime::{Array, Data, Nilable, Result, Str, Trace, Tracer, Vm, ruby_class};
use libz_sys as z;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

pub(crate) fn define(vm: &Vm) -> Result<()> {
    Compressing::define(vm);
    run_ruby!(vm, "zlib/streams")?;
    run_ruby!(vm, "zlib/gzip")
}

struct Stream {
    /// Boxed, since zlib's state points back at it. Null once the stream has ended.
    raw: Cell<*mut z::z_stream>,
    is_deflating: bool,
}

impl Trace for Stream {
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}

    fn outside_bytes(&self) -> usize {
        if self.raw.get().is_null() { 0 } else { 128 << 10 }
    }
}

unsafe extern "C" fn allocate(_: *mut c_void, count: u32, size: u32) -> *mut c_void {
    // SAFETY: any sizes will do.
    unsafe { libc::calloc(count as usize, size as usize) }
}

unsafe extern "C" fn free(_: *mut c_void, address: *mut c_void) {
    // SAFETY: zlib passes what `allocate` gave.
    unsafe { libc::free(address) }
}

impl Stream {
    fn new(is_deflating: bool) -> Stream {
        let raw = z::z_stream {
            next_in: null_mut(),
            avail_in: 0,
            total_in: 0,
            next_out: null_mut(),
            avail_out: 0,
            total_out: 0,
            msg: null_mut(),
            state: null_mut(),
            zalloc: allocate,
            zfree: free,
            opaque: null_mut(),
            data_type: 0,
            adler: 0,
            reserved: 0,
        };
        Stream { raw: Box::into_raw(Box::new(raw)).into(), is_deflating }
    }

    fn raw<'a>(&self, vm: &Vm) -> Result<&'a mut z::z_stream> {
        // SAFETY: the box lives until `end`, and no caller runs Ruby code while it holds the reference.
        unsafe { self.raw.get().as_mut() }.ok_or_else(|| vm.error_at("Zlib::Error", "stream is not ready"))
    }

    fn end(&self) {
        let raw = self.raw.replace(null_mut());
        if !raw.is_null() {
            // SAFETY: the box is this stream's, which has forgotten it. zlib refuses a state that it never set up.
            unsafe {
                if self.is_deflating {
                    z::deflateEnd(raw)
                } else {
                    z::inflateEnd(raw)
                };
                drop(Box::from_raw(raw));
            }
        }
    }

    /// Lets `step` take from the front of `input`, and add up to `room` bytes to `output`.
    fn pump(
        &self,
        vm: &Vm,
        input: Str,
        output: Str,
        room: usize,
        step: impl Fn(&mut z::z_stream) -> c_int,
    ) -> Result<c_int> {
        let (raw, written) = (self.raw(vm)?, output.len());
        Str::check_len(vm, written + room)?;
        output.resize(vm, written + room);
        (raw.next_out, raw.avail_out) = (output.modify(vm)[written..].as_mut_ptr(), room as u32);
        (raw.next_in, raw.avail_in) = (input.bytes().as_ptr().cast_mut(), input.len() as u32);
        let status = step(raw);
        input.keep(input.len() - raw.avail_in as usize..input.len());
        output.resize(vm, written + room - raw.avail_out as usize);
        (raw.avail_in, raw.avail_out) = (0, 0);
        Ok(status)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.end();
    }
}

const STREAM_SIZE: c_int = size_of::<z::z_stream>() as c_int;

fn check(vm: &Vm, stream: &Stream, status: c_int) -> Result<()> {
    let (class, fallback) = match status {
        z::Z_OK => return Ok(()),
        z::Z_NEED_DICT => ("Zlib::NeedDict", "need dictionary"),
        z::Z_DATA_ERROR => ("Zlib::DataError", "data error"),
        z::Z_BUF_ERROR => ("Zlib::BufError", "buffer error"),
        z::Z_MEM_ERROR => ("Zlib::MemError", "insufficient memory"),
        _ => ("Zlib::StreamError", "stream error"),
    };
    let own = stream.raw(vm)?.msg;
    // SAFETY: zlib's messages are static C strings.
    let own = (!own.is_null()).then(|| unsafe { CStr::from_ptr(own) }.to_string_lossy());
    Err(vm.error_at(class, own.unwrap_or(fallback.into())))
}

#[ruby_class("Primitive")]
impl Compressing {
    #[method(hidden)]
    fn zlib_version(_vm: &Vm) -> String {
        // SAFETY: the version is a static C string.
        unsafe { CStr::from_ptr(z::zlibVersion()) }.to_string_lossy().into()
    }

    #[method(hidden)]
    fn crc32(text: Str, start: i64) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(start as u32);
        hasher.update(text.bytes());
        hasher.finalize()
    }

    #[method(hidden)]
    fn adler32(text: Str, start: i64) -> u64 {
        // SAFETY: the pointer and length are a slice's.
        unsafe { z::adler32((start as u32).into(), text.bytes().as_ptr(), text.len() as u32) }
    }

    #[method(hidden)]
    fn checksum_combine(is_crc: bool, first: i64, second: i64, len: i64) -> u64 {
        let combine = if is_crc { z::crc32_combine } else { z::adler32_combine };
        // SAFETY: both functions only compute, and end for any length that is not negative.
        unsafe { combine(first as u64, second as u64, len.max(0)) }
    }

    #[method(hidden)]
    fn deflate_new(vm: &Vm, level: i64, window: i64, memory: i64, strategy: i64) -> Result<Data<Stream>> {
        let (stream, [level, window, memory, strategy]) =
            (Stream::new(true), [level, window, memory, strategy].map(|number| number as c_int));
        // SAFETY: the stream is new, and zlib checks the numbers.
        let status = unsafe {
            z::deflateInit2_(
                stream.raw(vm)?,
                level,
                z::Z_DEFLATED,
                window,
                memory,
                strategy,
                z::zlibVersion(),
                STREAM_SIZE,
            )
        };
        check(vm, &stream, status).map(|()| Data::internal(vm, stream))
    }

    #[method(hidden)]
    fn inflate_new(vm: &Vm, window: i64) -> Result<Data<Stream>> {
        let stream = Stream::new(false);
        // SAFETY: the stream is new, and zlib checks the number.
        let status = unsafe { z::inflateInit2_(stream.raw(vm)?, window as c_int, z::zlibVersion(), STREAM_SIZE) };
        check(vm, &stream, status).map(|()| Data::internal(vm, stream))
    }

    #[method(hidden)]
    fn deflate_copy(vm: &Vm, original: Data<Stream>) -> Result<Data<Stream>> {
        let stream = Stream::new(true);
        // SAFETY: one stream is new, and the other is set up.
        let status = unsafe { z::deflateCopy(stream.raw(vm)?, original.raw(vm)?) };
        check(vm, &stream, status).map(|()| Data::internal(vm, stream))
    }

    /// Goes on until `output` has `limit` bytes (`:full`), the stream ends (`:end`), it needs a dictionary
    /// (`:dictionary`), or the input is used up (nil).
    #[method(hidden)]
    fn zstream_run(
        vm: &Vm,
        stream: Data<Stream>,
        input: Str,
        output: Str,
        flush: i64,
        limit: Nilable<i64>,
    ) -> Result<Option<jacinth_runtime::Symbol>> {
        let work = if stream.is_deflating { z::deflate } else { z::inflate };
        let limit = limit.0.map_or(usize::MAX, |limit| limit as usize);
        while output.len() < limit {
            let room = output.len().clamp(1024, 256 << 10).min(limit - output.len());
            let end = output.len() + room;
            // SAFETY: `pump` has pointed the stream at both buffers.
            match stream.pump(vm, input, output, room, |raw| unsafe { work(raw, flush as c_int) })? {
                z::Z_STREAM_END => return Ok(Some(vm.symbol("end"))),
                z::Z_NEED_DICT => return Ok(Some(vm.symbol("dictionary"))),
                z::Z_OK | z::Z_BUF_ERROR if output.len() == end => vm.poll()?,
                z::Z_OK | z::Z_BUF_ERROR => return Ok(None),
                status => check(vm, &stream, status)?,
            }
        }
        Ok(Some(vm.symbol("full")))
    }

    #[method(hidden)]
    fn deflate_params(vm: &Vm, stream: Data<Stream>, output: Str, level: i64, strategy: i64) -> Result<()> {
        // SAFETY: `pump` has pointed the stream at both buffers.
        let change = |raw: &mut z::z_stream| unsafe { z::deflateParams(raw, level as c_int, strategy as c_int) };
        loop {
            let status = stream.pump(vm, Str::new(vm, ""), output, 64 << 10, change)?;
            if status != z::Z_BUF_ERROR {
                return check(vm, &stream, status);
            }
        }
    }

    /// Skips input up to a full flush; says whether there was one.
    #[method(hidden)]
    fn inflate_sync(vm: &Vm, stream: Data<Stream>, input: Str) -> Result<bool> {
        // SAFETY: `pump` has pointed the stream at both buffers.
        Ok(stream.pump(vm, input, Str::new(vm, ""), 0, |raw| unsafe { z::inflateSync(raw) })? == z::Z_OK)
    }

    #[method(hidden)]
    fn zstream_set_dictionary(vm: &Vm, stream: Data<Stream>, dictionary: Str) -> Result<()> {
        let set = if stream.is_deflating { z::deflateSetDictionary } else { z::inflateSetDictionary };
        // SAFETY: the stream is set up, and the pointer and length are a slice's.
        check(vm, &stream, unsafe { set(stream.raw(vm)?, dictionary.bytes().as_ptr(), dictionary.len() as u32) })
    }

    #[method(hidden)]
    fn zstream_reset(vm: &Vm, stream: Data<Stream>) -> Result<()> {
        let reset = if stream.is_deflating { z::deflateReset } else { z::inflateReset };
        // SAFETY: the stream is set up.
        check(vm, &stream, unsafe { reset(stream.raw(vm)?) })
    }

    #[method(hidden)]
    fn zstream_end(stream: Data<Stream>) {
        stream.end();
    }

    /// The totals in and out, the checksum, and the type of the data.
    #[method(hidden)]
    fn zstream_counters(vm: &Vm, stream: Data<Stream>) -> Result<Array> {
        let raw = stream.raw(vm)?;
        Ok(Array::collect(
            vm,
            [raw.total_in, raw.total_out, raw.adler, raw.data_type as u64].map(|count| vm.value(count)),
        ))
    }
}
