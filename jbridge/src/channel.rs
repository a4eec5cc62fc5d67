//! One thread's conversation with Java: messages, replies, and the buffer that carries records.
//!
//! The words and the buffer belong to whoever crosses next. So a [`Request`] is built aside and copied in just before
//! its message, and a [`Reader`] that must cross before it has read everything first takes a copy.

use crate::Bridge;
use crate::protocol::*;
use jacinth_runtime::{Array, Builtin, Fiber, FiberState, Result, Survivors, Thread, Tracer, Value, Vm};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

/// Buffers above this many words are given back after use.
const LARGE: usize = 1 << 17;

pub struct Channel {
    bridge: *const Bridge,
    thread: Thread,
    /// Valid while `thread` is alive.
    vm: *const Vm,
    buffer: UnsafeCell<Vec<u64>>,
    spare: Cell<Vec<u64>>,
    /// The proxies whose handles are in the buffer.
    kept: Cell<Option<Array>>,
    /// The Ruby exception or jump that last came back through Java, which still holds it.
    last_thrown: Cell<Value>,
    /// What a callback last threw, until it comes back.
    outbound: Cell<Value>,
    /// The bounds of the OS stack that last served the thread. A virtual thread has several.
    stack: Cell<(usize, usize)>,
    is_tidying: Cell<bool>,
    /// The fibers that have a Java thread, by that thread's number. They are held weakly.
    relays: RefCell<Vec<Option<Fiber>>>,
    abandoned: RefCell<Vec<usize>>,
}

impl Channel {
    /// Gives a thread its channel.
    pub fn open(vm: &Vm) {
        let bridge = vm.extension::<Bridge>();
        let channel = Rc::new(Channel {
            bridge,
            thread: vm.current_thread(),
            vm,
            buffer: UnsafeCell::default(),
            spare: Cell::default(),
            kept: Cell::new(None),
            last_thrown: Cell::default(),
            outbound: Cell::default(),
            stack: Cell::default(),
            is_tidying: Cell::new(false),
            relays: RefCell::default(),
            abandoned: RefCell::default(),
        });
        vm.port.bridge.set(Rc::as_ptr(&channel) as usize);
        bridge.channels.borrow_mut().push(channel);
        crate::interrupts::watch(vm);
    }

    /// # Safety
    /// The channel's Ruby side is waiting for a reply.
    pub unsafe fn resize(&self, bytes: usize) -> Option<*mut u8> {
        // SAFETY: the caller's promise.
        let (buffer, words) = (unsafe { &mut *self.buffer.get() }, bytes.div_ceil(8));
        buffer.try_reserve_exact(words.saturating_sub(buffer.len())).ok()?;
        buffer.resize(words, 0);
        buffer.shrink_to_fit();
        Some(buffer.as_mut_ptr().cast())
    }

    /// Valid until the next crossing.
    #[inline]
    fn buffer(&self) -> *mut [u64] {
        // SAFETY: Java is not running for this thread.
        unsafe { &mut *self.buffer.get() }.as_mut_slice()
    }

    pub fn context_of(&self, thread: Thread) -> Option<i64> {
        (Value::from(self.thread) == thread.into()).then_some(self.vm as i64)
    }

    pub fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.thread.into(), Value::from(self.kept.get()), self.outbound.get()]);
    }

    /// Says whether the channel is still in use.
    pub fn sweep(&self, survivors: &Survivors<'_>) -> bool {
        for (number, relay) in self.relays.borrow_mut().iter_mut().enumerate() {
            self.abandoned.borrow_mut().extend(relay.take_if(|fiber| !survivors.contains(*fiber)).map(|_| number));
        }
        self.thread.is_alive.get()
    }

    /// The words of a thread other than `vm`'s: Java may be about to read handles from them.
    pub fn words_in_flight(&self, vm: &Vm) -> Vec<u64> {
        if std::ptr::eq(self.vm, vm) || !self.thread.is_alive.get() {
            return Vec::new();
        }
        // SAFETY: the thread is alive. Java may be storing a result meanwhile, in which case the word no longer
        // matters.
        unsafe { (&*self.vm).port.words[..LENGTH_WORD].iter().map(|word| word.as_ptr().read_volatile()).collect() }
    }
}

/// Records on their way to Java.
pub struct Request {
    pub words: Vec<u64>,
    pub kept: Option<Array>,
}

impl Request {
    /// The position of the next record.
    #[inline]
    pub fn position(&self) -> u64 {
        self.words.len() as u64 * 8
    }

    #[inline]
    pub fn header(&mut self, tag: u64, number: u64) {
        self.words.push(number << 32 | tag);
    }

