# Java's throwables with the protocol of Exception.

class Exception
  # Java's throwables do not descend from Exception, yet `rescue` must see them.
  def self.===(object)
    return super unless JavaProxy === object

    if equal?(StandardError) then java.lang.Exception === object
    else equal?(Exception) && java.lang.Throwable === object
    end
  end
end

module Java
  # Adds near names to the report of a call that a Java object or class does not have.
  module NearMethods
    def detailed_message(**)
      subject = @receiver
      return super unless JavaProxy === subject || Primitive.java_name(subject)

      near = Primitive.java_near_names(name.to_s, (subject.methods - Object.instance_methods).map(&:to_s))
      near.empty? ? super : "#{super}\nDid you mean?  #{near.join(', ')}"
    end
  end
  NoMethodError.include(NearMethods)

  __add('java.lang.Throwable') do
    def exception(message = (no_message = true)) = no_message ? self : self.class.new(message)
    def backtrace = Java.__helper(:Traces).lines(self, Primitive.java_places(self))
    def backtrace_locations = nil
    def set_backtrace(backtrace) = backtrace
    def inspect = "#<#{self.class}: #{message}>"
    def detailed_message(**) = "#{message} (#{self.class})"

    def full_message(**)
      first, *rest = backtrace
      ["#{first}: #{detailed_message}", *rest.map { |line| "\tfrom #{line}" }].join("\n")
    end

    # Before it leaves Ruby for Java frames, it takes along what only its proxy knows.
    def __record_frames
      traces = Java.__helper(:Traces)
      traces.complete(self, Primitive.java_places(self), (@cause if JavaProxy === @cause)) unless traces.isComplete(self)
    end
  end

  __override('java.lang.Throwable') do
    def message = getLocalizedMessage || ''
    def to_s = message
    def cause = getCause || @cause
  end
end

class JavaProxy
  def self.exception(*message)
    self <= java.lang.Throwable ? new(*message) : raise(TypeError, 'exception class/object expected')
  end
end
