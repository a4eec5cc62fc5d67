package dev.jacinth.bridge;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Modifier;
import java.util.HashMap;

/** Writes class files. A method has at most one branch, before any store, so its stack map is trivial. */
final class ClassFile {
    static final int SIPUSH = 17,
            LDC_W = 19,
            ILOAD = 21,
            AASTORE = 83,
            DUP = 89,
            I2L = 133,
            L2I = 136,
            F2D = 141,
            D2F = 144,
            LCONST_0 = 9,
            IFNE = 154,
            IRETURN = 172,
            RETURN = 177,
            GETSTATIC = 178,
            GETFIELD = 180,
            PUTFIELD = 181,
            INVOKEVIRTUAL = 182,
            INVOKESPECIAL = 183,
            INVOKESTATIC = 184,
            INVOKEINTERFACE = 185,
            NEW = 187,
            ANEWARRAY = 189,
            CHECKCAST = 192;
    private static final int SAME_FRAME_EXTENDED = 251;
    static final int VARARGS = 0x80, SYNTHETIC = 0x1000;

    static final class Bytes extends ByteArrayOutputStream {
        Bytes u1(int value) {
            write(value);
            return this;
        }

        Bytes u2(int value) {
            return u1(value >> 8).u1(value);
        }

        Bytes u4(int value) {
            return u2(value >> 16).u2(value);
        }

        Bytes add(Bytes other) {
            write(other.buf, 0, other.count);
            return this;
        }
    }

    final String name;
    private final Bytes pool = new Bytes();
    private final HashMap<String, Integer> constants = new HashMap<>();
    private final HashMap<String, Integer> texts = new HashMap<>();
    private final HashMap<String, Integer> members = new HashMap<>();
    private int constantCount = 1;
    private final Bytes header = new Bytes();
    private final Bytes fields = new Bytes();
    private final Bytes methods = new Bytes();
    private int fieldCount;
    private int methodCount;

    ClassFile(String binaryName, Class<?> parent, Class<?>... interfaces) {
        name = binaryName.replace('.', '/');
        header.u2(Modifier.PUBLIC | 0x20)
                .u2(type(name))
                .u2(type(internal(parent)))
                .u2(interfaces.length);
        for (Class<?> implemented : interfaces) {
            header.u2(type(internal(implemented)));
        }
    }

    static String internal(Class<?> java) {
        return java.getName().replace('.', '/');
    }

    static String descriptor(Class<?> result, Class<?>... parameters) {
        StringBuilder text = new StringBuilder("(");
        for (Class<?> parameter : parameters) {
            text.append(parameter.descriptorString());
        }
        return text.append(')').append(result.descriptorString()).toString();
    }

    static int slots(Class<?>... types) {
        int slots = 0;
        for (Class<?> type : types) {
            slots += type == long.class || type == double.class ? 2 : 1;
        }
        return slots;
    }

    /** What to add to an instruction on ints to get the one for this type. */
    private static int variant(Class<?> type) {
        return !type.isPrimitive()
                ? 4
                : type == long.class ? 1 : type == float.class ? 2 : type == double.class ? 3 : 0;
    }

    int constant(Bytes entry, int size) {
        Integer known =
                constants.putIfAbsent(entry.toString(java.nio.charset.StandardCharsets.ISO_8859_1), constantCount);
        if (known != null) {
            return known;
        }
        pool.add(entry);
        constantCount += size;
        return constantCount - size;
    }

    int text(String text) {
        Integer known = texts.get(text);
        if (known != null) {
            return known;
        }
        Bytes entry = new Bytes().u1(1);
        try {
            new DataOutputStream(entry).writeUTF(text);
        } catch (IOException tooLong) {
            throw new UncheckedIOException(tooLong);
        }
        pool.add(entry);
        texts.put(text, constantCount);
        return constantCount++;
    }

    int type(String internal) {
        return constant(new Bytes().u1(7).u2(text(internal)), 1);
    }

    private int member(int tag, String owner, String member, String descriptor) {
        String key = owner + ' ' + member + descriptor;
        Integer known = members.get(key);
        if (known == null) {
            int signature = constant(new Bytes().u1(12).u2(text(member)).u2(text(descriptor)), 1);
            members.put(
                    key, known = constant(new Bytes().u1(tag).u2(type(owner)).u2(signature), 1));
        }
        return known;
    }

    Bytes attribute(String title, Bytes contents) {
        return new Bytes().u2(text(title)).u4(contents.size()).add(contents);
    }

    private static void attributes(Bytes into, Bytes[] attributes, int others) {
        into.u2(attributes.length + others);
        for (Bytes attribute : attributes) {
            into.add(attribute);
        }
    }

    void field(int access, String field, Class<?> type, Bytes... attributes) {
        fieldCount++;
        attributes(fields.u2(access).u2(text(field)).u2(text(type.descriptorString())), attributes, 0);
    }

