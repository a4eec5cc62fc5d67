package dev.jacinth;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** What a process did. Each uses the JDK that the tests run on. */
record Run(int status, String out, String err) {
    static final Path ROOT = Path.of(System.getProperty("jacinth.root"));
    static final String JAR = System.getProperty("jacinth.jar");
    static final String LIBRARIES = System.getProperty("jacinth.libraries");
    static final List<String> JACINTH = List.of(System.getProperty("jacinth.executable"));
    static final List<String> JAVA =
            List.of(System.getProperty("java.home") + "/bin/java", "--enable-native-access=ALL-UNNAMED");
    /** Runs a script inside a JVM that has the libraries. */
    static final List<String> EMBEDDED = join(JAVA, "-cp", JAR + File.pathSeparator + LIBRARIES, "dev.jacinth.Main");

    static List<String> join(List<String> command, String... arguments) {
        List<String> all = new ArrayList<>(command);
        all.addAll(List.of(arguments));
        return all;
    }

    static Run of(Path folder, Map<String, String> environment, List<String> command, String... arguments)
            throws Exception {
        Path out = Files.createTempFile("jacinth", ".out");
        Path err = Files.createTempFile("jacinth", ".err");
        ProcessBuilder builder = new ProcessBuilder(join(command, arguments)).directory(folder.toFile());
        builder.environment().remove("CLASSPATH");
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().put("LC_ALL", "C.UTF-8");
        builder.environment().putAll(environment);
        Process process =
                builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
        try {
            process.getOutputStream().close();
            assertTrue(process.waitFor(120, TimeUnit.SECONDS), "the process ends");
            return new Run(process.exitValue(), Files.readString(out), Files.readString(err));
        } finally {
            process.destroyForcibly();
            Files.delete(out);
            Files.delete(err);
        }
    }

    static void assertPrints(String expected, Run run) {
        assertEquals(new Run(0, expected, ""), run);
    }

    static void assertFails(String complaint, Run run) {
        assertEquals(1, run.status, run.toString());
        assertTrue(run.err.contains(complaint), run.err);
    }
}
