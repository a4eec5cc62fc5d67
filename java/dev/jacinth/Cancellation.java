package dev.jacinth;

import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;
import java.util.function.Function;

/** Runs a hook if the thread is interrupted during a call. A channel is the JDK's one way to learn of that. */
final class Cancellation extends AbstractInterruptibleChannel {
    private final Runnable hook;

    Cancellation(Runnable hook) {
        this.hook = hook;
    }

    <T, R> R during(Function<T, R> call, T argument) {
        begin();
        try {
            return call.apply(argument);
        } finally {
            finish();
        }
    }

    private void finish() {
        try {
            end(true);
        } catch (AsynchronousCloseException interrupted) {
            // The call has ended either way, and its caller still sees that the thread was interrupted.
            Thread.currentThread().interrupt();
        }
    }

    @Override
    protected void implCloseChannel() {
        hook.run();
    }
}
