package embedding;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineManager;
import javax.script.ScriptException;

/** What the measurements share. */
final class Engines {
    private Engines() {}

    /** A new engine that has run {@code source}. */
    static ScriptEngine running(String source) throws ScriptException {
        ScriptEngine engine = new ScriptEngineManager().getEngineByName("ruby");
        engine.eval(source);
        return engine;
    }

    /** A number from Linux's account of this process, such as {@code VmRSS} in KiB. */
    static long status(String name) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith(name + ":"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    static double heapMegabytes() {
        System.gc();
        return (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()) / 1e6;
    }
}
