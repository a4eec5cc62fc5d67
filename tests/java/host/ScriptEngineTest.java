package host;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.StringWriter;
import java.util.List;
import java.util.concurrent.Callable;
import javax.script.Bindings;
import javax.script.Compilable;
import javax.script.CompiledScript;
import javax.script.Invocable;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineManager;
import javax.script.ScriptException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ScriptEngineTest {
    private final ScriptEngineManager manager = new ScriptEngineManager();
    private final ScriptEngine engine = manager.getEngineByName("ruby");

    @AfterEach
    void close() throws Exception {
        ((AutoCloseable) engine).close();
    }

    @Test
    void bindingsAreLocalsAndAreWrittenBack() throws Exception {
        manager.put("base", 1);
        manager.put("step", 100);
        engine.put("step", 2);
        engine.put("@name", "n");
        assertEquals("n3", engine.eval("sum = base + step; @name += sum.to_s"));
        assertEquals(List.of(3L, "n3", 2), List.of(engine.get("sum"), engine.get("@name"), engine.get("step")));
    }

    @Test
    void aCompiledScriptTakesOtherBindings() throws Exception {
        CompiledScript twice = ((Compilable) engine).compile("n * 2");
        Bindings bindings = engine.createBindings();
        bindings.put("n", "ab");
        assertEquals("abab", twice.eval(bindings));
    }

    @Test
    void outputGoesToTheContextAndTextStaysText() throws Exception {
        StringWriter output = new StringWriter();
        engine.getContext().setWriter(output);
        engine.eval(engine.getFactory().getOutputStatement("it's #{1} \\ é"));
        assertEquals("it's #{1} \\ é\n", output.toString());
    }

    @Test
    void onlyAnAbsentTargetIsNoSuchMethod() throws Exception {
        engine.eval("def call = 7\ndef broken = nil.upcase");
        Invocable invocable = (Invocable) engine;
        assertEquals(7L, invocable.invokeFunction("call"));
        assertEquals(7L, invocable.getInterface(Callable.class).call());
        assertThrows(NoSuchMethodException.class, () -> invocable.invokeFunction("absent"));
        assertEquals(
                2,
                assertThrows(ScriptException.class, () -> invocable.invokeFunction("broken"))
                        .getLineNumber());
    }
}
