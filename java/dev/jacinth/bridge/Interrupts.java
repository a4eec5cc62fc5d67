package dev.jacinth.bridge;

/**
 * Ends a Java wait when Ruby sends the waiting thread an exception. A thread that runs, or does I/O, is left alone: an
 * interrupt would close its NIO channels. Attempts are numbered, so that none lands after its thread has settled it.
 */
public final class Interrupts {
    private Interrupts() {}

    /** Interrupts the thread that serves the context at {@code vm}, if it is waiting. */
    public static void nudge(long vm, long attempt) {
        Channel channel = find(vm);
        if (channel == null) {
            return;
        }
        synchronized (channel) {
            Relay relay = channel.relay;
            Thread thread = relay == null ? channel.thread : relay;
            Thread.State state = thread.getState();
            if (channel.settled < attempt
                    && (state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING)
                    && (relay == null || relay.isWorking())) {
                channel.isNudged = true;
                thread.interrupt();
            }
        }
    }

    /** Within a call of the embedding API, an interrupt cancels that call instead. */
    public static boolean endsSleep() {
        Channel channel = Channel.current();
        return channel.hostCalls == 0 && isInterrupted(channel);
    }

    /** Whether a channel's thread is interrupted, other than on Ruby's behalf. */
    static boolean isInterrupted(Channel channel) {
        synchronized (channel) {
            return channel.thread.isInterrupted() && !channel.isNudged;
        }
    }

    /** The thread that serves the context at {@code vm}, or null. */
    public static Thread thread(long vm) {
        Channel channel = find(vm);
        return channel == null ? null : channel.thread;
    }

    private static Channel find(long vm) {
        synchronized (Channel.ATTACHED) {
            for (Channel channel : Channel.ATTACHED) {
                if (channel.vm == vm) {
                    return channel;
                }
            }
        }
        return Guests.find(vm);
    }

    /** Clears an interrupt that was made on Ruby's behalf. */
    public static void settle(long attempt) {
        Channel channel = Channel.current();
        synchronized (channel) {
            channel.settled = attempt;
            if (channel.isNudged) {
                channel.isNudged = false;
                Thread.interrupted();
            }
        }
    }
}
