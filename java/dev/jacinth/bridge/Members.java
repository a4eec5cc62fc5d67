package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;

/** Which members of a class Ruby sees, and the numbers by which it knows them. */
final class Members {
    private static final ArrayList<Member> ALL = new ArrayList<>();
    private static final HashMap<Member, Integer> NUMBERS = new HashMap<>();
    private static final HashMap<Class<?>, Method[]> METHODS = new HashMap<>();
    private static final int VISIBLE = Modifier.PUBLIC | Modifier.PROTECTED;

    private Members() {}

    static synchronized int number(Member member) {
        Integer known = NUMBERS.putIfAbsent(member, ALL.size());
        if (known != null) {
            return known;
        }
        ALL.add(member);
        return ALL.size() - 1;
    }

    static synchronized Member numbered(int number) {
        return ALL.get(number);
    }

    static int flags(int modifiers) {
        return (Modifier.isStatic(modifiers) ? STATIC : 0)
                | (Modifier.isFinal(modifiers) ? FINAL : 0)
                | (Modifier.isAbstract(modifiers) ? ABSTRACT : 0)
                | (Modifier.isPublic(modifiers) ? 0 : PROTECTED);
    }

    static int flags(Member member) {
        int flags = flags(member.getModifiers());
        return flags
                | ((flags & PROTECTED) != 0 && !Type.isOpen(member.getDeclaringClass()) ? CLOSED : 0)
                | (member instanceof Executable code && code.isVarArgs() ? VARARGS : 0)
                | (member instanceof Method method && method.getReturnType() == boolean.class ? BOOLEAN : 0);
    }

    static boolean isOfObject(Method method) {
        int count = method.getParameterCount();
        return method.getName().equals("equals")
                ? count == 1 && method.getParameterTypes()[0] == Object.class
                : count == 0
                        && (method.getName().equals("hashCode")
                                || method.getName().equals("toString"));
    }

    /** The members of a hidden class are reached through its supertypes, unless public classes may inherit them. */
    private static boolean isShown(Class<?> java) {
        return Type.isOpen(java)
                || (java.getModifiers() & (Modifier.PUBLIC | Modifier.ABSTRACT)) != 0
                        && java.getModule().isExported(java.getPackageName());
    }

    /** Declared methods; only the public ones where another names a class that is missing. */
    static Method[] methods(Class<?> java) {
        Method[] methods;
        synchronized (METHODS) {
            methods = METHODS.get(java);
        }
        if (methods == null) {
            try {
                methods = java.getDeclaredMethods();
            } catch (NoClassDefFoundError missing) {
                methods = java.getMethods();
            }
            synchronized (METHODS) {
                METHODS.put(java, methods);
            }
        }
        return methods;
    }

    private static Field[] fields(Class<?> java) {
        try {
            return java.getDeclaredFields();
        } catch (NoClassDefFoundError missing) {
            return java.getFields();
        }
    }

    /** The class, its superclasses, then all their interfaces. */
    static LinkedHashSet<Class<?>> supertypes(Class<?> java) {
        ArrayList<Class<?>> found = new ArrayList<>();
        for (Class<?> each = java; each != null; each = each.getSuperclass()) {
            found.add(each);
        }
        for (int index = 0; index < found.size(); index++) {
            for (Class<?> implemented : found.get(index).getInterfaces()) {
                if (!found.contains(implemented)) {
                    found.add(implemented);
                }
            }
        }
        return new LinkedHashSet<>(found);
    }

    /** One line for each declared member: its kind, flags and arity as one character each, then its name. */
    static String list(Class<?> java) {
        StringBuilder lines = new StringBuilder(2048);
        if (!isShown(java)) {
            return "";
        }
        for (Method method : methods(java)) {
            if ((method.getModifiers() & (java == Object.class ? Modifier.PUBLIC : VISIBLE)) != 0) {
                line(lines, METHOD, flags(method), method.getParameterCount(), method.getName());
            }
        }
        for (Field field : fields(java)) {
            if ((field.getModifiers() & VISIBLE) != 0) {
                line(lines, GETTER, flags(field), 0, field.getName());
            }
        }
        for (Class<?> nested : nested(java)) {
            if (Modifier.isPublic(nested.getModifiers())) {
                line(
                        lines,
                        NESTED,
                        0,
                        0,
                        nested.getName().substring(java.getName().length() + 1));
            }
        }
        return lines.toString();
    }

    private static Class<?>[] nested(Class<?> java) {
        try {
            return java.getDeclaredClasses();
        } catch (LinkageError missing) {
            // They can still be asked for by name.
            return new Class<?>[0];
        }
    }

    private static void line(StringBuilder lines, int kind, int flags, int arity, String name) {
        lines.append((char) ('0' + kind))
                .append((char) ('0' + flags))
                .append((char) ('0' + Math.min(arity, 64)))
                .append(name)
                .append('\n');
    }

