//! Taking samples of Ruby stacks, by a timer on the process's processor time.
//!
//! The signal handler only copies frames into a ring. They get their names at the next collection, the last moment at
//! which code that has died can still be read.

use jacinth_runtime::{Extension, FastMap, Place, Survivors, Vm, locations_of};
use std::cell::{RefCell, UnsafeCell};
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// Deeper stacks lose their outermost frames.
const MAX_DEPTH: usize = 256;
/// Samples are dropped while so many wait for a collection.
const RING: usize = 1 << 14;
const INTERVAL_MICROSECONDS: libc::suseconds_t = 1000;

struct Slot {
    is_full: AtomicBool,
    /// The depth, and the places, innermost first.
    stack: UnsafeCell<(usize, [MaybeUninit<Place>; MAX_DEPTH])>,
}

struct Ring {
    slots: Box<[Slot]>,
    written: AtomicUsize,
    read: AtomicUsize,
}

// SAFETY: a slot belongs to the one handler that claimed it until `is_full` is set, and then to the lock's holder.
unsafe impl Sync for Ring {}
// SAFETY: as above.
unsafe impl Send for Ring {}

static SAMPLES: OnceLock<Ring> = OnceLock::new();

/// A method or block in a stack.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Level {
    pub label: String,
    /// The name of the method that Ruby called, where that is Java's.
    pub java_method: Option<String>,
}

#[derive(Default)]
pub struct Samples {
    /// Outermost level first.
    pub stacks: RefCell<FastMap<Vec<Level>, u64>>,
    /// How often each line has called into Java.
    pub crossings: RefCell<FastMap<String, u64>>,
    /// The same since the last collection, by the identity of the code and the instruction.
    recent_crossings: RefCell<FastMap<(u64, u32), (Place, u64)>>,
}

impl Extension for Samples {
    fn sweep(&self, vm: &Vm, _: &Survivors<'_>) {
        self.name_recent(vm);
    }
}

fn levels(vm: &Vm, places: &[Place]) -> Vec<Level> {
    let shown: Vec<_> = places.iter().copied().filter(|place| place.is_shown()).collect();
    let level = |(place, location): (&Place, jacinth_runtime::Location)| {
        let is_java =
            matches!(place, Place::Native(method) if matches!(method.body, jacinth_runtime::MethodBody::Linked(_)));
        Level { label: location.label, java_method: is_java.then_some(location.base_label) }
    };
    shown.iter().zip(locations_of(vm, &shown)).rev().map(level).collect()
}

impl Samples {
    pub fn name_recent(&self, vm: &Vm) {
        let Some(ring) = SAMPLES.get() else { return };
        loop {
            let slot = &ring.slots[ring.read.load(Acquire) % RING];
            if !slot.is_full.load(Acquire) {
                break;
            }
            // SAFETY: a full slot is not written, and its first `depth` places were.
            let places = unsafe {
                let (depth, places) = &*slot.stack.get();
                places[..*depth].assume_init_ref()
            };
            *self.stacks.borrow_mut().entry(levels(vm, places)).or_default() += 1;
            slot.is_full.store(false, Release);
            ring.read.fetch_add(1, AcqRel);
        }
        for (place, count) in self.recent_crossings.take().into_values() {
            *self.crossings.borrow_mut().entry(locations_of(vm, &[place])[0].to_string()).or_default() += count;
        }
    }
}

extern "C" fn take_sample(_: libc::c_int) {
    // SAFETY: this only reads the frames of the interrupted thread, which are linked in once they are complete.
    let Some((vm, ring)) = unsafe { Vm::of_this_thread() }.zip(SAMPLES.get()) else { return };
    let claim = |written: usize| (written - ring.read.load(Acquire) < RING).then_some(written + 1);
    let Ok(index) = ring.written.try_update(AcqRel, Acquire, claim) else { return };
    let slot = &ring.slots[index % RING];
    // SAFETY: the slot has just been claimed.
    let (depth, places) = unsafe { &mut *slot.stack.get() };
    *depth = places.iter_mut().zip(vm.places()).map(|(kept, place)| _ = kept.write(place)).count();
    slot.is_full.store(true, Release);
}

fn count_crossing(vm: &Vm) {
    let is_users = |place: &Place| matches!(place, Place::Ruby(code, _) if !code.program.is_core);
    if let Some(place @ Place::Ruby(code, pc)) = vm.places().find(is_users) {
        let mut counts = vm.extension::<Samples>().recent_crossings.borrow_mut();
        counts.entry((code.value().bits(), pc)).or_insert((place, 0)).1 += 1;
    }
}

fn set_timer(microseconds: libc::suseconds_t) {
    let interval = libc::timeval { tv_sec: 0, tv_usec: microseconds };
    let timer = libc::itimerval { it_interval: interval, it_value: interval };
    // SAFETY: the timer is valid, and the former one is not asked for.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) };
}

pub fn start(vm: &Vm) {
    // SAFETY: zeroes are an empty slot.
    let slots = unsafe { Box::new_zeroed_slice(RING).assume_init() };
    SAMPLES.get_or_init(|| Ring { slots, written: AtomicUsize::new(0), read: AtomicUsize::new(0) });
    vm.extension::<Samples>();
    vm.on_crossing.set(Some(count_crossing));
    // SAFETY: the handler neither allocates nor takes a lock.
    unsafe { libc::signal(libc::SIGPROF, take_sample as *const () as libc::sighandler_t) };
    set_timer(INTERVAL_MICROSECONDS);
}

pub fn stop(vm: &Vm) -> &Samples {
    set_timer(0);
    vm.on_crossing.set(None);
    let samples = vm.extension::<Samples>();
    samples.name_recent(vm);
    samples
}
