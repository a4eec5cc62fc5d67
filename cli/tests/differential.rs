//! Checks the optimiser against the interpreter, on seeded random programs.
//!
//! `JACINTH_SEEDS=1000..2000` picks other programs, and `JACINTH_ORACLE=ruby` holds them against another Ruby.

use std::process::Command;

const PRELUDE: &str = r#"
class Box
  attr_accessor :a, :b
  def initialize(a, b = 3) = (@a = a; @b = b)
  def sum = @a + @b
  def each = (yield @a; yield @b; self)
  def scaled(by: 2, **rest) = Box.new(@a * by % 1009, rest.size)
end
class Crate < Box
  def initialize(a) = (@extra = 1; super(a, a))
  def sum = super + @extra
end
def step(n) = n + 1
def twice(x) = (yield x; yield x + 1)
def guarded = (begin; yield; ensure; $trail += 1; end)
def keep(&block) = ($kept = block; 0)
def small(n) = n.is_a?(Float) ? (n.finite? ? n % 4099.0 : 0.5) : n % 4099
def spread(a, b = 2, *c, k: 1, **d) = a + b + c.size + k + d.size
class Ghost
  @@calls = 0
  def method_missing(_, n) = (@@calls = (@@calls + 1) % 7) + n
end
module Louder
  def sum = super + 1
end
Pair = Struct.new(:left, :right)
LIMIT = 3
$VERBOSE = nil
$trail = 0
$kept = -> { 0 }
$ghost = Ghost.new
$table = {}
class Member
  def rank(n) = n + (defined?(@ranked) ? @ranked : @ranked = 2)
end
$crowd = Array.new(9) { Class.new(Member).new }
"#;

const WITH_JAVA: &str = "
Maths = java.lang.Math
Couple = java.util.List.of(1, 2)
$total = java.util.concurrent.atomic.AtomicLong.new
";

/// The same in plain Ruby, which any oracle can run.
const WITHOUT_JAVA: &str = "
module Maths
  def self.max(a, b) = a.is_a?(Float) || b.is_a?(Float) ? [a, b].max.to_f : [a, b].max
end
Couple = [1, 2]
def Couple.for_each(&) = (each(&); nil)
$total = Struct.new(:total) { def add_and_get(n) = self.total += n }.new(0)
";

struct Generator {
    state: u64,
    /// How many methods may be called.
    methods: u64,
    names: u32,
}

impl Generator {
    fn below(&mut self, limit: u64) -> u64 {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) % limit
    }

    /// One of `templates`, with `E`, `C`, `S` and `V` replaced by an expression, condition, statements and variable,
    /// `N` by a new name, and `M` by a method.
    fn expand(&mut self, templates: &[&str], depth: u32) -> String {
        let template = templates[self.below(templates.len() as u64) as usize];
        self.names += 1;
        let (name, mut text, mut letters) = (self.names, String::new(), template.chars().peekable());
        while let Some(letter) = letters.next() {
            let is_hole = !letters.peek().is_some_and(char::is_ascii_alphabetic);
            text += &match letter {
                'E' if is_hole => self.expression(depth),
                'C' if is_hole => self.expand(CONDITIONS, depth.saturating_sub(1)),
                'S' if is_hole => self.statements(depth),
                'V' if is_hole => ["x", "y", "z", "x", "y", "@w", "$g"][self.below(7) as usize].into(),
                'N' if is_hole => format!("n{name}"),
                'M' if is_hole => format!("m{}", self.below(self.methods)),
                other => other.into(),
            };
        }
        text
    }

    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 || self.below(4) == 0 {
            self.expand(ATOMS, 0)
        } else {
            format!("({})", self.expand(EXPRESSIONS, depth - 1))
        }
    }

    fn statements(&mut self, depth: u32) -> String {
        let statement = |this: &mut Self| {
            if depth == 0 { this.expand(&STATEMENTS[..3], 1) } else { this.expand(STATEMENTS, depth - 1) }
        };
        (0..=self.below(3)).map(|_| statement(self)).collect::<Vec<_>>().join("\n")
    }
}

