package dev.jacinth;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;

/** What {@code java -jar} runs. */
final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        boolean isInline = arguments.length > 1 && arguments[0].equals("-e");
        if (arguments.length == 0) {
            System.err.println("usage: java -jar jacinth.jar (SCRIPT | -e CODE) [ARGUMENT...]");
            System.exit(2);
        }
        int status = 1;
        String[] rest = Arrays.copyOfRange(arguments, isInline ? 2 : 1, arguments.length);
        try (Ruby ruby = Ruby.builder().arguments(rest).build()) {
            String name = isInline ? "-e" : arguments[0];
            String source = isInline ? arguments[1] : java.nio.file.Files.readString(Path.of(name));
            status = ruby.session.request(int.class, "program", source, name);
        } catch (IOException error) {
            System.err.println("jacinth: cannot read " + arguments[0] + ": " + error);
        }
        System.exit(status);
    }
}
