//! The executable as a user meets it: options, loading, the ways a program ends, and bad input.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

struct Run {
    out: String,
    err: String,
    /// Negative for a signal.
    status: i32,
}

fn jacinth_in(folder: &Path, arguments: &[&str], input: &str) -> Run {
    jacinth_with(&[], folder, arguments, input)
}

fn jacinth_with(variables: &[(&str, &str)], folder: &Path, arguments: &[&str], input: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jacinth"));
    command.args(arguments).current_dir(folder);
    for name in ["RUBYLIB", "RUBYOPT", "JAVA_OPTS", "CLASSPATH"] {
        command.env_remove(name);
    }
    command.envs(variables.iter().copied());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { out: text(stdout), err: text(stderr), status: status.code().unwrap_or_else(|| -status.signal().unwrap()) }
}

fn jacinth(arguments: &[&str]) -> Run {
    jacinth_in(Path::new(env!("CARGO_TARGET_TMPDIR")), arguments, "")
}

fn folder_with(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    for (path, text) in files {
        std::fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        std::fs::write(folder.join(path), text).unwrap();
    }
    folder
}

#[track_caller]
fn assert_prints(run: Run, expected: &str) {
    assert_eq!((&*run.out, &*run.err, run.status), (expected, "", 0));
}

#[track_caller]
fn assert_fails(run: Run, status: i32, complaint: &str) {
    assert!(run.err.contains(complaint), "expected {complaint:?} in {:?}", run.err);
    assert_eq!(run.status, status);
}

#[test]
fn code_comes_from_lines_a_file_or_input() {
    assert_prints(jacinth(&["-e", "a = 1", "-e", "p a, $0, ARGV", "x"]), "1\n\"-e\"\n[\"x\"]\n");
    let folder = folder_with("sources", &[("script.rb", "p [$0, __FILE__, *ARGV]")]);
    let run = jacinth_in(&folder, &["script.rb", "-v", "--stats"], "");
    assert_prints(run, "[\"script.rb\", \"script.rb\", \"-v\", \"--stats\"]\n");
    assert_prints(jacinth_in(&folder, &[], "p 2"), "2\n");
    assert_prints(jacinth_in(&folder, &["-", "y"], "p ARGV"), "[\"y\"]\n");
}

#[test]
fn a_script_may_have_a_byte_order_mark_and_crlf_lines() {
    let folder = folder_with("windows", &[("script.rb", "\u{feff}puts <<~TEXT\r\n  é\r\nTEXT\r\np __LINE__\r\n")]);
    assert_prints(jacinth_in(&folder, &["script.rb"], ""), "é\n4\n");
}

#[test]
fn text_after_the_end_marker_is_data() {
    let script = "print DATA.read\n__END__\nrest\n";
    let folder = folder_with("data", &[("script.rb", script)]);
    assert_prints(jacinth_in(&folder, &["script.rb"], ""), "rest\n");
    assert_prints(jacinth_in(&folder, &[], script), "rest\n");
}

#[test]
fn no_thread_sees_a_class_that_is_half_autoloaded() {
    let folder = folder_with("autoload", &[("slow.rb", "class Slow; sleep 0.02; def self.ready = true; end")]);
    let code = "autoload :Slow, './slow'; p Array.new(3) { Thread.new { Slow.ready } }.map(&:value)";
    assert_prints(jacinth_in(&folder, &["-e", code], ""), "[true, true, true]\n");
}

#[test]
fn libraries_load_once() {
    let files = [
        ("lib/first.rb", "require_relative 'deep/second'; autoload :Late, 'late'; puts :first"),
        ("lib/deep/second.rb", "require 'first'; puts :second"),
        ("lib/late.rb", "Late = 3 unless defined?(Late)"),
    ];
    let code = "p require('first'), require('./lib/deep/second.rb'), Late, load('late.rb', true)";
    let run = jacinth_in(&folder_with("libraries", &files), &["-Ilib", "-r", "first", "-e", code], "");
    assert_prints(run, "second\nfirst\nfalse\nfalse\n3\ntrue\n");
}

#[test]
fn version_and_warnings() {
    assert!(jacinth(&["--version"]).out.starts_with("jacinth "));
    assert_eq!(jacinth(&["-v"]).out, jacinth(&["-e", "puts RUBY_DESCRIPTION"]).out);
    assert_prints(jacinth(&["-w", "-e", "p $VERBOSE, RUBY_ENGINE"]), "true\n\"jacinth\"\n");
}

#[test]
fn counters_are_printed_and_readable() {
    let run = jacinth(&["--stats", "-e", "GC.start; p Jacinth.stats[:major_collections]"]);
    assert_eq!(run.out, "1\n");
    assert!(run.err.lines().any(|line| line == "major_collections: 1"), "{}", run.err);
}

