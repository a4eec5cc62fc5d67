package dev.jacinth.bridge;

import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.Iterator;
import java.util.Set;

/** A live view of a Ruby Hash. An iterator goes over the entries that it had at the start. */
final class RubyMap extends AbstractMap<Object, Object> implements StandIn {
    private final RubyObject ruby;
    private final Class<?> element;

    RubyMap(RubyObject ruby, Class<?> element) {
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
    public boolean containsKey(Object key) {
        return ruby.send(Boolean.class, "key?", key);
    }

    @Override
    public Object get(Object key) {
        return ruby.send(element, "fetch", key, null);
    }

    @Override
    public Object put(Object key, Object value) {
        Object former = get(key);
        ruby.send(Void.class, "[]=", key, value);
        return former;
    }

    @Override
    public Object remove(Object key) {
        return ruby.send(element, "delete", key);
    }

    @Override
    public void clear() {
        ruby.send(Void.class, "clear");
    }

    @Override
    public Set<Entry<Object, Object>> entrySet() {
        return new AbstractSet<>() {
            @Override
            public int size() {
                return RubyMap.this.size();
            }

            @Override
            public Iterator<Entry<Object, Object>> iterator() {
                Object[] values = (Object[]) ruby.send(element.arrayType(), "values");
                return new Snapshot<>(ruby, ruby.send(Object[].class, "keys")) {
                    @Override
                    Entry<Object, Object> item(int index, Object key) {
                        return new LiveEntry(key, values[index]);
                    }
                };
            }
        };
    }

    private final class LiveEntry extends SimpleEntry<Object, Object> {
        private static final long serialVersionUID = 1;

        LiveEntry(Object key, Object value) {
            super(key, value);
        }

        @Override
        public Object setValue(Object value) {
            put(getKey(), value);
            return super.setValue(value);
        }
    }
}
