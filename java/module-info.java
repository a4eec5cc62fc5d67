/** Runs Ruby inside a Java application. */
module dev.jacinth {
    requires transitive java.scripting;

    exports dev.jacinth;

    uses dev.jacinth.RubyLibrary;

    provides javax.script.ScriptEngineFactory with
            dev.jacinth.RubyEngineFactory;
}
