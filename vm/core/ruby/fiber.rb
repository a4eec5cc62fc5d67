# Making fibers, and their storage. Switching between them is native.

class Fiber
  def initialize(blocking: false, storage: true, &block)
    raise ArgumentError, 'tried to create Proc object without a block' unless block

    Primitive.set_fiber_body(self, block)
    @block = block
    @blocking = blocking
    @storage = true.equal?(storage) ? Fiber.current.__storage&.dup : __checked_storage(storage)
  end

  def blocking? = @block.nil? || (@blocking ? true : false)
  def self.blocking? = current.blocking? && 1

  # There is no scheduler, so being blocking changes nothing else.
  def self.blocking = current.__blocking { yield current }
  def self.scheduler = nil
  def self.current_scheduler = nil

  def self.set_scheduler(scheduler)
    raise NotImplementedError, 'Jacinth has no fiber scheduler' unless scheduler.nil?
  end

  def self.schedule(*) = raise(RuntimeError, 'No scheduler is available!')

  def __blocking
    former = @blocking
    @blocking = true
    yield
  ensure
    @blocking = former
  end

  def self.[](key) = (current.__storage || {})[__key(key)]

  def self.[]=(key, value)
    storage = current.__storage || current.__adopt({})
    value.nil? ? storage.delete(__key(key)) : storage[__key(key)] = value
  end

  def self.__key(key)
    return key if Symbol === key

    String.try_convert(key)&.to_sym or raise TypeError, "wrong argument type #{key.class} (expected Symbol)"
  end

  def storage
    __check_current
    @storage.dup || {}
  end

  def storage=(storage)
    __check_current
    @storage = __checked_storage(storage)
  end

  def __storage = @storage
  def __adopt(storage) = @storage = storage

  # What `Thread#[]` reads. A thread keeps those of its first fiber itself.
  def __locals = @block && (@locals ||= {})

  def __check_current
    raise ArgumentError, 'Fiber storage can only be accessed from the Fiber it belongs to' unless equal?(Fiber.current)
  end

  def __checked_storage(storage)
    return if storage.nil?
    raise TypeError, 'storage must be a hash' unless Hash === storage
    raise FrozenError, 'storage must not be frozen' if storage.frozen?

    storage.each_key do |key|
      raise TypeError, "wrong argument type #{key.class} (expected Symbol)" unless Symbol === key
    end
    storage.compact
  end
end
