package dev.jacinth.bridge;

import static dev.jacinth.bridge.ClassFile.*;

import java.io.IOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Generates the class of {@code become_java!}: a subclass of the Ruby class's usual Java class, with the declared
 * methods, fields and annotations, and a constructor that Java can use. An annotation comes as a list of its class and
 * a map of its values.
 */
public final class Reifier {
    private static final String OWNER = "ruby$class";
    private static final Class<?>[] NONE = {};

    private final Class<?> base;
    private final RubyObject owner;
    private final ClassFile file;
    private final HashSet<String> declared = new HashSet<>();

    public Reifier(String name, Class<?> base, Object rubyClass) {
        this.base = base;
        owner = ((StandIn) rubyClass).rubyObject();
        Class<?>[] interfaces = Arrays.stream(base.getInterfaces())
                .filter(each -> each != StandIn.class)
                .toArray(Class<?>[]::new);
        file = new ClassFile(Channel.LOADER.unusedName(name), base, interfaces);
    }

    /**
     * Adds a constructor for Java's use. It runs the parent's of the same parameters, or else that of none, and then the
     * Ruby method, unless that is null. Says whether the parent has either.
     */
    public boolean addConstructor(String method, Class<?>[] parameters, List<?> annotations, List<?> ofParameters)
            throws NoSuchMethodException {
        Class<?>[] passed = hasConstructor(parameters) ? parameters : NONE;
        if (!hasConstructor(passed)) {
            return false;
        }
        if (declared.add("<init>" + descriptor(void.class, parameters))) {
            ClassFile.Code code = file.code()
                    .load(0)
                    .access(GETSTATIC, file.name, OWNER, RubyObject.class)
                    .invoke(INVOKESTATIC, Reifier.class, "allocate", RubyObject.class, RubyObject.class)
                    .loadAll(passed, 1)
                    .invoke(INVOKESPECIAL, base, "<init>", void.class, StandInWriter.withRubyObject(passed))
                    .load(0)
                    .push(method == null ? "itself" : method);
            pack(code, method == null ? NONE : parameters, 1)
                    .invoke(
                            INVOKESTATIC,
                            Reifier.class,
                            "initialize",
                            void.class,
                            StandIn.class,
                            String.class,
                            Object[].class)
                    .end(
                            Modifier.PUBLIC,
                            "<init>",
                            void.class,
                            parameters,
                            4,
                            annotated(annotations),
                            annotatedParameters(parameters, ofParameters));
        }
        return true;
    }

    /** The parameters of each constructor that the class inherits. */
    public Object inheritedConstructors() {
        return Support.elements(Arrays.stream(base.getConstructors())
                .map(each -> Arrays.copyOfRange(each.getParameterTypes(), 1, each.getParameterCount()))
                .toArray());
    }

    private boolean hasConstructor(Class<?>[] parameters) {
        Class<?>[] wanted = StandInWriter.withRubyObject(parameters);
        return Arrays.stream(base.getConstructors()).anyMatch(each -> Arrays.equals(each.getParameterTypes(), wanted));
    }

    /** Leaves an array of the parameters, which start at {@code slot}. */
    private static ClassFile.Code pack(ClassFile.Code code, Class<?>[] parameters, int slot) {
        code.push(parameters.length).typed(ANEWARRAY, internal(Object.class));
        for (int index = 0; index < parameters.length; slot += slots(parameters[index++])) {
            code.op(DUP).push(index).load(parameters[index], slot);
            if (parameters[index].isPrimitive()) {
                code.invoke(INVOKESTATIC, box(parameters[index]), "valueOf", box(parameters[index]), parameters[index]);
            }
            code.op(AASTORE);
        }
        return code;
    }

    private Bytes annotatedParameters(Class<?>[] parameters, List<?> ofParameters) throws NoSuchMethodException {
        Bytes each = new Bytes().u1(parameters.length);
        for (int index = 0; index < parameters.length; index++) {
            each.add(annotations(index < ofParameters.size() ? (List<?>) ofParameters.get(index) : List.of()));
        }
        return file.attribute("RuntimeVisibleParameterAnnotations", each);
    }

    public void addMethod(
            String name,
            String rubyName,
            boolean isStatic,
            Class<?> result,
            Class<?>[] parameters,
            List<?> annotations,
            List<?> ofParameters)
            throws NoSuchMethodException {
        if (!declared.add(name + descriptor(void.class, parameters))) {
            return;
        }
        ClassFile.Code code = file.code();
        if (isStatic) {
            code.access(GETSTATIC, file.name, OWNER, RubyObject.class);
        } else {
            code.load(0).invoke(INVOKEINTERFACE, StandIn.class, "rubyObject", RubyObject.class);
        }
        code.push(Type.number(box(result))).push(rubyName);
        pack(code, parameters, isStatic ? 0 : 1)
                .invoke(
                        INVOKESTATIC,
                        Reifier.class,
                        "send",
                        Object.class,
                        RubyObject.class,
                        int.class,
                        String.class,
                        Object[].class)
                .cast(box(result));
        if (result.isPrimitive() && result != void.class) {
            code.invoke(INVOKEVIRTUAL, box(result), result.getName() + "Value", result);
        }
        code.end(
                Modifier.PUBLIC | (isStatic ? Modifier.STATIC : 0),
                name,
                result,
                parameters,
                4,
                annotated(annotations),
                annotatedParameters(parameters, ofParameters));
    }

