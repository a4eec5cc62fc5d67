package dev.jacinth;

import java.io.IOException;
import java.io.Reader;
import java.io.StringWriter;
import java.io.Writer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import javax.script.AbstractScriptEngine;
import javax.script.Bindings;
import javax.script.Compilable;
import javax.script.CompiledScript;
import javax.script.Invocable;
import javax.script.ScriptContext;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineFactory;
import javax.script.ScriptException;
import javax.script.SimpleBindings;

/** JSR-223 over one {@link Ruby}. */
final class RubyEngine extends AbstractScriptEngine implements Compilable, Invocable, AutoCloseable {
    private final ScriptEngineFactory factory;
    private volatile Streams streams = new Streams(context.getReader(), context.getWriter(), context.getErrorWriter());
    private final Ruby ruby = Ruby.builder()
            .input(streams.input)
            .output(streams.output)
            .error(streams.error)
            .build();
    private final Object main = ruby.main();

    private record Streams(Reader input, Writer output, Writer error) {}

    RubyEngine(ScriptEngineFactory factory) {
        this.factory = factory;
    }

    private static ScriptException translate(RuntimeException thrown) {
        if (thrown instanceof Session.Closed) {
            throw thrown;
        }
        if (thrown instanceof RubyError error) {
            return (ScriptException)
                    new ScriptException(error.getMessage(), error.file(), error.line()).initCause(error);
        }
        return new ScriptException(thrown);
    }

    private static String read(Reader reader) throws ScriptException {
        StringWriter text = new StringWriter();
        try {
            reader.transferTo(text);
        } catch (IOException error) {
            throw new ScriptException(error);
        }
        return text.toString();
    }

    /** Makes the context's streams the runtime's, unless they already are. */
    private void redirect(ScriptContext context) {
        Streams known = streams;
        if (known.input != context.getReader()
                || known.output != context.getWriter()
                || known.error != context.getErrorWriter()) {
            known = new Streams(context.getReader(), context.getWriter(), context.getErrorWriter());
            ruby.session.request(Void.class, "redirect", known.input, known.output, known.error);
            streams = known;
        }
    }

    private Script script(String source, ScriptContext named) {
        String fileName = Objects.toString(named.getAttribute(FILENAME), "<script>");
        return new Script(ruby.session, Objects.requireNonNull(source), fileName);
    }

    @Override
    public CompiledScript compile(String source) throws ScriptException {
        Script script = script(source, context);
        try {
            script.checked();
        } catch (RuntimeException thrown) {
            throw translate(thrown);
        }
        return new CompiledScript() {
            @Override
            public Object eval(ScriptContext context) throws ScriptException {
                return run(script, context);
            }

            @Override
            public ScriptEngine getEngine() {
                return RubyEngine.this;
            }
        };
    }

    private Object run(Script script, ScriptContext context) throws ScriptException {
        Bindings own = context.getBindings(ScriptContext.ENGINE_SCOPE);
        Bindings shared = context.getBindings(ScriptContext.GLOBAL_SCOPE);
        Map<String, Object> before = new LinkedHashMap<>(shared == null ? Map.of() : shared);
        synchronized (own) {
            before.putAll(own);
        }
        Map<String, Object> after = new LinkedHashMap<>();
        redirect(context);
        try {
            return script.execute(before, Object.class, after);
        } catch (RuntimeException thrown) {
            throw translate(thrown);
        } finally {
            synchronized (own) {
                own.putAll(after);
            }
        }
    }

    @Override
    public Object eval(String source, ScriptContext context) throws ScriptException {
        return run(script(source, context), context);
    }

    @Override
    public Object eval(Reader reader, ScriptContext context) throws ScriptException {
        return eval(read(reader), context);
    }

    @Override
    public CompiledScript compile(Reader reader) throws ScriptException {
        return compile(read(reader));
    }

    @Override
    public Object invokeFunction(String name, Object... arguments) throws ScriptException, NoSuchMethodException {
        return invokeMethod(main, name, arguments);
    }

    @Override
    public Object invokeMethod(Object receiver, String name, Object... arguments)
            throws ScriptException, NoSuchMethodException {
        if (receiver == null) {
            throw new IllegalArgumentException("the receiver is null");
        }
        Objects.requireNonNull(name);
        redirect(context);
        try {
            return ruby.session.send(Object.class, receiver, name, arguments == null ? new Object[0] : arguments);
        } catch (RuntimeException thrown) {
            if (thrown instanceof RubyError error && error.isAbsent()) {
                throw new NoSuchMethodException(name);
            }
            throw translate(thrown);
        }
    }

    @Override
    public <T> T getInterface(Class<T> type) {
        return getInterface(main, type);
    }

    @Override
    public <T> T getInterface(Object object, Class<T> type) {
        if (object == null || type == null || !type.isInterface()) {
            throw new IllegalArgumentException("getInterface needs an object and an interface");
        }
        redirect(context);
        return ruby.view(object, type);
    }

    @Override
    public Bindings createBindings() {
        return new SimpleBindings();
    }

    @Override
    public ScriptEngineFactory getFactory() {
        return factory;
    }

    @Override
    public void close() {
        ruby.close();
    }
}
