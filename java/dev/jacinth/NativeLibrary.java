package dev.jacinth;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;
import java.util.zip.CRC32;

/**
 * Loads the VM from the jar.
 *
 * <p>It is unpacked once, into a directory that only this user can write to, and appears there whole or not at all. Each
 * load checks it against the checksum that the build recorded. A JVM gives a path to one class loader only, so a
 * further loader uses a link to the same file, and shares its code.
 */
final class NativeLibrary {
    private static final String NAME = System.mapLibraryName("jacinth_embed");
    private static boolean isLoaded;

    private final String resource;
    private final String digest;
    private final long checksum;

    private NativeLibrary(String platform) throws IOException {
        resource = "native/" + platform + "/" + NAME;
        try (InputStream facts = NativeLibrary.class.getResourceAsStream(resource + ".checksums")) {
            if (facts == null) {
                throw new UnsupportedOperationException("this Jacinth jar has no VM for " + platform);
            }
            String[] words = new String(facts.readAllBytes(), StandardCharsets.US_ASCII).split(" ");
            digest = words[0];
            checksum = Long.parseLong(words[1]);
        }
    }

    static synchronized void load() {
        if (isLoaded) {
            return;
        }
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace(" ", "");
        try {
            NativeLibrary library = new NativeLibrary(system + "-" + System.getProperty("os.arch"));
            if (!library.loadFromCache()) {
                library.loadThrough(Files.createTempDirectory("jacinth"), null);
            }
        } catch (IOException error) {
            throw new UncheckedIOException("cannot unpack Jacinth's VM into the user's cache or java.io.tmpdir", error);
        } catch (IllegalCallerException refusal) {
            throw new IllegalStateException(
                    "Jacinth needs native access: run Java with --enable-native-access=ALL-UNNAMED, or =dev.jacinth"
                            + " on the module path",
                    refusal);
        }
        isLoaded = true;
    }

    /** Says whether it could: a server's user often has no home, or one from which no code may run. */
    @SuppressWarnings("restricted")
    private boolean loadFromCache() {
        String named = System.getenv("XDG_CACHE_HOME");
        Path cache =
                named != null && !named.isEmpty() ? Path.of(named) : Path.of(System.getProperty("user.home"), ".cache");
        Path folder = cache.resolve("jacinth");
        Path file = folder.resolve(digest + "-" + NAME);
        try {
            if (!cache.isAbsolute() || !makePrivate(folder)) {
                return false;
            }
            if (!isWhole(file)) {
                Path draft = Files.createTempFile(folder, "draft", null);
                try {
                    unpack(draft);
                    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
                } finally {
                    Files.deleteIfExists(draft);
                }
            }
            try {
                System.load(file.toString());
            } catch (UnsatisfiedLinkError inAnotherLoader) {
                loadThrough(Files.createTempDirectory(folder, "link"), file);
            }
            return true;
        } catch (IOException | UnsatisfiedLinkError unusable) {
            return false;
        }
    }

    /** Makes the folder if need be, and says whether only this user can write to it. */
    private static boolean makePrivate(Path folder) throws IOException {
        String user = System.getProperty("user.name");
        Path nearest = folder;
        while (!Files.exists(nearest)) {
            nearest = nearest.getParent();
        }
        if (!Files.getOwner(nearest).getName().equals(user)) {
            return false;
        }
        if (nearest != folder) {
            Files.createDirectories(
                    folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        }
        PosixFileAttributes status = Files.readAttributes(folder, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
        return status.isDirectory()
                && status.owner().getName().equals(user)
                && !status.permissions().contains(PosixFilePermission.GROUP_WRITE)
                && !status.permissions().contains(PosixFilePermission.OTHERS_WRITE);
    }

    /** Loads a link to {@code original}, or with none a new copy, from a new directory, which it then deletes. */
    @SuppressWarnings("restricted")
    private void loadThrough(Path directory, Path original) throws IOException {
        Path file = directory.resolve(NAME);
        try {
            if (original == null) {
                unpack(file);
            } else {
                Files.createLink(file, original);
            }
            System.load(file.toString());
        } finally {
            Files.deleteIfExists(file);
            Files.delete(directory);
        }
    }

    private void unpack(Path file) throws IOException {
        try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
            Files.copy(library, file, StandardCopyOption.REPLACE_EXISTING);
        }
        if (!isWhole(file)) {
            throw new IOException("the VM in the jar does not match its checksum");
        }
    }

    private boolean isWhole(Path file) throws IOException {
        if (!Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
            return false;
        }
        CRC32 sum = new CRC32();
        try (FileChannel channel = FileChannel.open(file)) {
            ByteBuffer chunk = ByteBuffer.allocateDirect(1 << 18);
            while (channel.read(chunk.clear()) > 0) {
                sum.update(chunk.flip());
            }
        }
        return sum.getValue() == checksum;
    }
}
