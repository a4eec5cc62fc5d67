//! `--profile`: where a run's processor time went, in Ruby and in Java.
//!
//! Our own samples say how long each Java call took, and the JVM's flight recorder says what it did meanwhile: the time
//! of a call is shared out among the recorded stacks that start with a method of its name.

mod sampler;

use inferno::flamegraph;
use jacinth_runtime::{Array, CompileOptions, FastMap, Result, Vm};
use sampler::Level;
pub use sampler::start;
use std::path::Path;

/// These act only if the script starts a JVM.
pub const JVM_OPTIONS: [&str; 2] = [
    "-XX:StartFlightRecording:name=jacinth-profile,settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=2ms",
    "-Xlog:jfr+startup=off",
];
const ROWS: usize = 15;

/// Outermost level first, with its number of samples.
type Stack = (Vec<String>, f64);

/// What the spellings of one method's name have in common: `getFooBar`, `get_foo_bar` and `foo_bar`.
fn stem(name: &str) -> String {
    let letters: String =
        name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect();
    let bare = ["get", "set", "is"].iter().find_map(|prefix| letters.strip_prefix(prefix)).unwrap_or(&letters);
    if bare == "new" { "init".into() } else { bare.into() }
}

/// The recorded Java stacks, by the stem of their outermost method.
fn java_stacks(vm: &Vm) -> Result<FastMap<String, Vec<Vec<String>>>> {
    let mut by_stem = FastMap::<_, Vec<_>>::default();
    if !vm.has_crossed() {
        return Ok(by_stem);
    }
    let options = CompileOptions { path: b"<internal:profile>", ..CompileOptions::default() };
    for stack in vm.coerce::<Array>(vm.run_source(include_bytes!("java_stacks.rb"), &options)?)?.iter() {
        let names = vm.coerce::<Array>(stack)?.iter().map(|name| Ok(vm.to_s(name)?.text().into()));
        let names = names.collect::<Result<Vec<String>>>()?;
        if let Some(method) = names.first().and_then(|outermost| outermost.rsplit('.').next()) {
            by_stem.entry(stem(method)).or_default().push(names);
        }
    }
    Ok(by_stem)
}

fn combine(ruby: FastMap<Vec<Level>, u64>, java: &FastMap<String, Vec<Vec<String>>>) -> Vec<Stack> {
    let mut stacks = Vec::new();
    for (levels, count) in ruby.into_iter().filter(|(levels, _)| !levels.is_empty()) {
        let inside = levels.last().and_then(|level| java.get(&stem(level.java_method.as_ref()?)));
        let labels: Vec<_> = levels.into_iter().map(|level| level.label).collect();
        match inside {
            Some(inside) => {
                let share = count as f64 / inside.len() as f64;
                stacks.extend(inside.iter().map(|names| ([&labels[..], &names[1..]].concat(), share)));
            }
            None => stacks.push((labels, count as f64)),
        }
    }
    stacks
}

fn print_methods(stacks: &[Stack]) {
    let (total, mut shares) =
        (stacks.iter().map(|(_, count)| count).sum::<f64>(), FastMap::<&str, [f64; 2]>::default());
    for (labels, count) in stacks {
        for (index, label) in labels.iter().enumerate().filter(|&(index, label)| !labels[index + 1..].contains(label)) {
            let [own, whole] = shares.entry(label).or_default();
            *own += if index + 1 == labels.len() { *count } else { 0.0 };
            *whole += count;
        }
    }
    let mut rows: Vec<_> = shares.into_iter().collect();
    rows.sort_by(|(left, a), (right, b)| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])).then(left.cmp(right)));
    eprintln!("\n   Own   Total  Method ({total:.0} samples)");
    for (label, [own, whole]) in rows.into_iter().take(ROWS) {
        eprintln!("{:5.1}%  {:5.1}%  {label}", own / total * 100.0, whole / total * 100.0);
    }
}

fn print_crossings(crossings: FastMap<String, u64>) {
    let mut rows: Vec<_> = crossings.into_iter().map(|(site, count)| (std::cmp::Reverse(count), site)).collect();
    rows.sort();
    if !rows.is_empty() {
        eprintln!("\n     Crossings  Call site");
    }
    rows.iter().take(ROWS).for_each(|(count, site)| eprintln!("{:14}  {site}", count.0));
}

fn write_flame_graph(stacks: &[Stack], path: &Path) -> std::io::Result<()> {
    let mut folded = FastMap::<String, f64>::default();
    for (labels, count) in stacks {
        // The folded form parts levels with semicolons, and stacks with lines.
        let labels: Vec<_> =
            labels.iter().map(|label| label.replace(';', ",").replace(char::is_control, " ")).collect();
        *folded.entry(labels.join(";")).or_default() += count;
    }
    let lines: Vec<_> = folded.iter().map(|(stack, count)| format!("{stack} {}", count.round().max(1.0))).collect();
    let mut options = flamegraph::Options::default();
    options.title = "Jacinth profile".into();
    flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), std::fs::File::create(path)?)
}

/// Prints the tables to standard error, and writes the flame graph.
pub fn report(vm: &Vm, path: &Path) {
    let samples = sampler::stop(vm);
    let java = java_stacks(vm).unwrap_or_else(|unwind| {
        jacinth_core::objects::report_error(vm, "jacinth: the profile lacks Java's frames: ", vm.take_thrown(unwind));
        FastMap::default()
    });
    let stacks = combine(samples.stacks.take(), &java);
    if stacks.is_empty() {
        return eprintln!("jacinth: the run was too short to profile");
    }
    print_methods(&stacks);
    print_crossings(samples.crossings.take());
    match write_flame_graph(&stacks, path) {
        Ok(()) => eprintln!("\nFlame graph: {}", path.display()),
        Err(error) => eprintln!("jacinth: cannot write {}: {error}", path.display()),
    }
}
