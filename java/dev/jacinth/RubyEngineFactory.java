package dev.jacinth;

import java.util.List;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineFactory;

/** Makes JSR-223 engines, each with a runtime of its own. They are Compilable, Invocable and AutoCloseable. */
public final class RubyEngineFactory implements ScriptEngineFactory {
    /** For {@code ServiceLoader}. */
    public RubyEngineFactory() {}

    @Override
    public String getEngineName() {
        return "Jacinth";
    }

    @Override
    public String getEngineVersion() {
        return Ruby.class.getPackage().getImplementationVersion();
    }

    @Override
    public List<String> getExtensions() {
        return List.of("rb");
    }

    @Override
    public List<String> getMimeTypes() {
        return List.of("application/x-ruby");
    }

    @Override
    public List<String> getNames() {
        return List.of("jacinth", "ruby", "jruby");
    }

    @Override
    public String getLanguageName() {
        return "ruby";
    }

    @Override
    public String getLanguageVersion() {
        return "4.0";
    }

    @Override
    public Object getParameter(String key) {
        return switch (key) {
            case ScriptEngine.ENGINE -> getEngineName();
            case ScriptEngine.ENGINE_VERSION -> getEngineVersion();
            case ScriptEngine.NAME -> getNames().get(0);
            case ScriptEngine.LANGUAGE -> getLanguageName();
            case ScriptEngine.LANGUAGE_VERSION -> getLanguageVersion();
            case "THREADING" -> "MULTITHREADED";
            default -> null;
        };
    }

    @Override
    public String getMethodCallSyntax(String object, String method, String... arguments) {
        return object + "." + method + "(" + String.join(", ", arguments) + ")";
    }

    @Override
    public String getOutputStatement(String text) {
        return "puts '" + text.replace("\\", "\\\\").replace("'", "\\'") + "'";
    }

    @Override
    public String getProgram(String... statements) {
        return String.join("\n", statements) + "\n";
    }

    @Override
    public ScriptEngine getScriptEngine() {
        return new RubyEngine(this);
    }
}
