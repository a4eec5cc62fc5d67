package embedding;

import java.util.concurrent.TimeUnit;
import java.util.function.LongBinaryOperator;
import java.util.function.UnaryOperator;
import javax.script.Compilable;
import javax.script.CompiledScript;
import javax.script.Invocable;
import javax.script.ScriptEngine;
import javax.script.ScriptException;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** Warm calls from Java to Ruby. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(1)
@Warmup(iterations = 6, time = 1)
@Measurement(iterations = 8, time = 1)
public class Calls {
    private Invocable invocable;
    private LongBinaryOperator add;
    private UnaryOperator<String> greet;
    private CompiledScript rule;
    private long number;

    @Setup
    @SuppressWarnings("unchecked")
    public void start() throws ScriptException {
        ScriptEngine engine = Engines.running("""
            def add(left, right) = left + right
            class Service
              def applyAsLong(left, right) = left + right
              def apply(name) = "Hello, #{name.capitalize}"
            end
            """);
        invocable = (Invocable) engine;
        add = invocable.getInterface(engine.eval("Service.new"), LongBinaryOperator.class);
        greet = invocable.getInterface(engine.eval("Service.new"), UnaryOperator.class);
        engine.put("weight", 42);
        rule = ((Compilable) engine).compile("weight > 30");
    }

    @Benchmark
    public long interfaceWithNumbers() {
        return add.applyAsLong(number++, 1000);
    }

    @Benchmark
    public String interfaceWithStrings() {
        return greet.apply("world");
    }

    @Benchmark
    public Object invokeFunction() throws Exception {
        return invocable.invokeFunction("add", number++, 1000L);
    }

    @Benchmark
    public Object compiledScript() throws ScriptException {
        return rule.eval();
    }
}