const ATOMS: &[&str] = &[
    "V",
    "V",
    "V",
    "V",
    "V",
    "V",
    "x",
    "y",
    "z",
    "1",
    "2",
    "7",
    "-3",
    "0",
    "box.a",
    "box.sum",
    "list.size",
    "list[1]",
    "$round",
    "0.5",
    "($round > 20 ? 1.5 : 2)",
    "($round > 25 ? 4611686018427387903 : 5)",
];
const CONDITIONS: &[&str] = &[
    "E < E",
    "E == E",
    "E != E",
    "E >= E",
    "E.to_i.even?",
    "$round == 23",
    "$round > 27",
    "E.is_a?(Integer)",
    "!(E > 3) && E < 90",
];
const EXPRESSIONS: &[&str] = &[
    "E + E",
    "E - E",
    "E * E",
    "E / 3",
    "E % 7",
    "E.to_i / E.to_i",
    "E.to_i % E.to_i",
    "E.to_i & E.to_i",
    "E.to_i ^ 5",
    "E.to_i >> 2",
    "E.to_i << (E.to_i & 63)",
    "-E",
    "E.abs",
    "C ? E : E",
    "step(E)",
    "M(E, E)",
    "M(E)",
    "Box.new(E).sum",
    "box.scaled(by: E, c: 1).sum",
    "[E, E][E.to_i & 1]",
    "list[E.to_i % 5 - 2] || 0",
    "[E, E].sum",
    "twice(E) { |N| N + E }",
    "twice(E) { |N| break N if C; E }",
    "guarded { E }",
    "(1..3).inject(E) { |N, _| N + E }",
    "$kept.call",
    "keep { V + 1 }",
    "V = small(E)",
    "{ k: E, l: E }[:l]",
    "\"#{E.to_i}\".size",
    "E <=> 4",
    "->(N) { return 1 if C; N }.call(E)",
    "list.map { |N| N + E }.last",
    "send(:step, E)",
    "M(*list.first(2))",
    "[E, *list].size",
    "small(E) ** 2",
    "box.scaled(**{ by: E }.dup).sum",
    "case E when 1 then 5 when Float then 6 else E end",
    "case [E, E]\nin [1, N] then N; in [Integer, N] if N > 2 then 7; in [N, _] then N end",
    "spread(E, *list, k: E)",
    "spread(*list, **{ k: E, z: 1 })",
    "$ghost.anything(E)",
    "Pair.new(E, E).then { |N| N.left + N.right }",
    "catch(:out) { twice(E) { |N| throw :out, N if C; E } }",
    "Fiber.new { Fiber.yield E }.resume",
    "\"#{E.to_i}x\" =~ /(\\d)x/ ? $1.to_i : 0",
    "[E, E].max",
    "E.to_i.divmod(E.to_i).sum",
    "Math.atan(E).round(3)",
    "(list << small(E)).pop",
    "$table.key?(E.to_i & 7) ? $table[E.to_i & 3] || 0 : ($table[E.to_i & 7] = small(E))",
    "$crowd[E.to_i % 9].rank(E)",
    "$crowd[E.to_i % 9].nil? ? 1 : 2",
    "box.instance_eval { defined?(@late) } ? 3 : 4",
    "LIMIT + E",
    "box.instance_exec(E) { |N| @a + N }",
    "proc { x }.binding.local_variable_get(:y)",
    "Maths.max(small(E), small(E))",
    "$total.add_and_get(small(E).to_i)",
];
const STATEMENTS: &[&str] = &[
    "V = small(E)",
    "V = small(V + E)",
    "box.a = small(E)",
    "x, y = small(E), small(E)",
    "if C\nS\nelse\nS\nend",
    "N = 0\nwhile N < 5\nN += 1\nnext if C\nS\nbreak if C\nend",
    "3.times do |N|\nS\nz = small(z + N)\nend",
    "box.each do |N|\nnext if C\nS\nbreak if C\nend",
    "twice(1) do\nreturn x if C\nS\nend",
    "begin\nS\nraise IndexError if C\nrescue IndexError, ZeroDivisionError\nS\nensure\n$trail += 1\nend",
    "guarded do\nS\nend",
    "guarded do\nreturn y if C\nS\nend",
    "x = small(guarded { begin; guarded { return z if C }; break E if C; 1; ensure; V = small(E); end })",
    "y = small({ 1 => E, 2 => E }.find { |_, N| N > 3 || C }&.first || 0)",
    "box = C ? Crate.new(small(E)) : Box.new(small(E), small(E))",
    "list << small(E) if list.size < 9",
    "list[E.to_i & 1] = small(E)",
    "list = [small(E), small(E)]",
    "x, y = list",
    "Object.define_method(:step) { |n| n + 2 } if $round == 29",
    "def box.sum = 11 if $round == 26",
    "loop do\nS\nbreak\nend",
    "Couple.for_each do |N|\nS\nreturn N if C\nbreak if C\nend",
    "proc { y }.binding.local_variable_set(:z, small(E))",
    "N = 0\nbegin\nN += 1\nS\nraise IndexError if N < 2\nrescue IndexError\nretry if N < 2\nend",
    "Object.const_set(:LIMIT, $round) if $round == 24",
    "Box.prepend(Louder) if $round == 28",
    "$crowd[7].class.define_method(:rank) { |n| n - 1 } if $round == 21",
    "box.extend(Louder) if $round == 22",
    "box.instance_variable_set(:@late, 1) if C",
    "list.each_with_index do |_, N|\nS\nbreak if N > 2\nend",
];

