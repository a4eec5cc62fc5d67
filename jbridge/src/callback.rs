//! Calls from Java into Ruby, and exceptions in both directions.
//!
//! Nothing unwinds past Java frames: an exception or jump that leaves a callback travels through them as a throwable,
//! and is taken up again when the call that led there ends.

use crate::channel::{Channel, Java, Request};
use crate::implement::Slot;
use crate::link::is_java;
use crate::protocol::*;
use crate::types::{Primitive, Sort, Type};
use jacinth_runtime::{
    Args, Array, Backtrace, Builtin, Jump, MethodBody, Missing, Place, Port, Result, Symbol, Unwind, Value, Visibility,
    Vm,
};

/// The body of the Ruby thread of a Java thread that calls in. Between calls it gives up the lock.
pub fn serve_guest(vm: &Vm) {
    Channel::open(vm);
    let Ok(java) = Java::of(vm) else { return };
    vm.current_thread().ends_sleep.set(Some(crate::interrupts::ends_sleep));
    let mut message = RETURN;
    loop {
        match vm.cross(message | Port::RELEASE) {
            DISMISSED => return,
            reply => message = java.answer(reply),
        }
    }
}

/// The label, file and line of each frame of an exception, as `Traces` takes them.
pub fn places(vm: &Vm, error: Value) -> Array {
    /// As many as Java keeps of its own.
    const FRAMES: usize = 1024;
    let all = Array::new(vm);
    let Some(trace) = vm.ivar(error, "%trace").as_data::<Backtrace>() else { return all };
    let trace = Backtrace::capture(vm, trace.places.iter().copied(), 0, FRAMES);
    for (place, location) in trace.places.iter().zip(trace.locations(vm)) {
        let is_crossing = matches!(place, Place::Native(method) if matches!(method.body, MethodBody::Linked(_)));
        if !is_crossing || error.as_foreign().is_some() || !all.is_empty() {
            all.push(vm, vm.value((!is_crossing).then_some(location.label)));
            all.push(vm, vm.value(location.path));
            all.push(vm, vm.value(location.line.to_string()));
        }
    }
    all
}

