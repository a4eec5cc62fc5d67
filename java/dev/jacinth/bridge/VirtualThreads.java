package dev.jacinth.bridge;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Ruby runs under a native frame, which pins a virtual thread to its carrier. So whatever Ruby waits for there, it
 * waits for on a platform thread, while the virtual one parks.
 */
final class VirtualThreads {
    private static final ExecutorService WAITERS =
            new ThreadPoolExecutor(0, Integer.MAX_VALUE, 2, TimeUnit.SECONDS, new SynchronousQueue<>(), work -> {
                Thread thread = new Thread(null, work, "ruby-wait", 0, false);
                thread.setDaemon(true);
                return thread;
            });

    private VirtualThreads() {}

    static void runJob(long vm) {
        try {
            CompletableFuture.runAsync(() -> Channel.runJob(vm), WAITERS).join();
        } catch (OutOfMemoryError noThread) {
            Channel.runJob(vm);
        }
    }
}
