package dev.jacinth.bridge;

import java.lang.ref.WeakReference;
import java.util.Arrays;

/**
 * The Ruby objects that Java may hold, by Ruby's numbers. Ruby keeps each until it is reported dead here. Every mention
 * by Ruby has a later stamp, so that Ruby can tell a report that crossed with one.
 */
final class Peers {
    private static final class Peer extends WeakReference<RubyObject> {
        long stamp;

        Peer(RubyObject ruby) {
            super(ruby);
        }
    }

    private static Peer[] table = new Peer[256];

    private Peers() {}

    static synchronized RubyObject find(Wire wire, int number, long stamp) {
        if (number >= table.length) {
            table = Arrays.copyOf(table, 2 * number);
        }
        RubyObject ruby = existing(number);
        if (ruby == null) {
            table[number] = new Peer(ruby = new RubyObject(number));
            wire.handles.watchHeap();
        }
        table[number].stamp = Math.max(table[number].stamp, stamp);
        return ruby;
    }

    static synchronized RubyObject existing(int number) {
        return number < table.length && table[number] != null ? table[number].get() : null;
    }

    /** Writes the number and stamp of each that has died. */
    static synchronized void report(Wire wire) {
        for (int number = 0; number < table.length; number++) {
            if (table[number] != null && table[number].refersTo(null)) {
                wire.writeWord(number);
                wire.writeWord(table[number].stamp);
                table[number] = null;
            }
        }
    }
}
