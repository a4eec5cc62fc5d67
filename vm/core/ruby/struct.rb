# Struct's methods that take a block.

class Struct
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