    public void addField(String name, Class<?> type, List<?> annotations) throws NoSuchMethodException {
        file.field(Modifier.PUBLIC, name, type, annotated(annotations));
    }

    public Class<?> define(List<?> annotations, Path dumpDirectory) throws ReflectiveOperationException, IOException {
        file.field(Modifier.PRIVATE | Modifier.STATIC | SYNTHETIC, OWNER, RubyObject.class);
        for (Constructor<?> constructor : base.getConstructors()) {
            Class<?>[] parameters = constructor.getParameterTypes();
            file.code()
                    .load(0)
                    .loadAll(parameters, 1)
                    .invoke(INVOKESPECIAL, base, "<init>", void.class, parameters)
                    .end(
                            Modifier.PROTECTED | SYNTHETIC | (constructor.isVarArgs() ? VARARGS : 0),
                            "<init>",
                            void.class,
                            parameters,
                            0);
        }
        boolean isFacet = Facet.class.isAssignableFrom(base);
        if (isFacet) {
            StandInWriter.writeFactory(file);
        }
        byte[] bytes = file.bytes(annotated(annotations));
        if (dumpDirectory != null) {
            Path dump = dumpDirectory.resolve(file.name + ".class");
            Files.createDirectories(dump.getParent());
            Files.write(dump, bytes);
        }
        Class<?> reified = Channel.LOADER.define(bytes);
        Field field = reified.getDeclaredField(OWNER);
        field.setAccessible(true);
        field.set(null, owner);
        if (isFacet) {
            StandInWriter.makePrototype(reified);
        }
        return reified;
    }

    private static Class<?> box(Class<?> type) {
        return MethodType.methodType(type).wrap().returnType();
    }

    private Bytes annotated(List<?> annotations) throws NoSuchMethodException {
        return file.attribute("RuntimeVisibleAnnotations", annotations(annotations));
    }

    private Bytes annotations(List<?> annotations) throws NoSuchMethodException {
        Bytes bytes = new Bytes().u2(annotations.size());
        for (Object annotation : annotations) {
            annotation(bytes, (Class<?>) ((List<?>) annotation).get(0), (Map<?, ?>) ((List<?>) annotation).get(1));
        }
        return bytes;
    }

    private void annotation(Bytes bytes, Class<?> type, Map<?, ?> values) throws NoSuchMethodException {
        bytes.u2(file.text(type.descriptorString())).u2(values.size());
        for (Map.Entry<?, ?> entry : values.entrySet()) {
            String name = entry.getKey().toString();
            element(bytes.u2(file.text(name)), type.getMethod(name).getReturnType(), entry.getValue());
        }
    }

    private void element(Bytes bytes, Class<?> type, Object value) throws NoSuchMethodException {
        if (type.isArray()) {
            List<?> list =
                    value instanceof List<?> given ? given : value.getClass().isArray() ? null : List.of(value);
            int length = list == null ? Array.getLength(value) : list.size();
            bytes.u1('[').u2(length);
            for (int index = 0; index < length; index++) {
                element(bytes, type.getComponentType(), list == null ? Array.get(value, index) : list.get(index));
            }
        } else if (type.isAnnotation()) {
            annotation(bytes.u1('@'), type, (Map<?, ?>) value);
        } else if (type.isEnum()) {
            String name = value instanceof Enum<?> constant ? constant.name() : value.toString();
            bytes.u1('e')
                    .u2(file.text(type.descriptorString()))
                    .u2(file.text(name.substring(name.lastIndexOf('.') + 1)));
        } else if (type == Class.class) {
            bytes.u1('c').u2(file.text(((Class<?>) value).descriptorString()));
        } else if (type == String.class) {
            bytes.u1('s').u2(file.text(value.toString()));
        } else {
            bytes.u1(type.descriptorString().charAt(0)).u2(number(type, value));
        }
    }

    private int number(Class<?> type, Object value) {
        Number number = value instanceof Boolean truth
                ? (Number) (truth ? 1 : 0)
                : value instanceof String letter ? (Number) (int) letter.charAt(0) : (Number) value;
        if (slots(type) == 2) {
            long bits = type == long.class ? number.longValue() : Double.doubleToRawLongBits(number.doubleValue());
            return file.constant(
                    new Bytes()
                            .u1(type == long.class ? 5 : 6)
                            .u4((int) (bits >> 32))
                            .u4((int) bits),
                    2);
        }
        boolean isFloat = type == float.class;
        return file.constant(
                new Bytes()
                        .u1(isFloat ? 4 : 3)
                        .u4(isFloat ? Float.floatToRawIntBits(number.floatValue()) : number.intValue()),
                1);
    }

    /** Keeps the Java half of a Ruby object, and with it the fields, for as long as the result lives. */
    public static AtomicReference<Object> hold(Object standIn) {
        return new AtomicReference<>(standIn);
    }

    // What the generated code calls.

    public static Object send(RubyObject ruby, int result, String name, Object[] arguments) {
        return ruby.send(Type.numbered(result).java, name, arguments);
    }

    public static RubyObject allocate(RubyObject rubyClass) {
        return (RubyObject) rubyClass.send(Object[].class, "__allocate_for_java")[0];
    }

    public static void initialize(StandIn created, String method, Object[] arguments) {
        if (created instanceof Facet) {
            created.rubyObject().adopt(Protocol.FIRST_FACET + Type.number(created.getClass()), created);
        }
        created.rubyObject().sendAs(created, Void.class, method, arguments);
    }
}
