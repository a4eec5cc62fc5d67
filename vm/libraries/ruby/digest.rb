# What all digests share, and those that are built in.

module Digest
  def hexencode(bytes) = Primitive.digest_hex(bytes)
  module_function :hexencode

  module Instance
    def update(_text) = __missing(:update)
    alias << update
    def reset = __missing(:reset)
    def block_length = __missing(:block_length)
    def digest_length = digest.bytesize
    def length = digest_length
    alias size length

    def new = dup.reset
    def to_s = hexdigest
    def inspect = "#<#{self.class}: #{hexdigest}>"
    def ==(other) = Instance === other ? digest == other.digest : hexdigest == String.try_convert(other)

    def digest(text = (no_text = true)) = no_text ? __value : __digest_of(text)
    def hexdigest(text = (no_text = true)) = Primitive.digest_hex(no_text ? __value : __digest_of(text))
    def hexdigest! = Primitive.digest_hex(digest!)

    def digest!
      value = finish
      reset
      value
    end

    private

    def finish = __missing(:finish)
    def __missing(name) = raise("#{self.class} does not implement #{name}()")
    def __value = clone.__send__(:finish)

    def __digest_of(text)
      reset
      update(text)
      digest!
    end
  end

  class Class
    include Instance

    def self.digest(text = raise(ArgumentError, 'no data given'), *parameters)
      new(*parameters).digest(Primitive.library_string(text))
    end

    def self.hexdigest(...) = Primitive.digest_hex(digest(...))
  end

  # The methods of a digest that is computed natively. It sets `@state`.
  module Native
    def update(text)
      Primitive.digest_update(@state, text)
      self
    end
    alias << update

    def reset
      Primitive.digest_reset(@state)
      self
    end

    def block_length = Primitive.digest_block_length(@state)
    def __state = @state

    private

    def initialize_copy(original)
      raise FrozenError.new("can't modify frozen #{self.class}", receiver: self) if frozen?

      @state = Primitive.digest_copy(original.__state)
    end

    def finish = Primitive.digest_value(@state)
    def __value = finish
  end
  private_constant :Native

  class Base < Class
    include Native

    def self.__algorithm = @algorithm || (superclass.__algorithm unless equal?(Base))

    def self.__define(name)
      kind = ::Class.new(self)
      kind.instance_exec { @algorithm = name.sub('RMD', 'RIPEMD') }
      Digest.const_set(name, kind)
    end

    def self.digest(text = raise(ArgumentError, 'no data given'), *parameters)
      @algorithm && parameters.empty? ? Primitive.digest_once(@algorithm, text) : super
    end

    def initialize
      algorithm = self.class.__algorithm or raise NotImplementedError, 'Digest::Base is an abstract class'
      @state = Primitive.digest_start(algorithm)
    end
  end
end
