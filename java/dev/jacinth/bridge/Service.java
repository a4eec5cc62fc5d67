package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

/** The messages by which Ruby learns about classes, links members and manages the two heaps. */
final class Service extends Stub {
    private final int message;

    private Service(int message) {
        this.message = message;
    }

    static Stub[] all() {
        Stub[] all = new Stub[FIRST_TARGET];
        for (int message = 0; message < all.length; message++) {
            all[message] = new Service(message);
        }
        return all;
    }

    @Override
    long call(Channel channel) throws Throwable {
        if (message == RELAY) {
            return Relay.forward(channel);
        }
        if (message == RUN_JOB) {
            VirtualThreads.runJob(channel.vm);
            return Channel.JOB_DONE;
        }
        if (message == RESIZE) {
            channel.resize(channel.word(LENGTH_WORD));
            return DONE;
        }
        channel.rewind();
        answer(channel);
        channel.end();
        return DONE;
    }

    /** Anything that loads a class may call Ruby, so each case reads, then works, then writes. */
    private void answer(Channel channel) throws Throwable {
        switch (message) {
            case TIDY -> {
                boolean reportsPeers = channel.readInt() != 0;
                Handles.release(channel);
                channel.begin();
                if (reportsPeers) {
                    Peers.report(channel);
                }
            }
            case FIND -> answerWord(channel, Type.number(Type.find((String) channel.read())));
            case DESCRIBE -> readTypeAndBegin(channel).describe(channel);
            case FUNCTION -> readTypeAndBegin(channel).describeFunction(channel);
            case MEMBERS -> result(Members.list(readClass(channel)), channel);
            case SIGNATURES ->
                Members.writeSignatures(channel, readClass(channel), channel.readInt(), (String) channel.read());
            case LINK ->
                answerWord(channel, Target.link(channel.readInt(), channel.readInt(), (String) channel.read()));
            case CONVERT -> result(channel.read(), channel);
            case WRAP -> {
                Object object = channel.read();
                channel.begin();
                if (object == null || object instanceof RubyObject) {
                    channel.write(object);
                } else {
                    channel.writeProxy(object, Type.of(object.getClass()));
                }
            }
            case OVERRIDABLE -> new StandInWriter(channel).writeOverridable(channel);
            case GENERATE -> answerWord(channel, new StandInWriter(channel).generate(channel));
            case EXPECT_OVERRIDES -> {
                Overrides.expect(channel);
                channel.begin();
            }
            case NAME -> result(Sender.name(channel.readInt()), channel);
            case IDENTIFY -> answerWord(channel, Cycles.identify(channel.readInt(), channel.readInt() != 0));
            case COLLECT -> Cycles.collect(channel, channel.readInt(), (int[]) channel.read());
            case SETTING -> result(Embedder.setting(channel.read()), channel);
            case WATCH -> result(Embedder.watch(channel.read()), channel);
            case SHUT_DOWN -> shutDown(channel.readInt() != 0);
            default -> throw new IllegalArgumentException("not a service");
        }
    }

    private static Class<?> readClass(Channel channel) {
        return Type.numbered(channel.readInt()).java;
    }

    private static Type readTypeAndBegin(Channel channel) {
        Type type = Type.numbered(channel.readInt());
        channel.begin();
        return type;
    }

    private static void answerWord(Channel channel, long word) {
        channel.begin();
        channel.writeWord(word);
    }

    private static void shutDown(boolean waits) throws InterruptedException {
        for (Thread thread; waits && (thread = liveThread()) != null; ) {
            thread.join();
        }
        Channel.runShutdownHooks();
    }

    /** A thread that keeps the JVM running, and that Ruby did not start. */
    private static Thread liveThread() {
        ThreadGroup group = Thread.currentThread().getThreadGroup();
        while (group.getParent() != null) {
            group = group.getParent();
        }
        Thread[] threads = new Thread[2 * group.activeCount() + 16];
        for (int index = group.enumerate(threads) - 1; index >= 0; index--) {
            if (!threads[index].isDaemon() && !isAttached(threads[index])) {
                return threads[index];
            }
        }
        return null;
    }

    private static boolean isAttached(Thread thread) {
        synchronized (Channel.ATTACHED) {
            for (Channel channel : Channel.ATTACHED) {
                if (channel.thread == thread) {
                    return true;
                }
            }
        }
        return false;
    }
}
