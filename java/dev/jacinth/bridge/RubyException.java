package dev.jacinth.bridge;

/** A Ruby exception on its way through Java frames. */
public final class RubyException extends RuntimeException implements StandIn {
    private static final long serialVersionUID = 1;

    private final transient RubyObject ruby;

    private RubyException(RubyObject ruby, String message, Throwable cause) {
        super(message, cause);
        this.ruby = ruby;
    }

    /** Without a message it is a jump. {@code places} holds the label, file and line of each Ruby frame. */
    static Object of(RubyObject ruby, String message, Throwable cause, String[] places) {
        if (message == null) {
            return new RubyJump(ruby);
        }
        RubyException exception = new RubyException(ruby, message, cause);
        exception.setStackTrace(Traces.interleave(exception.getStackTrace(), places, true));
        return exception;
    }

    @Override
    public RubyObject rubyObject() {
        return ruby;
    }
}
