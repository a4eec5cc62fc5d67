//! The optimising compiler.

use jacinth_runtime::Vm;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    On,
    /// Compiles nearly at once, and waits for the result. For tests.
    Eager,
}

pub fn install(_vm: &Vm, _mode: Mode) {}
