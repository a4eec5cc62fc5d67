package dev.jacinth.bridge;

import java.io.PrintStream;
import java.io.PrintWriter;
import java.util.ArrayList;

/** Merges the frames of both languages in the order of the calls, without the bridge's own. */
public final class Traces {
    /** The class name of a Ruby frame. */
    private static final String RUBY = "RUBY";

    private static final String OWN = "dev.jacinth.bridge.";

    private static final int CAUSES = 16;

    private Traces() {}

    /**
     * {@code places} holds the label, file and line of each Ruby frame, innermost first; a null label marks a call of
     * Java. Each serve loop among the Java frames takes one run of Ruby frames.
     */
    static StackTraceElement[] interleave(StackTraceElement[] java, String[] places, boolean startsInRuby) {
        ArrayList<StackTraceElement> all = new ArrayList<>();
        int next = startsInRuby ? addRun(all, places, 0) : places.length > 0 && places[0] == null ? 3 : 0;
        for (StackTraceElement frame : java) {
            String owner = frame.getClassName();
            if (owner.equals(RUBY)) {
                return java;
            } else if (owner.startsWith(OWN)) {
                while (!all.isEmpty() && isReflection(all.get(all.size() - 1).getClassName())) {
                    all.remove(all.size() - 1);
                }
                next = frame.getMethodName().equals("serve") ? addRun(all, places, next) : next;
            } else if (!"(generated)".equals(frame.getFileName())) {
                all.add(frame);
            }
        }
        while (next < places.length) {
            next = addRun(all, places, next);
        }
        return all.toArray(new StackTraceElement[0]);
    }

    private static boolean isReflection(String owner) {
        return owner.startsWith("jdk.internal.reflect.") || owner.startsWith("java.lang.reflect.");
    }

    private static int addRun(ArrayList<StackTraceElement> all, String[] places, int at) {
        for (; at < places.length && places[at] != null; at += 3) {
            all.add(new StackTraceElement(RUBY, places[at], places[at + 1], Integer.parseInt(places[at + 2])));
        }
        return at + 3;
    }

    /** This and {@code print} take a throwable as an argument, on which way it gains its Ruby frames. */
    public static StackTraceElement[] frames(Throwable thrown) {
        return thrown.getStackTrace();
    }

    public static void print(Throwable thrown, PrintStream out) {
        thrown.printStackTrace(out);
    }

    public static void print(Throwable thrown, PrintWriter out) {
        thrown.printStackTrace(out);
    }

    public static boolean isMadeByRuby(Throwable thrown) {
        for (StackTraceElement frame : thrown.getStackTrace()) {
            if (!isReflection(frame.getClassName()) && !"(generated)".equals(frame.getFileName())) {
                return frame.getClassName().startsWith(OWN);
            }
        }
        return false;
    }

    public static boolean isComplete(Throwable thrown) {
        StackTraceElement[] frames = thrown.getStackTrace();
        for (StackTraceElement frame : frames) {
            if (frame.getClassName().equals(RUBY)) {
                return true;
            }
        }
        return frames.length == 0;
    }

    /** Gives a throwable that Ruby has caught its Ruby frames, and a cause unless it has one. */
    public static void complete(Throwable thrown, String[] places, Throwable cause) {
        try {
            if (cause != null && cause != thrown) {
                thrown.initCause(cause);
            }
        } catch (IllegalStateException alreadySet) {
            // Its own stands.
        }
        // A cause that the same call threw has the same Ruby frames below it.
        StackTraceElement[] own = thrown.getStackTrace();
        Throwable each = thrown;
        for (int depth = 0;
                depth < CAUSES && each != null && !isComplete(each) && isFromSameCall(each, own);
                depth++, each = each.getCause()) {
            each.setStackTrace(interleave(each.getStackTrace(), places, false));
        }
    }

    private static boolean isFromSameCall(Throwable thrown, StackTraceElement[] own) {
        StackTraceElement[] frames = thrown.getStackTrace();
        return frames[frames.length - 1].equals(own[own.length - 1]);
    }

    /** The frames as Ruby's {@code backtrace} spells them. */
    public static Object lines(Throwable thrown, String[] places) {
        StackTraceElement[] frames = interleave(thrown.getStackTrace(), places, false);
        String[] lines = new String[frames.length];
        for (int index = 0; index < lines.length; index++) {
            StackTraceElement frame = frames[index];
            String owner = frame.getClassName();
            String label = owner.equals(RUBY) ? frame.getMethodName() : owner + "." + frame.getMethodName();
            String file = frame.getFileName() == null ? owner : frame.getFileName();
            lines[index] = file + ":" + Math.max(frame.getLineNumber(), 0) + ":in '" + label + "'";
        }
        return new Bulk(lines, false);
    }
}
