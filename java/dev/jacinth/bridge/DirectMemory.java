package dev.jacinth.bridge;

import java.lang.reflect.Field;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Watches the memory of direct buffers, which has a limit of its own and puts no pressure on Java's heap. The public
 * way to read it, through JMX, takes too long to start.
 */
final class DirectMemory {
    private static final AtomicLong USED = read("TOTAL_CAPACITY") instanceof AtomicLong used ? used : new AtomicLong();

    private static long seen;
    private static long growth;

    private DirectMemory() {}

    private static Object read(String name) {
        try {
            Field field = Class.forName("java.nio.Bits").getDeclaredField(name);
            Channel.open(field);
            return field.get(null);
        } catch (ReflectiveOperationException otherJdk) {
            return null;
        }
    }

    static boolean hasChanged() {
        return USED.get() != seen;
    }

    /** What to ask of Ruby's collector. Java itself collects when it reaches the limit. */
    static synchronized int pressure() {
        long used = USED.get();
        growth += Math.max(used - seen, 0);
        seen = used;
        if (growth < 1 << 20) {
            return 0;
        }
        long limit = read("MAX_MEMORY") instanceof Long given ? given : Long.MAX_VALUE;
        if (growth < Math.min(limit / 8, 256 << 20)) {
            return 0;
        }
        growth = 0;
        return used > limit / 2 ? Protocol.MAJOR : Protocol.MINOR;
    }
}
