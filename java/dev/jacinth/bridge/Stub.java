package dev.jacinth.bridge;

import static dev.jacinth.bridge.Protocol.*;

import java.util.Arrays;

/** What Java does on one message. Each number has one, which may be replaced by a faster one at any time. */
abstract class Stub {
    /** Read without a lock: Ruby sends a number only after the reply that gave it. */
    static Stub[] table = Service.all();

    private static int count = FIRST_TARGET;

    /** Gives the reply. */
    abstract long call(Channel channel) throws Throwable;

    static synchronized int add(Stub stub) {
        if (count == table.length) {
            table = Arrays.copyOf(table, 4 * count);
        }
        table[count] = stub;
        return count++;
    }

    static synchronized void replace(int number, Stub stub) {
        table[number] = stub;
    }

    static long result(long value, Channel channel) {
        channel.setWord(0, value);
        return DONE;
    }

    static long result(double value, Channel channel) {
        return result(Double.doubleToRawLongBits(value), channel);
    }

    static long result(Object value, Channel channel) {
        channel.begin();
        channel.write(value);
        return DONE;
    }

    static long created(Object value, Channel channel) {
        channel.begin();
        channel.writeUnconverted(value);
        return DONE;
    }
}