#[test]
fn exit_handlers_run_last_first_and_may_change_the_status() {
    let run = jacinth(&["-e", "at_exit { p $!.status; exit 4 }; at_exit { p 1 }; begin; exit 3; ensure; p 0; end"]);
    assert_eq!((&*run.out, &*run.err, run.status), ("0\n1\n3\n", "", 4));
    assert_fails(jacinth(&["-e", "abort 'no luck'"]), 1, "no luck\n");
}

#[test]
fn other_threads_end_with_the_program() {
    let code = "t = Thread.new { begin; sleep; ensure; puts :ended; end }; Thread.pass until t.stop?";
    assert_prints(jacinth(&["-e", code]), "ended\n");
}

#[test]
fn an_uncaught_error_shows_its_backtrace_and_cause() {
    let run = jacinth(&["-e", "def inner = raise('low')", "-e", "(inner rescue raise IOError, 'high')"]);
    let expected =
        "-e:2:in '<main>': high (IOError)\n-e:1:in 'Object#inner': low (RuntimeError)\n\tfrom -e:2:in '<main>'\n";
    assert_eq!((&*run.err, run.status), (expected, 1));
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    assert_fails(jacinth(&["-e", "[].frist"]), 1, "(NoMethodError)\nDid you mean?  first\n");
    assert_fails(jacinth(&["-e", "Strng"]), 1, "Did you mean?  String\n");
    assert_fails(jacinth(&["-e", "{ colour: 1 }.fetch(:color)"]), 1, "Did you mean?  :colour\n");
}

#[test]
fn an_uncaught_signal_exception_ends_the_process_by_its_signal() {
    assert_fails(jacinth(&["-e", "raise Interrupt"]), -2, "Interrupt");
}

#[test]
fn a_syntax_error_is_marked_in_the_source() {
    let run = jacinth(&["-e", "puts 1", "-e", "total = (1 +"]);
    assert_eq!(run.out, "");
    assert!(run.err.contains("total = (1 +") && run.err.contains('^'), "{}", run.err);
    assert_fails(run, 1, "SyntaxError");
}

#[test]
fn endless_recursion_is_an_error_with_a_short_report() {
    for mode in ["--jit=off", "--jit=on"] {
        let run = jacinth(&[mode, "-e", "def down(n) = down(n + 1) + 1; down(0)"]);
        assert!(run.err.lines().count() < 20);
        assert_fails(run, 1, "stack level too deep (SystemStackError)");
    }
}

#[test]
fn a_deadlock_is_an_error() {
    assert_fails(jacinth(&["-e", "Thread.new { Queue.new.pop }.join"]), 1, "No live threads left. Deadlock?");
}

#[test]
fn waiting_for_a_trapped_signal_is_no_deadlock() {
    let code = "seen = Queue.new; trap('USR1') { seen << 1 }; Thread.new { Process.kill('USR1', $$) }; p seen.pop";
    assert_prints(jacinth(&["-e", code]), "1\n");
}

#[test]
fn what_is_missing_is_named() {
    assert_fails(jacinth(&["absent.rb"]), 1, "No such file or directory -- absent.rb (LoadError)");
    assert_fails(jacinth(&["-r", "absent", "-e", "1"]), 1, "cannot load such file -- absent (LoadError)");
    assert_fails(jacinth(&["--absent"]), 1, "--absent");
    assert_fails(jacinth(&["--jit=maybe"]), 1, "eager");
}

#[test]
fn switches_loop_over_lines() {
    let filter = |arguments: &[&str], input| jacinth_in(Path::new(env!("CARGO_TARGET_TMPDIR")), arguments, input);
    assert_prints(filter(&["-ne", "print if /b/"], "a\nb\n"), "b\n");
    assert_prints(filter(&["-ne", "print if 2..3"], "a\nb\nc\nd\n"), "b\nc\n");
    assert_prints(filter(&["-pe", "gsub(/(a)/) { $1.upcase }"], "ab\nba\n"), "Ab\nbA\n");
    assert_prints(filter(&["-F:", "-lane", "print $F[1]"], "a:b\nc:d\n"), "b\nd\n");
    assert_prints(filter(&["-ne", "BEGIN { n = 0 }; n += $_.to_i; END { p n }"], "1\n2\n"), "3\n");
    assert_prints(filter(&["-0777ne", "p $_"], "a\nb\n"), "\"a\\nb\\n\"\n");
    assert_prints(filter(&["-00", "-ne", "p $_"], "a\n\n\nb\n"), "\"a\\n\\n\"\n\"b\\n\"\n");
    assert_prints(filter(&["-l", "-0", "-pe", ""], "a\0b\0"), "a\nb\n");
}

#[test]
fn files_are_edited_in_place_unless_the_script_fails() {
    let folder = folder_with("in_place", &[("a", "one\n"), ("b", "two\n")]);
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    assert_prints(jacinth_in(&folder, &["-pi.bak", "-e", "$_.upcase!", "a", "b"], ""), "");
    assert_eq!(["a", "b", "a.bak"].map(read), ["ONE\n", "TWO\n", "one\n"]);
    assert_fails(jacinth_in(&folder, &["-pi", "-e", "raise 'stop'", "a"], ""), 1, "stop");
    assert_eq!(read("a"), "ONE\n");
}

