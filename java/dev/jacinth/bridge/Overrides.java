package dev.jacinth.bridge;

import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.util.Arrays;

/** What generated classes call to follow a Ruby object that changes: by gaining methods, or by being cloned. */
public final class Overrides {
    /** By member: whether some Ruby subclass has overridden it since its Java class was generated. */
    private static volatile boolean[] late = {};

    private Overrides() {}

    /** Reads a count, then members. */
    static synchronized void expect(Wire wire) {
        boolean[] all = late;
        for (int count = wire.readInt(); count > 0; count--) {
            int member = wire.readInt();
            all = Arrays.copyOf(all, Math.max(all.length, member + 1));
            all[member] = true;
        }
        late = all;
    }

    /** Whether the Ruby object now has a version of a member that its class lacked at first. */
    public static boolean isDue(RubyObject ruby, Object standIn, int member) {
        boolean[] all = late;
        if (ruby == null || !(standIn instanceof Facet || member < all.length && all[member])) {
            return false;
        }
        Channel channel = Channel.callback(ruby, standIn);
        channel.await((long) member << 8 | Protocol.INQUIRE);
        Reference.reachabilityFence(standIn);
        return channel.word(0) != 0;
    }

    /** Gives a clone a Ruby object of its own, copied from the original's. */
    public static Object separate(Object copy, StandIn original) throws ReflectiveOperationException {
        RubyObject ruby = original.rubyObject();
        if (copy != original && copy instanceof StandIn twin && twin.rubyObject() == ruby) {
            RubyObject fresh = (RubyObject) ruby.send(Object[].class, "__copy_for_java")[0];
            Class<?> generated = copy.getClass();
            while (StandIn.class.isAssignableFrom(generated.getSuperclass())) {
                generated = generated.getSuperclass();
            }
            Field field = generated.getDeclaredField(StandInWriter.FIELD);
            field.setAccessible(true);
            field.set(copy, fresh.unbound());
            fresh.sendAs(copy, Void.class, "initialize_copy", original);
        }
        return copy;
    }
}
