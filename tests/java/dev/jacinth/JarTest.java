package dev.jacinth;

import static dev.jacinth.Run.assertFails;
import static dev.jacinth.Run.assertPrints;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The jar by itself, outside the checkout. */
class JarTest {
    private static final String HOST = """
        public class Host {
            public static void main(String[] arguments) throws Exception {
                var engine = new javax.script.ScriptEngineManager().getEngineByName("jruby");
                System.out.println(engine.eval("require 'shellwords'; java.util.TreeSet.new('b a'.shellsplit).first"));
            }
        }
        """;

    @TempDir
    Path folder;

    private Run java(String... arguments) throws Exception {
        return Run.of(folder, Map.of("XDG_CACHE_HOME", folder.resolve("cache").toString()), Run.JAVA, arguments);
    }

    private List<Path> unpacked() throws Exception {
        try (Stream<Path> files = Files.list(folder.resolve("cache/jacinth"))) {
            return files.toList();
        }
    }

    @Test
    void aProgramNeedsOnlyJavaxScript() throws Exception {
        Files.writeString(folder.resolve("Host.java"), HOST);
        assertPrints("a\n", java("-cp", Run.JAR, "Host.java"));
        assertPrints(
                "a\n",
                java("--enable-native-access=dev.jacinth", "-p", Run.JAR, "--add-modules", "dev.jacinth", "Host.java"));
    }

    @Test
    void theJarRunsAScript() throws Exception {
        Files.writeString(folder.resolve("script.rb"), "\uFEFFputs ARGV\r\nexit 3\r\n");
        assertEquals(new Run(3, "one\n", ""), java("-jar", Run.JAR, "script.rb", "one"));
        assertFails("cannot read absent.rb", java("-jar", Run.JAR, "absent.rb"));
    }

    @Test
    void processesMayRaceToUnpackAndDamageIsRepaired() throws Exception {
        Callable<Run> start = () -> java("-jar", Run.JAR, "-e", "p 1");
        ExecutorService pool = Executors.newCachedThreadPool();
        for (Future<Run> run : pool.invokeAll(List.of(start, start, start))) {
            assertPrints("1\n", run.get());
        }
        pool.shutdown();
        assertEquals(1, unpacked().size());
        assertEquals(
                "rwx------",
                PosixFilePermissions.toString(Files.getPosixFilePermissions(folder.resolve("cache/jacinth"))));
        byte[] bytes = Files.readAllBytes(unpacked().get(0));
        bytes[1] ^= 1;
        Files.write(unpacked().get(0), bytes);
        assertPrints("1\n", start.call());
    }

    @Test
    void aCacheThatOthersCanWriteToIsNotUsed() throws Exception {
        Path cache = Files.createDirectories(folder.resolve("cache/jacinth"));
        Files.setPosixFilePermissions(cache, PosixFilePermissions.fromString("rwxrwxrwx"));
        assertPrints("1\n", java("-jar", Run.JAR, "-e", "p 1"));
        assertEquals(List.of(), unpacked());
    }

    @Test
    void anUnsupportedPlatformIsNamed() throws Exception {
        assertFails("has no VM for linux-vax", java("-Dos.arch=vax", "-jar", Run.JAR, "-e", "1"));
    }

    private static ScriptEngine deploy() throws Exception {
        URL[] jar = {Path.of(Run.JAR).toUri().toURL()};
        return new ScriptEngineManager(new URLClassLoader(jar, ClassLoader.getPlatformClassLoader()))
                .getEngineByName("ruby");
    }

    private static WeakReference<ClassLoader> useTwoDeployments() throws Exception {
        List<ScriptEngine> engines = List.of(deploy(), deploy());
        for (ScriptEngine engine : engines) {
            assertEquals(1L, engine.eval("$uses = java.util.Optional.of(1).map { |one| ($uses || 0) + one }.get"));
        }
        for (ScriptEngine engine : engines) {
            ((AutoCloseable) engine).close();
        }
        return new WeakReference<>(engines.get(0).getClass().getClassLoader());
    }

    @Test
    void twoClassLoadersWorkAtOnceAndAreFreed() throws Exception {
        WeakReference<ClassLoader> loader = useTwoDeployments();
        for (int round = 0; round < 100 && loader.get() != null; round++) {
            System.gc();
            Thread.sleep(50);
        }
        assertNull(loader.get());
        useTwoDeployments();
    }
}
