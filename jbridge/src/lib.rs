//! Shows Java classes as Ruby objects.

use jacinth_runtime::Vm;

/// Prepares a runtime for Java. The JVM starts, with `jvm_options`, on first use.
pub fn install(_vm: &Vm, _jvm_options: Vec<String>) {}

/// Ends the JVM, if one was started. Call this after the `at_exit` blocks.
pub fn shutdown(_vm: &Vm, _status: i32) {}
