package dev.jacinth.bridge;

/** The numbers that both halves of the bridge agree on. The build derives the Rust constants from this file. */
final class Protocol {
    private Protocol() {}

    // Messages from Ruby. The first two end a callback; from FIRST_TARGET on, each stands for a linked member.
    static final int RETURN = 0;
    static final int THROW = 1;
    static final int RESIZE = 2;
    static final int RELAY = 3;
    static final int TIDY = 4;
    static final int FIND = 5;
    static final int DESCRIBE = 6;
    static final int FUNCTION = 7;
    static final int MEMBERS = 8;
    static final int SIGNATURES = 9;
    static final int LINK = 10;
    static final int CONVERT = 11;
    static final int WRAP = 12;
    static final int OVERRIDABLE = 13;
    static final int GENERATE = 14;
    static final int SHUT_DOWN = 15;
    static final int IDENTIFY = 16;
    static final int COLLECT = 17;
    static final int EXPECT_OVERRIDES = 18;
    static final int NAME = 19;
    static final int RUN_JOB = 20;
    static final int SETTING = 21;
    static final int WATCH = 22;
    static final int FIRST_TARGET = 23;

    // Replies from Java. Above the low byte, a callback has its member's number; a send has its result's type, and in
    // the upper half its name.
    static final int DONE = 0;
    static final int THROWN = 1;
    static final int CALLBACK = 2;
    static final int SEND = 3;
    static final int DISMISSED = 4;
    static final int INQUIRE = 5;

    // Words after those of the arguments.
    static final int LENGTH_WORD = 256;
    static final int PRESSURE_WORD = 257;
    static final int RELAY_WORD = 258;
    static final int RELAYED_WORD = 259;

    // The stack that a callback needs. Its serve loop must not overflow, for Ruby would never get its reply.
    static final int HEADROOM = 128 << 10;
    // In place of the position of what a callback has thrown.
    static final int NO_HEADROOM = 1;

    // What the pressure word asks of Ruby's collector.
    static final int MINOR = 1;
    static final int MAJOR = 2;

    // A record starts with a tag and a number, four bytes each. A primitive's tag is its descriptor.
    static final int NULL = 0;
    static final int OBJECT = 1;
    static final int LATIN_1 = 2;
    static final int UTF_8 = 3;
    static final int UTF_16 = 4;
    static final int BIG_INTEGER = 5;
    static final int PEER = 6;
    static final int ARRAY = 7;
    static final int BYTES = 8;
    static final int CLASS = 9;
    static final int RAISED = 10;
    static final int EXHAUSTED = 11;
    static final int RETHROWN = 12;
    static final int FACET = 13;

    // How Java sees a Ruby object. From FIRST_FACET on, the number is added to that of a generated class.
    static final int AS_OBJECT = 0;
    static final int AS_LIST = 1;
    static final int AS_MAP = 2;
    static final int AS_SET = 3;
    static final int FIRST_FACET = 4;

    // Kinds of member.
    static final int METHOD = 0;
    static final int STATIC_METHOD = 1;
    static final int CONSTRUCTOR = 2;
    static final int GETTER = 3;
    static final int SETTER = 4;
    static final int NESTED = 5;
    static final int SUPER_METHOD = 6;

    // Flags of members and types.
    static final int STATIC = 1;
    static final int FINAL = 2;
    static final int ABSTRACT = 4;
    static final int BOOLEAN = 8;
    static final int PROTECTED = 16;
    static final int CLOSED = 32;
    static final int VARARGS = 64;
    static final int INTERFACE = 128;
}
