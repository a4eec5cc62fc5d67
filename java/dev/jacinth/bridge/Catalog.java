package dev.jacinth.bridge;

import java.io.File;
import java.io.IOException;
import java.lang.module.ModuleReader;
import java.lang.module.ResolvedModule;
import java.net.URISyntaxException;
import java.net.URL;
import java.util.ArrayList;
import java.util.TreeSet;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Finds the classes that someone may have meant by a name that does not exist. */
public final class Catalog {
    private Catalog() {}

    /** The classes of this package, and those of this simple name in any other. */
    public static Object candidates(String packageName, String simpleName) throws IOException, URISyntaxException {
        String folder = packageName.isEmpty() ? "" : packageName.replace('.', '/') + "/";
        TreeSet<String> files = new TreeSet<>();
        for (ResolvedModule module : ModuleLayer.boot().configuration().modules()) {
            try (ModuleReader reader = module.reference().open()) {
                for (var exported : module.reference().descriptor().exports()) {
                    String file = exported.source().replace('.', '/') + "/" + simpleName + ".class";
                    if (exported.source().equals(packageName)) {
                        reader.list().filter(name -> name.startsWith(folder)).forEach(files::add);
                    } else if (!exported.isQualified() && reader.find(file).isPresent()) {
                        files.add(file);
                    }
                }
            }
        }
        ArrayList<File> entries = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
            entries.add(new File(entry.isEmpty() ? "." : entry));
        }
        for (URL url : Channel.LOADER.getURLs()) {
            entries.add(new File(url.toURI()));
        }
        for (File entry : entries) {
            list(entry, folder, files);
        }
        return Support.elements(files.stream()
                .filter(file -> file.endsWith(".class") && !file.contains("$"))
                .filter(file -> file.startsWith(folder) && file.indexOf('/', folder.length()) < 0
                        || file.endsWith("/" + simpleName + ".class"))
                .map(file ->
                        file.substring(0, file.length() - ".class".length()).replace('/', '.'))
                .toArray());
    }

    private static void list(File entry, String folder, TreeSet<String> files) {
        String[] names = new File(entry, folder).list();
        if (names != null) {
            Stream.of(names).map(folder::concat).forEach(files::add);
            return;
        }
        try (ZipFile jar = new ZipFile(entry)) {
            jar.stream().map(ZipEntry::getName).forEach(files::add);
        } catch (IOException unreadable) {
            // The class loader skips such an entry too.
        }
    }
}
