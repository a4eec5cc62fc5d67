package dev.jacinth;

import java.util.Arrays;
import java.util.Map;
import java.util.function.BiConsumer;

/** Source that is compiled once and run often, by any number of threads. */
public final class Script {
    private final Session session;
    private final Object compiled;
    /** The latest that was used. */
    private volatile Form form;

    /** The script as compiled for one list of variables. */
    private record Form(Object[] names, Object code) {}

    /** A new runtime reflects on this much sooner than on a map. */
    private record Changes(Map<String, Object> variables) implements BiConsumer<String, Object> {
        @Override
        public void accept(String name, Object value) {
            variables.put(name, value);
        }
    }

    Script(Session session, String source, String fileName) {
        this.session = session;
        this.compiled = session.request(Object.class, "script", source, fileName);
    }

    /** Reports a syntax error now, rather than at the first run. */
    Script checked() {
        session.send(Void.class, compiled, "form");
        return this;
    }

    /**
     * Runs the script with local variables of its own.
     *
     * @param <T> the result's type
     * @param variables their names and values; {@code $x}, {@code @x} and {@code X} are what they spell
     * @param type what the result is converted to
     * @return the value of the last expression
     */
    public <T> T run(Map<String, ?> variables, Class<T> type) {
        return execute(variables, type, null);
    }

    /** Stores the variables in {@code after}, if given. */
    <T> T execute(Map<String, ?> variables, Class<T> type, Map<String, Object> after) {
        Object[] entries = variables.entrySet().toArray();
        Object[] names = new Object[entries.length];
        Object[] operands = new Object[entries.length + 1];
        operands[0] = after != null;
        for (int index = 0; index < entries.length; index++) {
            names[index] = ((Map.Entry<?, ?>) entries[index]).getKey();
            operands[index + 1] = ((Map.Entry<?, ?>) entries[index]).getValue();
        }
        Form known = form;
        if (known == null || !Arrays.equals(known.names, names)) {
            form = known = new Form(names, session.send(Object.class, compiled, "form", names));
        }
        Caller caller = session.caller();
        BiConsumer<String, Object> outer = caller.changes;
        caller.changes = new Changes(after);
        try {
            return session.send(type, known.code, "run", operands);
        } finally {
            caller.changes = outer;
        }
    }
}
