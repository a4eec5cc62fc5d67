package dev.jacinth.bridge;

import java.util.AbstractSet;
import java.util.Iterator;

/** A live view of a Ruby Set. An iterator goes over the elements that it had at the start. */
final class RubySet extends AbstractSet<Object> implements StandIn {
    private final RubyObject ruby;
    private final Class<?> element;

    RubySet(RubyObject ruby, Class<?> element) {
        this.ruby = ruby;
        this.element = element;
    }

    @Override
    public RubyObject rubyObject() {
        return ruby;
    }

    @Override
    public String toString() {
        return ruby.toString();
    }

    @Override
    public int size() {
        return ruby.send(Integer.class, "size");
    }

    @Override
    public boolean contains(Object value) {
        return ruby.send(Boolean.class, "include?", value);
    }

    @Override
    public boolean add(Object value) {
        return ruby.send(Boolean.class, "add?", value);
    }

    @Override
    public boolean remove(Object value) {
        return ruby.send(Boolean.class, "delete?", value);
    }

    @Override
    public Iterator<Object> iterator() {
        return new Snapshot<Object>(ruby, (Object[]) ruby.send(element.arrayType(), "to_a")) {
            @Override
            Object item(int index, Object key) {
                return key;
            }
        };
    }
}
