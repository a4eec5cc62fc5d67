# Java's throwables with the protocol of Exception.

class Exception
  # Java's throwables do not descend from Exception, yet `rescue` must see them.
  def self.===(object)
    return super unless JavaProxy === object

    if equal?(StandardError) then java.lang.Exception === object
    else
      equal?(Exception) && java.lang.Throwable === object
    end
  end
end

# What scripts for JRuby rescue to get any of Java's throwables.
class NativeException < RuntimeError
  def self.===(object) = super || (JavaProxy === object && java.lang.Throwable === object)
end

module Java
  __add('java.lang.Throwable') do
    def exception(message = (no_message = true)) = no_message ? self : self.class.new(message)

    def backtrace
      Primitive.java_note_frames(self) if Java.__helper(:Traces).isMadeByRuby(self)
      Java.__helper(:Traces).lines(self, Primitive.java_places(self))
    end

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

    def getStackTrace = Java.__helper(:Traces).frames(self)
    alias get_stack_trace getStackTrace
    alias stackTrace getStackTrace
    alias stack_trace getStackTrace

    def printStackTrace(out = java.lang.System.err) = Java.__helper(:Traces).print(self, out)
    alias print_stack_trace printStackTrace
  end
end

class JavaProxy
  def self.exception(*message)
    self <= java.lang.Throwable ? new(*message) : raise(TypeError, 'exception class/object expected')
  end
end
