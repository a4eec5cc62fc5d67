package dev.jacinth;

/** A Ruby exception that reached Java. Its stack trace holds the Ruby and Java frames, in call order. */
public final class RubyError extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The name of the exception's class. */
    private final String rubyClass;
    /** The exception's own message. */
    private final String rubyMessage;
    /** Where it was raised. */
    private final String file;
    /** Where in that file. */
    private final int line;

    /** Whether the called method itself was missing. */
    private boolean isAbsent;

    RubyError(String rubyClass, String rubyMessage, String file, int line, Throwable cause) {
        super("(" + rubyClass + ") " + rubyMessage, cause);
        this.rubyClass = rubyClass;
        this.rubyMessage = rubyMessage;
        this.file = file;
        this.line = line;
    }

    /** {@code facts} are class, message, file, line and {@link #isAbsent}, or null for a Java exception that only passed through Ruby. */
    static RuntimeException of(Exception thrown, Object[] facts) {
        if (facts == null) {
            return thrown instanceof RuntimeException unchecked
                    ? unchecked
                    : new RubyError(thrown.getClass().getName(), thrown.getMessage(), null, -1, thrown);
        }
        int line = ((Number) facts[3]).intValue();
        RubyError error =
                new RubyError((String) facts[0], (String) facts[1], (String) facts[2], line, thrown.getCause());
        error.isAbsent = (Boolean) facts[4];
        error.setStackTrace(thrown.getStackTrace());
        return error;
    }

    boolean isAbsent() {
        return isAbsent;
    }

    /** {@return the name of the exception's class, such as {@code ArgumentError}} */
    public String rubyClass() {
        return rubyClass;
    }

    /** {@return the exception's message, without its class} */
    public String rubyMessage() {
        return rubyMessage;
    }

    /** {@return the file in which it was raised, or null} */
    public String file() {
        return file;
    }

    /** {@return the line on which it was raised, or -1} */
    public int line() {
        return line;
    }
}
