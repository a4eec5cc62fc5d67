package dev.jacinth.bridge;

import static dev.jacinth.bridge.ClassFile.*;
import static dev.jacinth.bridge.Protocol.*;

import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.util.concurrent.atomic.AtomicInteger;

/** Generates the stub of a hot target, which uses the member directly, so that HotSpot can inline it. */
final class StubWriter {
    private static final AtomicInteger COUNT = new AtomicInteger();
    private static final String FORMS = "ZBCSIJFD";
    private static final Class<?>[] PRIMITIVES = {
        boolean.class, byte.class, char.class, short.class, int.class, long.class, float.class, double.class
    };
    private static final Class<?>[] BOXES = {
        Boolean.class, Byte.class, Character.class, Short.class, Integer.class, Long.class, Float.class, Double.class
    };

    private StubWriter() {}

    /** Whether a class of the runtime's loader may use the member, and means the same classes by their names. */
    static boolean canCall(Target target) {
        boolean can = target.kind != SUPER_METHOD
                && Members.isPublic(target.member)
                && isNameable(target.member.getDeclaringClass())
                && isVisible(target.resultType());
        for (Class<?> parameter : Members.parameters(target.member, target.kind)) {
            can &= isNameable(parameter);
        }
        return can;
    }

    private static boolean isNameable(Class<?> java) {
        return java.isArray() ? isNameable(java.getComponentType()) : Type.isAccessible(java) && isVisible(java);
    }

    private static boolean isVisible(Class<?> java) {
        ClassLoader loader = Channel.LOADER;
        while (loader != null && loader != java.getClassLoader()) {
            loader = loader.getParent();
        }
        return loader == java.getClassLoader() && !java.isHidden();
    }

    static Stub generate(Target target) throws ReflectiveOperationException {
        ClassFile file = new ClassFile(Stub.class.getName() + "$" + COUNT.incrementAndGet(), Stub.class);
        Member member = target.member;
        Class<?> owner = member.getDeclaringClass();
        Class<?>[] parameters = Members.parameters(member, target.kind);
        Class<?> result = target.resultType();
        boolean hasReceiver = Members.hasReceiver(member);
        ClassFile.Code code = file.code();
        if (target.kind == CONSTRUCTOR) {
            code.typed(NEW, internal(owner)).op(DUP);
        }
        int index = 0;
        if (hasReceiver) {
            argument(code, owner, target.forms, index++);
        }
        for (Class<?> parameter : parameters) {
            argument(code, parameter, target.forms, index++);
        }
        if (member instanceof Field field) {
            code.access(
                    (hasReceiver ? GETFIELD : GETSTATIC) + (target.kind == SETTER ? 1 : 0),
                    internal(owner),
                    field.getName(),
                    field.getType());
        } else if (target.kind == CONSTRUCTOR) {
            code.invoke(INVOKESPECIAL, owner, "<init>", void.class, parameters);
        } else {
            int opcode = !hasReceiver ? INVOKESTATIC : owner.isInterface() ? INVOKEINTERFACE : INVOKEVIRTUAL;
            code.invoke(opcode, owner, member.getName(), result, parameters);
        }
        if (result == void.class) {
            code.op(LCONST_0);
        }
        Class<?> widened = result == void.class ? long.class : code.widen(result);
        code.load(1)
                .invoke(
                        INVOKESTATIC,
                        Stub.class,
                        target.kind == CONSTRUCTOR ? "created" : "result",
                        long.class,
                        widened,
                        Channel.class);
        code.end(0, "call", long.class, new Class<?>[] {Channel.class}, slots(parameters) + 2);

        // The class registers an instance of itself, which spares a use of reflection.
        file.code()
                .load(0)
                .invoke(INVOKESPECIAL, Stub.class, "<init>", void.class)
                .end(Modifier.PRIVATE, "<init>", void.class, new Class<?>[0], 0);
        file.code()
                .push(target.number)
                .typed(NEW, file.name)
                .op(DUP)
                .constructOwn()
                .invoke(INVOKESTATIC, Stub.class, "replace", void.class, int.class, Stub.class)
                .end(Modifier.STATIC, "<clinit>", void.class, new Class<?>[0], 0);
        Class.forName(file.define().getName());
        return Stub.table[target.number];
    }

    private static void argument(ClassFile.Code code, Class<?> type, String forms, int index) {
        int primitive = FORMS.indexOf(forms.charAt(index));
        code.load(1);
        if (primitive < 0) {
            code.push(index)
                    .invoke(
                            INVOKEVIRTUAL,
                            Wire.class,
                            forms.charAt(index) == 'L' ? "object" : "value",
                            Object.class,
                            int.class)
                    .cast(type);
            return;
        }
        code.readPrimitive(PRIMITIVES[primitive], index);
        if (!type.isPrimitive()) {
            code.invoke(INVOKESTATIC, BOXES[primitive], "valueOf", BOXES[primitive], PRIMITIVES[primitive]);
        }
    }
}
