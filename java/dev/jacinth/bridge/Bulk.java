package dev.jacinth.bridge;

/** An array whose contents go to Ruby in one reply: as an Array, or as a binary String. Null marks an end. */
final class Bulk {
    final Object array;
    final boolean isBinary;

    Bulk(Object array, boolean isBinary) {
        this.array = array;
        this.isBinary = isBinary;
    }
}
