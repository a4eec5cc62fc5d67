//! Random: the Mersenne Twister, drawn from as CRuby draws, so that a seed gives the same numbers.

use super::twister::Twister;
use crate::system::os_error;
use jacinth_runtime::{
    Allocator, Builtin, Data, Encoding, Extension, Integer, Module, Result, Str, Trace, Tracer, Unwind, Value, Vm,
    ruby_class,
};
use num_bigint::{BigInt, BigUint};
use num_traits::{One, Signed};
use std::cell::{OnceCell, RefCell};

#[derive(Clone, PartialEq)]
struct State {
    twister: Twister,
    seed: BigInt,
}

struct RandomData(RefCell<Box<State>>);

impl Trace for RandomData {
    const NAME: &'static str = "Random";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}

    fn outside_bytes(&self) -> usize {
        size_of::<State>()
    }
}

#[derive(Default)]
struct DefaultGenerator(OnceCell<Data<RandomData>>);

impl Extension for DefaultGenerator {}

pub(super) fn define(vm: &Vm) {
    vm.define_class("Random", Builtin::Object)
        .set_allocator(Allocator::Native(|vm, class| Ok(create(vm, class, 0.into()).into())));
    Methods::define(vm);
    Functions::define(vm);
}

fn create(vm: &Vm, class: Module, seed: BigInt) -> Data<RandomData> {
    Data::new(vm, class, RandomData(RefCell::new(State::new(seed))))
}

impl State {
    fn new(seed: BigInt) -> Box<State> {
        let twister = match *seed.to_u32_digits().1 {
            [] => Twister::new(0),
            [word] => Twister::new(word),
            ref words => Twister::with_key(words),
        };
        Box::new(State { twister, seed })
    }

    /// In `0.0...1.0`, from 53 bits.
    #[inline]
    fn fraction(&mut self) -> f64 {
        let (high, low) = (self.twister.next_u32() >> 5, self.twister.next_u32() >> 6);
        (f64::from(high) * 67_108_864.0 + f64::from(low)) / 9_007_199_254_740_992.0
    }

    /// In `0.0..=1.0`.
    fn closed_fraction(&mut self) -> f64 {
        let word = u128::from(self.twister.next_u32()) << 32 | u128::from(self.twister.next_u32());
        ((word * ((1 << 53) + 1)) >> 64) as f64 / 9_007_199_254_740_992.0
    }

    /// Fills `words` with a number up to `limit`, highest word first, and starts again whenever it would be too large.
    #[inline]
    fn draw(&mut self, limit: &[u32], words: &mut [u32]) {
        let (top, mut index, mut is_tight) = (limit.len().wrapping_sub(1), limit.len(), true);
        while index > 0 {
            index -= 1;
            words[index] =
                self.twister.next_u32() & if index == top { u32::MAX >> limit[top].leading_zeros() } else { u32::MAX };
            if is_tight && words[index] > limit[index] {
                index = limit.len();
            } else {
                is_tight &= words[index] == limit[index];
            }
        }
    }

    #[inline]
    fn up_to(&mut self, limit: u64) -> u64 {
        let (parts, mut words) = ([limit as u32, (limit >> 32) as u32], [0; 2]);
        self.draw(&parts[..usize::from(limit > 0) + usize::from(parts[1] > 0)], &mut words);
        u64::from(words[1]) << 32 | u64::from(words[0])
    }

    fn up_to_big(&mut self, limit: &BigInt) -> BigInt {
        let limit = limit.to_u32_digits().1;
        let mut words = limit.clone();
        self.draw(&limit, &mut words);
        BigUint::new(words).into()
    }
}

fn entropy(vm: &Vm, bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|error| os_error(vm, std::io::Error::other(error.to_string()), " - getrandom"))
}

fn default_generator(vm: &Vm) -> Result<Data<RandomData>> {
    let known = &vm.extension::<DefaultGenerator>().0;
    known.get().map_or_else(
        || Methods::new_seed(vm).map(|seed| *known.get_or_init(|| vm.pin(create(vm, vm.module_at("Random"), seed)))),
        |known| Ok(*known),
    )
}

/// Keeps a forked process from repeating its parent's numbers.
pub(crate) fn reseed(vm: &Vm) -> Result<()> {
    if let Some(generator) = vm.extension::<DefaultGenerator>().0.get() {
        generator.payload().0.replace(State::new(Methods::new_seed(vm)?));
    }
    Ok(())
}

