# Array's methods that take a block. Each is a plain loop over the live array, so that compiled code can inline the
# block. `__at`, `__size` and their kin are the natives under names that subclasses do not override.

class Array
  def initialize(size = (empty = true; 0), filler = (no_filler = true; nil))
    if no_filler && !(Integer === size) && (source = Primitive.try_array(size))
      __replace(source)
    elsif block_given? && !empty
      Primitive.warn('block supersedes default value argument') unless no_filler
      size = Primitive.array_reset(self, size)
      index = 0
      while index < size
        __push(yield(index))
        index += 1
      end
    else
      Primitive.array_reset(self, size, filler)
    end
    self
  end

  def each
    return to_enum(:each) { size } unless block_given?

    index = 0
    while index < __size
      yield __at(index)
      index += 1
    end
    self
  end

  def each_index
    return to_enum(:each_index) { size } unless block_given?

    index = 0
    while index < __size
      yield index
      index += 1
    end
    self
  end

  def reverse_each
    return to_enum(:reverse_each) { size } unless block_given?

    index = __size
    while index > 0
      index -= 1
      yield __at(index)
      index = __size if index > __size
    end
    self
  end

  def cycle(times = nil)
    return to_enum(:cycle, times) { __cycle_size(size, times) } unless block_given?

    times = Primitive.to_index(times) unless times.nil?
    while __size > 0 && (times.nil? || (times -= 1) >= 0)
      index = 0
      while index < __size
        yield __at(index)
        index += 1
      end
    end
  end

  def map
    return to_enum(:map) { size } unless block_given?

    result = Primitive.array_like(self)
    index = 0
    while index < __size
      result << yield(__at(index))
      index += 1
    end
    result
  end
  alias collect map

  def map!
    return to_enum(:map!) { size } unless block_given?

    Primitive.check_frozen(self) if frozen?
    index = 0
    while index < __size
      __store(index, yield(__at(index)))
      index += 1
    end
    self
  end
  alias collect! map!

  def select
    return to_enum(:select) { size } unless block_given?

    result = []
    index = 0
    while index < __size
      element = __at(index)
      result << element if yield element
      index += 1
    end
    result
  end
  alias filter select

  def reject
    return to_enum(:reject) { size } unless block_given?

    result = []
    index = 0
    while index < __size
      element = __at(index)
      result << element unless yield element
      index += 1
    end
    result
  end

  # Keeps the elements for which the block is true, and says whether any went. If the block raises, the rest stay.
  def __keep
    Primitive.check_frozen(self) if frozen?
    index = kept = 0
    begin
      while index < __size
        element = __at(index)
        if yield element
          __store(kept, element) if kept != index
          kept += 1
        end
        index += 1
      end
    ensure
      __store(kept, index - kept, []) if kept != index
    end
    kept != index
  end

  def select! = block_given? ? (self if __keep { |element| yield element }) : to_enum(:select!) { size }
  alias filter! select!

  def reject! = block_given? ? (self if __keep { |element| !yield(element) }) : to_enum(:reject!) { size }

  def keep_if
    return to_enum(:keep_if) { size } unless block_given?

    __keep { |element| yield element }
    self
  end

  def delete_if
    return to_enum(:delete_if) { size } unless block_given?

    __keep { |element| !yield(element) }
    self
  end

  # The index of the first element for which the block is true.
  def __search
    index = 0
    while index < __size
      return index if yield __at(index)

      index += 1
    end
  end

  def __search_backward
    index = __size
    while index > 0
      index -= 1
      return index if yield __at(index)

      index = __size if index > __size
    end
  end

  def index(wanted = (no_wanted = true))
    unless no_wanted
      Primitive.warn('given block not used') if block_given?
      return Primitive.array_index(self, wanted)
    end
    block_given? ? __search { |element| yield element } : to_enum(:index)
  end
  alias find_index index

  def rindex(wanted = (no_wanted = true))
    unless no_wanted
      Primitive.warn('given block not used') if block_given?
      return __search_backward { |element| element.equal?(wanted) || element == wanted }
    end
    block_given? ? __search_backward { |element| yield element } : to_enum(:rindex)
  end

  def find(fallback = nil)
    return to_enum(:find, fallback) unless block_given?

    index = 0
    while index < __size
      element = __at(index)
      return element if yield element

      index += 1
    end
    fallback&.call
  end
  alias detect find

  def rfind(fallback = nil)
    return to_enum(:rfind, fallback) unless block_given?

    found = nil
    __search_backward { |element| yield(found = element) } ? found : fallback&.call
  end

  def any?(pattern = (no_pattern = true))
    Primitive.warn('given block not used') if block_given? && !no_pattern
    index = 0
    while index < __size
      element = __at(index)
      return true if no_pattern ? (block_given? ? yield(element) : element) : pattern === element

      index += 1
    end
    false
  end

  def all?(pattern = (no_pattern = true))
    Primitive.warn('given block not used') if block_given? && !no_pattern
    index = 0
    while index < __size
      element = __at(index)
      return false unless no_pattern ? (block_given? ? yield(element) : element) : pattern === element

      index += 1
    end
    true
  end

  def none?(pattern = (no_pattern = true))
    Primitive.warn('given block not used') if block_given? && !no_pattern
    index = 0
    while index < __size
      element = __at(index)
      return false if no_pattern ? (block_given? ? yield(element) : element) : pattern === element

      index += 1
    end
    true
  end

  def one?(pattern = (no_pattern = true))
    Primitive.warn('given block not used') if block_given? && !no_pattern
    found = 0
    __search do |element|
      found += 1 if no_pattern ? (block_given? ? yield(element) : element) : pattern === element
      found > 1
    end
    found == 1
  end

  def count(wanted = (no_wanted = true))
    return __size if no_wanted && !block_given?

    Primitive.warn('given block not used') if block_given? && !no_wanted
    index = found = 0
    while index < __size
      element = __at(index)
      found += 1 if no_wanted ? yield(element) : element.equal?(wanted) || element == wanted
      index += 1
    end
    found
  end

  def sum(total = 0)
    if !block_given? && __size > 16 && Integer === total && (whole = Primitive.integer_sum(self))
      return total + whole
    end

    index = 0
    until Float === total
      return total unless index < __size

      total += block_given? ? yield(__at(index)) : __at(index)
      index += 1
    end
    # A loop of its own lets compiled code keep the total unboxed.
    error = 0.0
    while index < __size
      value = block_given? ? yield(__at(index)) : __at(index)
      rounded = total + value
      error += __rounding_error(total, value, rounded) if Float === rounded
      total = rounded
      index += 1
    end
    Float === total && error != 0.0 ? total + error : total
  end

  # The short cases are spelt out, so that compiled code need not make the Array in `[a, b].min`.
  def min(count = nil, &order)
    return __min(count, &order) if order || !count.nil? || __size < 2 || __size > 3

    best = __lesser(__at(0), __at(1))
    __size == 3 ? __lesser(best, __at(2)) : best
  end

  def max(count = nil, &order)
    return __max(count, &order) if order || !count.nil? || __size < 2 || __size > 3

    best = __greater(__at(0), __at(1))
    __size == 3 ? __greater(best, __at(2)) : best
  end

  def __lesser(best, other) = ((other <=> best) || Primitive.comparison_failed(other, best)) < 0 ? other : best
  def __greater(best, other) = ((other <=> best) || Primitive.comparison_failed(other, best)) > 0 ? other : best

  def take_while
    return to_enum(:take_while) unless block_given?

    take(__search { |element| !yield(element) } || __size)
  end

  def drop_while
    return to_enum(:drop_while) unless block_given?

    drop(__search { |element| !yield(element) } || __size)
  end

  def fetch(index, default = (no_default = true))
    Primitive.warn('block supersedes default value argument') if block_given? && !no_default
    position = Integer === index && index.abs < 0x4000_0000 ? index : Primitive.to_index(index)
    return __at(position) if position < __size && position >= -__size
    return yield index if block_given?
    return default unless no_default

    raise IndexError, "index #{position} outside of array bounds: #{-__size}...#{__size}"
  end

  def fetch_values(*indices, &fallback) = indices.map { |index| fetch(index, &fallback) }

  def fill(*args)
    unless block_given?
      raise ArgumentError, "wrong number of arguments (given #{args.size}, expected 1..3)" unless args.size in 1..3

      Primitive.array_fill(self, args[1], args[2], args[0])
      return self
    end
    raise ArgumentError, "wrong number of arguments (given #{args.size}, expected 0..2)" if args.size > 2

    Primitive.array_fill(self, args[0], args[1]).each do |index|
      value = yield index
      break if index >= __size

      __store(index, value)
    end
    self
  end

  def uniq
    return __distinct unless block_given?

    seen = {}
    __search do |element|
      key = yield element
      seen[key] = element unless seen.key?(key)
      false
    end
    seen.values
  end

  def uniq!(&key)
    Primitive.check_frozen(self)
    distinct = __size > 1 ? uniq(&key) : self
    __replace(distinct) if distinct.size != __size
  end

  def sort_by!
    return to_enum(:sort_by!) { size } unless block_given?

    Primitive.check_frozen(self)
    values = take(__size)
    __size > 1 ? __replace(Primitive.sort_by_keys(values, values.map { |element| yield element })) : self
  end

  def minmax(&order) = order ? super : [min, max]

  def to_h
    result = {}
    index = 0
    while index < __size
      pair = block_given? ? yield(__at(index)) : __at(index)
      pair = Primitive.to_pair(pair, index) unless Array === pair && pair.__size == 2
      result[pair.__at(0)] = pair.__at(1)
      index += 1
    end
    result
  end

  def zip(other = (alone = true), *others)
    other = __zip_column(other) unless alone
    others.map! { |column| __zip_column(column) }
    result = Primitive.array_like(self) unless block_given?
    index = 0
    while index < __size
      row = alone ? [__at(index)] : [__at(index), other.__at(index)]
      column = 0
      while column < others.size
        row << others[column].__at(index)
        column += 1
      end
      block_given? ? yield(row) : result << row
      index += 1
    end
    result
  end

  def __zip_column(source)
    Primitive.try_array(source) || __zip_source(source).take(__size)
  end

  def bsearch
    return to_enum(:bsearch) unless block_given?

    index = bsearch_index { |element| yield element }
    index && __at(index)
  end

  def bsearch_index
    return to_enum(:bsearch_index) unless block_given?

    __bisect(0, __size) { |index| yield __at(index) }
  end

  def shuffle(random: Random) = take(__size).shuffle!(random:)

  def shuffle!(random: Random)
    Primitive.check_frozen(self)
    index = __size
    while index > 1
      other = __random_index(random, index)
      index -= 1
      element = __at(index)
      __store(index, __at(other))
      __store(other, element)
    end
    self
  end

  def sample(count = (single = true), random: Random)
    return __at(__size < 2 ? 0 : __random_index(random, __size)) if single

    count = Primitive.to_index(count)
    raise ArgumentError, 'negative sample number' if count < 0

    count = __size if count > __size
    return __sample_few(count, random) if count <= 10

    # A partial shuffle, with only the moved positions written down.
    moved = {}
    Array.new(count) do |index|
      other = index + __random_index(random, __size - index)
      picked = moved.fetch(other, other)
      moved[other] = moved.fetch(index, index)
      __at(picked)
    end
  end

  # Each draw counts among the positions that are not yet taken.
  def __sample_few(count, random)
    taken = []
    Array.new(count) do |index|
      position = __random_index(random, __size - index)
      taken.each { |earlier| position += 1 if position >= earlier }
      taken.push(position).sort!
      __at(position)
    end
  end

  def __random_index(random, limit)
    index = Primitive.to_index(random.rand(limit))
    raise RangeError, "random number too #{index < 0 ? 'small' : 'big'} #{index}" if index < 0 || index >= limit

    index
  end

  def product(*others)
    lists = [self, *others].map { |list| [].replace(list) }
    unless block_given?
      raise RangeError, 'too big to product' if lists.inject(1) { |total, list| total * list.size } > 0x7fff_ffff

      result = []
    end
    return result || self if lists.any?(&:empty?)

    __odometer(lists.map(&:size)) do |positions|
      row = Array.new(lists.size) { |index| lists[index][positions[index]] }
      block_given? ? yield(row) : result << row
    end
    result || self
  end

  # Yields every list of positions below `limits`, which are positive, in lexical order.
  def __odometer(limits)
    positions = Array.new(limits.size, 0)
    while true
      yield positions
      index = limits.size - 1
      while index >= 0 && (positions[index] += 1) == limits[index]
        positions[index] = 0
        index -= 1
      end
      return if index < 0
    end
  end

  def repeated_permutation(count)
    count = Primitive.to_index(count)
    return to_enum(:repeated_permutation, count) { count < 0 ? 0 : size**count } unless block_given?

    pool = take(__size)
    return self if count < 0 || (pool.empty? && count > 0)

    __odometer(Array.new(count, pool.size)) { |positions| yield positions.map { |position| pool[position] } }
    self
  end

  def combination(count)
    count = Primitive.to_index(count)
    return to_enum(:combination, count) { __binomial(size, count) } unless block_given?

    __choose(count, 1) { |chosen| yield chosen } if count >= 0 && count <= __size
    self
  end

  def repeated_combination(count)
    count = Primitive.to_index(count)
    unless block_given?
      return to_enum(:repeated_combination, count) { count == 0 ? 1 : __binomial(size + count - 1, count) }
    end

    __choose(count, 0) { |chosen| yield chosen } if count == 0 || (count > 0 && __size > 0)
    self
  end

  # Yields every choice of `count` elements whose positions each rise by at least `gap`.
  def __choose(count, gap)
    pool = take(__size)
    positions = Array.new(count) { |index| index * gap }
    while true
      yield positions.map { |position| pool[position] }
      index = count - 1
      index -= 1 while index >= 0 && positions[index] == pool.size - 1 - (count - 1 - index) * gap
      return if index < 0

      positions[index] += 1
      positions[index] = positions[index - 1] + gap while (index += 1) < count
    end
  end

  def __binomial(total, count)
    count < 0 || count > total ? 0 : (1..count).inject(1) { |ways, step| ways * (total - count + step) / step }
  end

  def permutation(count = nil)
    unless block_given?
      return to_enum(:permutation, *[count].compact) do
        wanted = count.nil? ? size : Primitive.to_index(count)
        wanted < 0 || wanted > size ? 0 : (size - wanted + 1..size).inject(1, :*)
      end
    end

    count = count.nil? ? __size : Primitive.to_index(count)
    return self if count < 0 || count > __size

    pool = take(__size)
    # The positions in use, and -1 at the level that is about to be tried.
    positions = Array.new(count, -1)
    used = Array.new(pool.size, false)
    level = 0
    while level >= 0
      if level == count
        yield positions.map { |position| pool[position] }
        level -= 1
        next
      end
      candidate = positions[level]
      used[candidate] = false if candidate >= 0
      candidate += 1
      candidate += 1 while used[candidate]
      if candidate < pool.size
        used[positions[level] = candidate] = true
        level += 1
      else
        positions[level] = -1
        level -= 1
      end
    end
    self
  end
end
