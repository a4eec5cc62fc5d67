package host;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.jacinth.Ruby;
import dev.jacinth.RubyError;
import dev.jacinth.Script;
import java.io.File;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 90, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class EmbeddingTest {
    @Test
    void variablesPersistAndResultsAreTyped() {
        try (Ruby ruby = Ruby.create()) {
            ruby.put("price", 20);
            ruby.put("$rate", 1.5);
            assertEquals(30, ruby.eval("total = (price * $rate).round", int.class));
            assertEquals(30L, ruby.get("total"));
            assertEquals(List.of(30L, "x"), ruby.eval("[total, 'x']", List.class));
        }
    }

    @Test
    void aCallTakesKeywordsAndABlock() {
        try (Ruby ruby = Ruby.create()) {
            ruby.eval("def join(*words, with:) = words.map { |word| yield word }.join(with)");
            String joined = ruby.method(ruby.main(), "join")
                    .with("a", "b")
                    .keyword("with", "+")
                    .block(values -> values[0] + "!")
                    .invoke(String.class);
            assertEquals("a!+b!", joined);
        }
    }

    @Test
    void oneScriptServesManyThreads() {
        try (Ruby ruby = Ruby.create()) {
            Script square = ruby.compile("n * n", "square.rb");
            long sum = IntStream.range(0, 2000)
                    .parallel()
                    .mapToLong(n -> square.run(Map.of("n", n), long.class))
                    .sum();
            assertEquals(2_664_667_000L, sum);
        }
    }

    @Test
    void anErrorSaysWhatAndWhere() {
        try (Ruby ruby = Ruby.create()) {
            Script script = ruby.compile("def check = raise(KeyError, 'gone')\n\ncheck", "rules.rb");
            RubyError error = assertThrows(RubyError.class, () -> script.run(Map.of(), Object.class));
            assertEquals(
                    List.of("KeyError", "gone", "rules.rb", 1),
                    List.of(error.rubyClass(), error.rubyMessage(), error.file(), error.line()));
            assertEquals(
                    "SyntaxError",
                    assertThrows(RubyError.class, () -> ruby.eval("def")).rubyClass());
            assertThrows(NumberFormatException.class, () -> ruby.eval("java.lang.Integer.parse_int('x')"));
        }
    }

    @Test
    void settingsStayInsideTheirRuntime() {
        StringWriter output = new StringWriter();
        Ruby.Builder builder = Ruby.builder().arguments("one").environment(Map.of("MODE", "test"));
        try (Ruby first = builder.input(new StringReader("typed\n"))
                        .output(output)
                        .build();
                Ruby second = Ruby.create()) {
            first.eval("puts ARGV[0], ENV['MODE'], $stdin.gets; ENV['LEAK'] = $leak = 'yes'; at_exit { print 'bye' }");
            assertNull(second.eval("ENV['LEAK'] || $leak"));
        }
        assertEquals("one\ntest\ntyped\nbye", output.toString());
    }

    @Test
    void soDoesTheWorkingDirectory(@TempDir Path folder) throws Exception {
        Files.writeString(Files.createDirectory(folder.resolve("inner")).resolve("note"), "found");
        try (Ruby first = Ruby.builder().directory(folder).build();
                Ruby second = Ruby.create()) {
            assertEquals("found", first.eval("Dir.chdir('inner'); File.read('note')"));
            assertEquals(Path.of("").toRealPath().toString(), second.eval("Dir.pwd"));
        }
    }

    @Test
    void exitSparesTheHost() {
        try (Ruby ruby = Ruby.create()) {
            assertEquals(List.of(3L, 4L), List.of(ruby.eval("exit 3"), ruby.eval("exit! 4")));
        }
    }

    @Test
    void aTimeoutEndsACompiledLoop() {
        try (Ruby ruby = Ruby.builder().timeout(Duration.ofSeconds(1)).build()) {
            assertEquals(
                    "Timeout::Error",
                    assertThrows(RubyError.class, () -> ruby.eval("loop { }")).rubyClass());
            assertEquals(2L, ruby.eval("1 + 1"));
        }
    }

    @Test
    void anInterruptCancelsTheScript() throws Exception {
        try (Ruby ruby = Ruby.create()) {
            CountDownLatch running = new CountDownLatch(1);
            ruby.put("running", running);
            FutureTask<String> outcome = new FutureTask<>(
                    () -> assertThrows(RubyError.class, () -> ruby.eval("running.count_down; loop { }"))
                            .rubyClass());
            Thread worker = new Thread(outcome);
            worker.start();
            assertTrue(running.await(30, TimeUnit.SECONDS));
            worker.interrupt();
            assertEquals("Jacinth::Cancelled", outcome.get(30, TimeUnit.SECONDS));
        }
    }

    @Test
    void aTimeoutEndsWaitsAndScriptsThatRescue() {
        try (Ruby ruby = Ruby.builder().timeout(Duration.ofMillis(200)).build()) {
            for (String source : List.of(
                    "sleep",
                    "java.lang.Thread.sleep(600_000)",
                    "loop { sleep 1 rescue nil }",
                    "begin; sleep; rescue Exception; sleep; end",
                    "('a' * 40 + '!').match?(/^(a*)*\\1$/)")) {
                assertEquals(
                        "Timeout::Error",
                        assertThrows(RubyError.class, () -> ruby.eval(source)).rubyClass(),
                        source);
                assertFalse(Thread.interrupted());
            }
        }
    }

    @Test
    void aCancellationReachesOnlyItsOwnCall() {
        try (Ruby ruby = Ruby.create()) {
            Script slow = ruby.compile("sleep 0.005", "slow.rb");
            for (int round = 0; round < 100; round++) {
                Thread.currentThread().interrupt();
                try {
                    slow.run(Map.of(), Object.class);
                } catch (RubyError cancelled) {
                    assertEquals("Jacinth::Cancelled", cancelled.rubyClass());
                }
                assertTrue(Thread.interrupted());
                assertEquals(3L, ruby.eval("[1, 2].sum"));
            }
        }
    }

    @Test
    void aCappedHeapLeavesTheRuntimeUsable() {
        try (Ruby ruby = Ruby.builder().maxHeap(32 << 20).build()) {
            String hoard = "[].then { |all| loop { all << 'x' * 1000 } }";
            assertEquals(
                    "NoMemoryError",
                    assertThrows(RubyError.class, () -> ruby.eval(hoard)).rubyClass());
            assertEquals(1000L, ruby.eval("Array.new(1000) { 'x' * 1000 }.size"));
        }
    }

    @Test
    void requireFindsALibraryThatIsWrittenInJava() {
        try (Ruby ruby = Ruby.create()) {
            assertEquals(
                    List.of(true, false, "Hello, you"),
                    ruby.eval("[require('greetings'), require('greetings'), greet('you')]"));
            assertEquals(
                    "LoadError",
                    assertThrows(RubyError.class, () -> ruby.eval("require 'farewells'"))
                            .rubyClass());
        }
    }

    @Test
    void anEvaluationInsideAnotherKeepsItsVariablesApart() {
        try (Ruby ruby = Ruby.create()) {
            Script inner = ruby.compile("hidden = 1", "inner.rb");
            ruby.put("inner", (Runnable) () -> inner.run(Map.of(), int.class));
            ruby.eval("first = 1; inner.run; second = 2");
            assertEquals("[1, 2, nil]", ruby.eval("[first, second, defined?(hidden)].inspect"));
        }
    }

    @Test
    void aTrapLeavesSignalsToTheHost() throws Exception {
        try (Ruby ruby = Ruby.create()) {
            String handled = "File.read('/proc/self/status')[/^SigCgt.*/]";
            Object before = ruby.eval(handled);
            assertEquals("DEFAULT", ruby.eval("trap('USR1') { $caught = Signal.signame(it) }"));
            assertEquals("USR1", ruby.eval("Process.kill('USR1', Process.pid); $caught"));
            assertEquals(before, ruby.eval(handled));
        }
    }

    @Test
    void closeWaitsForCallsAndRefusesFromInside() throws Exception {
        Ruby ruby = Ruby.create();
        CountDownLatch running = new CountDownLatch(1);
        ruby.put("running", running);
        ruby.put("ruby", ruby);
        assertThrows(IllegalStateException.class, () -> ruby.eval("ruby.close"));
        FutureTask<Object> call = new FutureTask<>(() -> ruby.eval("running.count_down; sleep 0.1; 7"));
        new Thread(call).start();
        running.await();
        ruby.close();
        assertEquals(7L, call.get());
    }

    @Test
    void closedRuntimesLeaveNoThreads() throws Exception {
        long before = threads();
        for (int life = 0; life < 30; life++) {
            try (Ruby ruby = Ruby.create()) {
                ruby.eval("Thread.new { sleep }; Enumerator.new { |out| java.util.List.of(1).for_each { out << 1 }"
                        + " }.next");
            }
        }
        for (int round = 0; round < 100 && threads() > before + 10; round++) {
            System.gc();
            Thread.sleep(50);
        }
        assertTrue(threads() <= before + 10, threads() + " threads, after " + before);
    }

    private static long threads() {
        return new File("/proc/self/task").list().length;
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void virtualThreadsWaitInRubyWithoutStarvingTheirCarriers() throws Exception {
        var pool = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        try (Ruby ruby = Ruby.create()) {
            ruby.eval("""
                ARRIVED = []
                def meet(number)
                  Thread.current[:number] = number
                  ARRIVED << number
                  sleep 0.01 while ARRIVED.size < 100
                  java.lang.Thread.sleep(1)
                  java.lang.Thread.current_thread.virtual? && Thread.current[:number]
                end
                """);
            List<Future<Object>> calls = LongStream.range(0, 100)
                    .mapToObj(number -> pool.submit(() -> ruby.call(ruby.main(), "meet", number)))
                    .toList();
            for (int number = 0; number < calls.size(); number++) {
                assertEquals((long) number, calls.get(number).get(60, TimeUnit.SECONDS));
            }
        }
    }

    @Test
    void aClosedRuntimeRefusesEvenItsViews() {
        Ruby ruby = Ruby.create();
        LongBinaryOperator add = ruby.view(ruby.eval("->(a, b) { a + b }"), LongBinaryOperator.class);
        assertEquals(5, add.applyAsLong(2, 3));
        ruby.close();
        assertThrows(IllegalStateException.class, () -> ruby.eval("1"));
        assertThrows(IllegalStateException.class, () -> add.applyAsLong(2, 3));
    }
}