impl Java<'_> {
    pub fn serve_callbacks(self, mut reply: u64) -> Result<()> {
        loop {
            match reply {
                DONE => return Ok(()),
                Port::JOB_DONE => return Err(self.lose_java()),
                THROWN => return Err(self.receive_thrown()),
                _ => reply = self.send(self.answer(reply)),
            }
        }
    }

    /// The serve loop itself has failed. The thread's next use of Java starts another.
    #[cold]
    fn lose_java(self) -> Unwind {
        self.vm.port.bridge.set(0);
        self.vm.may_cross.set(false);
        self.vm.error(Builtin::NoMemoryError, "the JVM ran out of memory or stack while it served this thread")
    }

    #[cold]
    fn receive_thrown(self) -> Unwind {
        let vm = self.vm;
        let thrown = self.read(&mut self.result_reader());
        thrown
            .iter()
            .filter(|thrown| thrown.is_heap() && thrown.as_foreign().is_none())
            .for_each(|&thrown| self.last_thrown().set(thrown));
        // An exception that another thread has sent comes first: Java's may only be its echo.
        let poll =
            || if vm.stack_limit.load(std::sync::atomic::Ordering::Relaxed) == usize::MAX { vm.poll() } else { Ok(()) };
        match thrown.and_then(|thrown| self.tidy().and_then(|()| poll()).map(|()| thrown)) {
            Ok(Value::NIL) => {
                vm.error(Builtin::NoMemoryError, "Java threw an exception, and has no memory left to report it")
            }
            Ok(thrown) if thrown.as_foreign().is_some() => {
                // Java has settled its cause; only `raise` supplies `$!` as one.
                if !vm.error_info.get().is_nil() && vm.ivar_if_set(thrown, "%cause").is_none() {
                    vm.init_ivar(thrown, "%cause", Value::NIL);
                }
                vm.raise(thrown)
            }
            Ok(thrown) => vm.rethrow(thrown),
            Err(unwind) => unwind,
        }
    }

    /// Runs a callback, and gives the message that ends it.
    #[inline(always)]
    fn answer(self, reply: u64) -> u64 {
        if !self.has_headroom() {
            self.word(0).set(NO_HEADROOM);
            return THROW;
        }
        let outcome = self.vm.contain_panic(|| self.run_callback(reply).map(|()| Value::NIL));
        outcome.map_or_else(|unwind| self.throw(self.vm.take_thrown(unwind)), |_| RETURN)
    }

    #[inline(always)]
    fn run_callback(self, reply: u64) -> Result<()> {
        let mut plain = [Value::NIL; 4];
        match self.read_plain(&mut plain) {
            Some(count) => self.call_back(reply, &plain[..count]),
            None => self.run_any_callback(reply),
        }
    }

    /// Reads the receiver and the arguments if they are a few Ruby objects and numbers, as most are. Gives their count.
    #[inline(always)]
    fn read_plain(self, values: &mut [Value; 4]) -> Option<usize> {
        let reader = self.reader();
        let (records, []) = reader.peek().as_chunks::<2>() else { return None };
        if records.len() > values.len() || self.bridge().cycles.is_collecting() {
            return None;
        }
        for (value, &[header, word]) in values.iter_mut().zip(records) {
            *value = if header == u64::from(b'J') {
                self.vm.integer(word as i64)
            } else if header & 0xffff_ffff == PEER && word == 0 {
                self.bridge().peers.get(header >> 32)
            } else {
                return None;
            };
        }
        Some(records.len())
    }

    #[inline(never)]
    fn run_any_callback(self, reply: u64) -> Result<()> {
        let (vm, mut reader) = (self.vm, self.reader());
        let (mut few, mut count) = ([Value::NIL; 8], 0);
        while count < few.len() && !reader.is_empty() {
            few[count] = self.read(&mut reader)?;
            count += 1;
        }
        let many = (!reader.is_empty()).then(|| Array::from_slice(vm, &few));
        while let Some(many) = many.filter(|_| !reader.is_empty()) {
            many.push(vm, self.read(&mut reader)?);
        }
        self.call_back(reply, many.map_or(&few[..count], Array::as_slice))
    }

    #[inline(always)]
    fn call_back(self, reply: u64, values: &[Value]) -> Result<()> {
        let vm = self.vm;
        self.tidy()?;
        if reply & 0xff == SEND {
            return self.run_send(
                values,
                self.name_numbered(reply >> 32)?,
                &*self.type_numbered(reply >> 8 & 0xff_ffff)?,
            );
        }
        let slot = self
            .bridge()
            .implementations
            .slot(reply >> 8)
            .ok_or_else(|| vm.runtime_error("Java called an unknown method"))?;
        let (receiver, args) = (values[0], &Args::new(&values[1..]));
        if reply & 0xff != CALLBACK {
            debug_assert_eq!(reply & 0xff, INQUIRE);
            return self.overrides(receiver, slot).map(|answer| self.word(0).set(answer.into()));
        }
        let result = match receiver.as_proc() {
            Some(block) if slot.flags & ABSTRACT != 0 && receiver.is_exactly(Builtin::Proc) => match block.code() {
                Some(code) => vm.run_code(code, block.this(), args, Some(block))?,
                None => vm.invoke_block(block, args)?,
            },
            _ => self.dispatch(slot, receiver, args)?,
        };
        let word = match result.as_fixnum() {
            _ if slot.result.sort == Sort::Void => return Ok(()),
            _ if slot.flags & BOOLEAN != 0 => result.is_truthy().into(),
            Some(number) if slot.integers.0 <= number && number <= slot.integers.1 => number as u64,
            _ => return self.store_result(result, &slot.result),
        };
        self.word(0).set(word);
        Ok(())
    }

    /// A call by name, which the views of Ruby objects make.
    #[inline(never)]
    fn run_send(self, values: &[Value], name: Symbol, result: &Type) -> Result<()> {
        let value = self.vm.send(values[0], name, &Args::new(&values[1..]))?;
        let value = match result.sort {
            Sort::Box(Primitive::Boolean) => value.is_truthy().into(),
            Sort::Other if result.name == "java.lang.Void" => Value::NIL,
            _ => value,
        };
        self.store_result(value, result)
    }

    #[inline(always)]
    fn dispatch(self, slot: &Slot, receiver: Value, args: &Args<'_>) -> Result<Value> {
        let (vm, class) = (self.vm, self.vm.class_of(receiver));
        match self.implementer(slot, class) {
            Some(method) => match method.body {
                MethodBody::Ruby(code) => vm.run_code(code, receiver, args, None),
                _ => vm.invoke(method, receiver, args),
            },
            None => self.dispatch_without_implementer(slot, receiver, args),
        }
    }

    #[inline(never)]
    fn dispatch_without_implementer(self, slot: &Slot, receiver: Value, args: &Args<'_>) -> Result<Value> {
        let (vm, class) = (self.vm, self.vm.class_of(receiver));
        let mut methods = slot.names.iter().filter_map(|&name| vm.find_method(class, name));
        if receiver.as_proc().is_some() || vm.is_a(receiver, Builtin::Method) {
            return vm.send(receiver, vm.symbol("call"), args);
        }
        match methods.find(|method| !is_java(method) && method.visibility == Visibility::Public) {
            Some(method) => vm.invoke(method, receiver, args),
            None => vm.call_missing(receiver, slot.names[0], args, Missing::Method),
        }
    }

    #[inline]
    fn store_result(self, value: Value, target: &Type) -> Result<()> {
        let word = match target.sort {
            Sort::Void => return Ok(()),
            Sort::Primitive(Primitive::Boolean) => value.is_truthy().into(),
            Sort::Primitive(primitive) => self.to_primitive(value, primitive)?,
            _ => {
                let mut request = self.request();
                self.write(&mut request, value, target, 0)?;
                self.commit(request).map(|()| 0)?
            }
        };
        self.word(0).set(word);
        Ok(())
    }

    #[cold]
    fn throw(self, thrown: Value) -> u64 {
        if self.vm.has_failed.get() {
            self.refuse_further_calls().unwrap_or_else(|unwind| _ = self.vm.take_thrown(unwind));
        }
        let mut request = self.request();
        if let Err(unwind) = self.write_thrown(&mut request, thrown, 0).and_then(|()| self.commit(request)) {
            // The exception could not be described, as when the stack is nearly used up. It still travels.
            self.vm.take_thrown(unwind);
            let mut request = self.request();
            self.write_bare(&mut request, thrown);
            self.commit(request).unwrap_or_else(|_| unreachable!("a few words always fit the buffer"));
        }
        self.word(0).set(0);
        self.outbound().set(thrown);
        THROW
    }

    fn refuse_further_calls(self) -> Result<()> {
        let sender = self.mirror(&self.known_type("dev.jacinth.bridge.Sender")?)?;
        self.vm
            .call(sender, "refuseCalls", &[self.vm.value("this Ruby runtime has failed with an internal error")])
            .map(drop)
    }

    /// Has a throwable that was raised in Ruby take along the frames that only its proxy knows, once.
    pub fn record_frames(self, proxy: Value) -> Result<()> {
        let vm = self.vm;
        if vm.ivar(proxy, "%trace").is_nil() || vm.ivar(proxy, "%recorded").is_truthy() {
            return Ok(());
        }
        vm.init_ivar(proxy, "%recorded", true);
        vm.call(proxy, "__record_frames", &[]).map(drop)
    }

    fn write_bare(self, request: &mut Request, thrown: Value) {
        if let Some(proxy) = thrown.as_foreign().filter(|proxy| proxy.handle().get() != 0) {
            return request.header(OBJECT, proxy.handle().get());
        }
        request.header(RAISED, 0);
        self.bridge().peers.write(request, thrown, AS_OBJECT, 0);
        request.words.extend([NULL; 3]);
    }

    fn write_thrown(self, request: &mut Request, thrown: Value, depth: usize) -> Result<()> {
        const CAUSES: usize = 8;
        let vm = self.vm;
        if thrown.is_nil() || depth > CAUSES {
            request.header(NULL, 0);
        } else if thrown == self.last_thrown().get() && depth == 0 {
            request.header(RETHROWN, 0);
        } else if thrown.as_data::<Jump>().is_some() {
            self.write_bare(request, thrown);
        } else if let Some(proxy) = thrown.as_foreign() {
            self.record_frames(thrown)?;
            self.write_proxy(request, proxy)?;
        } else {
            let message =
                format!("({}) {}", vm.class_name_of(thrown), vm.to_s(vm.call(thrown, "message", &[])?)?.text());
            request.header(RAISED, 0);
            self.bridge().peers.write(request, thrown, AS_OBJECT, 0);
            request.bytes(UTF_8, message.as_bytes());
            self.write_thrown(request, vm.ivar(thrown, "%cause"), depth + 1)?;
            let places = places(vm, thrown);
            self.write_array(request, &*self.known_type("java.lang.String")?, places.len(), &mut places.iter())?;
        }
        Ok(())
    }
}
