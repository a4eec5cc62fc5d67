package dev.jacinth.bridge;

import java.util.Iterator;
import java.util.NoSuchElementException;

/** Goes over the keys that a Ruby Hash or Set had at one moment. Removal reaches the collection itself. */
abstract class Snapshot<T> implements Iterator<T> {
    private final RubyObject ruby;
    private final Object[] keys;
    private int next;
    private boolean mayRemove;

    Snapshot(RubyObject ruby, Object[] keys) {
        this.ruby = ruby;
        this.keys = keys;
    }

    abstract T item(int index, Object key);

    @Override
    public boolean hasNext() {
        return next < keys.length;
    }

    @Override
    public T next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        mayRemove = true;
        return item(next, keys[next++]);
    }

    @Override
    public void remove() {
        if (!mayRemove) {
            throw new IllegalStateException();
        }
        mayRemove = false;
        ruby.send(Void.class, "delete", keys[next - 1]);
    }
}
