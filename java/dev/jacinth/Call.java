package dev.jacinth;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/** A call of a Ruby method that is being put together. {@link Ruby#method} starts one. */
public final class Call {
    private final Session session;
    private final Object receiver;
    private final String name;
    private final List<Object> arguments = new ArrayList<>();
    private final List<Object> keywords = new ArrayList<>();
    private Function<Object[], Object> block;

    Call(Session session, Object receiver, String name) {
        this.session = session;
        this.receiver = receiver;
        this.name = name;
    }

    /**
     * Adds positional arguments.
     *
     * @param values the arguments
     * @return this call
     */
    public Call with(Object... values) {
        arguments.addAll(Arrays.asList(values));
        return this;
    }

    /**
     * Adds a keyword argument.
     *
     * @param keyword its name
     * @param value its value
     * @return this call
     */
    public Call keyword(String keyword, Object value) {
        keywords.addAll(Arrays.asList(keyword, value));
        return this;
    }

    /**
     * Gives the call a block.
     *
     * @param function gets what the method yields
     * @return this call
     */
    public Call block(Function<Object[], Object> function) {
        block = function;
        return this;
    }

    /**
     * Makes the call.
     *
     * @param <T> the result's type
     * @param type what the result is converted to
     * @return the method's result
     */
    public <T> T invoke(Class<T> type) {
        if (keywords.isEmpty() && block == null) {
            return session.send(type, receiver, name, arguments.toArray());
        }
        List<Object> operands = new ArrayList<>(Arrays.asList(receiver, name, block, keywords.size()));
        operands.addAll(keywords);
        operands.addAll(arguments);
        return session.request(type, "call", operands.toArray());
    }
}
