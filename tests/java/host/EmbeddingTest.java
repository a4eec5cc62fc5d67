package host;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.jacinth.Ruby;
import dev.jacinth.RubyError;
import dev.jacinth.Script;
import java.io.StringReader;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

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
            long sum = IntStream.range(0, 2000).parallel().mapToLong(n -> square.run(Map.of("n", n), long.class)).sum();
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
            assertEquals("SyntaxError", assertThrows(RubyError.class, () -> ruby.eval("def")).rubyClass());
            assertThrows(NumberFormatException.class, () -> ruby.eval("java.lang.Integer.parse_int('x')"));
        }
    }

    @Test
    void settingsStayInsideTheirRuntime() {
        StringWriter output = new StringWriter();
        Ruby.Builder builder = Ruby.builder().arguments("one").environment(Map.of("MODE", "test"));
        try (Ruby first = builder.input(new StringReader("typed\n")).output(output).build();
                Ruby second = Ruby.create()) {
            first.eval("puts ARGV[0], ENV['MODE'], $stdin.gets; ENV['LEAK'] = $leak = 'yes'; at_exit { print 'bye' }");
            assertNull(second.eval("ENV['LEAK'] || $leak"));
        }
        assertEquals("one\ntest\ntyped\nbye", output.toString());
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
            assertEquals("Timeout::Error", assertThrows(RubyError.class, () -> ruby.eval("loop { }")).rubyClass());
            assertEquals(2L, ruby.eval("1 + 1"));
        }
    }

    @Test
    void anInterruptCancelsTheScript() throws Exception {
        try (Ruby ruby = Ruby.create()) {
            CountDownLatch running = new CountDownLatch(1);
            ruby.put("running", running);
            FutureTask<String> outcome = new FutureTask<>(
                    () -> assertThrows(RubyError.class, () -> ruby.eval("running.count_down; loop { }")).rubyClass());
            Thread worker = new Thread(outcome);
            worker.start();
            assertTrue(running.await(30, TimeUnit.SECONDS));
            worker.interrupt();
            assertEquals("Jacinth::Cancelled", outcome.get(30, TimeUnit.SECONDS));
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