/// The class itself stands for the default generator.
#[inline]
fn generator(vm: &Vm, this: Value) -> Result<Data<RandomData>> {
    this.as_data().map_or_else(|| default_generator(vm), Ok)
}

fn invalid(vm: &Vm, limit: Value) -> Unwind {
    vm.inspect(limit)
        .map_or_else(std::convert::identity, |shown| vm.argument_error(format!("invalid argument - {shown}")))
}

/// A number below an Integer or a Float, or within a Range; `None` where there is none.
#[inline]
fn below(vm: &Vm, random: Data<RandomData>, limit: Value) -> Result<Option<Value>> {
    let (first, span, is_closed) = match limit.as_range(vm) {
        Some(range) if range.first().is_nil() || range.last().is_nil() => (None, vm.float(f64::INFINITY), false),
        Some(range) => {
            let span = vm.try_call(range.last(), "-", &[range.first()])?.ok_or_else(|| invalid(vm, limit))?;
            (Some(range.first()), span, !range.is_exclusive())
        }
        None => (None, limit, false),
    };
    let state = || random.payload().0.borrow_mut();
    let drawn = match span.as_float() {
        Some(span) if !span.is_finite() => return Err(os_error(vm, std::io::Error::from_raw_os_error(libc::EDOM), "")),
        Some(span) if span > 0.0 || (span == 0.0 && is_closed) => {
            let fraction = if is_closed { state().closed_fraction() } else { state().fraction() };
            vm.float(fraction * span)
        }
        Some(_) => return Ok(None),
        None => match vm.coerce(span)? {
            Integer::Small(span) => {
                let Ok(limit) = u64::try_from(span - i64::from(!is_closed)) else { return Ok(None) };
                let drawn = state().up_to(limit);
                vm.value(drawn)
            }
            Integer::Big(span) if span.is_negative() => return Ok(None),
            Integer::Big(span) => {
                let drawn =
                    state().up_to_big(&if is_closed { span.payload().clone() } else { span.payload() - BigInt::one() });
                vm.big_integer(drawn)
            }
        },
    };
    first.map_or(Ok(drawn), |first| vm.call(first, "+", &[drawn])).map(Some)
}

#[ruby_class("Random")]
impl Methods {
    #[method(private)]
    fn initialize(vm: &Vm, this: Data<RandomData>, seed: Option<Integer>) -> Result<()> {
        this.payload()
            .0
            .replace(State::new(seed.map_or_else(|| Self::new_seed(vm), |seed| Ok(seed.to_big().into_owned()))?));
        Ok(())
    }

    #[method(private)]
    fn initialize_copy(this: Data<RandomData>, other: Data<RandomData>) {
        let state = other.payload().0.borrow().clone();
        this.payload().0.replace(state);
    }

    #[method("==")]
    fn equal(this: Data<RandomData>, other: Value) -> bool {
        other.as_data::<RandomData>().is_some_and(|other| this.payload().0 == other.payload().0)
    }

    #[method]
    fn rand(vm: &Vm, this: Value, limit: Option<Value>) -> Result<Value> {
        match limit {
            None => Functions::fraction(vm, this),
            Some(Value::NIL) => Err(invalid(vm, Value::NIL)),
            Some(limit) => below(vm, generator(vm, this)?, limit)?.ok_or_else(|| invalid(vm, limit)),
        }
    }

    #[method]
    fn random_number(vm: &Vm, this: Value, limit: Option<Value>) -> Result<Value> {
        let drawn = limit.and_then(Value::non_nil).map(|limit| below(vm, generator(vm, this)?, limit)).transpose()?;
        drawn.flatten().map_or_else(|| Functions::fraction(vm, this), Ok)
    }

    #[method]
    fn bytes(vm: &Vm, this: Value, len: i64) -> Result<Str> {
        let (random, out) = (generator(vm, this)?, zeroes(vm, len)?);
        for chunk in out.modify(vm).chunks_mut(4) {
            chunk.copy_from_slice(&random.payload().0.borrow_mut().twister.next_u32().to_le_bytes()[..chunk.len()]);
        }
        Ok(out)
    }

    #[method]
    fn seed(vm: &Vm, this: Value) -> Result<BigInt> {
        Ok(generator(vm, this)?.payload().0.borrow().seed.clone())
    }

