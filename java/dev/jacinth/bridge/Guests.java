package dev.jacinth.bridge;

import java.lang.ref.WeakReference;
import java.util.ArrayList;

/** Java threads that have called Ruby. Each keeps its Ruby thread for as long as it lives. */
final class Guests {
    private record Guest(Channel channel, long host) {}

    private static final ArrayList<Guest> ALL = new ArrayList<>();
    private static int nextReview = 1;

    private Guests() {}

    static Channel admit() {
        for (Guest guest : departed()) {
            guest.channel.close();
            Channel.dismiss(guest.host);
        }
        long host = Channel.admit(
                Channel.runtime, Thread.currentThread().getClass().getName().equals("java.lang.VirtualThread"));
        if (host == 0) {
            throw new OutOfMemoryError("no room for another Ruby thread");
        }
        Channel channel = new Channel(Channel.context(host));
        Channel.CURRENT.set(new WeakReference<>(channel));
        synchronized (ALL) {
            ALL.add(new Guest(channel, host));
        }
        return channel;
    }

    static long[] giveUp() {
        synchronized (ALL) {
            nextReview = Integer.MAX_VALUE;
            long[] hosts = new long[ALL.size()];
            for (int index = 0; index < hosts.length; index++) {
                ALL.get(index).channel.abandonRelays();
                hosts[index] = ALL.get(index).host;
            }
            return hosts;
        }
    }

    static Channel find(long vm) {
        synchronized (ALL) {
            for (Guest guest : ALL) {
                if (guest.channel.vm == vm) {
                    return guest.channel;
                }
            }
        }
        return null;
    }

    static Channel find(Thread thread) {
        synchronized (ALL) {
            for (Guest guest : ALL) {
                if (guest.channel.thread == thread) {
                    return guest.channel;
                }
            }
        }
        return null;
    }

    private static ArrayList<Guest> departed() {
        ArrayList<Guest> gone = new ArrayList<>();
        synchronized (ALL) {
            if (ALL.size() >= nextReview) {
                for (int index = ALL.size() - 1; index >= 0; index--) {
                    if (!ALL.get(index).channel.thread.isAlive()) {
                        gone.add(ALL.get(index));
                        ALL.set(index, ALL.get(ALL.size() - 1));
                        ALL.remove(ALL.size() - 1);
                    }
                }
                nextReview = ALL.size() * 5 / 4 + 1;
            }
        }
        return gone;
    }
}