#[test]
fn scripts_are_found_and_bring_their_own_options() {
    let files = [
        ("bin/tool", "#!/usr/bin/env -S jacinth -s\np [$dry_run, $level, ARGV]"),
        ("hybrid", "#!/bin/sh\nexec ruby -x $0\n#!ruby\np 1"),
        ("mail", "Hello,\n#!ruby -l\nprint __LINE__, DATA.read\n__END__\nbye"),
    ];
    let folder = folder_with("finding", &files);
    let run = jacinth_with(&[("RUBYPATH", "bin")], &folder, &["-S", "tool", "-dry-run", "-level=2", "x"], "");
    assert_prints(run, "[true, \"2\", [\"x\"]]\n");
    assert_prints(jacinth_in(&folder, &["-C", "bin", "tool"], ""), "[nil, nil, []]\n");
    assert_prints(jacinth_in(&folder, &["-x", "mail"], ""), "3bye\n");
    assert_prints(jacinth_in(&folder, &["hybrid"], ""), "1\n");
    assert_fails(jacinth_in(&folder, &["-x"], "p 1"), 1, "no Ruby script found");
}

#[test]
fn settings_come_from_options_and_rubyopt() {
    let folder = folder_with("settings", &[("lib/text.rb", "TEXT = 'a'")]);
    let variables = [("RUBYOPT", "-w -Ilib -rtext --enable-frozen-string-literal")];
    let run = |option| jacinth_with(&variables, &folder, &[option, "-e", "p [TEXT.frozen?, $VERBOSE]"], "");
    assert_prints(run("--disable=gems,did_you_mean"), "[true, true]\n");
    assert_prints(run("-W0"), "[true, nil]\n");
    assert_fails(run("--disable-rubyopt"), 1, "uninitialized constant TEXT");
    assert_fails(jacinth_with(&[("RUBYOPT", "-n")], &folder, &["-e", ""], ""), 1, "invalid switch in RUBYOPT: -n");
    let code = "puts $DEBUG, Warning[:deprecated], Encoding.default_external, Encoding.default_internal";
    let run = jacinth(&["-d", "-W:deprecated", "-E", "US-ASCII:UTF-8", "-e", code]);
    assert_prints(run, "true\ntrue\nUS-ASCII\nUTF-8\n");
}

#[test]
fn the_jvm_takes_options_and_the_doctor_checks_them() {
    let folder = folder_with("doctor", &[("classes/empty", "")]);
    let code = "require 'java'; puts %w[colour java.class.path].map { java.lang.System.getProperty(it) }";
    let run = jacinth_with(&[("JAVA_OPTS", "-Dcolour=red")], &folder, &["-J-cp", "classes", "-e", code], "");
    assert_prints(run, "red\nclasses\n");
    assert!(jacinth(&["--doctor"]).out.contains("JVM: Java "));
    let run = jacinth_with(&[("JAVA_HOME", ""), ("PATH", ""), ("CLASSPATH", "gone.jar")], &folder, &["--doctor"], "");
    assert!(run.out.contains("Install a JDK") && run.out.contains("gone.jar does not exist"), "{}", run.out);
    assert_eq!(run.status, 1);
}

#[test]
fn the_toplevel_binding_shares_the_locals_of_the_script() {
    assert_prints(jacinth(&["-e", "a = 1; TOPLEVEL_BINDING.eval('a += 1'); p a"]), "2\n");
    let folder = folder_with("toplevel", &[("early.rb", "TOP = TOPLEVEL_BINDING")]);
    assert_prints(jacinth_in(&folder, &["-r./early", "-e", "a = 1; p TOP.local_variables"], ""), "[:a]\n");
}

#[test]
fn the_heap_limit_raises_and_the_program_goes_on() {
    let script =
        "kept = []; begin; loop { kept << 'x' * 1000 }; rescue NoMemoryError; kept.clear; end; p Array.new(9).size";
    assert_prints(jacinth(&["--max-heap=32m", "-e", script]), "9\n");
}

#[test]
fn the_profile_names_methods_and_the_sites_that_cross() {
    let graph = format!("{}/profile.svg", env!("CARGO_TARGET_TMPDIR"));
    let script = "def inner(x) = x * x % 7 / 3
        Object.class_eval { def <<(list) = 1000.times { |i| list.add(inner(i)); list.clear } }
        list, deadline = java.util.ArrayList.new, Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + 1
        self << list while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < deadline";
    let run = jacinth(&[&format!("--profile={graph}"), "-e", script]);
    assert_eq!((&*run.out, run.status), ("", 0));
    assert!(run.err.contains("Object#<<") && run.err.contains("-e:2:in 'block in Object#<<'"), "{}", run.err);
    assert!(std::fs::read_to_string(graph).unwrap().contains("Object#&lt;&lt;"));
}
