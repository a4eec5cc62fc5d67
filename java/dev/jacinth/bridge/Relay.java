package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.lang.ref.WeakReference;
import java.util.concurrent.locks.LockSupport;

/**
 * The Java thread of a fiber. A thread's Java frames unwind in order and fibers do not, so each fiber that uses Java
 * has its calls run here, while its Ruby thread waits.
 */
final class Relay extends Thread {
    private static final long EMPTY = -2;
    private static final long ABANDONED = -3;
    private static final int SPINS = Runtime.getRuntime().availableProcessors() > 1 ? 2000 : 0;

    private final Channel channel;
    private volatile long message = EMPTY;
    private volatile long reply = EMPTY;

    private Relay(Channel channel) {
        super(null, null, "ruby-fiber", 4 << 20);
        this.channel = channel;
        setDaemon(true);
    }

    /** Passes the message in the words to the thread that they name, and gives its reply. */
    static long forward(Channel channel) {
        int number = (int) channel.word(RELAY_WORD);
        while (channel.relays.size() <= number) {
            channel.relays.add(null);
        }
        long relayed = channel.word(RELAYED_WORD);
        Relay relay = channel.relays.get(number);
        if (relayed == RELAY) {
            channel.relays.set(number, null);
            if (relay != null) {
                relay.abandon();
            }
            return DONE;
        }
        if (relay == null) {
            relay = new Relay(channel);
            relay.start();
            channel.relays.set(number, relay);
        }
        channel.relay = relay;
        long answer = relay.exchange(relayed);
        channel.relay = null;
        return answer;
    }

    private long exchange(long sent) {
        reply = EMPTY;
        message = sent;
        LockSupport.unpark(this);
        boolean interrupted = false;
        for (int spins = 0; reply == EMPTY; spins++) {
            interrupted |= pause(spins);
        }
        restore(interrupted);
        return reply;
    }

    /** Says whether it had to clear an interrupt in order to wait. */
    private static boolean pause(int spins) {
        if (spins < SPINS) {
            onSpinWait();
            return false;
        }
        LockSupport.park();
        return interrupted();
    }

    private static void restore(boolean interrupted) {
        if (interrupted) {
            currentThread().interrupt();
        }
    }

    boolean isWorking() {
        return message >= 0;
    }

    /** Unwinds the thread's Java frames, and ends it. */
    void abandon() {
        message = ABANDONED;
        LockSupport.unpark(this);
    }

    @Override
    public void run() {
        Channel.CURRENT.set(new WeakReference<>(channel));
        try {
            serve(EMPTY);
        } catch (RubyJump abandoned) {
            // The fiber is gone.
        }
    }

    long serve(long answer) {
        while (true) {
            if (answer != EMPTY && message != ABANDONED) {
                message = EMPTY;
                reply = answer;
                LockSupport.unpark(channel.thread);
            }
            boolean interrupted = false;
            for (int spins = 0; message == EMPTY; spins++) {
                interrupted |= pause(spins);
            }
            restore(interrupted);
            long received = message;
            if (received == ABANDONED) {
                // The channel belongs to other fibers now, so any further call of Ruby comes as a guest's.
                Channel.CURRENT.remove();
                throw new RubyJump(null);
            }
            if (received <= THROW) {
                return received;
            }
            try {
                answer = Stub.table[(int) received].call(channel);
            } catch (Throwable thrown) {
                answer = message == ABANDONED ? EMPTY : channel.threw(thrown);
            }
        }
    }
}
