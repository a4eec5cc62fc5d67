package dev.jacinth;

import java.util.Map;

/** Source that is compiled once and run often, by any number of threads. */
public final class Script {
    private final Session session;
    private final Object compiled;

    Script(Session session, String source, String fileName) {
        this.session = session;
        this.compiled = session.request("compile", source, fileName);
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
        return Ruby.cast(type, execute(variables, type, null));
    }

    /** Stores the variables in {@code after}, if given. */
    Object execute(Map<String, ?> variables, Class<?> type, Map<String, Object> after) {
        Object[] pairs = variables.entrySet().stream()
                .flatMap(entry -> java.util.Arrays.stream(new Object[] {entry.getKey(), entry.getValue()}))
                .toArray();
        return session.request("run", compiled, pairs, type, after);
    }
}
