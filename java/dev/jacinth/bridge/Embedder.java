package dev.jacinth.bridge;

import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * {@code dev.jacinth.Session} as the Ruby half of an embedded runtime reaches it. These are services, not linked
 * methods, so that a new runtime has nothing to reflect on and no stub to generate before its first result.
 */
@SuppressWarnings("unchecked")
final class Embedder {
    /** The runtime's main thread is the first to use this class. */
    private static final Thread SESSION = Thread.currentThread();

    private static boolean isAnnounced;

    private Embedder() {}

    /** Gives null for one that was not made. */
    static Object setting(Object name) {
        return ((Function<Object, Object>) SESSION).apply(name);
    }

    /** Lets Java call {@code host}, and waits for a Ruby thread to cancel. Gives null at the end. */
    static Object watch(Object host) {
        if (!isAnnounced) {
            isAnnounced = true;
            ((BiConsumer<Sender, Object>) SESSION).accept(new Sender(), host);
        }
        return ((Supplier<Object>) SESSION).get();
    }
}
