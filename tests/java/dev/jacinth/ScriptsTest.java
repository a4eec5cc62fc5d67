package dev.jacinth;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicContainer.dynamicContainer;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Runs the Ruby tests of the bridge, and reports each by its name. */
class ScriptsTest {
    /** Guava's own use of Unsafe would make a newer JVM warn. */
    private static final String QUIET =
            Runtime.version().feature() >= 24 ? "--sun-misc-unsafe-memory-access=allow" : "-Xmixed";

    @TempDir
    Path folder;

    @TestFactory
    List<DynamicNode> standalone() throws Exception {
        return runAll(Run.join(Run.JACINTH, "-J-Xcheck:jni", "-J-Xmx128m", "-J" + QUIET));
    }

    @TestFactory
    List<DynamicNode> embedded() throws Exception {
        List<String> command = new ArrayList<>(Run.EMBEDDED);
        command.addAll(1, List.of("-Xmx128m", QUIET));
        return runAll(command);
    }

    private static List<Path> scripts(String directory) throws IOException {
        try (Stream<Path> files = Files.list(Run.ROOT.resolve(directory))) {
            return files.sorted().toList();
        }
    }

    private List<DynamicNode> runAll(List<String> command) throws Exception {
        List<DynamicNode> all = new ArrayList<>();
        for (String directory : List.of("tests/ruby/java", "tests/java/scripts")) {
            for (Path script : scripts(directory)) {
                all.add(dynamicContainer(script.getFileName().toString(), run(command, script)));
            }
        }
        return all;
    }

    /** {@code report.rb} leaves a line for each test: its name, a tab, and what is wrong. */
    private List<DynamicNode> run(List<String> command, Path script) throws Exception {
        Path report = Files.createTempFile(folder, "report", null);
        String reporter = Run.ROOT.resolve("tests/java/report.rb").toString();
        Run run = Run.of(
                folder, Map.of("CLASSPATH", Run.LIBRARIES), command, reporter, report.toString(), script.toString());
        List<DynamicNode> tests = new ArrayList<>();
        for (String line : Files.readAllLines(report)) {
            String[] parts = line.split("\t", 2);
            tests.add(dynamicTest(parts[0], () -> assertEquals("", parts[1])));
        }
        tests.add(dynamicTest(script.getFileName() + " ends in silence", () -> Run.assertPrints("", run)));
        return tests;
    }
}
