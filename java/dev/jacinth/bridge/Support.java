package dev.jacinth.bridge;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.net.URI;
import java.net.URL;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** What the bridge's Ruby code needs done in Java. It calls these as it would any other methods. */
public final class Support {
    private static final Bulk FINISHED = new Bulk(null, false);

    private Support() {}

    public static int number(Class<?> java) {
        return Type.number(java);
    }

    /** Says whether the entry exists. */
    public static boolean addToClassPath(String path) throws IOException {
        File file = path.startsWith("file:") ? new File(URI.create(path)) : new File(path).getAbsoluteFile();
        Channel.LOADER.addURL(file.toURI().toURL());
        return file.exists();
    }

    public static Object classPath() {
        ArrayList<String> entries = new ArrayList<>();
        for (URL url : Channel.LOADER.getURLs()) {
            entries.add(url.toString());
        }
        return contents(entries);
    }

    public static boolean same(Object left, Object right) {
        return left == right;
    }

    public static void synchronize(Object monitor, Runnable action) {
        synchronized (monitor) {
            action.run();
        }
    }

    /** The next element, or a mark of the end, so that one call serves for each step. */
    public static Object next(Iterator<?> iterator) {
        return iterator.hasNext() ? iterator.next() : FINISHED;
    }

    /** Some elements, or null for a subclass, whose iterator may differ. */
    public static Object batch(ArrayList<?> list, int start, int count) {
        return list.getClass() != ArrayList.class
                ? null
                : contents(list.subList(start, Math.min(list.size(), start + count)));
    }

    /** Moves an iterator past the elements that came in batches; says whether it has more to give. */
    public static boolean skip(ArrayList<?> list, Iterator<?> iterator, int count) {
        if (count > 0 && count == list.size()) {
            return false;
        }
        for (int index = 0; index < count; index++) {
            iterator.next();
        }
        return true;
    }

    public static Object elements(Object array) {
        return new Bulk(array, false);
    }

    public static Object contents(Collection<?> collection) {
        return new Bulk(collection.toArray(), false);
    }

    /** Keys and values in turn. */
    public static Object entries(Map<?, ?> map) {
        ArrayList<Object> flat = new ArrayList<>();
        for (Map.Entry<?, ?> entry : map.entrySet()) {
            flat.add(entry.getKey());
            flat.add(entry.getValue());
        }
        return contents(flat);
    }

    public static Object binary(byte[] bytes) {
        return new Bulk(bytes, true);
    }

    public static Object newArray(Class<?> component, int[] lengths) {
        return Array.newInstance(component, lengths);
    }

    public static Object slice(Object array, int start, int length) {
        Object copy = Array.newInstance(array.getClass().getComponentType(), length);
        System.arraycopy(array, start, copy, 0, length);
        return copy;
    }

    /**
     * A Ruby Integer crosses as a Long, yet it may have come from any of the narrower boxes: gives the one that is
     * there.
     */
    private static Object present(Collection<?> collection, Long number) {
        long value = number;
        Object[] boxes = {number, (int) value, (short) value, (byte) value};
        for (Object box : boxes) {
            try {
                if (((Number) box).longValue() == value && collection.contains(box)) {
                    return box;
                }
            } catch (ClassCastException otherBox) {
                // A sorted collection compares with only one of them.
            }
        }
        return null;
    }

    public static boolean contains(Collection<?> collection, Object element) {
        return element instanceof Long number ? present(collection, number) != null : collection.contains(element);
    }

    public static boolean hasKey(Map<?, ?> map, Object key) {
        return key instanceof Long number ? present(map.keySet(), number) != null : map.containsKey(key);
    }

    public static Object lookUp(Map<?, ?> map, Object key) {
        if (!(key instanceof Long number)) {
            return map.get(key);
        }
        Object box = present(map.keySet(), number);
        return box == null ? null : map.get(box);
    }

    public static Object remove(Map<?, ?> map, Object key) {
        return map.remove(key instanceof Long number ? present(map.keySet(), number) : key);
    }

    /** A copy of a collection or map: a clone, else one by a public constructor, else a plain one of its kind. */
    public static Object copy(Object original) throws Throwable {
        Class<?> java = original.getClass();
        boolean isMap = original instanceof Map;
        try {
            if (original instanceof Cloneable) {
                return java.getMethod("clone").invoke(original);
            }
            try {
                return java.getConstructor(isMap ? Map.class : Collection.class).newInstance(original);
            } catch (NoSuchMethodException none) {
                Object copy = java.getConstructor().newInstance();
                (isMap
                                ? Map.class.getMethod("putAll", Map.class)
                                : Collection.class.getMethod("addAll", Collection.class))
                        .invoke(copy, original);
                return copy;
            }
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        } catch (ReflectiveOperationException none) {
            return original instanceof Map<?, ?> map
                    ? new LinkedHashMap<>(map)
                    : original instanceof Set<?> set
                            ? new LinkedHashSet<>(set)
                            : new ArrayList<>((Collection<?>) original);
        }
    }
}