fn program(seed: u64, java: &str) -> String {
    let mut generator = Generator { state: seed, methods: 1, names: 0 };
    let mut text = format!("{PRELUDE}{java}def m0(x, y = 1) = x - y\n@w = 1\n$g = 2\n");
    for method in 1..4 {
        let body = generator.statements(3);
        text += &format!(
            "def m{method}(x, y = 4)\nx = small(x)\ny = small(y)\nz = 1\nbox = Box.new(x)\nlist = [x, y]\n{body}\n"
        );
        text += "small(x + y + z + box.sum + list.last)\nend\n";
        generator.methods += u64::from(method == 1);
    }
    let call = |method| format!("p((m{method}(round, round % 3) rescue $!.class))\n");
    text + "32.times do |round|\n$round = round\n" + &(1..4).map(call).collect::<String>() + "p [@w, $g, $trail]\nend\n"
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn compiled_code_agrees_with_the_interpreter() {
    let seeds = std::env::var("JACINTH_SEEDS").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let path = format!("{}/differential-{seed}.rb", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, program(seed, if seed % 4 == 3 { WITH_JAVA } else { WITHOUT_JAVA })).unwrap();
        let jacinth = |options: &[&str]| output(Command::new(env!("CARGO_BIN_EXE_jacinth")).args(options).arg(&path));
        let expected = jacinth(&["--jit=off"]);
        assert_eq!(expected.lines().count(), 128, "{path}");
        assert!(jacinth(&["--jit=eager"]) == expected, "{path} differs when compiled");
        assert!(jacinth(&["--jit=deopt", "--gc-verify"]) == expected, "{path} differs when deoptimised");
        assert!(
            seed % 8 != 0 || jacinth(&["--jit=eager", "--gc-stress", "--gc-verify"]) == expected,
            "{path} differs under GC stress"
        );
        if let Ok(oracle) = std::env::var("JACINTH_ORACLE") {
            std::fs::write(&path, program(seed, WITHOUT_JAVA)).unwrap();
            assert!(output(Command::new(oracle).arg(&path)) == expected, "{path} differs from the oracle");
        }
        std::fs::remove_file(path).unwrap();
    }
}