    /** The body of one method. */
    final class Code {
        private final Bytes code = new Bytes();

        /** Where the branch leads, or zero. */
        private int label;

        /** Unless the boolean on the stack is true, runs {@code other} and returns its result. */
        Code otherwiseReturn(Code other, Class<?> result) {
            other.leave(result);
            code.u1(IFNE).u2(3 + other.code.size()).add(other.code);
            label = code.size();
            return this;
        }

        private void leave(Class<?> result) {
            op(result == void.class ? RETURN : IRETURN + variant(result));
        }

        Code op(int opcode) {
            code.u1(opcode);
            return this;
        }

        Code push(int number) {
            boolean isShort = number == (short) number;
            code.u1(isShort ? SIPUSH : LDC_W)
                    .u2(isShort ? number : constant(new Bytes().u1(3).u4(number), 1));
            return this;
        }

        Code push(String text) {
            code.u1(LDC_W).u2(constant(new Bytes().u1(8).u2(text(text)), 1));
            return this;
        }

        Code load(Class<?> type, int slot) {
            code.u1(ILOAD + variant(type)).u1(slot);
            return this;
        }

        Code load(int slot) {
            return load(Object.class, slot);
        }

        /** Loads parameters of these types, from {@code slot} on. */
        Code loadAll(Class<?>[] types, int slot) {
            for (Class<?> type : types) {
                load(type, slot);
                slot += slots(type);
            }
            return this;
        }

        Code typed(int opcode, String internal) {
            code.u1(opcode).u2(type(internal));
            return this;
        }

        Code cast(Class<?> type) {
            return type == Object.class ? this : typed(CHECKCAST, internal(type));
        }

        Code access(int opcode, String owner, String field, Class<?> type) {
            code.u1(opcode).u2(member(9, owner, field, type.descriptorString()));
            return this;
        }

        Code invoke(int opcode, Class<?> owner, String method, Class<?> result, Class<?>... parameters) {
            code.u1(opcode)
                    .u2(member(owner.isInterface() ? 11 : 10, internal(owner), method, descriptor(result, parameters)));
            if (opcode == INVOKEINTERFACE) {
                code.u1(1 + slots(parameters)).u1(0);
            }
            return this;
        }

        Code constructOwn(Class<?>... parameters) {
            code.u1(INVOKESPECIAL).u2(member(10, name, "<init>", descriptor(void.class, parameters)));
            return this;
        }

        /** Replaces a wire on the stack with the primitive that one of its words holds. */
        Code readPrimitive(Class<?> type, int index) {
            boolean isReal = type == double.class || type == float.class;
            push(index)
                    .invoke(
                            INVOKEVIRTUAL,
                            Wire.class,
                            isReal ? "real" : "word",
                            isReal ? double.class : long.class,
                            int.class);
            return type == float.class ? op(D2F) : isReal || type == long.class ? this : op(L2I);
        }

        /** Widens the value on the stack to long, double or Object, and says which. */
        Class<?> widen(Class<?> type) {
            if (variant(type) == 0 || type == float.class) {
                op(type == float.class ? F2D : I2L);
            }
            return !type.isPrimitive() ? Object.class : variant(type) < 2 ? long.class : double.class;
        }

        /** Returns what is on the stack, and adds the method to the class. */
        void end(int access, String method, Class<?> result, Class<?>[] parameters, int stack, Bytes... attributes) {
            leave(result);
            int locals = 2 + slots(parameters);
            Bytes body = new Bytes()
                    .u2(stack + locals + 4)
                    .u2(locals)
                    .u4(code.size())
                    .add(code)
                    .u2(0)
                    .u2(label == 0 ? 0 : 1);
            if (label != 0) {
                body.add(attribute(
                        "StackMapTable",
                        new Bytes().u2(1).u1(SAME_FRAME_EXTENDED).u2(label)));
            }
            methodCount++;
            attributes(methods.u2(access).u2(text(method)).u2(text(descriptor(result, parameters))), attributes, 1);
            methods.add(attribute("Code", body));
        }

        Code store(int slot) {
            code.u1(58).u1(slot);
            return this;
        }
    }

    Code code() {
        return new Code();
    }

    Class<?> define(Bytes... attributes) {
        return Channel.LOADER.define(bytes(attributes));
    }

    byte[] bytes(Bytes... attributes) {
        Bytes source = attribute("SourceFile", new Bytes().u2(text("(generated)")));
        Bytes file = new Bytes()
                .u4(0xCAFEBABE)
                .u2(0)
                .u2(61)
                .u2(constantCount)
                .add(pool)
                .add(header);
        attributes(file.u2(fieldCount).add(fields).u2(methodCount).add(methods), attributes, 1);
        return file.add(source).toByteArray();
    }
}
