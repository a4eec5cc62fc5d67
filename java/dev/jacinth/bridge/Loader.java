package dev.jacinth.bridge;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Objects;

/** A runtime's class loader: it holds the bridge's own classes, generated ones, and whatever scripts add. */
public final class Loader extends URLClassLoader {
    static {
        registerAsParallelCapable();
    }

    private final HashMap<String, ByteBuffer> embedded = new HashMap<>();
    private final HashMap<String, Integer> names = new HashMap<>();

    /** The archive is a series of names and class files, each after its length. */
    private Loader(ByteBuffer archive) {
        super("jacinth", new URL[0], Objects.requireNonNullElse(Loader.class.getClassLoader(), getSystemClassLoader()));
        byte[] bytes = new byte[archive.remaining()];
        archive.get(bytes);
        for (ByteBuffer rest = ByteBuffer.wrap(bytes); rest.hasRemaining(); ) {
            int length = rest.getInt();
            String name = new String(bytes, rest.position(), length, java.nio.charset.StandardCharsets.ISO_8859_1);
            length = rest.position(rest.position() + length).getInt();
            embedded.put(name, ByteBuffer.wrap(bytes, rest.position(), length));
            rest.position(rest.position() + length);
        }
    }

    /** Called through JNI: makes a loader, and gives its {@code Channel} class. */
    static Class<?> boot(ByteBuffer archive) throws ClassNotFoundException {
        return new Loader(archive).loadClass("dev.jacinth.bridge.Channel");
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        ByteBuffer bytes = embedded.get(name);
        if (bytes == null) {
            return super.loadClass(name, resolve);
        }
        synchronized (bytes) {
            Class<?> known = findLoadedClass(name);
            return known != null ? known : defineClass(name, bytes.array(), bytes.position(), bytes.remaining());
        }
    }

    @Override
    public void addURL(URL url) {
        super.addURL(url);
    }

    public Class<?> define(byte[] bytes) {
        return defineClass(null, bytes, 0, bytes.length);
    }

    /** Reserves a name for a generated class. */
    public synchronized String unusedName(String wanted) {
        int uses = names.getOrDefault(wanted, 0) + 1;
        names.put(wanted, uses);
        return uses == 1 ? wanted : wanted + "$" + uses;
    }
}
