package dev.jacinth.bridge;

import java.nio.ByteBuffer;

/** The elements of arrays: one at a time as members that Ruby can link, and all at once for the wire. */
public final class Elements {
    private Elements() {}

    public static boolean get(boolean[] array, int index) {
        return array[index];
    }

    public static void set(boolean[] array, int index, boolean value) {
        array[index] = value;
    }

    public static byte get(byte[] array, int index) {
        return array[index];
    }

    public static void set(byte[] array, int index, byte value) {
        array[index] = value;
    }

    public static char get(char[] array, int index) {
        return array[index];
    }

    public static void set(char[] array, int index, char value) {
        array[index] = value;
    }

    public static short get(short[] array, int index) {
        return array[index];
    }

    public static void set(short[] array, int index, short value) {
        array[index] = value;
    }

    public static int get(int[] array, int index) {
        return array[index];
    }

    public static void set(int[] array, int index, int value) {
        array[index] = value;
    }

    public static long get(long[] array, int index) {
        return array[index];
    }

    public static void set(long[] array, int index, long value) {
        array[index] = value;
    }

    public static float get(float[] array, int index) {
        return array[index];
    }

    public static void set(float[] array, int index, float value) {
        array[index] = value;
    }

    public static double get(double[] array, int index) {
        return array[index];
    }

    public static void set(double[] array, int index, double value) {
        array[index] = value;
    }

    public static Object get(Object[] array, int index) {
        return array[index];
    }

    public static void set(Object[] array, int index, Object value) {
        array[index] = value;
    }

    static int width(Class<?> primitive) {
        return primitive == long.class || primitive == double.class
                ? 8
                : primitive == int.class || primitive == float.class
                        ? 4
                        : primitive == char.class || primitive == short.class ? 2 : 1;
    }

    static void fill(Object array, ByteBuffer bytes) {
        if (array instanceof byte[] elements) {
            bytes.get(elements);
        } else if (array instanceof char[] elements) {
            bytes.asCharBuffer().get(elements);
        } else if (array instanceof short[] elements) {
            bytes.asShortBuffer().get(elements);
        } else if (array instanceof int[] elements) {
            bytes.asIntBuffer().get(elements);
        } else if (array instanceof long[] elements) {
            bytes.asLongBuffer().get(elements);
        } else if (array instanceof float[] elements) {
            bytes.asFloatBuffer().get(elements);
        } else if (array instanceof double[] elements) {
            bytes.asDoubleBuffer().get(elements);
        } else if (array instanceof boolean[] truths) {
            for (int index = 0; index < truths.length; index++) {
                truths[index] = bytes.get(index) != 0;
            }
        }
    }

    static void drain(Object array, ByteBuffer bytes) {
        if (array instanceof byte[] elements) {
            bytes.put(elements);
        } else if (array instanceof char[] elements) {
            bytes.asCharBuffer().put(elements);
        } else if (array instanceof short[] elements) {
            bytes.asShortBuffer().put(elements);
        } else if (array instanceof int[] elements) {
            bytes.asIntBuffer().put(elements);
        } else if (array instanceof long[] elements) {
            bytes.asLongBuffer().put(elements);
        } else if (array instanceof float[] elements) {
            bytes.asFloatBuffer().put(elements);
        } else if (array instanceof double[] elements) {
            bytes.asDoubleBuffer().put(elements);
        } else if (array instanceof boolean[] truths) {
            for (int index = 0; index < truths.length; index++) {
                bytes.put(index, (byte) (truths[index] ? 1 : 0));
            }
        }
    }
}
