package dev.jacinth.bridge;

import static dev.jacinth.bridge.ClassFile.*;

import java.lang.ref.Reference;
import java.lang.reflect.Constructor;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;

/**
 * Generates the Java class of Ruby objects that implement interfaces or extend a Java class. Each method that it
 * overrides calls Ruby, and has a twin that calls the inherited version, for {@code super}. What Ruby does
 * not override yet gets a synthetic method that asks {@link Overrides} which of the two to do.
 */
final class StandInWriter {
    static final String SUPER = "super$";
    static final String FIELD = "ruby$object";
    private static final Class<?>[] NONE = {};
    private static final Class<?>[] RUBY = {RubyObject.class};

    private final Class<?> parent;
    private final Class<?>[] interfaces;
    private ClassFile file;

    /** Reads the superclass, where zero stands for a {@link Facet}, and the interfaces. */
    StandInWriter(Wire wire) {
        int number = wire.readInt();
        parent = number == 0 ? Facet.class : Type.numbered(number).java;
        interfaces = new Class<?>[wire.readInt()];
        for (int index = 0; index < interfaces.length; index++) {
            interfaces[index] = Type.numbered(wire.readInt()).java;
        }
    }

    /** The methods that the class inherits, by name and descriptor. Bridges are left to lead to the real ones. */
    private LinkedHashMap<String, Method> inherited() {
        LinkedHashSet<Class<?>> owners = Members.supertypes(parent);
        for (Class<?> implemented : interfaces) {
            owners.addAll(Members.supertypes(implemented));
        }
        owners.remove(StandIn.class);
        LinkedHashMap<String, Method> methods = new LinkedHashMap<>();
        for (Class<?> owner : owners) {
            for (Method method : Members.methods(owner)) {
                int modifiers = method.getModifiers();
                if (Modifier.isStatic(modifiers)
                        || !Modifier.isPublic(modifiers)
                                && (!Modifier.isProtected(modifiers) || owner == Facet.class)) {
                    continue;
                }
                String key = method.getName() + descriptor(method.getReturnType(), method.getParameterTypes());
                Method known = methods.get(key);
                if (known == null
                        || owner.isInterface()
                                && (known.getDeclaringClass().isAssignableFrom(owner)
                                                && known.getDeclaringClass().isInterface()
                                        || !Modifier.isPublic(known.getModifiers()))
                        || known.isBridge()
                                && !owner.isInterface()
                                && !Modifier.isPublic(owner.getModifiers())
                                && !Modifier.isAbstract(modifiers)) {
                    methods.put(key, method);
                }
            }
        }
        return methods;
    }

    void writeOverridable(Wire wire) {
        LinkedHashMap<String, Method> methods = inherited();
        wire.begin();
        for (Method method : methods.values()) {
            if (!method.isBridge()) {
                wire.writeWord(Members.number(method));
                wire.writeWord(Members.flags(method));
                wire.writeWord(method.getParameterCount());
                wire.writeWord(Type.number(method.getReturnType()));
                wire.write(method.getName());
            }
        }
    }

    /** Reads the name, which is empty for blocks, and the methods to override, and gives the new class's number. */
    int generate(Wire wire) throws ReflectiveOperationException {
        ArrayList<Class<?>> all = new ArrayList<>(Arrays.asList(interfaces));
        all.add(StandIn.class);
        String wanted = (String) wire.read();
        boolean isForBlocks = wanted.isEmpty();
        String name = Channel.LOADER.unusedName(isForBlocks ? "rubyobj.Proc" : wanted);
        int[] overridden = (int[]) wire.read();
        file = new ClassFile(name, parent, all.toArray(NONE));
        if (parent == Facet.class) {
            file.code()
                    .load(0)
                    .load(1)
                    .invoke(INVOKESPECIAL, parent, "<init>", void.class, RUBY)
                    .end(Modifier.PUBLIC, "<init>", void.class, RUBY, 0);
            writeFactory(file);
        } else {
            writeSubclass();
        }
        HashSet<Member> taken = new HashSet<>();
        for (int member : overridden) {
            taken.add(Members.numbered(member));
            override((Method) Members.numbered(member), member, false);
        }
        // A block has no further methods to gain.
        for (Method method : isForBlocks ? List.<Method>of() : inherited().values()) {
            if (!taken.contains(method) && mayBeOverriddenLater(method)) {
                override(method, Members.number(method), true);
            }
        }
        Class<?> generated = file.define();
        if (parent == Facet.class) {
            makePrototype(generated);
        }
        return Type.number(generated);
    }

    /** An override would hide a library's annotations from its framework, and one of finalize would slow every object. */
    private boolean mayBeOverriddenLater(Method method) {
        Class<?> owner = method.getDeclaringClass();
        return (method.getModifiers() & (Modifier.FINAL | Modifier.ABSTRACT)) == 0
                && !method.isBridge()
                && (owner.isInterface() || parent != Facet.class)
                && !method.getName().equals("finalize")
                && (owner != Object.class || Modifier.isPublic(method.getModifiers()))
                && (owner.getClassLoader() == null || isClone(method) || !Channel.isAnnotated(method));
    }

    private boolean isClone(Method method) {
        return parent != Facet.class
                && method.getName().equals("clone")
                && method.getParameterCount() == 0
                && !method.getReturnType().isPrimitive();
    }

    private ClassFile.Code loadRubyAndSelf(ClassFile.Code code) {
        if (parent == Facet.class) {
            return code.load(0)
                    .invoke(INVOKEVIRTUAL, Facet.class, "rubyObject", RubyObject.class)
                    .load(0);
        }
        return code.load(0).access(GETFIELD, file.name, FIELD, RubyObject.class).load(0);
    }

