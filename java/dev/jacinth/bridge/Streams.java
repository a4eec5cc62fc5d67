package dev.jacinth.bridge;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.util.Arrays;
import java.util.Objects;

/** Java streams over Ruby's IO objects, and Java objects as bytes. */
public final class Streams {
    private Streams() {}

    public static InputStream input(Object io) {
        RubyObject ruby = ((StandIn) io).rubyObject();
        return new InputStream() {
            @Override
            public int read() {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
            }

            @Override
            public int read(byte[] into, int offset, int length) {
                Objects.checkFromIndexSize(offset, length, into.length);
                byte[] bytes = length == 0 ? new byte[0] : ruby.send(byte[].class, "__read_for_java", length);
                if (bytes == null) {
                    return -1;
                }
                System.arraycopy(bytes, 0, into, offset, bytes.length);
                return bytes.length;
            }

            @Override
            public void close() {
                ruby.send(Void.class, "close");
            }
        };
    }

    public static OutputStream output(Object io) {
        RubyObject ruby = ((StandIn) io).rubyObject();
        return new OutputStream() {
            @Override
            public void write(int value) {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) {
                Objects.checkFromIndexSize(offset, length, bytes.length);
                ruby.send(Void.class, "write", Support.binary(Arrays.copyOfRange(bytes, offset, offset + length)));
            }

            @Override
            public void flush() {
                ruby.send(Void.class, "flush");
            }

            @Override
            public void close() {
                ruby.send(Void.class, "close");
            }
        };
    }

    public static ByteChannel channel(Object io) {
        ReadableByteChannel reader = Channels.newChannel(input(io));
        WritableByteChannel writer = Channels.newChannel(output(io));
        return new ByteChannel() {
            @Override
            public int read(ByteBuffer into) throws IOException {
                return reader.read(into);
            }

            @Override
            public int write(ByteBuffer from) throws IOException {
                return writer.write(from);
            }

            @Override
            public boolean isOpen() {
                return writer.isOpen();
            }

            @Override
            public void close() throws IOException {
                writer.close();
            }
        };
    }

    public static Object serialize(Object object) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(object);
        }
        return Support.binary(bytes.toByteArray());
    }

    /** Finds classes in the runtime's loader, as that of its caller. */
    public static Object deserialize(byte[] bytes) throws IOException, ClassNotFoundException {
        return new ObjectInputStream(new ByteArrayInputStream(bytes)).readObject();
    }

    /** As many bytes as are at hand, waiting for one at least; null at the end. */
    public static Object readSome(InputStream input) throws IOException {
        byte[] bytes = new byte[8192];
        int count = input.read(bytes);
        return count < 0 ? null : Support.binary(Arrays.copyOf(bytes, count));
    }

    /** Likewise for text, which never ends inside a character. */
    public static String readSome(Reader reader) throws IOException {
        char[] units = new char[4097];
        int count = reader.read(units, 0, units.length - 1);
        if (count > 0 && Character.isHighSurrogate(units[count - 1])) {
            count += Math.max(reader.read(units, count, 1), 0);
        }
        return count < 0 ? null : new String(units, 0, count);
    }
}
