package dev.jacinth;

import static dev.jacinth.Run.LIBRARIES;
import static dev.jacinth.Run.assertFails;
import static dev.jacinth.Run.assertPrints;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.awt.image.BufferedImage;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the executable as a user would, with real libraries on its class path. */
class ExecutableTest {
    @TempDir
    Path folder;

    private Run jacinth(Map<String, String> environment, String... arguments) throws Exception {
        return Run.of(folder, environment, Run.JACINTH, arguments);
    }

    private static String example(String name) {
        return Run.ROOT.resolve("examples").resolve(name).toString();
    }

    @Test
    void gsonUsesRubyCollectionsBlocksAndSubclasses() throws Exception {
        assertPrints("""
            {"due":"2024-02-29","tags":["a",2,null],"id":"#7"}
            2024-03-01
            [1, 2]
            MalformedJsonException
            """, jacinth(Map.of("CLASSPATH", LIBRARIES), "-J-Xcheck:jni", "-e", """
                java_import com.google.gson.GsonBuilder, com.google.gson.JsonParser, java.time.LocalDate
                class DateAdapter < com.google.gson.TypeAdapter
                  def write(out, date) = out.value(date.to_s)
                  def read(input) = LocalDate.parse(input.next_string)
                end
                builder = GsonBuilder.new.register_type_adapter(LocalDate, DateAdapter.new)
                numbers = com.google.gson.JsonSerializer.impl { |_, id| com.google.gson.JsonPrimitive.new("##{id.get}") }
                gson = builder.register_type_adapter(java.util.concurrent.atomic.AtomicLong, numbers).create
                puts gson.to_json({ 'due' => LocalDate.of(2024, 2, 29), 'tags' => ['a', 2, nil], 'id' => java.util.concurrent.atomic.AtomicLong.new(7) })
                puts gson.from_json('"2024-02-29"', LocalDate).plus_days(1)
                p JsonParser.parse_string('{"a": [1, 2]}').as_json_object.get('a').map(&:as_int)
                begin
                  JsonParser.parse_string('{"a" 1}')
                rescue com.google.gson.JsonSyntaxException => e
                  puts e.cause.java_class.simple_name
                end
                """));
    }

    @Test
    void aJarRequiredAfterStartServesDriverManager() throws Exception {
        String h2 = Stream.of(LIBRARIES.split(File.pathSeparator))
                .filter(jar -> new File(jar).getName().startsWith("h2"))
                .findFirst()
                .orElseThrow();
        assertPrints("42\n", jacinth(Map.of(), "-e", """
            java.util.ArrayList.new
            require ARGV[0]
            java.sql.DriverManager.get_connection('jdbc:h2:mem:').use do |db|
              rows = db.create_statement.execute_query('SELECT 6 * 7')
              puts rows.get_int(1) while rows.next
            end
            """, h2));
    }

    @Test
    void anUnknownClassSuggestsOneFromAJar() throws Exception {
        assertFails(
                "did you mean com.google.gson.GsonBuilder?",
                jacinth(Map.of("CLASSPATH", LIBRARIES), "-e", "com.google.gson.GsonBilder"));
    }

    @Test
    void aMissingJvmSaysWhereItLooked() throws Exception {
        Map<String, String> nowhere = Map.of("JAVA_HOME", folder.toString(), "PATH", folder.toString());
        assertFails(
                folder.resolve("lib/server/libjvm.so") + " does not exist",
                jacinth(nowhere, "-e", "java.util.ArrayList.new"));
        assertPrints("1\n", jacinth(nowhere, "-e", "require 'java'; p 1"));
    }

    @Test
    void theEndOfAScriptWaitsForJavaThreadsAndExitDoesNot() throws Exception {
        String start = """
            java.lang.Runtime.runtime.add_shutdown_hook(java.lang.Thread.new { puts 'hook' })
            java.lang.Thread.new { sleep %s; puts 'thread' }.start
            at_exit { puts 'at_exit' }
            """;
        assertPrints("at_exit\nthread\nhook\n", jacinth(Map.of(), "-e", start.formatted("0.5")));
        assertPrints("at_exit\nhook\n", jacinth(Map.of(), "-e", start.formatted("600") + "exit"));
    }

