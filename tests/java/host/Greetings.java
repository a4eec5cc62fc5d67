package host;

import dev.jacinth.Ruby;
import dev.jacinth.RubyLibrary;
import java.util.function.UnaryOperator;

/** A Ruby library written in Java. */
public final class Greetings implements RubyLibrary {
    @Override
    public String feature() {
        return "greetings";
    }

    @Override
    public void load(Ruby ruby) {
        ruby.put("GREETER", (UnaryOperator<String>) name -> "Hello, " + name);
        ruby.eval("def greet(name) = GREETER.apply(name)");
    }
}
