package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.lang.reflect.Array;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;

/**
 * The memory that one Ruby thread shares with Java: words for plain values, and a buffer of records for all others.
 * Whatever Ruby has written must be read before any code runs that could call Ruby.
 */
public abstract class Wire {
    /** A batch of dead handles must fit, since it may come when there is no memory to grow with. */
    private static final int INITIAL_CAPACITY = 1 << 16;

    final long vm;
    final Handles handles = new Handles(this);
    /** The one that last went back to Ruby, which is likely to come again on its way outwards. */
    Throwable lastRubyException;

    private final ByteBuffer words;
    private ByteBuffer buffer;
    private CharBuffer chars;
    private int at;
    private final byte[] someBytes = new byte[512];
    private final char[] someChars = new char[512];
    /**
     * A result that names Ruby objects, which must not be reported dead before Ruby has read it. A callback's caller
     * holds its own.
     */
    private Object pinned;

    Wire(long vm) {
        this.vm = vm;
        words = Channel.words(vm).order(ByteOrder.nativeOrder());
        resize(0);
    }

    /** Keeps what fits of the contents. */
    final void resize(long capacity) {
        ByteBuffer resized =
                capacity > Integer.MAX_VALUE ? null : Channel.resize(vm, (int) Math.max(capacity, INITIAL_CAPACITY));
        if (resized == null) {
            throw new OutOfMemoryError(
                    "no room to pass this much data between Ruby and Java; the limit is 2 GB at once");
        }
        buffer = resized.order(ByteOrder.nativeOrder());
        chars = buffer.asCharBuffer();
    }

    public final long word(int index) {
        return words.getLong(index * 8);
    }

    public final double real(int index) {
        return Double.longBitsToDouble(word(index));
    }

    final void setWord(int index, long value) {
        words.putLong(index * 8, value);
    }

    /** The object whose handle is in a word. */
    final Object object(int index) {
        return Handles.get((int) word(index));
    }

    /** The record whose position is in a word. */
    public final Object value(int index) {
        at = (int) word(index);
        return read();
    }

    static Object box(int descriptor, long bits) {
        switch (descriptor) {
            case 'J':
                return bits;
            case 'I':
                return (int) bits;
            case 'D':
                return Double.longBitsToDouble(bits);
            case 'Z':
                return bits != 0;
            case 'F':
                return (float) Double.longBitsToDouble(bits);
            case 'S':
                return (short) bits;
            case 'B':
                return (byte) bits;
            default:
                return (char) bits;
        }
    }

    final void rewind() {
        at = 0;
    }

    final long readLong() {
        at += 8;
        return buffer.getLong(at - 8);
    }

    final int readInt() {
        return (int) readLong();
    }

    final Object read() {
        long header = readLong();
        int tag = (int) header;
        int number = (int) (header >> 32);
        switch (tag) {
            case NULL:
                return null;
            case OBJECT:
                return Handles.get(number);
            case LATIN_1:
                return readLatin1(number);
            case UTF_8:
                return new String(readBytes(number), 0, number, StandardCharsets.UTF_8);
            case PEER:
                return Peers.find(this, number, readLong()).as(readInt(), readInt());
            case ARRAY:
                return readArray(Type.numbered(readInt()).java, number);
            case UTF_16, BIG_INTEGER, CLASS, RAISED, RETHROWN:
                return readRare(tag, number);
            default:
                return box(tag, readLong());
        }
    }

    /** This constructor is exact for Latin-1, and small enough to be inlined. */
    @SuppressWarnings("deprecation")
    private String readLatin1(int length) {
        return new String(readBytes(length), 0, 0, length);
    }

    private Object readRare(int tag, int number) {
        switch (tag) {
            case UTF_16:
                return new String((char[]) readArray(char.class, number));
            case BIG_INTEGER:
                return new BigInteger(readBytes(number), 0, number);
            case RETHROWN:
                return lastRubyException;
            case CLASS:
                return Type.numbered(number).java;
            default:
                return RubyException.of((RubyObject) read(), (String) read(), (Throwable) read(), (String[]) read());
        }
    }

    private byte[] readBytes(int length) {
        byte[] bytes = length <= someBytes.length ? someBytes : new byte[length];
        buffer.get(at, bytes, 0, length);
        at += length + 7 & -8;
        return bytes;
    }

    private Object readArray(Class<?> component, int length) {
        Object array = Array.newInstance(component, length);
        if (array instanceof Object[] objects) {
            for (int index = 0; index < length; index++) {
                objects[index] = read();
            }
        } else {
            int size = length * Elements.width(component);
            Elements.fill(array, buffer.slice(at, size).order(ByteOrder.nativeOrder()));
            at += size + 7 & -8;
        }
        return array;
    }

    /** Starts to write records, which overwrites Ruby's. */
    final void begin() {
        at = 0;
        if (pinned != null) {
            pinned = null;
        }
    }