    /// Adds bytes, padded to whole words.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        let (start, count) = (self.words.len(), bytes.len().div_ceil(8));
        self.words.reserve(count);
        // SAFETY: there is room for `count` words, and all of them are written.
        unsafe {
            let into = self.words.as_mut_ptr().add(start);
            if count > 0 {
                into.add(count - 1).write(0);
            }
            into.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.words.set_len(start + count);
        }
    }

    /// Adds the elements of an `int[]`.
    pub fn integers(&mut self, all: &[u32]) {
        self.words.extend(all.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[pair.len() - 1]) << 32));
    }

    #[inline]
    pub fn bytes(&mut self, tag: u64, bytes: &[u8]) {
        self.header(tag, bytes.len() as u64);
        self.raw(bytes);
    }
}

/// Records that Java has written.
pub struct Reader {
    rest: *const [u64],
    copy: Option<Box<[u64]>>,
}

impl Reader {
    #[inline]
    fn take(&mut self, count: usize) -> &[u64] {
        // SAFETY: the words are those of the copy, or of the buffer with no crossing since.
        let (taken, rest) = unsafe { &*self.rest }.split_at(count);
        self.rest = rest;
        taken
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn word(&mut self) -> u64 {
        self.take(1)[0]
    }

    /// The words that are left, until the next crossing.
    #[inline(always)]
    pub fn peek(&self) -> &[u64] {
        // SAFETY: as in `take`.
        unsafe { &*self.rest }
    }

    /// `T` is a primitive number.
    #[inline]
    pub fn slice<T: Copy>(&mut self, count: usize) -> &[T] {
        let words = self.take((count * size_of::<T>()).div_ceil(8));
        // SAFETY: the words are aligned and long enough, and any bits are a number.
        unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), count) }
    }

    pub fn text(&mut self) -> String {
        let length = self.word() >> 32;
        String::from_utf16_lossy(self.slice(length as usize))
    }

    /// Makes the reader safe to use after a crossing.
    pub fn detach(&mut self) {
        if self.copy.is_none() {
            let copy = Box::from(self.take(self.rest.len()));
            self.rest = &raw const **self.copy.insert(copy);
        }
    }
}

/// A thread that may use Java.
#[derive(Clone, Copy)]
pub struct Java<'a> {
    pub vm: &'a Vm,
    channel: &'a Channel,
}

impl<'a> Java<'a> {
    /// Starts the JVM, or joins it, if this thread has not yet.
    #[inline]
    pub fn of(vm: &'a Vm) -> Result<Java<'a>> {
        if vm.port.bridge.get() == 0 {
            Java::start(vm)?;
        }
        // SAFETY: the bridge keeps a channel until its thread has ended.
        Ok(Java { vm, channel: unsafe { &*(vm.port.bridge.get() as *const Channel) } })
    }

    #[cold]
    fn start(vm: &Vm) -> Result<()> {
        crate::require_java(vm)?;
        let bridge = vm.extension::<Bridge>();
        let (half, options) = (bridge.java_half.clone(), bridge.jvm_options.borrow().clone());
        if !half.is_loaded() {
            // Java's threads may call in for as long as the process lives.
            std::mem::forget(vm.runtime.clone());
        }
        let (runtime, context) = (Arc::as_ptr(&vm.runtime) as usize, std::ptr::from_ref(vm) as usize);
        let failure = Arc::new(Mutex::new(None));
        let report = failure.clone();
        Channel::open(vm);
        vm.start_serving(move || {
            // SAFETY: this is that job, and the channel has just been opened.
            let outcome = unsafe { half.serve(&options, runtime, context) };
            report.lock().into_iter().for_each(|mut failure| *failure = outcome.clone().err());
        });
        let Some(reason) = failure.lock().ok().and_then(|mut failure| failure.take()) else { return Ok(()) };
        vm.port.bridge.set(0);
        Err(vm.error(Builtin::LoadError, reason))
    }

    #[inline(always)]
    pub fn bridge(self) -> &'a Bridge {
        // SAFETY: the bridge lives as long as the runtime.
        unsafe { &*self.channel.bridge }
    }

