package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.lang.ref.Reference;
import java.util.HashMap;

/** A Ruby object in Java's hands. All its other stand-ins refer to this one, whose life keeps the Ruby object. */
public final class RubyObject implements StandIn, Comparable<Object> {
    final int number;
    /** Set while Ruby lacks the handle of this instance of a Ruby subclass. */
    boolean needsAttention;
    /** What the Ruby object refers to, while {@link Cycles} collects. */
    Object[] reach;

    private int firstForm;
    private Object firstStandIn;
    private HashMap<Long, Object> otherStandIns;

    RubyObject(int number) {
        this.number = number;
    }

    @Override
    public RubyObject rubyObject() {
        return this;
    }

    /** For the constructors of Ruby subclasses. */
    public RubyObject unbound() {
        needsAttention = true;
        return this;
    }

    int attend(Wire wire, Object standIn) {
        needsAttention = false;
        return wire.handles.add(standIn);
    }

    /** The stand-in of this form, the same each time. {@code element} numbers the type of a collection's values. */
    Object as(int form, int element) {
        return form == AS_OBJECT ? this : standIn(form, element);
    }

    private synchronized Object standIn(int form, int element) {
        if (element == 0 && (firstStandIn == null || firstForm == form)) {
            firstForm = form;
            return firstStandIn != null ? firstStandIn : (firstStandIn = create(form, Object.class));
        }
        if (otherStandIns == null) {
            otherStandIns = new HashMap<>();
        }
        long key = (long) element << 32 | form;
        if (!otherStandIns.containsKey(key)) {
            otherStandIns.put(key, create(form, element == 0 ? Object.class : Type.numbered(element).java));
        }
        return otherStandIns.get(key);
    }

    /** Takes on a stand-in that Java has made. */
    synchronized void adopt(int form, Object standIn) {
        firstForm = form;
        firstStandIn = standIn;
    }

    private Object create(int form, Class<?> element) {
        switch (form) {
            case AS_LIST:
                return new RubyList(this, element);
            case AS_MAP:
                return new RubyMap(this, element);
            case AS_SET:
                return new RubySet(this, element);
            default:
                return Type.numbered(form - FIRST_FACET).prototype.standFor(this);
        }
    }

    /** Calls a Ruby method, and converts its result to a reference type. */
    <T> T send(Class<T> result, String name, Object... arguments) {
        return sendAs(this, result, name, arguments);
    }

    /** Likewise, for an instance of a Ruby subclass that may have yet to learn of its Java half. */
    <T> T sendAs(Object standIn, Class<T> result, String name, Object... arguments) {
        T value = Sender.send(Channel.callback(this, standIn), result, name, arguments, 0);
        Reference.reachabilityFence(standIn);
        return value;
    }

    @Override
    public boolean equals(Object other) {
        return other == this || send(Boolean.class, "==", other);
    }

    @Override
    public int hashCode() {
        return send(Object.class, "hash").hashCode();
    }

    @Override
    public String toString() {
        return send(String.class, "to_s");
    }

    @Override
    public int compareTo(Object other) {
        if (send(Object.class, "<=>", other) instanceof Number order) {
            return (int) Math.signum(order.doubleValue());
        }
        throw new ClassCastException("comparison of " + send(Object.class, "class") + " with " + other + " failed");
    }
}
