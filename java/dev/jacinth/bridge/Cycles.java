package dev.jacinth.bridge;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.IdentityHashMap;

/**
 * Lets Java's collector judge what only the other heap keeps alive, and knows which proxy has an object's Ruby state.
 */
final class Cycles {
    private static final IdentityHashMap<Object, Integer> IDENTITIES = new IdentityHashMap<>();

    private Cycles() {}

    /**
     * The handle of the proxy that has the state of this handle's object. With {@code claims}, the first one gets it.
     */
    static synchronized int identify(int handle, boolean claims) {
        Integer known =
                claims ? IDENTITIES.putIfAbsent(Handles.get(handle), handle) : IDENTITIES.get(Handles.get(handle));
        return known == null ? handle : known;
    }

    /**
     * Copies a graph of Ruby objects into this heap, holds their handles only through that copy, and collects. Each
     * node is its handle or zero, its number as a peer or -1, the count of its edges, then the edges. Writes the dead
     * handles.
     */
    static synchronized void collect(Wire wire, int count, int[] graph) {
        int[] handles = new int[count];
        boolean[] hasState = new boolean[count];
        ArrayList<WeakReference<Object>> weakened = weaken(graph, handles, hasState);
        System.gc();
        for (int node = 0; node < count; node++) {
            if (handles[node] != 0) {
                Handles.set(handles[node], weakened.get(node).get());
            }
        }
        for (int at = 0; at < graph.length; at += 3 + graph[at + 2]) {
            RubyObject peer = graph[at + 1] < 0 ? null : Peers.existing(graph[at + 1]);
            if (peer != null) {
                peer.reach = null;
            }
        }
        // What may need memory comes after every handle is back.
        wire.begin();
        for (int node = 0; node < count; node++) {
            if (hasState[node] && Handles.get(handles[node]) != null) {
                IDENTITIES.put(Handles.get(handles[node]), handles[node]);
            } else if (hasState[node]) {
                wire.writeWord(handles[node]);
            }
        }
        Handles.noteFullCollection();
    }

    /** Nothing changes until all has been allocated, so running out of memory here does no harm. */
    private static ArrayList<WeakReference<Object>> weaken(int[] graph, int[] handles, boolean[] hasState) {
        Object[][] nodes = new Object[handles.length][];
        ArrayList<WeakReference<Object>> weakened = new ArrayList<>(handles.length);
        for (int node = 0, at = 0; node < nodes.length; node++, at += 3 + graph[at + 2]) {
            handles[node] = graph[at];
            nodes[node] = new Object[1 + graph[at + 2]];
            nodes[node][0] = Handles.get(handles[node]);
            weakened.add(handles[node] == 0 ? null : new WeakReference<>(nodes[node][0]));
        }
        for (int node = 0, at = 0; node < nodes.length; node++, at += 3 + graph[at + 2]) {
            for (int edge = 0; edge < graph[at + 2]; edge++) {
                nodes[node][1 + edge] = nodes[graph[at + 3 + edge]];
            }
            RubyObject peer = graph[at + 1] < 0 ? null : Peers.existing(graph[at + 1]);
            if (peer != null) {
                peer.reach = nodes[node];
            }
            Integer owner = IDENTITIES.get(nodes[node][0]);
            if (owner != null && owner == handles[node]) {
                hasState[node] = IDENTITIES.remove(nodes[node][0]) != null;
            }
            Handles.set(handles[node], null);
        }
        return weakened;
    }
}
