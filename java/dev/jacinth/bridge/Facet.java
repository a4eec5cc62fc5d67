package dev.jacinth.bridge;

/** The superclass of the generated classes through which Ruby objects implement interfaces. */
public abstract class Facet implements StandIn {
    private final RubyObject ruby;

    protected Facet(RubyObject ruby) {
        this.ruby = ruby;
    }

    /** A new object of this class. */
    protected abstract Facet standFor(RubyObject other);

    @Override
    public final RubyObject rubyObject() {
        return ruby;
    }

    @Override
    public boolean equals(Object other) {
        return other == this || ruby.equals(other);
    }

    @Override
    public int hashCode() {
        return ruby.hashCode();
    }

    @Override
    public String toString() {
        return ruby.toString();
    }
}
