package dev.jacinth.bridge;

/** A Java object that stands for a Ruby object, and that Ruby sees as that object again. */
public interface StandIn {
    RubyObject rubyObject();
}
