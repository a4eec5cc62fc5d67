//! The numeric tower. Numeric's generic methods and Complex are core Ruby.

mod coerce;
pub(crate) mod digits;
mod float;
pub(crate) mod integer;
mod math;
pub(crate) mod parse;
mod random;
pub(crate) mod rational;
mod twister;

pub use float::float_to_integer;
use jacinth_runtime::Vm;
pub(crate) use random::reseed;

pub(crate) fn define(vm: &Vm) {
    coerce::Coercion::define(vm);
    integer::define(vm);
    float::define(vm);
    rational::define(vm);
    math::define(vm);
    random::define(vm);
    parse::Conversions::define(vm);
}
