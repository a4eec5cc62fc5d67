package dev.jacinth.bridge;

/** A {@code break}, {@code return} or {@code throw} on its way through Java frames. As an Error it is seldom caught. */
public final class RubyJump extends Error implements StandIn {
    private static final long serialVersionUID = 1;

    private final transient RubyObject ruby;

    RubyJump(RubyObject ruby) {
        super("Ruby code is leaving this call with break, return or throw", null, false, false);
        this.ruby = ruby;
    }

    @Override
    public RubyObject rubyObject() {
        return ruby;
    }
}