    @Test
    void cyclesThroughBothHeapsAreCollected() throws Exception {
        assertPrints("[0, 200, 400]\n", jacinth(Map.of(), "-J-Xmx96m", "-e", """
            class Holder < java.lang.Object
              attr_reader :number, :ballast
              def initialize(number) = (@number, @ballast = number, Java::byte[1 << 20].new)
            end
            kept = java.util.ArrayList.new
            600.times { |number| Holder.new(number).then { |holder| kept << holder if number % 200 == 0 } }
            p kept.map { |holder| holder.number + holder.ballast[0] }
            """));
    }

    @Test
    void blocksThatJavaHasDroppedDoNotFillRubysHeap() throws Exception {
        assertPrints("true\n", jacinth(Map.of(), "-e", """
            list = java.util.List.of(1)
            1500.times { ballast = 'x' * 1_000_000; list.for_each { ballast.size } }
            GC.start
            p ObjectSpace.each_object(String).count { |text| text.size == 1_000_000 } < 1400
            """));
    }

    @Test
    void aFullJavaHeapCanBeRescuedAndUsedAgain() throws Exception {
        assertPrints("full\nfull\n", jacinth(Map.of(), "-J-Xmx32m", "-e", """
            hoard = java.util.LinkedList.new
            2.times do
              loop { hoard.add(java.nio.ByteBuffer.allocate(2000)) }
            rescue java.lang.OutOfMemoryError
              hoard.clear
              puts 'full'
            end
            """));
    }

    @Test
    void outputKeepsItsOrderInAPipe() throws Exception {
        String script =
                "print 1; java.lang.System.out.print(2); system 'printf 3'; print 4; java.lang.System.out.println(5)";
        for (List<String> command : List.of(Run.JACINTH, Run.EMBEDDED)) {
            List<String> piped = Run.join(List.of("sh", "-c", "\"$@\" | cat", "sh"), command.toArray(String[]::new));
            assertPrints("12345\n", Run.of(folder, Map.of(), piped, "-e", script));
        }
    }

    @Test
    void ctrlCEndsAJavaWaitAndRunsEnsure() throws Exception {
        assertPrints("interrupted\nensured\n", jacinth(Map.of(), "-e", """
            trap('INT') { raise Interrupt }
            begin
              waiting = java.lang.Thread.current_thread
              Thread.new { sleep 0.01 until waiting.state.to_s == 'WAITING'; Process.kill('INT', $$) }
              java.util.concurrent.CountDownLatch.new(1).await
            rescue Interrupt
              puts 'interrupted'
            ensure
              puts 'ensured'
            end
            """));
    }

    @Test
    void aMisspeltJavaMethodGetsASuggestion() throws Exception {
        assertFails("add_all", jacinth(Map.of(), "-e", "java.util.ArrayList.new.ad_all([])"));
    }

    @Test
    void theExamplesRun() throws Exception {
        Files.writeString(folder.resolve("a.txt"), "same");
        Files.writeString(folder.resolve("b.txt"), "same");
        Files.writeString(folder.resolve("c.txt"), "else");
        assertPrints(
                "4 bytes each:\n  a.txt\n  b.txt\n3 files, 4 bytes in duplicates\n",
                jacinth(Map.of(), example("duplicate_files.rb"), "."));
        Run meetings =
                jacinth(Map.of(), example("meeting_times.rb"), "2024-03-04T15:30", "Europe/London", "America/New_York");
        assertTrue(meetings.out().contains("Mon 11 Mar 15:30   Mon 11 Mar 11:30 *"), meetings.toString());
        ImageIO.write(
                new BufferedImage(400, 100, BufferedImage.TYPE_INT_RGB),
                "png",
                folder.resolve("wide.png").toFile());
        assertPrints("400x100 -> 40x10\n", jacinth(Map.of(), example("thumbnail.rb"), "wide.png", "small.png", "40"));
        assertEquals(10, ImageIO.read(folder.resolve("small.png").toFile()).getHeight());
        Run server = jacinth(Map.of(), example("word_service.rb"));
        assertTrue(server.out().endsWith("the 4\nand 2\ncat 2\n"), server.toString());
    }
}
