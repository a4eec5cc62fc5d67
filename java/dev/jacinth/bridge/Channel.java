package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.lang.ref.WeakReference;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;

/**
 * One Ruby thread as Java sees it, and the loop that serves it.
 *
 * <p>Ruby runs inside {@link #resume}, on a stack of its own, and calls Java by making that method return a message.
 * Java calls Ruby by running the same loop again, until the message is that the callback has ended.
 */
public final class Channel extends Wire {
    static final Loader LOADER = (Loader) Channel.class.getClassLoader();
    /** Weak, or a host's pooled threads would keep a closed runtime's classes for ever. */
    static final ThreadLocal<WeakReference<Channel>> CURRENT = new ThreadLocal<>();

    /** Resolved now, since that takes memory. */
    private static final Class<?> OUT_OF_MEMORY = OutOfMemoryError.class;

    static final long JOB_DONE = -1;

    /** The threads that Ruby started. Nobody waits for them at the end. */
    static final ArrayList<Channel> ATTACHED = new ArrayList<>();

    static long runtime;
    /** That of the latest thread to call Ruby. It is read without a lock, and only trusted by its own thread. */
    private static Channel latest;

    /** Why the runtime takes no more calls, or null. */
    static volatile String refusal;

    final Thread thread = Thread.currentThread();
    /** The thread that works for the running fiber; null for a root fiber. */
    Relay relay;

    final ArrayList<Relay> relays = new ArrayList<>();
    /** Set when the thread was interrupted on Ruby's behalf. */
    boolean isNudged;

    /** The calls of the embedding API that are under way. */
    int hostCalls;

    long settled;
    /** What a callback last threw. When it comes back, Ruby need not make another proxy and another backtrace. */
    private Throwable outbound;

    Channel(long vm) {
        super(vm);
    }

    /** Continues Ruby with a reply, and gives its next message. */
    static native long resume(long vm, long reply);

    static native ByteBuffer words(long vm);

    /** Gives null when there is no memory. */
    static native ByteBuffer resize(long vm, int capacity);

    /** The bytes left on this thread's stack. */
    static native long headroom();

    /** Lets reflection use a member, whatever its module. */
    static native void open(AccessibleObject member);

    /** Whether it has annotations that reflection would see. Parsing them takes 20 ms at first. */
    static native boolean isAnnotated(Method method);

    static native void runShutdownHooks();

    /** Makes a Ruby thread for a Java thread that calls in; gives zero when there is no memory. */
    static native long admit(long runtime, boolean isVirtual);

    /** Does what Ruby has asked to be done on its behalf. */
    static native void runJob(long vm);

    static native long context(long host);

    static native void dismiss(long host);

    /** Called through JNI on a thread that Ruby started; returns when that thread has ended. */
    static void attach(long runtimeAddress, long vm) {
        runtime = runtimeAddress;
        Channel channel = new Channel(vm);
        channel.thread.setContextClassLoader(LOADER);
        CURRENT.set(new WeakReference<>(channel));
        synchronized (ATTACHED) {
            ATTACHED.add(channel);
        }
        channel.serve(JOB_DONE);
        synchronized (ATTACHED) {
            ATTACHED.remove(channel);
        }
        channel.close();
    }

    static Channel current() {
        WeakReference<Channel> known = CURRENT.get();
        return known == null ? null : known.get();
    }

    /** Called through JNI when an embedded runtime has ended: refuses further calls, and gives up its guests' hosts. */
    static long[] retire() {
        refusal = "this Ruby runtime is closed";
        return Guests.giveUp();
    }

    void close() {
        handles.close();
        abandonRelays();
    }

    void abandonRelays() {
        for (Relay each : relays) {
            if (each != null) {
                each.abandon();
            }
        }
    }

    private long serve(long reply) {
        long context = vm;
        long message;
        while ((message = resume(context, reply)) > THROW) {
            try {
                reply = Stub.table[(int) message].call(this);
            } catch (Throwable thrown) {
                reply = threw(thrown);
            }
        }
        return message;
    }

    /** Reports a throwable to Ruby; as null if even that fails, for want of memory. */
    long threw(Throwable thrown) {
        try {
            if (OUT_OF_MEMORY.isInstance(thrown)) {
                Handles.noteOutOfMemory(this);
            } else if (thrown instanceof RubyException || thrown instanceof RubyJump) {
                lastRubyException = thrown;
            }
            begin();
            if (thrown == outbound) {
                outbound = null;
                writeWord(RETHROWN);
            } else {
                write(thrown);
            }
        } catch (Throwable error) {
            begin();
            write(null);
        }
        return THROWN;
    }

    /** Starts a call of {@code ruby}. The caller writes the arguments, then uses {@link #call}. */
    public static Channel callback(RubyObject ruby, Object standIn) {
        Channel channel = enter();
        channel.writePeer(ruby, standIn);
        return channel;
    }

    /** Starts a call of Ruby. The caller writes the receiver first. */
    static Channel enter() {
        if (refusal != null) {
            throw new IllegalStateException(refusal);
        }
        Channel channel = latest;
        if (channel == null || channel.thread != Thread.currentThread()) {
            channel = current();
            latest = channel = channel == null ? Guests.admit() : channel;
        }
        // Ruby sees for itself how much stack its own thread has left.
        if (channel.relay != null && headroom() < HEADROOM) {
            throw new StackOverflowError();
        }
        channel.begin();
        return channel;
    }

    /** Has Ruby run its version of a member. The result is then in the first word. */
    public void call(int member) {
        await((long) member << 8 | CALLBACK);
    }

    void await(long reply) {
        end();
        if ((relay == null ? serve(reply) : relay.serve(reply)) == THROW) {
            Channel.<RuntimeException>rethrow(
                    word(0) == NO_HEADROOM ? new StackOverflowError() : (outbound = (Throwable) value(0)));
        }
    }

    /** Throws a checked exception where none is declared, as Ruby code may. */
    @SuppressWarnings("unchecked")
    private static <T extends Throwable> void rethrow(Throwable thrown) throws T {
        throw (T) thrown;
    }
}
