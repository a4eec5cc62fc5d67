package dev.jacinth;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles and runs each block of Java in the manual, as the body of a method. */
class ManualTest {
    @Test
    void theJavaRuns(@TempDir Path folder) throws Exception {
        List<String> blocks = Pattern.compile("(?s)```java\n(.*?)```")
                .matcher(Files.readString(Run.ROOT.resolve("README.md"))
                        + Files.readString(Run.ROOT.resolve("docs/embedding.md")))
                .results()
                .map(found -> "{" + found.group(1) + "}")
                .toList();
        assertFalse(blocks.isEmpty());
        Files.writeString(folder.resolve("Manual.java"), """
            import dev.jacinth.*;
            import java.time.*;
            import java.util.*;
            import javax.script.*;

            class Manual {
                public static void main(String[] arguments) throws Exception { %s }
            }
            """.formatted(String.join("\n", blocks)));
        Run run = Run.of(folder, Map.of(), Run.JAVA, "-cp", Run.JAR, "Manual.java");
        assertEquals(new Run(0, run.out(), ""), run);
    }
}