    #[method(private)]
    fn state(vm: &Vm, this: Value) -> Result<BigInt> {
        Ok(BigUint::from_slice(&generator(vm, this)?.payload().0.borrow().twister.words).into())
    }

    /// One more than the words that are left before the state turns over.
    #[method(private)]
    fn left(vm: &Vm, this: Value) -> Result<usize> {
        Ok(Twister::LEN + 1 - generator(vm, this)?.payload().0.borrow().twister.next)
    }

    #[method(private)]
    fn marshal_dump(vm: &Vm, this: Value) -> Result<jacinth_runtime::Array> {
        let parts =
            [vm.value(Self::state(vm, this)?), vm.value(Self::left(vm, this)?), vm.value(Self::seed(vm, this)?)];
        Ok(jacinth_runtime::Array::from_slice(vm, &parts))
    }

    #[method(private)]
    fn marshal_load(vm: &Vm, this: Data<RandomData>, parts: jacinth_runtime::Array) -> Result<()> {
        let [words, left, seed] = [0, 1, 2].map(|index| parts.at(index).as_integer());
        let (Some(words), Some(Integer::Small(left @ 1..=624)), Some(seed)) = (words, left, seed) else {
            return Err(vm.argument_error("wrong dump data"));
        };
        let mut twister = Twister { words: [0; Twister::LEN], next: Twister::LEN + 1 - left as usize };
        twister.words.iter_mut().zip(words.to_big().iter_u32_digits()).for_each(|(place, word)| *place = word);
        this.payload().0.replace(Box::new(State { twister, seed: seed.to_big().into_owned() }));
        Ok(())
    }

    #[method("rand", singleton)]
    fn default_rand(vm: &Vm, limit: Option<Value>) -> Result<Value> {
        Self::rand(vm, Value::NIL, limit)
    }

    #[method("random_number", singleton)]
    fn default_random_number(vm: &Vm, limit: Option<Value>) -> Result<Value> {
        Self::random_number(vm, Value::NIL, limit)
    }

    #[method("bytes", singleton)]
    fn default_bytes(vm: &Vm, len: i64) -> Result<Str> {
        Self::bytes(vm, Value::NIL, len)
    }

    #[method("seed", singleton)]
    fn default_seed(vm: &Vm) -> Result<BigInt> {
        Self::seed(vm, Value::NIL)
    }

    #[method(singleton)]
    fn srand(vm: &Vm, seed: Option<Integer>) -> Result<BigInt> {
        let former = Self::default_seed(vm)?;
        Self::initialize(vm, default_generator(vm)?, seed).map(|()| former)
    }

    #[method(singleton)]
    fn new_seed(vm: &Vm) -> Result<BigInt> {
        let mut bytes = [0; 16];
        entropy(vm, &mut bytes).map(|()| u128::from_le_bytes(bytes).into())
    }

    #[method(singleton)]
    fn urandom(vm: &Vm, len: i64) -> Result<Str> {
        zeroes(vm, len).and_then(|out| entropy(vm, out.modify(vm)).map(|()| out))
    }
}

fn zeroes(vm: &Vm, len: i64) -> Result<Str> {
    let len = usize::try_from(len).map_err(|_| vm.argument_error("negative string size (or size too big)"))?;
    let out = Str::with_capacity(vm, 0, Encoding::BINARY);
    Str::check_len(vm, len).map(|()| out.resize(vm, len)).map(|()| out)
}

#[ruby_class("Kernel")]
impl Functions {
    #[inline]
    fn fraction(vm: &Vm, random: Value) -> Result<Value> {
        let fraction = generator(vm, random)?.payload().0.borrow_mut().fraction();
        Ok(vm.float(fraction))
    }

    #[method(module_function)]
    fn rand(vm: &Vm, limit: Option<Value>) -> Result<Option<Value>> {
        let limit = match limit.filter(|limit| limit.is_truthy()) {
            Some(limit) if limit.as_fixnum().is_some_and(|limit| limit > 0) || limit.as_range(vm).is_some() => limit,
            Some(limit) => vm.call(vm.to_integer(limit)?, "abs", &[])?,
            None => 0.into(),
        };
        if limit == 0.into() {
            Self::fraction(vm, Value::NIL).map(Some)
        } else {
            below(vm, default_generator(vm)?, limit)
        }
    }

    #[method(module_function)]
    fn srand(vm: &Vm, seed: Option<Integer>) -> Result<BigInt> {
        Methods::srand(vm, seed)
    }
}