    /** Writes every member of this kind and name that {@code java} declares or inherits. */
    static void writeSignatures(Wire wire, Class<?> java, int kind, String name) {
        ArrayList<Member> found = new ArrayList<>();
        if (kind == CONSTRUCTOR && StandIn.class.isAssignableFrom(java)) {
            // Those that only Ruby uses are not public, where frameworks would count them.
            found.addAll(Arrays.asList(java.getDeclaredConstructors()));
        } else if (kind == CONSTRUCTOR) {
            found.addAll(
                    Arrays.asList(Modifier.isAbstract(java.getModifiers()) ? new Member[0] : java.getConstructors()));
        } else if (kind == GETTER || kind == SETTER) {
            findField(java, name, found);
        } else {
            findMethods(java, name, kind == STATIC_METHOD, found);
        }
        wire.begin();
        for (Member member : found) {
            Class<?> result = member instanceof Method method
                    ? method.getReturnType()
                    : member instanceof Field field ? kind == GETTER ? field.getType() : void.class : Object.class;
            Class<?>[] parameters = parameters(member, kind);
            wire.writeWord(number(member));
            wire.writeWord(flags(member));
            wire.writeWord(Type.number(member.getDeclaringClass()));
            wire.writeWord(Type.number(result));
            wire.writeWord(parameters.length);
            for (int index = 0; index < parameters.length; index++) {
                wire.writeWord(Type.number(parameters[index]));
                wire.writeWord(Type.number(element(member, parameters, index)));
            }
        }
    }

    static Class<?>[] parameters(Member member, int kind) {
        return member instanceof Executable code
                ? code.getParameterTypes()
                : kind == SETTER ? new Class<?>[] {((Field) member).getType()} : new Class<?>[0];
    }

    /** The box that a library declares for the values of a collection, such as Integer in {@code List<Integer>}. */
    private static Class<?> element(Member member, Class<?>[] parameters, int index) {
        boolean isCollection =
                Iterable.class.isAssignableFrom(parameters[index]) || parameters[index] == java.util.Map.class;
        if (!isCollection
                || member.getDeclaringClass().getClassLoader() == null
                || !(member instanceof Executable code)) {
            return null;
        }
        try {
            java.lang.reflect.Type[] generic = code.getGenericParameterTypes();
            if (generic.length == parameters.length && generic[index] instanceof ParameterizedType declared) {
                java.lang.reflect.Type[] arguments = declared.getActualTypeArguments();
                if (arguments.length > 0
                        && arguments[arguments.length - 1] instanceof Class<?> last
                        && Type.of(last).isConverted) {
                    return last;
                }
            }
            return null;
        } catch (TypeNotPresentException missing) {
            return null;
        }
    }

    private static void findField(Class<?> java, String name, ArrayList<Member> found) {
        for (Class<?> owner : supertypes(java)) {
            for (Field field : fields(owner)) {
                if (field.getName().equals(name)
                        && (found.isEmpty()
                                || (found.get(0).getModifiers() & VISIBLE) == 0
                                        && found.get(0).getDeclaringClass() != java)) {
                    found.clear();
                    found.add(field);
                }
            }
        }
    }

    /** Of the declarations with the same parameters, takes the nearest that any code may call. */
    private static void findMethods(Class<?> java, String name, boolean isStatic, ArrayList<Member> found) {
        for (Class<?> owner : supertypes(java)) {
            if (!isShown(owner) || isStatic && owner.isInterface() && owner != java) {
                continue;
            }
            for (Method method : methods(owner)) {
                int modifiers = method.getModifiers();
                if ((modifiers & VISIBLE) != 0
                        && Modifier.isStatic(modifiers) == isStatic
                        && method.getName().equals(name)) {
                    merge(found, method);
                }
            }
        }
    }

    private static void merge(ArrayList<Member> found, Method method) {
        for (int index = 0; index < found.size(); index++) {
            Method known = (Method) found.get(index);
            if (known.getParameterCount() == method.getParameterCount()
                    && Arrays.equals(known.getParameterTypes(), method.getParameterTypes())) {
                boolean isOverridden = !Modifier.isStatic(method.getModifiers());
                if (isOverridden && !isPublic(known) && isPublic(method)
                        || known.isBridge() && known.getDeclaringClass() == method.getDeclaringClass()) {
                    found.set(index, method);
                }
                return;
            }
        }
        found.add(method);
    }

    static boolean isPublic(Member member) {
        return Modifier.isPublic(member.getModifiers()) && Type.isAccessible(member.getDeclaringClass());
    }

    static boolean hasReceiver(Member member) {
        return !(member instanceof Constructor) && !Modifier.isStatic(member.getModifiers());
    }
}
