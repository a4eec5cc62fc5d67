package embedding;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import javax.script.Invocable;
import javax.script.ScriptEngine;

/** How runtimes scale over two threads, and what is left after many have been made and closed. */
public final class Lives {
    private static final String WORK = "def work = (1..20_000).map { |n| (n * n).to_s }.tally.size";

    private Lives() {}

    /** Counts the calls that a runtime of its own makes in a quarter of a second. */
    private static Callable<Integer> worker() throws Exception {
        Invocable engine = (Invocable) Engines.running(WORK);
        return () -> {
            int count = 0;
            for (long end = System.nanoTime() + 250_000_000L; System.nanoTime() < end; count++) {
                engine.invokeFunction("work");
            }
            return count;
        };
    }

    public static void main(String[] arguments) throws Exception {
        var pool = Executors.newFixedThreadPool(2);
        List<Callable<Integer>> workers = List.of(worker(), worker());
        // Many short rounds, so that a change in the machine's speed meets both sides alike.
        double[] ratios = new double[41];
        for (int round = 0; round < ratios.length; round++) {
            var both = pool.invokeAll(workers);
            double together = both.get(0).get() + both.get(1).get();
            ratios[round] = together / pool.submit(workers.get(round % 2)).get();
        }
        pool.shutdown();
        Arrays.sort(ratios);
        System.out.printf("two runtimes on two threads: %.2f times one (median)%n", ratios[ratios.length / 2]);

        for (int life = 1; life <= Integer.getInteger("lives"); life++) {
            ScriptEngine engine = Engines.running("java.util.ArrayList.new([3, 1, 2]).sort! { |a, b| a <=> b }");
            ((AutoCloseable) engine).close();
            if (life % 250 == 0) {
                double heap = Engines.heapMegabytes();
                Thread.sleep(500);
                System.out.printf(
                        "after %d lives: %d threads, %d MB resident, %.1f MB of Java heap%n",
                        life, Engines.status("Threads"), Engines.status("VmRSS") / 1000, heap);
            }
        }
    }
}
