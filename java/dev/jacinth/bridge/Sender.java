package dev.jacinth.bridge;

import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Calls Ruby methods by name. A name crosses as a number, which Ruby asks about once.
 *
 * <p>The embedding API, which cannot name this loader's classes, uses an instance as a function of the result's type,
 * the name, the receiver and the arguments.
 */
public final class Sender implements Function<Object[], Object>, Predicate<Thread> {
    private static final ConcurrentHashMap<String, Integer> NUMBERS = new ConcurrentHashMap<>();
    private static String[] names = new String[32];

    Sender() {}

    static synchronized String name(int number) {
        return names[number];
    }

    private static synchronized int register(String name) {
        int number = NUMBERS.getOrDefault(name, NUMBERS.size());
        if (number == names.length) {
            names = Arrays.copyOf(names, 2 * number);
        }
        names[number] = name;
        NUMBERS.put(name, number);
        return number;
    }

    /** Completes a callback whose receiver has been written, with the arguments from {@code first} on. */
    static <T> T send(Channel channel, Class<T> result, String name, Object[] arguments, int first) {
        for (int index = first; index < arguments.length; index++) {
            channel.write(arguments[index]);
        }
        Integer known = NUMBERS.get(name);
        long number = known != null ? known : register(name);
        channel.await(number << 32 | (long) Type.of(result).number << 8 | Protocol.SEND);
        Reference.reachabilityFence(arguments);
        return result.cast(channel.value(0));
    }

    @Override
    public Object apply(Object[] call) {
        Channel channel = Channel.enter();
        Thread thread = Thread.currentThread();
        ClassLoader former = thread.getContextClassLoader();
        thread.setContextClassLoader(Channel.LOADER);
        channel.hostCalls++;
        try {
            return send(channel, (Class<?>) call[0], (String) call[1], call, 2);
        } finally {
            channel.hostCalls--;
            thread.setContextClassLoader(former);
        }
    }

    /** Whether a thread is interrupted, other than on Ruby's own behalf. */
    @Override
    public boolean test(Thread thread) {
        Channel channel = Guests.find(thread);
        return channel == null ? thread.isInterrupted() : Interrupts.isInterrupted(channel);
    }

    /** Has every further call of this runtime throw an IllegalStateException. */
    public static void refuseCalls(String reason) {
        Channel.refusal = reason;
    }
}
