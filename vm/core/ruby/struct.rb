# Making instances of Struct and Data, and Struct's methods that take a block. Each class that `Struct.new` or
# `Data.define` makes has faster versions of `__fill`, `__fill_named` and `__name`.

class Data
  def self.__new(*values, **named, &block)
    return __construct(**named, &block) if values.empty?
    raise ArgumentError, "wrong number of arguments (given #{values.size + 1}, expected 0)" unless named.empty?

    __construct(**__name(values), &block)
  end

  def initialize(entries = (by_name = true), **named)
    raise ArgumentError, 'wrong number of arguments (given 1, expected 0)' unless by_name || Hash === entries

    __fill_named(by_name ? named : entries)
    freeze
  end
end

class Struct
  def initialize(*values, **named)
    if named.empty? then __fill(values)
    elsif values.empty? then __fill_named(named)
    else
      __initialize(*values, **named)
    end
    nil
  end

  def __fill(values) = __initialize(*values)
  def __fill_named(named) = __initialize(**named)

  def each
    return to_enum(:each) { __size } unless block_given?

    __size.times { |index| yield __at(index) }
    self
  end

  def each_pair
    return to_enum(:each_pair) { __size } unless block_given?

    __size.times { |index| yield [__member(index), __at(index)] }
    self
  end

  def select(&test) = test ? __values.select(&test) : to_enum(:select) { __size }
  alias filter select
end
