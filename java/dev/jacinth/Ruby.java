package dev.jacinth;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceLoader;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * One Ruby runtime. Any thread may use it; separate runtimes share nothing and run in parallel.
 *
 * <p>A Ruby exception arrives as a {@link RubyError}. Interrupting a thread cancels the script that it is running.
 */
public final class Ruby implements AutoCloseable {
    final Session session;
    private final ClassLoader loader;
    private final Map<String, Object> variables = Collections.synchronizedMap(new LinkedHashMap<>());

    private Ruby(Builder builder) {
        loader = builder.loader;
        Map<String, Object> settings = new HashMap<>(builder.settings);
        settings.put("libraries", new Libraries());
        session = Session.open(loader, settings, builder.timeout);
    }

    /** {@return a runtime with the default settings} */
    public static Ruby create() {
        return builder().build();
    }

    /** {@return the settings for a new runtime} */
    public static Builder builder() {
        return new Builder();
    }

    /** Loads the {@link RubyLibrary} of a name, and says whether there is one. A lambda would slow the start. */
    private final class Libraries implements Predicate<String> {
        @Override
        public boolean test(String feature) {
            for (RubyLibrary library : ServiceLoader.load(RubyLibrary.class, loader)) {
                if (library.feature().equals(feature)) {
                    library.load(Ruby.this);
                    return true;
                }
            }
            return false;
        }
    }

    /**
     * Runs source text. Its local variables are this runtime's {@linkplain #put variables}.
     *
     * @param source the text
     * @return the value of its last expression
     */
    public Object eval(String source) {
        return eval(source, Object.class);
    }

    /**
     * Like {@link #eval(String)}, with a typed result.
     *
     * @param <T> the result's type
     * @param source the text
     * @param type what the result is converted to
     * @return the value of its last expression
     */
    public <T> T eval(String source, Class<T> type) {
        return run(source, "<script>", type);
    }

    /**
     * Runs a file.
     *
     * @param file its path; the text is UTF-8
     * @return the value of its last expression
     * @throws IOException if it cannot be read
     */
    public Object evalFile(Path file) throws IOException {
        return run(Files.readString(file), file.toString(), Object.class);
    }

    /**
     * Runs a resource of this runtime's class loader.
     *
     * @param name its name; the text is UTF-8
     * @return the value of its last expression
     * @throws IOException if it cannot be read
     */
    public Object evalResource(String name) throws IOException {
        try (InputStream resource = loader.getResourceAsStream(name)) {
            if (resource == null) {
                throw new FileNotFoundException("there is no resource named " + name);
            }
            String source = new String(resource.readAllBytes(), StandardCharsets.UTF_8);
            return run(source, "uri:classloader:/" + name, Object.class);
        }
    }

    private <T> T run(String source, String fileName, Class<T> type) {
        Map<String, Object> before;
        synchronized (variables) {
            before = new LinkedHashMap<>(variables);
        }
        return new Script(session, Objects.requireNonNull(source), fileName).execute(before, type, variables);
    }

    /**
     * Compiles source text, to run it often.
     *
     * @param source the text
     * @param fileName what errors call it
     * @return the script
     */
    public Script compile(String source, String fileName) {
        return new Script(session, Objects.requireNonNull(source), Objects.requireNonNull(fileName)).checked();
    }

    /**
     * Sets a variable.
     *
     * @param name a local's name, or {@code $x}, {@code @x} or {@code X}
     * @param value its value
     */
    public void put(String name, Object value) {
        if (session.request(Object.class, "put", name, value) == null) {
            variables.put(name, value);
        }
    }

    /**
     * Reads a variable.
     *
     * @param name a local's name, or {@code $x}, {@code @x} or {@code X}
     * @return its value, or null
     */
    public Object get(String name) {
        return session.request(Object.class, "get", name, variables.get(name));
    }

    /** {@return the top-level {@code self}, which has the methods that scripts define outside any class} */
    public Object main() {
        return session.request(Object.class, "main");
    }

    /**
     * Calls a Ruby method.
     *
     * @param receiver any object
     * @param name the method's name
     * @param arguments its positional arguments
     * @return its result
     */
    public Object call(Object receiver, String name, Object... arguments) {
        return session.send(Object.class, receiver, Objects.requireNonNull(name), arguments);
    }

