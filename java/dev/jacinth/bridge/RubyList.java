package dev.jacinth.bridge;

import java.util.AbstractList;
import java.util.Arrays;
import java.util.Objects;
import java.util.RandomAccess;

/** A live view of a Ruby Array. */
final class RubyList extends AbstractList<Object> implements RandomAccess, StandIn {
    private final RubyObject ruby;
    private final Class<?> element;

    RubyList(RubyObject ruby, Class<?> element) {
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
    public Object get(int index) {
        Object value = index < 0 ? null : ruby.send(element, "at", index);
        if (value == null) {
            Objects.checkIndex(index, size());
        }
        return value;
    }

    @Override
    public Object set(int index, Object value) {
        Object former = get(index);
        ruby.send(Void.class, "[]=", index, value);
        return former;
    }

    @Override
    public void add(int index, Object value) {
        ruby.send(Void.class, "insert", Objects.checkIndex(index, size() + 1), value);
        modCount++;
    }

    @Override
    public Object remove(int index) {
        modCount++;
        return ruby.send(element, "delete_at", Objects.checkIndex(index, size()));
    }

    @Override
    protected void removeRange(int from, int to) {
        modCount++;
        ruby.send(Void.class, "slice!", from, to - from);
    }

    @Override
    public Object[] toArray() {
        Object[] values = (Object[]) ruby.send(element.arrayType(), "to_a");
        return element == Object.class ? values : Arrays.copyOf(values, values.length, Object[].class);
    }
}
