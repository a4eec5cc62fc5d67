package dev.jacinth.bridge;

import java.io.File;
import java.io.IOException;
import java.lang.module.ModuleReader;
import java.lang.module.ResolvedModule;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.TreeSet;

/** Lists classes by name, without loading them: for suggestions and completion. */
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
        for (File root : Resources.roots()) {
            files.addAll(Resources.names(root, root.isDirectory() ? folder : "", 1));
        }
        return Support.elements(files.stream()
                .filter(file -> file.endsWith(".class") && !file.contains("$"))
                .filter(file -> file.startsWith(folder) && file.indexOf('/', folder.length()) < 0
                        || file.endsWith("/" + simpleName + ".class"))
                .map(file ->
                        file.substring(0, file.length() - ".class".length()).replace('/', '.'))
                .toArray());
    }

    /** The packages and top-level classes directly inside a package. */
    public static Object contents(String packageName) throws IOException, URISyntaxException {
        String folder = packageName.isEmpty() ? "" : packageName.replace('.', '/') + "/";
        ArrayList<String> files = new ArrayList<>();
        for (ResolvedModule module : ModuleLayer.boot().configuration().modules()) {
            for (var exported : module.reference().descriptor().exports()) {
                if (exported.isQualified()) {
                    continue;
                }
                files.add(exported.source().replace('.', '/') + "/");
                if (exported.source().equals(packageName)) {
                    try (ModuleReader reader = module.reference().open()) {
                        reader.list()
                                .filter(name -> name.lastIndexOf('/') + 1 == folder.length())
                                .forEach(files::add);
                    }
                }
            }
        }
        for (File root : Resources.roots()) {
            files.addAll(Resources.names(root, folder, 1));
        }
        return Support.elements(files.stream()
                .filter(file -> file.startsWith(folder))
                .map(file -> file.substring(folder.length()))
                .filter(rest -> rest.contains("/") || rest.endsWith(".class"))
                .map(rest -> rest.split("/|\\.class$")[0])
                .filter(name -> name.matches("\\w+"))
                .distinct()
                .sorted()
                .toArray());
    }
}
