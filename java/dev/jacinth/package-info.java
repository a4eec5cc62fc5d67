/**
 * Runs Ruby inside a Java application. Start with {@link dev.jacinth.Ruby}, or ask {@code javax.script} for the engine
 * named {@code ruby}.
 *
 * <p>None of this is a security sandbox: a script can do whatever the process can.
 */
package dev.jacinth;
