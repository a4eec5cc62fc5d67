# Enumerable.
#
# In core Ruby, a block whose first parameter is named `packed` receives several values as one Array, and one value as
# it is. A second parameter, `several`, then says whether they need spreading again. So the usual `each`, which yields
# one value, costs no allocation.

module Enumerable
  def to_a(*args, **options)
    result = []
    each(*args, **options) { |packed| result << packed; nil }
    result
  end
  alias entries to_a

  def to_h(*args)
    result = {}
    each(*args) do |packed, several = false|
      packed = several ? yield(*packed) : yield(packed) if block_given?
      packed = Primitive.to_pair(packed) unless Array === packed && packed.__size == 2
      result[packed.__at(0)] = packed.__at(1)
      nil
    end
    result
  end

  def to_set(kind = Set, *args, &block) = kind.new(self, *args, &block)
  def lazy = Enumerator::Lazy.__from(self)
  def chain(*others) = Enumerator::Chain.new(self, *others)

  # What an enumerator over these elements takes for its size.
  def __size_hint = respond_to?(:size) ? size : nil

  def each_entry(*args)
    return to_enum(:each_entry, *args) { __size_hint } unless block_given?

    each(*args) { |packed| yield packed }
    self
  end

  def each_with_index(*args)
    return to_enum(:each_with_index, *args) { __size_hint } unless block_given?

    index = -1
    if args.empty?
      each { |packed| yield packed, index += 1 }
    else
      each(*args) { |packed| yield packed, index += 1 }
    end
    self
  end

  def each_with_object(memo)
    return to_enum(:each_with_object, memo) { __size_hint } unless block_given?

    each { |packed| yield packed, memo }
    memo
  end

  def reverse_each(*args)
    return to_enum(:reverse_each, *args) { __size_hint } unless block_given?

    to_a(*args).reverse_each { |element| yield element }
    self
  end

  def each_slice(length)
    length = Primitive.to_index(length)
    raise ArgumentError, 'invalid slice size' if length <= 0

    unless block_given?
      return to_enum(:each_slice, length) do
        (total = __size_hint) && (Float === total ? total : (total + length - 1) / length)
      end
    end

    slice = []
    each do |packed|
      next if (slice << packed).size < length

      full = slice
      slice = []
      yield full
    end
    yield slice unless slice.empty?
    self
  end

  def each_cons(length)
    length = Primitive.to_index(length)
    raise ArgumentError, 'invalid size' if length <= 0

    unless block_given?
      return to_enum(:each_cons, length) { (total = __size_hint) && (total < length ? 0 : total - length + 1) }
    end

    window = []
    each do |packed|
      window.shift if window.size == length
      yield window.take(length) if (window << packed).size == length
    end
    self
  end

  def cycle(times = nil)
    return to_enum(:cycle, times) { __cycle_size(__size_hint, times) } unless block_given?

    times = Primitive.to_index(times) unless times.nil?
    return if times && times <= 0

    seen = []
    each { |packed| seen << packed; yield packed }
    seen.cycle(times && times - 1) { |element| yield element }
  end

  def __cycle_size(size, times)
    return size if size.nil? || size == 0

    times.nil? ? Float::INFINITY : size * [Primitive.to_index(times), 0].max
  end

  def map
    return to_enum(:map) { __size_hint } unless block_given?

    result = []
    each { |packed, several = false| result << (several ? yield(*packed) : yield(packed)); nil }
    result
  end
  alias collect map

  def flat_map
    return to_enum(:flat_map) { __size_hint } unless block_given?

    result = []
    each do |packed, several = false|
      value = several ? yield(*packed) : yield(packed)
      (list = Primitive.try_array(value)) ? result.concat(list) : result << value
      nil
    end
    result
  end
  alias collect_concat flat_map

  def filter_map
    return to_enum(:filter_map) { __size_hint } unless block_given?

    result = []
    each do |packed, several = false|
      value = several ? yield(*packed) : yield(packed)
      result << value if value
      nil
    end
    result
  end

  def select
    return to_enum(:select) { __size_hint } unless block_given?

    result = []
    each { |packed| result << packed if yield packed; nil }
    result
  end
  alias filter select
  alias find_all select

  def reject
    return to_enum(:reject) { __size_hint } unless block_given?

    result = []
    each { |packed| result << packed unless yield packed; nil }
    result
  end

  def compact = reject { |element| nil.equal?(element) }

  def grep(pattern, &block) = __grep(pattern, true, &block)
  def grep_v(pattern, &block) = __grep(pattern, false, &block)

  def __grep(pattern, wanted, &block)
    result = []
    each do |packed|
      matches = block ? Primitive.match_for(block, pattern, packed) : pattern === packed
      result << (block ? yield(packed) : packed) if matches ? wanted : !wanted
      nil
    end
    result
  end

  def partition
    return to_enum(:partition) { __size_hint } unless block_given?

    accepted = []
    refused = []
    each { |packed| (yield(packed) ? accepted : refused) << packed; nil }
    [accepted, refused]
  end

  def group_by
    return to_enum(:group_by) { __size_hint } unless block_given?

    groups = {}
    each { |packed| (groups[yield packed] ||= []) << packed; nil }
    groups
  end

  def tally(counts = (fresh = true; {}))
    Primitive.check_frozen(counts = Primitive.to_hash(counts)) unless fresh
    each { |packed| Primitive.hash_tally(counts, packed) }
    counts
  end

  def uniq
    seen = {}
    each do |packed, several = false|
      key = block_given? ? (several ? yield(*packed) : yield(packed)) : packed
      seen[key] = packed unless seen.key?(key)
      nil
    end
    seen.values
  end

  def find(fallback = nil)
    return to_enum(:find, fallback) unless block_given?

    each { |packed| return packed if yield packed }
    fallback&.call
  end
  alias detect find

  def find_index(wanted = (no_wanted = true))
    return to_enum(:find_index) if no_wanted && !block_given?

    Primitive.warn('given block not used') if block_given? && !no_wanted
    index = 0
    each do |packed, several = false|
      return index if no_wanted ? (several ? yield(*packed) : yield(packed)) : packed == wanted

      index += 1
      nil
    end
    nil
  end

  def include?(wanted)
    each { |packed| return true if packed.equal?(wanted) || packed == wanted }
    false
  end
  alias member? include?

  def first(count = (single = true))
    return __take(count) unless single

    each { |packed| return packed }
    nil
  end

  def take(count)
    count = Primitive.to_index(count)
    raise ArgumentError, 'attempt to take negative size' if count < 0

    result = []
    each { |packed| break if (result << packed).size >= count } if count > 0
    result
  end
  alias __take take

  def take_while
    return to_enum(:take_while) unless block_given?

    result = []
    each do |packed, several = false|
      break unless several ? yield(*packed) : yield(packed)

      result << packed
      nil
    end
    result
  end

  def drop(count)
    count = Primitive.to_index(count)
    raise ArgumentError, 'attempt to drop negative size' if count < 0

    result = []
    each { |packed| count > 0 ? count -= 1 : result << packed; nil }
    result
  end

  def drop_while
    return to_enum(:drop_while) unless block_given?

    result = []
    each { |packed| result << packed unless result.empty? && yield(packed); nil }
    result
  end

  def any?(pattern = (no_pattern = true))
    Primitive.warn('given block not used') if block_given? && !no_pattern
    each do |packed, several = false|
      packed = several ? yield(*packed) : yield(packed) if no_pattern && block_given?
      return true if no_pattern ? packed : pattern === packed
    end
    false
  end

  def all?(pattern = (no_pattern = true))
    Primitive.warn('given block not used') if block_given? && !no_pattern
    each do |packed, several = false|
      packed = several ? yield(*packed) : yield(packed) if no_pattern && block_given?
      return false unless no_pattern ? packed : pattern === packed
    end
    true
  end

  def none?(pattern = (no_pattern = true))
    Primitive.warn('given block not used') if block_given? && !no_pattern
    each do |packed, several = false|
      packed = several ? yield(*packed) : yield(packed) if no_pattern && block_given?
      return false if no_pattern ? packed : pattern === packed
    end
    true
  end

  def one?(pattern = (no_pattern = true))
    Primitive.warn('given block not used') if block_given? && !no_pattern
    found = 0
    each do |packed, several = false|
      packed = several ? yield(*packed) : yield(packed) if no_pattern && block_given?
      return false if (no_pattern ? packed : pattern === packed) && (found += 1) > 1
    end
    found == 1
  end

  def count(wanted = (no_wanted = true))
    Primitive.warn('given block not used') if block_given? && !no_wanted
    found = 0
    each do |packed, several = false|
      if no_wanted
        found += 1 if !block_given? || (several ? yield(*packed) : yield(packed))
      elsif packed.equal?(wanted) || packed == wanted
        found += 1
      end
      nil
    end
    found
  end

  def inject(total = (empty = true; nil), operator = (no_operator = true))
    if no_operator && block_given?
      each do |packed|
        total = empty ? packed : yield(total, packed)
        empty = false
        nil
      end
      return total
    end
    raise ArgumentError, 'wrong number of arguments (given 0, expected 1..2)' if empty

    Primitive.advise('given block not used') if block_given?
    operator, total, empty = total, nil, true if no_operator
    if :+.equal?(operator) && Array.equal?(self.class) && (empty || Integer === total)
      whole = Primitive.integer_sum(self)
      return empty ? whole : total + whole if whole
    end
    each do |packed|
      total = if empty then packed
              elsif :+.equal?(operator) then total + packed
              elsif :*.equal?(operator) then total * packed
              else
                total.__send__(operator, packed)
              end
      empty = false
      nil
    end
    total
  end
  alias reduce inject

  def sum(total = 0)
    error = 0.0
    each do |packed|
      value = block_given? ? yield(packed) : packed
      rounded = total + value
      error += __rounding_error(total, value, rounded) if Float === rounded
      total = rounded
      nil
    end
    Float === total && error != 0.0 ? total + error : total
  end

  # What adding two numbers to the Float `rounded` has lost: the Kahan-Babuska correction.
  def __rounding_error(left, right, rounded)
    return 0.0 unless Numeric === left && Numeric === right && rounded - rounded == 0.0

    left.abs >= right.abs ? (left - rounded) + right : (right - rounded) + left
  end

  def sort(&order) = __take_all.sort!(&order)

  def __take_all
    result = []
    each { |packed| result << packed; nil }
    result
  end

  def sort_by
    return to_enum(:sort_by) { __size_hint } unless block_given?

    values = []
    keys = []
    each do |packed|
      keys << yield(packed)
      values << packed
      nil
    end
    Primitive.sort_by_keys(values, keys)
  end

  def min(count = nil, &order) = count.nil? ? __best(-1, &order) : __take_all.min(count, &order)
  def max(count = nil, &order) = count.nil? ? __best(1, &order) : __take_all.max(count, &order)

  def minmax(&order)
    all = __take_all
    [all.min(&order), all.max(&order)]
  end

  # The first element that no other beats, where beating is comparing with the given sign.
  def __best(sign)
    best = nil
    empty = true
    each do |packed|
      unless empty
        order = (block_given? ? yield(packed, best) : packed <=> best) || Primitive.comparison_failed(packed, best)
        next unless sign > 0 ? order > 0 : order < 0
      end
      best = packed
      empty = false
      nil
    end
    best
  end

  def min_by(count = nil)
    return to_enum(:min_by, *[count].compact) { __size_hint } unless block_given?
    return __best_by(-1) { |element| yield element } if count.nil?

    count = __selection_size(count)
    sort_by { |element| yield element }.take(count)
  end

  def max_by(count = nil)
    return to_enum(:max_by, *[count].compact) { __size_hint } unless block_given?
    return __best_by(1) { |element| yield element } if count.nil?

    count = __selection_size(count)
    values = __take_all
    keys = values.map { |element| yield element }
    Primitive.sort_by_keys(values.reverse!, keys.reverse!).reverse!.take(count)
  end

  def minmax_by
    return to_enum(:minmax_by) { __size_hint } unless block_given?

    keyed = []
    each { |packed| keyed << [yield(packed), packed]; nil }
    [keyed.min_by(&:first)&.last, keyed.max_by(&:first)&.last]
  end

  def __selection_size(count)
    count = Primitive.to_index(count)
    count < 0 ? raise(ArgumentError, "negative size (#{count})") : count
  end

  def __best_by(sign)
    best = best_key = nil
    empty = true
    each do |packed|
      key = yield packed
      unless empty
        order = (key <=> best_key) || Primitive.comparison_failed(key, best_key)
        next unless sign > 0 ? order > 0 : order < 0
      end
      best = packed
      best_key = key
      empty = false
      nil
    end
    best
  end

  def zip(*others)
    columns = __zip_columns(others)
    result = [] unless block_given?
    index = -1
    each do |packed|
      row = __zip_row(packed, columns, index += 1)
      block_given? ? yield(row) : result << row
      nil
    end
    result
  end

  # Arrays if all of `others` convert, and otherwise enumerators.
  def __zip_columns(others)
    arrays = others.map { |other| Primitive.try_array(other) }
    arrays.all? ? arrays : others.map { |other| __zip_source(other) }
  end

  def __zip_source(other)
    raise TypeError, "wrong argument type #{other.class} (must respond to :each)" unless other.respond_to?(:each)

    other.to_enum(:each)
  end

  def __zip_row(element, columns, index)
    row = [element]
    columns.each_index do |position|
      row << (Array === (column = columns[position]) ? column.__at(index) : column.next)
    rescue StopIteration
      columns[position] = []
      row << nil
    end
    row
  end

  def chunk(&classify)
    return to_enum(:chunk) { __size_hint } unless classify

    Enumerator.new do |out|
      key = run = nil
      each do |packed|
        current = classify.call(packed)
        is_special = Symbol === current && current.start_with?('_')
        if is_special && current != :_alone && current != :_separator
          raise 'symbols beginning with an underscore are reserved'
        end
        next run << packed if run && !is_special && key == current

        out << [key, run] if run
        key = current
        run = current.nil? || current == :_separator ? nil : [packed]
      end
      out << [key, run] if run
      nil
    end
  end

  def slice_when(&splits)
    raise ArgumentError, 'tried to create Proc object without a block' unless splits

    __runs(splits)
  end

  def chunk_while(&joins)
    raise ArgumentError, 'tried to create Proc object without a block' unless joins

    __runs(proc { |left, right| !joins.call(left, right) })
  end

  def __runs(splits)
    Enumerator.new do |out|
      run = nil
      each do |packed|
        if run && splits.call(run.last, packed)
          out << run
          run = nil
        end
        (run ||= []) << packed
      end
      out << run if run
      nil
    end
  end

  def slice_before(*pattern, &test)
    test = __slicing_test(pattern, test)
    Enumerator.new do |out|
      run = nil
      each do |packed|
        if test === packed && run
          out << run
          run = nil
        end
        (run ||= []) << packed
      end
      out << run if run
      nil
    end
  end

  def slice_after(*pattern, &test)
    test = __slicing_test(pattern, test)
    Enumerator.new do |out|
      run = nil
      each do |packed|
        (run ||= []) << packed
        next unless test === packed

        out << run
        run = nil
      end
      out << run if run
      nil
    end
  end

  def __slicing_test(pattern, block)
    raise ArgumentError, 'both pattern and block are given' if block && !pattern.empty?
    unless block || pattern.size == 1
      raise ArgumentError, "wrong number of arguments (given #{pattern.size}, expected 1)"
    end

    block || pattern[0]
  end

  # `bsearch` over the integers in `low...high`.
  def __bisect(low, high)
    found = nil
    while low < high
      middle = (low + high) >> 1
      case answer = yield(middle)
      when true then high = found = middle
      when false, nil then low = middle + 1
      when Numeric
        return middle if answer == 0

        answer < 0 ? high = middle : low = middle + 1
      else raise TypeError, "wrong argument type #{answer.class} (must be numeric, true, false or nil)"
      end
    end
    found
  end
end
