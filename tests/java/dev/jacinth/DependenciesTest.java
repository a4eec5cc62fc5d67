package dev.jacinth;

import static dev.jacinth.Run.assertFails;
import static dev.jacinth.Run.assertPrints;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Libraries by name, for a user whose Maven settings send every request to a server on loopback. */
class DependenciesTest {
    private static final String SHOW = "puts %w[app base].map { File.read(\"uri:classloader:/#{it}\") }.join(' ')";

    @TempDir
    Path home;

    private HttpServer server;

    @BeforeEach
    void makeRepository() throws Exception {
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", exchange -> {
            try (exchange) {
                Path file = home.resolve("remote" + exchange.getRequestURI().getPath());
                if (Files.isRegularFile(file)) {
                    exchange.sendResponseHeaders(200, Files.size(file));
                    Files.copy(file, exchange.getResponseBody());
                } else {
                    exchange.sendResponseHeaders(404, -1);
                }
            }
        });
        server.start();
        Files.writeString(Files.createDirectory(home.resolve(".m2")).resolve("settings.xml"), """
            <settings><mirrors><mirror>
              <id>local</id><mirrorOf>*</mirrorOf><url>http://127.0.0.1:%d</url>
            </mirror></mirrors></settings>
            """.formatted(
                        server.getAddress().getPort()));
        publish("base", "1", "");
        publish("base", "2", "");
        publish("app", "1", dependency("base", "1", "runtime") + dependency("absent", "1", "test"));
    }

    @AfterEach
    void stopServer() {
        server.stop(0);
    }

    private static String dependency(String name, String version, String scope) {
        return "<dependency><groupId>demo</groupId><artifactId>%s</artifactId><version>%s</version><scope>%s</scope></dependency>"
                .formatted(name, version, scope);
    }

    /** The jar has one file, named after it, with its version. */
    private void publish(String name, String version, String dependencies) throws Exception {
        String pom =
                "<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>%s</artifactId><version>%s</version><dependencies>%s</dependencies></project>";
        ByteArrayOutputStream jar = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(jar)) {
            zip.putNextEntry(new ZipEntry(name));
            zip.write(version.getBytes(StandardCharsets.UTF_8));
        }
        Path folder = Files.createDirectories(home.resolve("remote/demo/" + name + "/" + version));
        var files = Map.of(
                ".pom",
                pom.formatted(name, version, dependencies).getBytes(StandardCharsets.UTF_8),
                ".jar",
                jar.toByteArray());
        for (var file : files.entrySet()) {
            Path path = Files.write(folder.resolve(name + "-" + version + file.getKey()), file.getValue());
            Files.writeString(
                    Path.of(path + ".sha1"),
                    HexFormat.of().formatHex(MessageDigest.getInstance("SHA-1").digest(file.getValue())));
        }
    }

    private Run jacinth(String... arguments) throws Exception {
        Map<String, String> environment = Map.of("JAVA_OPTS", "-Duser.home=" + home, "XDG_CACHE_HOME", home + "/cache");
        return Run.of(home, environment, Run.JACINTH, arguments);
    }

    @Test
    void aLibraryBringsItsDependenciesAndThenNeedsNoRepository() throws Exception {
        assertFails("without --offline", jacinth("--offline", "--jar", "demo:app:1", "-e", "1"));
        String script = "p require_jar('demo', 'app', '1'), require_jar('demo:app:1'); " + SHOW;
        assertPrints("true\nfalse\n1 1\n", jacinth("-e", script));
        Files.move(home.resolve("remote"), home.resolve("gone"));
        assertPrints("1 1\n", jacinth("--jar", "demo:app:1", "-e", SHOW));
        assertPrints("1 1\n", jacinth("--offline", "--jar", "demo:app:1", "--jar", "demo:base:1", "-e", SHOW));
    }

    @Test
    void theExampleThatNeedsH2Runs() throws Exception {
        Path folder = Files.createDirectories(home.resolve(".m2/repository/com/h2database/h2/2.6.260"));
        String h2 = Stream.of(Run.LIBRARIES.split(File.pathSeparator))
                .filter(jar -> jar.endsWith("h2-2.6.260.jar"))
                .findFirst()
                .orElseThrow();
        Files.copy(Path.of(h2), folder.resolve("h2-2.6.260.jar"));
        Files.writeString(folder.resolve("h2-2.6.260.pom"), """
            <project><modelVersion>4.0.0</modelVersion>
            <groupId>com.h2database</groupId><artifactId>h2</artifactId><version>2.6.260</version></project>
            """);
        Files.writeString(home.resolve("sales.csv"), "region,item,amount\nnorth,fig,1.5\nsouth,kiwi,9\nnorth,pear,2\n");
        assertPrints(
                "south           1       9.00\nnorth           2       3.50\n",
                jacinth(Run.ROOT.resolve("examples/sales_report.rb").toString(), "sales.csv"));
    }

    @Test
    void aJarfileMayNameARepository() throws Exception {
        Path settings = home.resolve(".m2/settings.xml");
        Files.writeString(settings, Files.readString(settings).replace(">*<", ">external:*<"));
        Path own = Files.move(home.resolve("remote"), home.resolve("own"));
        Files.writeString(home.resolve("Jarfile"), "repository '" + own.toUri() + "'\njar 'demo:app:1'\n");
        assertPrints("1 1\n", jacinth("-rjava", "-e", SHOW));
    }

    @Test
    void mistakesAreNamed() throws Exception {
        assertFails("demo:ap:pom:1", jacinth("-e", "require_jar 'demo:ap:1'"));
        assertFails("\"demo:app\" is not a Maven coordinate", jacinth("--jar", "demo:app", "-e", "1"));
        assertFails(
                "demo:base:2 is wanted, but demo:base:1 is in use",
                jacinth("-e", "require_jar 'demo:app:1'; require_jar 'demo:base:2'"));
        Files.writeString(home.resolve("remote/demo/base/2/base-2.jar"), "changed");
        assertFails("Checksum validation failed", jacinth("--jar", "demo:base:2", "-e", "1"));
    }

    @Test
    void aJarfileIsResolvedAsAWholeAndLocked() throws Exception {
        Path project = Files.createDirectories(home.resolve("project/bin")).getParent();
        Path lock = project.resolve("Jarfile.lock");
        Files.writeString(
                project.resolve("Jarfile"),
                "\uFEFF# Libraries\r\njar 'demo:app', '1'\r\njar \"demo:base:2\" # newer\r\n");
        Files.writeString(project.resolve("bin/plain.rb"), "p 1");
        Files.writeString(project.resolve("bin/show.rb"), "require 'java'; " + SHOW);
        assertPrints("1\n", jacinth("project/bin/plain.rb"));
        assertFalse(Files.exists(lock));
        assertPrints("1 2\n", jacinth("project/bin/show.rb"));
        assertTrue(Files.readString(lock).contains("jar demo:base:2 "));

        Files.writeString(home.resolve(".m2/repository/demo/base/2/base-2.jar"), "changed");
        assertFails("demo:base:2 does not match its checksum", jacinth("project/bin/show.rb"));

        Files.writeString(project.resolve("Jarfile"), "jar 'demo:app:1'\n");
        assertPrints("1 1\n", jacinth("project/bin/show.rb"));
        Files.writeString(project.resolve("Jarfile"), "jar 'demo:app:1'\nsystem 'date'\n");
        assertFails("Jarfile:2: expected jar", jacinth("project/bin/show.rb"));
    }
}
