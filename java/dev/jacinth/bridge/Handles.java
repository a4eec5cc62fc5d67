package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.lang.ref.WeakReference;

/** The table of the objects that Ruby holds, and one thread's supply of unused numbers. Zero stands for null. */
final class Handles {
    private static final int SHIFT = 14;
    private static final int MASK = (1 << SHIFT) - 1;
    private static final int BATCH = 256;
    private static final long MAX_HEAP = Runtime.getRuntime().maxMemory();
    /** Chunks never move, so threads need no lock to use them. */
    private static final Object[][] CHUNKS = new Object[1 << 15][];

    private static int[] pool = new int[BATCH];
    private static int pooled;
    private static int fresh = 1;
    /** Cleared by each of Java's collections. */
    private static WeakReference<Object> canary = new WeakReference<>(new Object());

    private static long leastUsed;
    private static long usedAtRequest;
    /** Set aside once the heap begins to fill. */
    private static volatile byte[] reserve;

    static {
        CHUNKS[0] = new Object[MASK + 1];
    }

    private final Wire wire;
    private final int[] supply = new int[BATCH];
    private int supplied;
    private int interval = 2;
    private int countdown;
    private long lastSeen;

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

    /** Asks for a Ruby collection when this heap fills, since small proxies may be all that keeps large objects. */
    void watchHeap() {
        if (--countdown <= 0 || canary.refersTo(null)) {
            lookAtHeap();
        }
        if (DirectMemory.hasChanged()) {
            wire.setWord(PRESSURE_WORD, Math.max(wire.word(PRESSURE_WORD), DirectMemory.pressure()));
        }
    }

    /** Looks more often the faster the heap grows. */
    private void lookAtHeap() {
        long used = used();
        interval = canary.refersTo(null) || used - lastSeen > MAX_HEAP / 64 ? 2 : Math.min(2 * interval, 256);
        countdown = interval;
        lastSeen = used;
        wire.setWord(PRESSURE_WORD, Math.max(wire.word(PRESSURE_WORD), pressure(used)));
    }

    private static long used() {
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    private static synchronized int pressure(long used) {
        boolean hasCollected = canary.refersTo(null);
        // A canary that was promoted alive would miss all further young collections.
        renewCanary(used);
        if (!hasCollected && used - usedAtRequest < (MAX_HEAP - usedAtRequest) / 4) {
            return 0;
        }
        usedAtRequest = used;
        long allowance = Math.min((MAX_HEAP - leastUsed) / 4, Math.max(leastUsed, 64 << 20));
        // Only after a collection does the figure tell what is alive, unless there is little room left to wait for one.
        boolean isHigh = used > leastUsed + allowance && (hasCollected || used > MAX_HEAP / 2);
        leastUsed = isHigh ? used : Math.min(leastUsed, used);
        return isHigh ? MAJOR : MINOR;
    }

    static synchronized void noteFullCollection() {
        leastUsed = usedAtRequest = used();
        renewCanary(leastUsed);
    }

    private static void renewCanary(long used) {
        try {
            canary = new WeakReference<>(new Object());
            if (reserve == null && used > MAX_HEAP / 4 && used < MAX_HEAP / 4 * 3) {
                reserve = new byte[(int) Math.min(Math.max(MAX_HEAP / 1024, 1 << 20), 32 << 20)];
            }
        } catch (OutOfMemoryError full) {
            // The program's own next allocation will say so.
        }
    }

    /** Makes room to report that there is none. */
    static void noteOutOfMemory(Wire wire) {
        reserve = null;
        wire.setWord(PRESSURE_WORD, MAJOR);
    }

    private static synchronized int refill(int[] supply) {
        int count = Math.min(pooled, BATCH);
        if (count > 0) {
            pooled -= count;
            System.arraycopy(pool, pooled, supply, 0, count);
            return count;
        }
        int last = fresh + BATCH - 1;
        if (pool.length <= last) {
            pool = new int[2 * last];
        }
        if (CHUNKS[last >> SHIFT] == null) {
            CHUNKS[last >> SHIFT] = new Object[MASK + 1];
        }
        for (int index = 0; index < BATCH; index++) {
            supply[index] = last - index;
        }
        fresh += BATCH;
        return BATCH;
    }

    /** Reads a count, then handles, two in each word. It must work when the heap is full, so it allocates nothing. */
    static synchronized void release(Wire wire) {
        for (int count = wire.readInt(); count > 0; count -= 2) {
            long pair = wire.readLong();
            release((int) pair);
            if (count > 1) {
                release((int) (pair >> 32));
            }
        }
    }

    private static void release(int handle) {
        set(handle, null);
        pool[pooled++] = handle;
    }

    void close() {
        synchronized (Handles.class) {
            while (supplied > 0) {
                release(supply[--supplied]);
            }
        }
    }
}
