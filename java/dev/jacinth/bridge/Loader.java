package dev.jacinth.bridge;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Objects;

/** A runtime's class loader: it holds the bridge's own classes, generated ones, and whatever scripts add. */
public final class Loader extends URLClassLoader implements Runnable {
    /** In the order in which a new runtime needs them. */
    private static final String EARLY =
            "Channel Handles Stub Service Type Peers RubyObject DirectMemory Sender Guests Members";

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
        Loader loader = new Loader(archive);
        Thread linker = new Thread(null, loader, "jacinth-linker", 0, false);
        linker.setDaemon(true);
        linker.start();
        return loader.loadClass("dev.jacinth.bridge.Channel");
    }

    /** Has the JVM verify the first classes while Ruby starts. Listing its fields links a class but does not initialise it. */
    @Override
    public void run() {
        for (String name : EARLY.split(" ")) {
            try {
                loadClass("dev.jacinth.bridge." + name).getDeclaredFields();
            } catch (ClassNotFoundException absent) {
                throw new AssertionError(absent);
            }
        }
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
