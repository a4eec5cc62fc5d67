# Composing and currying procs and methods.

class Proc
  def >>(other)
    Proc.__check_callable(other)
        this = self # The result may be run by `instance_exec`.
    chained = proc { |*args, &block| other.call(this.call(*args, &block)) }
    chained = ->(*args, &block) { other.call(this.call(*args, &block)) } if lambda?
    chained.ruby2_keywords
  end

  def <<(other)
    Proc.__check_callable(other)
        this = self
    chained = ->(*args, &block) { this.call(other.call(*args, &block)) }
    chained = proc { |*args, &block| this.call(other.call(*args, &block)) } if Proc === other && !other.lambda?
    chained.ruby2_keywords
  end

  def curry(count = nil)
    required = arity < 0 ? -arity - 1 : arity
    return __curry(required, []) if count.nil?

    count = Primitive.to_index(count)
    if lambda?
      kinds = parameters.map(&:first)
      most = required + kinds.count(:opt) unless kinds.include?(:rest)
      if count < required || (most && count > most)
        expected = most ? [required, most].uniq.join('..') : "#{required}+"
        raise ArgumentError, "wrong number of arguments (given #{count}, expected #{expected})"
      end
    end
    __curry(count, [])
  end

  def __curry(count, held)
        this = self
    step = lambda do |*args, &block|
      held.size + args.size < count ? this.__curry(count, held + args) : this.call(*held, *args, &block)
    end
    lambda? ? step : proc { |*args, &block| step.call(*args, &block) }
  end

  def self.__check_callable(other)
    raise TypeError, 'callable object is expected' unless Proc === other || other.respond_to?(:call, true)
  end
end

class Method
  def >>(other) = to_proc >> other
  def <<(other) = to_proc << other
  def curry(count = nil) = to_proc.curry(count)
end