    /**
     * Starts a call that has keywords, a block or a typed result.
     *
     * @param receiver any object
     * @param name the method's name
     * @return the call, not yet made
     */
    public Call method(Object receiver, String name) {
        return new Call(session, receiver, Objects.requireNonNull(name));
    }

    /**
     * Shows a Ruby object as a Java type. For an interface, this is the fastest way to call Ruby.
     *
     * @param <T> the type
     * @param object a value that came from this runtime
     * @param type a public interface, or anything else that the object converts to
     * @return the view
     */
    public <T> T view(Object object, Class<T> type) {
        return session.request(type, "same", object);
    }

    /**
     * Forgets a local variable.
     *
     * @param name its name
     */
    public void remove(String name) {
        variables.remove(name);
    }

    /** Waits for the calls under way, runs the {@code at_exit} blocks, and frees the runtime. */
    @Override
    public void close() {
        session.close();
        variables.clear();
    }

    /** The settings for a new runtime. */
    public static final class Builder {
        private final Map<String, Object> settings = new HashMap<>();
        private ClassLoader loader =
                Objects.requireNonNullElse(Thread.currentThread().getContextClassLoader(), Ruby.class.getClassLoader());

        private long timeout = Long.MAX_VALUE;

        private Builder() {}

        private Builder set(String name, Object value) {
            settings.put(name, Objects.requireNonNull(value, name));
            return this;
        }

        /**
         * Sets where {@code require} looks.
         *
         * @param directories the start of {@code $LOAD_PATH}
         * @return this builder
         */
        public Builder loadPath(Path... directories) {
            return set(
                    "load_path",
                    Arrays.stream(directories)
                            .map(path -> path.toAbsolutePath().toString())
                            .toList());
        }

        /**
         * Sets {@code ARGV}.
         *
         * @param arguments its elements
         * @return this builder
         */
        public Builder arguments(String... arguments) {
            return set("arguments", Arrays.asList(arguments.clone()));
        }

        /**
         * Sets {@code ENV}, which is otherwise a copy of the process's.
         *
         * @param environment all its entries
         * @return this builder
         */
        public Builder environment(Map<String, String> environment) {
            return set("environment", Map.copyOf(environment));
        }

        /**
         * Sets {@code $stdin}.
         *
         * @param reader the source
         * @return this builder
         */
        public Builder input(Reader reader) {
            return set("input", reader);
        }

        /**
         * Sets {@code $stdout}.
         *
         * @param writer the destination
         * @return this builder
         */
        public Builder output(Writer writer) {
            return set("output", writer);
        }

        /**
         * Sets {@code $stderr}.
         *
         * @param writer the destination
         * @return this builder
         */
        public Builder error(Writer writer) {
            return set("error", writer);
        }

        /**
         * Limits each evaluation and call, except those made through a {@linkplain Ruby#view view}.
         *
         * @param limit the time after which it ends with Ruby's {@code Timeout::Error}
         * @return this builder
         */
        public Builder timeout(Duration limit) {
            if (limit.isNegative() || limit.isZero()) {
                throw new IllegalArgumentException("the timeout must be positive");
            }
            timeout = TimeUnit.NANOSECONDS.convert(limit);
            return this;
        }

        /**
         * Caps Ruby's heap. Beyond the cap a script gets NoMemoryError, and the runtime stays usable.
         *
         * @param bytes the most live data, which does not include Java's objects
         * @return this builder
         */
        public Builder maxHeap(long bytes) {
            if (bytes <= 0) {
                throw new IllegalArgumentException("the cap must be positive");
            }
            return set("max_heap", bytes);
        }

        /**
         * Sets the runtime's working directory, which is otherwise the process's. Java's own classes do not see it.
         *
         * @param directory what {@code Dir.pwd} gives at first
         * @return this builder
         */
        public Builder directory(Path directory) {
            if (!Files.isDirectory(directory)) {
                throw new IllegalArgumentException(directory + " is not a directory");
            }
            return set("directory", directory.toAbsolutePath().toString());
        }

        /**
         * Sets where scripts find Java classes; by default, this thread's context class loader.
         *
         * @param classLoader the parent of the runtime's own loader
         * @return this builder
         */
        public Builder classLoader(ClassLoader classLoader) {
            loader = Objects.requireNonNull(classLoader);
            return this;
        }

        /** {@return a new runtime} */
        public Ruby build() {
            return new Ruby(this);
        }
    }
}
