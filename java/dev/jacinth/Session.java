package dev.jacinth;

import java.lang.ref.Cleaner;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The main thread of one runtime, and the way into it.
 *
 * <p>The Ruby half, {@code embed/ruby/host.rb}, finds this object as its current thread. It takes its settings and
 * then its orders from {@link #get}, and hands {@link #accept} the function that carries out requests on any thread.
 */
final class Session extends Thread implements Supplier<Object>, Consumer<Function<Object[], Object>> {
    private static final long STACK = 8 << 20;
    private static final int MAX_BACKLOG = 16;
    private static final Cleaner CLEANER = Cleaner.create();
    private static final AtomicLong BACKLOG = new AtomicLong();
    /** Any other order is the number of a request to cancel. */
    private static final Object CLOSE = "close";

    private final BlockingQueue<Object> orders = new LinkedBlockingQueue<>();
    private final CompletableFuture<Void> started = new CompletableFuture<>();
    private final ReentrantReadWriteLock inUse = new ReentrantReadWriteLock();
    private final AtomicLong requests = new AtomicLong();
    private ClassLoader loader;
    private volatile Function<Object[], Object> server;

    static final class Closed extends IllegalStateException {
        private static final long serialVersionUID = 1;

        Closed() {
            super("this Ruby runtime is closed");
        }
    }

    private Session(ClassLoader loader) {
        super(null, null, "jacinth-main", STACK, false);
        this.loader = loader;
    }

    static Session open(ClassLoader loader, Map<String, Object> settings) {
        NativeLibrary.load();
        Session session = new Session(loader);
        session.orders.add(settings);
        session.setDaemon(true);
        session.start();
        try {
            session.started.join();
        } catch (CompletionException failure) {
            throw new IllegalStateException("Ruby did not start", failure.getCause());
        }
        return session;
    }

    /** Runs the runtime until it is closed. Gives what is left to free, or zero if it did not start. */
    private static native long serve(ClassLoader parent);

    private static native void free(long retired);

    /** Stand-ins may outlive the close, so memory is freed with their classes. As for direct buffers, a backlog forces that. */
    private static void freeWith(ClassLoader classes, long retired) {
        CLEANER.register(classes, () -> {
            free(retired);
            BACKLOG.decrementAndGet();
        });
        if (BACKLOG.incrementAndGet() % MAX_BACKLOG == 0) {
            System.gc();
        }
    }

    @Override
    public void run() {
        try {
            ClassLoader classes = new ClassLoader(loader) {};
            long retired = serve(classes);
            if (retired != 0) {
                freeWith(classes, retired);
            }
            started.completeExceptionally(new IllegalStateException("the reason is on standard error"));
        } catch (RuntimeException | Error failure) {
            started.completeExceptionally(failure);
        } finally {
            loader = null;
            setContextClassLoader(null);
        }
    }

    @Override
    public Object get() {
        try {
            return orders.take();
        } catch (InterruptedException interruption) {
            return null;
        }
    }

    @Override
    public void accept(Function<Object[], Object> ready) {
        server = ready;
        started.complete(null);
    }

    /** Has the Ruby half carry out an operation. Interrupting this thread cancels it. */
    Object request(String operation, Object... operands) {
        Object[] request = new Object[operands.length + 2];
        request[0] = requests.incrementAndGet();
        request[1] = operation;
        System.arraycopy(operands, 0, request, 2, operands.length);
        inUse.readLock().lock();
        try {
            Function<Object[], Object> open = server;
            if (open == null) {
                throw new Closed();
            }
            try {
                return new Cancellation(() -> orders.add(request[0])).during(open, request);
            } catch (Exception thrown) {
                throw RubyError.of(thrown, (Object[]) open.apply(new Object[] {0L, "describe", thrown}));
            }
        } finally {
            inUse.readLock().unlock();
        }
    }

    /** Waits for the requests under way, and then for the runtime to end. */
    void close() {
        if (inUse.getReadHoldCount() > 0 || currentThread() == this) {
            throw new IllegalStateException("a Ruby runtime cannot be closed from inside itself");
        }
        inUse.writeLock().lock();
        server = null;
        inUse.writeLock().unlock();
        orders.add(CLOSE);
        try {
            join();
        } catch (InterruptedException interruption) {
            currentThread().interrupt();
        }
    }
}
