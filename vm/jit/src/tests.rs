//! What the optimiser removes: one claim for each test, on the least Ruby that shows it.

use crate::ir::{Graph, Op};
use expect_test::{Expect, expect};
use jacinth_runtime::{Builtin, CompileOptions, Host, Runtime};
use std::sync::mpsc::channel;

/// The graph of the method `f`, once `warm_up` has run.
fn graph(source: &str, warm_up: &str) -> Graph {
    let (source, (sender, graph)) = (format!("{source}\n50.times {{ {warm_up} }}"), channel());
    let host = Host::new(&Runtime::new().unwrap(), move |vm| {
        jacinth_core::install(vm).unwrap();
        vm.run_source(source.as_bytes(), &CompileOptions::default()).unwrap();
        vm.thresholds.set((50, 50));
        let code = vm.find_method(vm.class(Builtin::Object), "f").and_then(|method| method.code()).unwrap();
        sender
            .send(
                vm.without_collection(|| {
                    crate::build::build(vm, crate::build::Request { code, at: None, is_draft: false, is_fickle: false })
                })
                .unwrap()
                .0,
            )
            .unwrap();
    });
    host.unwrap().run();
    graph.recv().unwrap()
}

/// Counts the costly operations that are left.
fn check(source: &str, warm_up: &str, expected: Expect) {
    let graph = graph(source, warm_up);
    let count = |test: fn(Op) -> bool| graph.operations().filter(|node| test(node.op)).count();
    let (calls, allocations) = (count(|op| op == Op::Call), count(|op| matches!(op, Op::Allocate { .. })));
    let (unboxed, boxed) = (count(|op| matches!(op, Op::UnboxFloat(_))), count(|op| op == Op::BoxFloat));
    expected.assert_eq(&format!("{calls} calls, {allocations} allocations, {unboxed} unboxings, {boxed} boxings"));
}

#[test]
fn float_stays_unboxed_between_operations() {
    check("def f(x) = x * x + 1.0", "f(2.5)", expect!["0 calls, 0 allocations, 1 unboxings, 1 boxings"]);
}

#[test]
fn float_stays_unboxed_in_a_variable_that_a_block_captures() {
    let source = "def f(n) = (sum = 0.0; n.times { |i| sum += i * 0.5 }; sum)";
    check(source, "f(9)", expect!["0 calls, 0 allocations, 0 unboxings, 1 boxings"]);
}

#[test]
fn iterator_and_block_become_a_loop() {
    let source = "def f(list) = list.each { |item| return item if item > 3 }";
    check(source, "f([1, 5]); f([1])", expect!["0 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn object_that_does_not_escape_is_not_allocated() {
    let source = "class P; attr_reader :x; def initialize(x) = @x = x; end\ndef f(n) = P.new(n).x";
    check(source, "f(1)", expect!["0 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn optional_rest_and_keyword_arguments_cost_nothing() {
    let source =
        "def g(a, b = 2, *c, d:, **e) = a + b + c.size + d + e.size\ndef f(n) = g(n, d: 1) + g(n, 1, 2, d: 1, z: 0)";
    check(source, "f(1)", expect!["0 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn constants_stable_globals_and_absence_fold_away() {
    let source = "module A; B = 7; end\ndef f(n) = $DEBUG || n.respond_to?(:nothing) ? puts(n) : A::B";
    check(source, "f(1)", expect!["0 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn return_passes_an_inlined_ensure_without_a_call() {
    let source = "def g(log) = begin; yield; ensure; log[0] = 1; end\ndef f(log) = g(log) { return 2 }";
    check(source, "f([0])", expect!["0 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn super_is_inlined() {
    let source = "class A; def g(n) = n + 1; end\nclass B < A; def g(n) = super * 2; end\ndef f(b) = b.g(3)";
    check(source, "f(B.new)", expect!["0 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn refined_call_is_inlined() {
    let source = "using(Module.new { refine(Integer) { def twice = self * 2 } })\ndef f(n) = n.twice";
    check(source, "f(1)", expect!["0 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn send_and_define_method_are_inlined() {
    let source = "Object.define_method(:g) { |n| n + 1 }\ndef f(n) = send(:g, n)";
    check(source, "f(1)", expect!["0 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn interpolation_is_one_call() {
    let source = "def f(name, n) = \"#{name} has #{n} items\"";
    check(source, "f('a', 1)", expect!["1 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn literal_arrays_and_ranges_are_not_built() {
    let source = "def f(n) = [1, 2, 3][1] + (1..5).begin + n";
    check(source, "f(1)", expect!["0 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}

#[test]
fn literal_hash_is_one_copy() {
    check("def f = { a: 1, b: 2, c: 3 }", "f", expect!["1 calls, 0 allocations, 0 unboxings, 0 boxings"]);
}
