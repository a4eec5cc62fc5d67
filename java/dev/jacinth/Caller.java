package dev.jacinth;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/**
 * A thread that uses a runtime, as that runtime's main thread watches it.
 *
 * <p>The two agree through {@link #state}, so that a cancellation reaches the call that it is meant for and no other.
 */
final class Caller {
    private static final long IDLE = 0;
    private static final long CANCELLING = -1;
    private static final long CANCELLED = -2;
    /** How long a cancelled script may take to unwind, before it is cancelled again. */
    private static final long GRACE = 1_000_000_000;

    final Thread thread = Thread.currentThread();
    /** Its Ruby thread, once that is known. */
    volatile Object peer;

    volatile boolean hasTimedOut;
    volatile boolean wasInterrupted;

    /** One of the constants, or the number of the call under way. */
    private final AtomicLong state = new AtomicLong();

    /** Takes the variables that the innermost script has changed. Ruby fetches it only if there are any. */
    BiConsumer<String, Object> changes;

    // The thread's own.
    private long calls;
    private int depth;

    // The watcher's own.
    private long seen;
    private long seenSince;

    void enter() {
        if (depth++ == 0) {
            state.set(++calls);
        }
    }

    /** Says whether a cancellation was sent, which Ruby may not have seen yet. */
    boolean leave() {
        if (--depth > 0 || state.compareAndSet(calls, IDLE)) {
            return false;
        }
        while (!state.compareAndSet(CANCELLED, IDLE)) {
            Thread.yield();
        }
        return true;
    }

    boolean isOutermost() {
        return depth == 1;
    }

    boolean isBusy() {
        return state.get() != IDLE;
    }

    /** Says whether the watcher is to cancel the call, and then to use {@link #noteCancelled}. */
    boolean claimIfDue(long now, long timeout, Predicate<Thread> isInterruptedByHost) {
        long current = state.get();
        if (current != seen) {
            seen = current;
            seenSince = now;
        }
        boolean isInterrupted = current != IDLE && thread.isInterrupted() && isInterruptedByHost.test(thread);
        boolean isDue = current == CANCELLED ? now - seenSince > GRACE : isInterrupted || now - seenSince > timeout;
        if (current == IDLE || !isDue || peer == null || !state.compareAndSet(current, CANCELLING)) {
            return false;
        }
        if (current != CANCELLED) {
            wasInterrupted = isInterrupted;
            hasTimedOut = !isInterrupted;
        }
        seen = CANCELLING;
        return true;
    }

    void noteCancelled() {
        state.set(CANCELLED);
    }
}
