package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.util.HashMap;

/**
 * A linked member while it is cold: it is used by reflection, until a generated stub takes over.
 *
 * <p>Both follow {@link #forms}, which has a letter for each word, the receiver's first: a primitive's descriptor for
 * that primitive or its box, {@code L} for a handle, and {@code V} for the position of a record.
 */
final class Target extends Stub {
    /**
     * The calls before reflection would generate classes of its own, which cost more. Since JDK 18 it does so at once.
     */
    private static final int COLD_CALLS =
            System.getProperty("java.specification.version").equals("17") ? 14 : 0;

    final Member member;
    final int kind;
    final String forms;
    int number;
    private int calls;
    private final HashMap<Class<?>, Method> superMethods = new HashMap<>(0);

    private Target(Member member, int kind, String forms) {
        this.member = member;
        this.kind = kind;
        this.forms = forms;
    }

    static int link(int member, int kind, String forms) {
        Target target = new Target(Members.numbered(member), kind, forms);
        Channel.open((AccessibleObject) target.member);
        // Reflection would parse the annotations, to learn whether the method is caller-sensitive.
        if (target.member instanceof Method method && Channel.isAnnotated(method)) {
            target.calls = COLD_CALLS;
        }
        return target.number = add(target);
    }

    Class<?> resultType() {
        return member instanceof Method method
                ? method.getReturnType()
                : kind == GETTER ? ((Field) member).getType() : kind == SETTER ? void.class : Object.class;
    }

    private Object argument(Channel channel, int index) {
        char form = forms.charAt(index);
        return form == 'L'
                ? channel.object(index)
                : form == 'V' ? channel.value(index) : Wire.box(form, channel.word(index));
    }

    @Override
    long call(Channel channel) throws Throwable {
        if (calls <= COLD_CALLS && calls++ == COLD_CALLS && StubWriter.canCall(this)) {
            return StubWriter.generate(this).call(channel);
        }
        int first = Members.hasReceiver(member) ? 1 : 0;
        Object receiver = first == 0 ? null : argument(channel, 0);
        Object[] arguments = new Object[forms.length() - first];
        for (int index = 0; index < arguments.length; index++) {
            arguments[index] = argument(channel, first + index);
        }
        try {
            if (kind == CONSTRUCTOR) {
                return created(((Constructor<?>) member).newInstance(arguments), channel);
            }
            return reply(invoke(receiver, arguments), channel);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }

    private Object invoke(Object receiver, Object[] arguments) throws ReflectiveOperationException {
        switch (kind) {
            case GETTER:
                return ((Field) member).get(receiver);
            case SETTER:
                ((Field) member).set(receiver, arguments[0]);
                return null;
            case SUPER_METHOD:
                return superMethod(receiver.getClass()).invoke(receiver, arguments);
            default:
                return ((Method) member).invoke(receiver, arguments);
        }
    }

    /** The way around a generated class's override, if it has one. */
    private synchronized Method superMethod(Class<?> generated) {
        Method found = superMethods.get(generated);
        if (found == null) {
            try {
                found = generated.getMethod(
                        StandInWriter.SUPER + member.getName(), ((Method) member).getParameterTypes());
            } catch (NoSuchMethodException notOverridden) {
                found = (Method) member;
            }
            superMethods.put(generated, found);
        }
        return found;
    }

    private long reply(Object value, Channel channel) {
        if (!resultType().isPrimitive()) {
            return result(value, channel);
        }
        if (value instanceof Double || value instanceof Float) {
            return result(((Number) value).doubleValue(), channel);
        }
        return result(
                value instanceof Number integer
                        ? integer.longValue()
                        : value instanceof Character letter ? letter.charValue() : Boolean.TRUE.equals(value) ? 1L : 0L,
                channel);
    }
}