    #[inline(always)]
    pub fn word(self, index: usize) -> &'a Cell<u64> {
        &self.vm.port.words[index]
    }

    /// Whether Java has enough stack left to serve a callback.
    #[inline(always)]
    pub fn has_headroom(self) -> bool {
        let (pointer, stack) = (self.vm.port.host_stack_pointer(), &self.channel.stack);
        if pointer.wrapping_sub(stack.get().0) >= stack.get().1 {
            stack.set(crate::jvm::stack_bounds());
        }
        pointer.wrapping_sub(stack.get().0) >= HEADROOM as usize
    }

    pub fn is_tidying(self) -> &'a Cell<bool> {
        &self.channel.is_tidying
    }

    pub fn last_thrown(self) -> &'a Cell<Value> {
        &self.channel.last_thrown
    }

    pub fn outbound(self) -> &'a Cell<Value> {
        &self.channel.outbound
    }

    /// Sends a message, and gives the first reply.
    #[inline(always)]
    pub fn send(self, message: u64) -> u64 {
        self.vm.cross(if self.vm.may_cross.get() { message } else { self.route(message) })
    }

    /// A root fiber is served by its own thread. Any other has its messages relayed to a Java thread of its own.
    #[cold]
    fn route(self, message: u64) -> u64 {
        let fiber = self.vm.current_fiber();
        if fiber.is_root() {
            self.vm.may_cross.set(true);
            return message;
        }
        if fiber.bridge.get() == 0 {
            fiber.bridge.set(self.assign_relay(fiber) + 1);
        }
        self.relay(fiber.bridge.get() - 1, message)
    }

    fn relay(self, number: usize, message: u64) -> u64 {
        self.word(RELAY_WORD).set(number as u64);
        self.word(RELAYED_WORD).set(message);
        RELAY
    }

    fn assign_relay(self, fiber: Fiber) -> usize {
        let is_free = |relay: &Option<Fiber>| relay.is_none_or(|fiber| fiber.state() == FiberState::Finished);
        let count = self.channel.relays.borrow().len();
        if count >= 64 && count.is_power_of_two() && !self.channel.relays.borrow().iter().any(is_free) {
            self.vm.collect(true);
        }
        self.end_abandoned_relays();
        let mut relays = self.channel.relays.borrow_mut();
        let abandoned = self.channel.abandoned.borrow();
        let number =
            (0..count).find(|number| is_free(&relays[*number]) && !abandoned.contains(number)).unwrap_or(count);
        relays.resize(count.max(number + 1), None);
        relays[number] = Some(fiber);
        number
    }

    fn end_abandoned_relays(self) {
        for number in self.channel.abandoned.take() {
            self.vm.cross(self.relay(number, RELAY));
        }
    }

    /// Gives back what this thread no longer needs.
    pub fn trim(self) -> Result<()> {
        self.end_abandoned_relays();
        self.channel.kept.set(None);
        if self.channel.buffer().len() > LARGE { self.resize(0) } else { Ok(()) }
    }

    /// Serves callbacks until the call that gave `reply` has ended.
    #[inline(always)]
    pub fn complete(self, reply: u64) -> Result<()> {
        if reply == DONE { Ok(()) } else { self.serve_callbacks(reply) }
    }

    #[inline]
    pub fn request(self) -> Request {
        Request { words: self.channel.spare.take(), kept: None }
    }

    /// Puts records in the buffer. Nothing may cross, or run Ruby code, between this and their message.
    #[inline]
    pub fn commit(self, Request { mut words, kept }: Request) -> Result<()> {
        while words.len() > self.channel.buffer().len() {
            self.resize(words.len() * 8)?;
        }
        // SAFETY: the buffer is long enough.
        unsafe { self.channel.buffer().cast::<u64>().copy_from_nonoverlapping(words.as_ptr(), words.len()) };
        self.channel.kept.set(kept);
        if words.capacity() <= LARGE {
            words.clear();
            self.channel.spare.set(words);
        }
        Ok(())
    }

    #[cold]
    fn resize(self, bytes: usize) -> Result<()> {
        self.word(LENGTH_WORD).set(bytes as u64);
        self.complete(self.send(RESIZE))
    }

    /// The records of a service's answer or of a callback.
    #[inline]
    pub fn reader(self) -> Reader {
        let length = self.channel.buffer().len().min(self.word(LENGTH_WORD).get() as usize / 8);
        Reader { rest: std::ptr::slice_from_raw_parts(self.channel.buffer().cast(), length), copy: None }
    }

    /// The one record of a result, whose length Java states only if it is an array of records.
    #[inline]
    pub fn result_reader(self) -> Reader {
        let all = Reader { rest: self.channel.buffer(), copy: None };
        match (Reader { copy: None, ..all }).word() & 0xffff_ffff {
            OBJECT => Reader { rest: std::ptr::slice_from_raw_parts(all.rest.cast(), 2), copy: None },
            ARRAY => self.reader(),
            _ => all,
        }
    }

    pub fn exchange(self, service: u64, request: Request) -> Result<Reader> {
        self.commit(request)?;
        self.complete(self.send(service)).map(|()| self.reader())
    }

    /// Uses a service that takes numbers and perhaps a text. The answer stays readable across other crossings.
    pub fn ask(self, service: u64, numbers: &[u64], text: Option<&str>) -> Result<Reader> {
        let mut request = self.request();
        request.words.extend(numbers);
        text.inspect(|text| request.bytes(UTF_8, text.as_bytes()));
        let mut answer = self.exchange(service, request)?;
        answer.detach();
        Ok(answer)
    }
}
