package dev.jacinth;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/**
 * Loads the VM from the jar. Each class loader gets a copy of its own, in a new directory that only this user can
 * reach, so processes cannot race or tamper, and the copy is deleted once it is loaded.
 */
final class NativeLibrary {
    private static boolean isLoaded;

    private NativeLibrary() {}

    @SuppressWarnings("restricted")
    static synchronized void load() {
        if (isLoaded) {
            return;
        }
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace(" ", "");
        String platform = system + "-" + System.getProperty("os.arch");
        String name = System.mapLibraryName("jacinth_embed");
        try (InputStream library = NativeLibrary.class.getResourceAsStream("native/" + platform + "/" + name)) {
            if (library == null) {
                throw new UnsupportedOperationException("this Jacinth jar has no VM for " + platform);
            }
            Path directory = Files.createTempDirectory("jacinth");
            Path file = directory.resolve(name);
            try {
                Files.copy(library, file);
                System.load(file.toString());
            } finally {
                Files.deleteIfExists(file);
                Files.delete(directory);
            }
        } catch (IOException error) {
            throw new UncheckedIOException("cannot unpack Jacinth's VM under java.io.tmpdir", error);
        } catch (IllegalCallerException refusal) {
            throw new IllegalStateException(
                    "Jacinth needs native access: run Java with --enable-native-access=ALL-UNNAMED, or =dev.jacinth"
                            + " on the module path",
                    refusal);
        }
        isLoaded = true;
    }
}
