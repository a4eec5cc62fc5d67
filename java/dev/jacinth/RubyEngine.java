package dev.jacinth;

import java.io.IOException;
import java.io.Reader;
import java.io.StringWriter;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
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
    private final Ruby ruby = Ruby.create();
    private final Object main = ruby.main();
    /** What a call gives when its method is absent. It is a Ruby object, and so crosses without a proxy. */
    private final Object absent = ruby.eval("Object.new");
    private volatile Object[] streams;

    RubyEngine(ScriptEngineFactory factory) {
        this.factory = factory;
    }

    private static <T> T translating(Supplier<T> action) throws ScriptException {
        try {
            return action.get();
        } catch (RubyError error) {
            ScriptException failure = new ScriptException(error.getMessage(), error.file(), error.line());
            throw (ScriptException) failure.initCause(error);
        } catch (Session.Closed closed) {
            throw closed;
        } catch (RuntimeException thrown) {
            throw new ScriptException(thrown);
        }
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
        Object[] wanted = {context.getReader(), context.getWriter(), context.getErrorWriter()};
        if (!Arrays.equals(wanted, streams)) {
            ruby.session.request("redirect", wanted);
            streams = wanted;
        }
    }

    private CompiledScript compile(String source, ScriptContext named) throws ScriptException {
        String fileName = Objects.toString(named.getAttribute(FILENAME), "<script>");
        Script script = translating(() -> ruby.compile(source, fileName));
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
            return translating(() -> script.execute(before, Object.class, after));
        } finally {
            synchronized (own) {
                own.putAll(after);
            }
        }
    }

    @Override
    public Object eval(String source, ScriptContext context) throws ScriptException {
        return compile(source, context).eval(context);
    }

    @Override
    public Object eval(Reader reader, ScriptContext context) throws ScriptException {
        return eval(read(reader), context);
    }

    @Override
    public CompiledScript compile(String source) throws ScriptException {
        return compile(source, context);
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
        int count = arguments == null ? 0 : arguments.length;
        Object[] operands = Arrays.copyOf(new Object[] {receiver, name, absent}, 3 + count);
        if (count > 0) {
            System.arraycopy(arguments, 0, operands, 3, count);
        }
        Object result = translating(() -> ruby.session.request("invoke", operands));
        if (result == absent) {
            throw new NoSuchMethodException(name);
        }
        return result;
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
