# The methods of BasicObject, Kernel and nil that call back into Ruby, or that compiled code should see through.

class BasicObject
  def !=(other) = self == other ? false : true
end

module Kernel
  def !~(other) = self =~ other ? false : true

  def display(out = $stdout)
    out.write(self)
    nil
  end

  def tap
    yield self
    self
  end

  def then
    return to_enum(:then) { 1 } unless block_given?

    yield self
  end
  alias yield_self then

  def loop
    return to_enum(:loop) { Float::INFINITY } unless block_given?

    begin
      yield while true
    rescue StopIteration => stop
      stop.result
    end
  end
  module_function :loop

  def set_trace_func(tracer)
    raise NotImplementedError, 'Jacinth has no set_trace_func' unless tracer.nil?
  end
  module_function :set_trace_func

  # The library's own `pp` replaces this one.
  def pp(*objects)
    require 'pp'
    pp(*objects)
  end
  module_function :pp
end

class NilClass
  def to_a = []
  def to_h = {}
  def to_i = 0
  def to_f = 0.0
  def to_r = Rational(0, 1)
  def to_c = Complex(0, 0)
  def rationalize(_tolerance = nil) = Rational(0, 1)
end
