//! The object model: Kernel, Module, Proc, Exception, threads and fibers.

use jacinth_runtime::Vm;

pub(crate) fn define(_vm: &Vm) {}
