package dev.jacinth;

/** A Ruby library written in Java. List the class in {@code META-INF/services}, and {@code require} finds it. */
public interface RubyLibrary {
    /** {@return the name that scripts require} */
    String feature();

    /**
     * Defines the library. Called once for each runtime that requires it.
     *
     * @param ruby that runtime
     */
    void load(Ruby ruby);
}
