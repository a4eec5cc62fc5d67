package dev.jacinth;

import java.lang.invoke.MethodType;
import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The main thread of one runtime, and the way into it.
 *
 * <p>The Ruby half, {@code embed/ruby/host.rb}, reaches this object through {@code Embedder}. It takes its settings from
 * {@link #apply}, and hands {@link #accept} a function that calls any Ruby method and an object that does all else. From
 * then on {@code get} watches the calls under way, and gives each Ruby thread to cancel, or null at the end.
 */
final class Session extends Thread
        implements Function<Object, Object>, Supplier<Object>, BiConsumer<Function<Object[], Object>, Object> {
    private static final long STACK = 8 << 20;
    private static final int MAX_BACKLOG = 16;
    private static final long TICK = 10_000_000;
    private static final Cleaner CLEANER = Cleaner.create();
    private static final AtomicLong BACKLOG = new AtomicLong();

    private final CompletableFuture<Void> started = new CompletableFuture<>();
    private final Queue<Caller> callers = new ConcurrentLinkedQueue<>();
    /** Weak, or a host's pooled threads would keep this class loader. */
    private final ThreadLocal<WeakReference<Caller>> current = new ThreadLocal<>();

    private final long timeout;
    private ClassLoader loader;
    private Map<String, Object> settings;
    private Function<Object[], Object> sender;
    private Object host;
    private Caller cancelling;
    private volatile boolean isWatching;
    private volatile boolean isClosed;

    /** Says that the runtime takes no more calls. */
    static final class Closed extends IllegalStateException {
        private static final long serialVersionUID = 1;

        Closed(String reason, Throwable cause) {
            super(reason, cause);
        }
    }

    private Session(ClassLoader loader, Map<String, Object> settings, long timeout) {
        super(null, null, "jacinth-main", STACK, false);
        this.loader = loader;
        this.settings = settings;
        this.timeout = timeout;
    }

    /** {@code timeout} is in nanoseconds. */
    static Session open(ClassLoader loader, Map<String, Object> settings, long timeout) {
        NativeLibrary.load();
        Session session = new Session(loader, settings, timeout);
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
            isClosed = true;
            loader = null;
            settings = null;
            sender = null;
            host = null;
            callers.clear();
            setContextClassLoader(null);
        }
    }

    @Override
    public void accept(Function<Object[], Object> ready, Object rubyHalf) {
        sender = ready;
        host = rubyHalf;
        started.complete(null);
    }

    /** A name with a question mark asks only whether the setting was made. */
    @Override
    public Object apply(Object name) {
        String text = (String) name;
        if (text.equals("changes")) {
            return caller().changes;
        }
        return text.endsWith("?") ? settings.containsKey(text.substring(0, text.length() - 1)) : settings.get(text);
    }

    @Override
    public Object get() {
        if (cancelling != null) {
            cancelling.noteCancelled();
        }
        cancelling = watch();
        return cancelling == null ? null : cancelling.peer;
    }

    /** Polls only while there are calls. No hook would do: each use of a channel replaces the thread's. */
    @SuppressWarnings("unchecked")
    private Caller watch() {
        while (true) {
            boolean wasClosed = isClosed;
            boolean isAnyBusy = false;
            for (var all = callers.iterator(); all.hasNext(); ) {
                Caller caller = all.next();
                if (caller.claimIfDue(System.nanoTime(), timeout, (Predicate<Thread>) sender)) {
                    return caller;
                }
                isAnyBusy |= caller.isBusy();
                if (!caller.thread.isAlive()) {
                    all.remove();
                }
            }
            if (wasClosed && !isAnyBusy) {
                return null;
            }
            interrupted();
            if (!isAnyBusy && !isWatching) {
                LockSupport.park(this);
            } else {
                // A call that begins from here on sets the flag again; one that began before is seen by the next round.
                isWatching = isAnyBusy;
                LockSupport.parkNanos(this, TICK);
            }
        }
    }

    Caller caller() {
        WeakReference<Caller> known = current.get();
        Caller caller = known == null ? null : known.get();
        if (caller == null) {
            caller = new Caller();
            callers.add(caller);
            current.set(new WeakReference<>(caller));
        }
        return caller;
    }

    /** Has the Ruby half carry out an operation. */
    <T> T request(Class<T> type, String operation, Object... operands) {
        return send(type, host, operation, operands);
    }

    /** Calls a Ruby method. Interrupting this thread cancels it, as does the timeout. */
    @SuppressWarnings("unchecked")
    <T> T send(Class<T> type, Object receiver, String name, Object... arguments) {
        Object[] call = new Object[arguments.length + 3];
        call[0] = type.isPrimitive() ? MethodType.methodType(type).wrap().returnType() : type;
        call[1] = name;
        call[2] = receiver;
        System.arraycopy(arguments, 0, call, 3, arguments.length);
        Object result = perform(call);
        if (result == null && type.isPrimitive() && type != void.class && type != boolean.class) {
            throw new RubyError("TypeError", "cannot convert nil to " + type, null, -1, null);
        }
        return (T) result;
    }

    private Object perform(Object[] call) {
        Caller caller = caller();
        caller.enter();
        Function<Object[], Object> open = sender;
        Object rubyHalf = host;
        try {
            if (isClosed && caller.isOutermost()) {
                throw new Closed("this Ruby runtime is closed", null);
            }
            if (!isWatching) {
                isWatching = true;
                LockSupport.unpark(this);
            }
            if (caller.peer == null) {
                caller.peer = open.apply(new Object[] {Object.class, "thread", rubyHalf});
            }
            return open.apply(call);
        } catch (Closed closed) {
            throw closed;
        } catch (Exception thrown) {
            throw translate(thrown, call, caller);
        } finally {
            if (caller.leave()) {
                settle(caller, open, rubyHalf);
            }
        }
    }

    private RuntimeException translate(Exception thrown, Object[] call, Caller caller) {
        Object[] facts;
        try {
            facts = (Object[]) sender.apply(new Object[] {Object[].class, "describe", host, thrown, call[2], call[1]});
        } catch (IllegalStateException refusal) {
            return new Closed(refusal.getMessage(), thrown);
        } catch (RuntimeException another) {
            // Such as a cancellation that came just too late for the call itself.
            return another;
        }
        if (facts != null && facts[0].equals("Jacinth::Cancelled") && caller.hasTimedOut) {
            facts[0] = "Timeout::Error";
            facts[1] = "execution expired";
        }
        return RubyError.of(thrown, facts);
    }

    /** Takes a cancellation that the call has outrun. An interrupt stays for the caller to see. */
    private static void settle(Caller caller, Function<Object[], Object> sender, Object host) {
        try {
            sender.apply(new Object[] {Void.class, "settle", host});
        } catch (RuntimeException cancellation) {
            // That is the one.
        }
        if (caller.wasInterrupted) {
            caller.thread.interrupt();
        }
    }

    /** Waits for the calls under way, and then for the runtime to end. */
    void close() {
        if (currentThread() == this || !isClosed && caller().isBusy()) {
            throw new IllegalStateException("a Ruby runtime cannot be closed from inside itself");
        }
        isClosed = true;
        LockSupport.unpark(this);
        try {
            join();
        } catch (InterruptedException interruption) {
            currentThread().interrupt();
        }
    }
}
