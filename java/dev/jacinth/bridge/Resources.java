package dev.jacinth.bridge;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** The files inside one jar or, where the jar is null, on the whole class path. */
public final class Resources {
    private Resources() {}

    /** The contents of a file, or null. */
    public static Object read(String jar, String name) throws IOException, URISyntaxException {
        if (jar != null) {
            if (!new File(jar).isFile()) {
                return null;
            }
            try (ZipFile file = new ZipFile(jar)) {
                ZipEntry entry = file.getEntry(name);
                return entry == null || entry.isDirectory() ? null : contents(file.getInputStream(entry));
            }
        }
        URL url = Channel.LOADER.getResource(name);
        boolean isFolder = url == null
                || (url.getProtocol().equals("file")
                        ? new File(url.toURI()).isDirectory()
                        : name.isEmpty() || Channel.LOADER.getResource(name + "/") != null);
        return isFolder ? null : contents(url.openStream());
    }

    private static Object contents(InputStream input) throws IOException {
        try (input) {
            return Support.binary(input.readAllBytes());
        }
    }

    /** All that lies below a folder, which is empty or ends with a slash, relative to it. Folders end with one too. */
    public static Object below(String jar, String folder) throws IOException, URISyntaxException {
        TreeSet<String> found = new TreeSet<>();
        for (File root : jar == null ? roots() : List.of(new File(jar))) {
            for (String name : names(root, folder, Integer.MAX_VALUE)) {
                for (int end = name.length(); end > folder.length(); end = name.lastIndexOf('/', end - 2) + 1) {
                    found.add(name.substring(folder.length(), end));
                }
            }
        }
        return Support.contents(found);
    }

    /** The jars and directories of the class path. */
    static List<File> roots() throws URISyntaxException {
        List<File> roots = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path", "").split(File.pathSeparator)) {
            if (!entry.isEmpty()) {
                roots.add(new File(entry));
            }
        }
        for (ClassLoader loader = Channel.LOADER; loader != null; loader = loader.getParent()) {
            for (URL url : loader instanceof URLClassLoader listed ? listed.getURLs() : new URL[0]) {
                if (url.getProtocol().equals("file")) {
                    roots.add(new File(url.toURI()));
                }
            }
        }
        return roots;
    }

    /** The names in a jar or directory that start with {@code folder}; in a directory, only down to {@code depth}. */
    static List<String> names(File root, String folder, int depth) throws IOException {
        Path start = root.toPath().resolve(folder);
        if (Files.isDirectory(start)) {
            try (Stream<Path> files = Files.walk(start, depth)) {
                return files.skip(1)
                        .map(file -> folder + start.relativize(file) + (Files.isDirectory(file) ? "/" : ""))
                        .toList();
            }
        }
        try (ZipFile jar = new ZipFile(root)) {
            return jar.stream()
                    .map(ZipEntry::getName)
                    .filter(name -> name.startsWith(folder))
                    .toList();
        } catch (IOException unreadable) {
            // The class loader skips such an entry too.
            return List.of();
        }
    }
}
