package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.lang.ref.WeakReference;
import java.util.Arrays;

/** The table of the objects that Ruby holds, and one thread's supply of unused numbers. Zero stands for null. */
final class Handles {
    private static final int SHIFT = 14;
    private static final int MASK = (1 << SHIFT) - 1;
    private static final int BATCH = 256;
    /** Chunks never move, so threads need no lock to use them. */
    private static final Object[][] CHUNKS = new Object[1 << 15][];

    private static int[] pool = new int[BATCH];
    private static int pooled;
    private static int fresh = 1;
    /** Cleared by each of Java's collections. */
    private static WeakReference<Object> canary = new WeakReference<>(new Object());
    private static long leastUsed;

    static {
        CHUNKS[0] = new Object[MASK + 1];
    }

    private final Wire wire;
    private final int[] supply = new int[BATCH];
    private int supplied;
    private int watches;

    Handles(Wire wire) {
        this.wire = wire;
    }

    static Object get(int handle) {
        return CHUNKS[handle >> SHIFT][handle & MASK];
    }

    static void set(int handle, Object object) {
        CHUNKS[handle >> SHIFT][handle & MASK] = object;
    }

    int add(Object object) {
        if (supplied == 0) {
            supplied = refill(supply);
        }
        watchHeap();
        int handle = supply[--supplied];
        set(handle, object);
        return handle;
    }

    /** Asks for a Ruby collection after each of Java's, since small proxies may be all that keeps large objects. */
    void watchHeap() {
        if (canary.refersTo(null)) {
            wire.setWord(PRESSURE_WORD, Math.max(wire.word(PRESSURE_WORD), pressure()));
        } else if (++watches % 16 == 0) {
            // A canary that was promoted alive would miss all further young collections.
            canary = new WeakReference<>(new Object());
        }
    }

    private static synchronized int pressure() {
        canary = new WeakReference<>(new Object());
        Runtime runtime = Runtime.getRuntime();
        long used = runtime.totalMemory() - runtime.freeMemory();
        long allowance = Math.min((runtime.maxMemory() - leastUsed) / 4, Math.max(leastUsed, 64 << 20));
        boolean isHigh = used > leastUsed + allowance;
        leastUsed = isHigh ? used : Math.min(leastUsed, used);
        return isHigh ? MAJOR : MINOR;
    }

    private static synchronized int refill(int[] supply) {
        int count = Math.min(pooled, BATCH);
        if (count > 0) {
            pooled -= count;
            System.arraycopy(pool, pooled, supply, 0, count);
            return count;
        }
        int last = fresh + BATCH - 1;
        if (CHUNKS[last >> SHIFT] == null) {
            CHUNKS[last >> SHIFT] = new Object[MASK + 1];
        }
        for (int index = 0; index < BATCH; index++) {
            supply[index] = last - index;
        }
        fresh += BATCH;
        return BATCH;
    }

    static synchronized void release(int[] handles, int count) {
        for (int index = 0; index < count; index++) {
            set(handles[index], null);
        }
        if (pooled + count > pool.length) {
            pool = Arrays.copyOf(pool, 2 * (pooled + count));
        }
        System.arraycopy(handles, 0, pool, pooled, count);
        pooled += count;
    }

    void close() {
        release(supply, supplied);
        supplied = 0;
    }
}