    /** Tells Ruby how much has been written. */
    final void end() {
        setWord(LENGTH_WORD, at);
    }

    /** Gives the position of the next {@code size} bytes. */
    private int claim(long size) {
        int start = at;
        if (start + size > buffer.limit() - 8) {
            grow(start + size + 8);
        }
        at += (int) size + 7 & -8;
        return start;
    }

    private void grow(long needed) {
        resize(Math.max(needed, Math.min(2L * buffer.limit(), Integer.MAX_VALUE)));
    }

    final void writeWord(long word) {
        int start = claim(8);
        buffer.putLong(start, word);
    }

    private void header(int tag, int number) {
        writeWord((long) number << 32 | tag);
    }

    private void record(int tag, int number, long word) {
        int start = claim(16);
        ByteBuffer into = buffer;
        into.putLong(start, (long) number << 32 | tag);
        into.putLong(start + 8, word);
    }

    public final void write(long number) {
        record('J', 0, number);
    }

    public final void write(double number) {
        record('D', 0, Double.doubleToRawLongBits(number));
    }

    public final void write(boolean truth) {
        record('Z', 0, truth ? 1 : 0);
    }

    /** Writes what Ruby sees of an object. */
    public final void write(Object object) {
        if (object == null) {
            header(NULL, 0);
        } else if (object instanceof Long number) {
            write(number.longValue());
        } else if (object instanceof String text) {
            writeString(text);
        } else if (object instanceof Integer number) {
            write(number.longValue());
        } else if (object instanceof RubyObject ruby) {
            pinIfResult(ruby);
            writePeer(ruby, ruby);
        } else {
            Type type = Type.of(object.getClass());
            if (type.isConverted) {
                writeConverted(object);
            } else {
                writeProxy(object, type);
            }
        }
    }

    /** Like {@link #write(Object)}, but strings and numbers stay Java objects. */
    final void writeUnconverted(Object object) {
        Type type = object == null ? null : Type.of(object.getClass());
        if (type == null || type.isConverted && object instanceof StandIn) {
            write(object);
        } else {
            writeProxy(object, type);
        }
    }

    final void writeProxy(Object object, Type type) {
        long length = type.isArray ? Array.getLength(object) : 0;
        record(OBJECT, type.number, length << 32 | handles.add(object));
    }

    private void writeString(String text) {
        int length = text.length();
        header(UTF_16, length);
        int start = claim(2L * length) / 2;
        for (int done = 0, count; done < length; done += count) {
            count = Math.min(length - done, someChars.length);
            text.getChars(done, done + count, someChars, 0);
            chars.put(start + done, someChars, 0, count);
        }
    }

    private void writeBytes(int tag, byte[] bytes) {
        header(tag, bytes.length);
        int start = claim(bytes.length);
        buffer.put(start, bytes);
    }

    private void pinIfResult(Object object) {
        if (at == 0) {
            pinned = object;
        }
    }

    private void writeConverted(Object object) {
        if (object instanceof Double || object instanceof Float) {
            write(((Number) object).doubleValue());
        } else if (object instanceof Boolean truth) {
            write(truth.booleanValue());
        } else if (object instanceof Character letter) {
            write(letter.charValue());
        } else if (object instanceof StandIn standIn) {
            pinIfResult(object);
            if (object instanceof Facet) {
                record(FACET, standIn.rubyObject().number, Type.number(object.getClass()));
            } else {
                writePeer(standIn.rubyObject(), object);
            }
        } else if (object instanceof Bulk bulk) {
            pinIfResult(bulk.array instanceof Object[] ? bulk : null);
            writeBulk(bulk);
        } else if (object instanceof BigInteger number) {
            writeBytes(BIG_INTEGER, number.toByteArray());
        } else {
            write(((Number) object).longValue());
        }
    }

    /** The first mention of an instance of a Ruby subclass also gives Ruby its handle. */
    public final void writePeer(RubyObject ruby, Object standIn) {
        record(PEER, ruby.number, ruby.needsAttention ? ruby.attend(this, standIn) : 0);
    }

    private void writeBulk(Bulk bulk) {
        if (bulk.array == null) {
            header(EXHAUSTED, 0);
        } else if (bulk.isBinary) {
            writeBytes(BYTES, (byte[]) bulk.array);
        } else if (bulk.array instanceof Object[] objects) {
            record(ARRAY, objects.length, 'L');
            for (Object element : objects) {
                write(element);
            }
        } else {
            Class<?> component = bulk.array.getClass().getComponentType();
            int length = Array.getLength(bulk.array);
            record(ARRAY, length, component.descriptorString().charAt(0));
            int start = claim((long) length * Elements.width(component));
            Elements.drain(bulk.array, buffer.slice(start, at - start).order(ByteOrder.nativeOrder()));
        }
        end();
    }
}