    private ClassFile.Code callInherited(Method method) {
        Class<?>[] parameters = method.getParameterTypes();
        Class<?> result = method.getReturnType();
        ClassFile.Code code = file.code()
                .load(0)
                .loadAll(parameters, 1)
                .invoke(INVOKESPECIAL, provider(method), method.getName(), result, parameters);
        if (isClone(method)) {
            code.load(0)
                    .invoke(INVOKESTATIC, Overrides.class, "separate", Object.class, Object.class, StandIn.class)
                    .cast(result);
        }
        return code;
    }

    static void writeFactory(ClassFile file) {
        file.code()
                .typed(NEW, file.name)
                .op(DUP)
                .load(1)
                .constructOwn(RUBY)
                .end(Modifier.PROTECTED | SYNTHETIC, "standFor", Facet.class, RUBY, 0);
    }

    static Class<?>[] withRubyObject(Class<?>[] inherited) {
        Class<?>[] parameters = Arrays.copyOf(RUBY, inherited.length + 1);
        System.arraycopy(inherited, 0, parameters, 1, inherited.length);
        return parameters;
    }

    static void makePrototype(Class<?> facet) throws ReflectiveOperationException {
        Constructor<?> constructor = facet.getDeclaredConstructor(RUBY);
        constructor.setAccessible(true);
        Type.of(facet).prototype = (Facet) constructor.newInstance((Object) null);
    }

    /**
     * Each constructor takes the Ruby object first, and stores it before the parent's constructor can call an override.
     */
    private void writeSubclass() {
        file.field(Modifier.PRIVATE | Modifier.TRANSIENT | SYNTHETIC, FIELD, RubyObject.class);
        file.code()
                .load(0)
                .access(GETFIELD, file.name, FIELD, RubyObject.class)
                .end(Modifier.PUBLIC | SYNTHETIC, "rubyObject", RubyObject.class, NONE, 0);
        for (Constructor<?> constructor : parent.getDeclaredConstructors()) {
            if ((constructor.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) != 0) {
                Class<?>[] inherited = constructor.getParameterTypes();
                Class<?>[] parameters = withRubyObject(inherited);
                file.code()
                        .load(0)
                        .load(1)
                        .invoke(INVOKEVIRTUAL, RubyObject.class, "unbound", RubyObject.class)
                        .access(PUTFIELD, file.name, FIELD, RubyObject.class)
                        .load(0)
                        .loadAll(inherited, 2)
                        .invoke(INVOKESPECIAL, parent, "<init>", void.class, inherited)
                        .end(
                                Modifier.PUBLIC | (constructor.isVarArgs() ? VARARGS : 0),
                                "<init>",
                                void.class,
                                parameters,
                                0);
            }
        }
    }

    private void override(Method method, int member, boolean isTentative) {
        Class<?>[] parameters = method.getParameterTypes();
        Class<?> result = method.getReturnType();
        int channel = 1 + slots(parameters);
        ClassFile.Code code = file.code();
        if (isTentative) {
            loadRubyAndSelf(code)
                    .push(member)
                    .invoke(
                            INVOKESTATIC,
                            Overrides.class,
                            "isDue",
                            boolean.class,
                            RubyObject.class,
                            Object.class,
                            int.class)
                    .otherwiseReturn(callInherited(method), result);
        }
        loadRubyAndSelf(code)
                .invoke(INVOKESTATIC, Channel.class, "callback", Channel.class, RubyObject.class, Object.class)
                .store(channel);
        int slot = 1;
        for (Class<?> parameter : parameters) {
            code.load(channel).load(parameter, slot);
            code.invoke(
                    INVOKEVIRTUAL,
                    Wire.class,
                    "write",
                    void.class,
                    parameter == boolean.class ? parameter : code.widen(parameter));
            slot += slots(parameter);
        }
        code.load(channel).push(member).invoke(INVOKEVIRTUAL, Channel.class, "call", void.class, int.class);
        code.load(0).invoke(INVOKESTATIC, Reference.class, "reachabilityFence", void.class, Object.class);
        slot = 1;
        for (Class<?> parameter : parameters) {
            if (!parameter.isPrimitive()) {
                code.load(slot).invoke(INVOKESTATIC, Reference.class, "reachabilityFence", void.class, Object.class);
            }
            slot += slots(parameter);
        }
        if (!result.isPrimitive()) {
            code.load(channel)
                    .push(0)
                    .invoke(INVOKEVIRTUAL, Wire.class, "value", Object.class, int.class)
                    .cast(result);
        } else if (result != void.class) {
            code.load(channel).readPrimitive(result, 0);
        }
        int access = isTentative
                ? method.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED) | SYNTHETIC
                : Modifier.PUBLIC;
        code.end(access | (method.isVarArgs() ? VARARGS : 0), method.getName(), result, parameters, 0);

        if (!Modifier.isAbstract(method.getModifiers())) {
            callInherited(method).end(Modifier.PUBLIC | SYNTHETIC, SUPER + method.getName(), result, parameters, 0);
        }
    }

    /** The direct supertype from which a method comes. */
    private Class<?> provider(Method method) {
        Class<?> owner = method.getDeclaringClass();
        for (Class<?> implemented : interfaces) {
            if (!owner.isAssignableFrom(parent) && owner.isAssignableFrom(implemented)) {
                return implemented;
            }
        }
        return parent;
    }
}
