package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** A class, and the number by which Ruby knows it. Zero stands for none. */
final class Type {
    /** A {@code ClassValue} would let the JDK's classes keep a closed runtime's. */
    private static final ConcurrentHashMap<Class<?>, Type> BY_CLASS = new ConcurrentHashMap<>();

    private static final Type[] RECENT = new Type[1024];
    private static volatile Type[] table = new Type[256];
    private static int count = 1;

    final Class<?> java;
    final int number;
    final boolean isArray;
    /** Whether Ruby sees its instances as something other than proxies. */
    final boolean isConverted;
    /** An instance, where this is a generated {@link Facet}. */
    Facet prototype;

    private Type(Class<?> java, int number) {
        this.java = java;
        this.number = number;
        isArray = java.isArray();
        isConverted = java.getClassLoader() == null
                ? java == Integer.class
                        || java == Double.class
                        || java == Boolean.class
                        || java == Character.class
                        || java == Float.class
                        || java == Short.class
                        || java == Byte.class
                        || java == BigInteger.class
                : StandIn.class.isAssignableFrom(java) || java == Bulk.class;
    }

    private static synchronized Type register(Class<?> java) {
        Type[] types = count < table.length ? table : Arrays.copyOf(table, 2 * count);
        Type type = types[count] = new Type(java, count);
        count++;
        table = types;
        return type;
    }

    static Type of(Class<?> java) {
        int slot = System.identityHashCode(java) & RECENT.length - 1;
        Type recent = RECENT[slot];
        return recent != null && recent.java == java ? recent : (RECENT[slot] = lookUp(java));
    }

    private static Type lookUp(Class<?> java) {
        Type known = BY_CLASS.get(java);
        if (known != null) {
            return known;
        }
        Type type = register(java);
        return Objects.requireNonNullElse(BY_CLASS.putIfAbsent(java, type), type);
    }

    static int number(Class<?> java) {
        return java == null ? 0 : of(java).number;
    }

    static Type numbered(int number) {
        return table[number];
    }

    /** Loads and initialises a class, or gives null if there is none of that name. */
    static Class<?> find(String name) {
        switch (name) {
            case "boolean":
                return boolean.class;
            case "byte":
                return byte.class;
            case "char":
                return char.class;
            case "short":
                return short.class;
            case "int":
                return int.class;
            case "long":
                return long.class;
            case "float":
                return float.class;
            case "double":
                return double.class;
            case "void":
                return void.class;
            default:
        }
        try {
            return Class.forName(name, true, Channel.LOADER);
        } catch (ClassNotFoundException absent) {
            return null;
        }
    }

    /** Whether any code may name the class. */
    static boolean isAccessible(Class<?> java) {
        return Modifier.isPublic(java.getModifiers()) && java.getModule().isExported(java.getPackageName());
    }

    static boolean isOpen(Class<?> java) {
        return java.getModule().isOpen(java.getPackageName(), Type.class.getModule());
    }

    void describe(Wire wire) {
        int modifiers = java.getModifiers();
        wire.write(java.getName());
        wire.writeWord((java.isInterface() ? INTERFACE : 0) | Members.flags(modifiers));
        wire.writeWord(number(java.getSuperclass()));
        wire.writeWord(number(java.getComponentType()));
        for (Class<?> implemented : java.getInterfaces()) {
            wire.writeWord(number(implemented));
        }
    }

    /** Writes the arity of a functional interface's method and whether it has a result, or nothing. */
    void describeFunction(Wire wire) {
        Method only = null;
        for (Method method : java.getMethods()) {
            if (Modifier.isAbstract(method.getModifiers()) && !Members.isOfObject(method)) {
                if (only != null
                        && !(only.getName().equals(method.getName())
                                && only.getParameterCount() == method.getParameterCount())) {
                    return;
                }
                only = method;
            }
        }
        if (only != null) {
            wire.writeWord(only.getParameterCount());
            wire.writeWord(only.getReturnType() == void.class ? 0 : 1);
        }
    }
}
