package embedding;

import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.util.Arrays;
import javax.script.ScriptEngine;

/** The time from the JVM's start to a first result, and what each further runtime costs. */
public final class Start {
    private Start() {}

    public static void main(String[] arguments) throws Exception {
        Engines.running("1 + 1");
        long first = System.currentTimeMillis();
        System.out.printf(
                "first result: %d ms%n",
                first - ManagementFactory.getRuntimeMXBean().getStartTime());

        ScriptEngine[] engines = new ScriptEngine[21];
        double[] times = new double[engines.length];
        double heap = Engines.heapMegabytes();
        long resident = Engines.status("VmRSS");
        for (int index = 0; index < engines.length; index++) {
            long start = System.nanoTime();
            engines[index] = Engines.running("1 + 1");
            times[index] = (System.nanoTime() - start) / 1e6;
        }
        Arrays.sort(times);
        heap = Engines.heapMegabytes() - heap;
        System.out.printf(
                "further runtime: %.1f ms (median), %.1f MB resident, %.1f MB of Java heap%n",
                times[times.length / 2],
                (Engines.status("VmRSS") - resident) / 1e3 / engines.length,
                heap / engines.length);
        Reference.reachabilityFence(engines);
    }
}
