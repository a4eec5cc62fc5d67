# Hash's methods that take a block.

class Hash
  # Yields each key, and the cursor that stands for their entry. No key can be added meanwhile.
  def __walk
    outermost = Primitive.hash_enter(self)
    cursor = 0
    while true
      key = Primitive.hash_key(self, cursor += 1)
      if Primitive.equal?(key)
        break unless (cursor = Primitive.hash_next(self, cursor))

        key = Primitive.hash_key(self, cursor)
      end
      yield key, cursor
    end
    self
  ensure
    Primitive.hash_leave(self) if outermost
  end

  def __value(cursor) = Primitive.hash_value(self, cursor)

  def each = block_given? ? __walk { |key, cursor| yield [key, __value(cursor)] } : to_enum(:each) { size }
  alias each_pair each

  def each_key = block_given? ? __walk { |key, _| yield key } : to_enum(:each_key) { size }
  def each_value = block_given? ? __walk { |_, cursor| yield __value(cursor) } : to_enum(:each_value) { size }

  # Unlike `each`, this spreads the pair for a lambda of two parameters.
  def map(&block) = block&.lambda? && block.arity > 1 ? super() { |key, value| yield key, value } : super
  alias collect map

  def fetch(key, default = (no_default = true))
    Primitive.warn('block supersedes default value argument') if block_given? && !no_default
    value = Primitive.hash_get(self, key)
    return value unless Primitive.equal?(value)
    return yield key if block_given?
    return default unless no_default

    shown = key.inspect
    shown = "#{shown[0, 62]}..." if shown.size > 65
    raise KeyError.new("key not found: #{shown}", receiver: self, key:)
  end

  def fetch_values(*keys, &fallback) = keys.map { |key| fetch(key, &fallback) }

  def any?(pattern = (no_pattern = true))
    Primitive.warn('given block not used') if block_given? && !no_pattern
    return __size > 0 if no_pattern && !block_given?

    __walk do |key, cursor|
      pair = [key, __value(cursor)]
      return true if no_pattern ? yield(pair) : pattern === pair
    end
    false
  end

  # Keeps the entries for which the block is true, and says whether any went.
  def __keep
    Primitive.check_frozen(self) if frozen?
    before = __size
    __walk { |key, cursor| Primitive.hash_delete_at(self, cursor) unless yield key, __value(cursor) }
    __size != before
  end

  def select
    return to_enum(:select) { size } unless block_given?

    result = Primitive.hash_like(self)
    __walk do |key, cursor|
      value = __value(cursor)
      result[key] = value if yield key, value
    end
    result
  end
  alias filter select

  def reject
    return to_enum(:reject) { size } unless block_given?

    result = Primitive.hash_like(self)
    __walk do |key, cursor|
      value = __value(cursor)
      result[key] = value unless yield key, value
    end
    result
  end

  def select! = block_given? ? (self if __keep { |key, value| yield key, value }) : to_enum(:select!) { size }
  alias filter! select!

  def reject! = block_given? ? (self if __keep { |key, value| !yield(key, value) }) : to_enum(:reject!) { size }

  def keep_if
    return to_enum(:keep_if) { size } unless block_given?

    __keep { |key, value| yield key, value }
    self
  end

  def delete_if
    return to_enum(:delete_if) { size } unless block_given?

    __keep { |key, value| !yield(key, value) }
    self
  end

  def compact = {}.replace(self).delete_if { |_, value| nil.equal?(value) }
  def compact! = (self if __keep { |_, value| !nil.equal?(value) })

  def transform_values
    return to_enum(:transform_values) { size } unless block_given?

    copy = Primitive.hash_copy(self)
    cursor = 0
    # A fresh copy has no gaps, and nobody else can change it.
    Primitive.hash_store_at(copy, cursor, yield(copy.__value(cursor))) while (cursor += 1) <= copy.__size
    copy
  end

  def transform_values!
    return to_enum(:transform_values!) { size } unless block_given?

    Primitive.check_frozen(self)
    __walk { |_, cursor| Primitive.hash_store_at(self, cursor, yield(__value(cursor))) }
  end

  def transform_keys(renames = (no_renames = true))
    return to_enum(:transform_keys) { size } if no_renames && !block_given?

    renames = Primitive.to_hash(renames) unless no_renames
    result = {}
    __walk do |key, cursor|
      value = __value(cursor)
      result[no_renames ? yield(key) : renames.fetch(key) { block_given? ? yield(key) : key }] = value
    end
    result
  end

  def transform_keys!(renames = (no_renames = true))
    return to_enum(:transform_keys!) { size } if no_renames && !block_given?

    renames = Primitive.to_hash(renames) unless no_renames
    Primitive.check_frozen(self)
    written = Primitive.hash_like(self)
    Primitive.hash_copy(self).each do |key, value|
      renamed = no_renames ? yield(key) : renames.fetch(key) { block_given? ? yield(key) : key }
      delete(key) unless written.key?(key)
      store(renamed, value)
      written[renamed] = true
    end
    self
  end

  def to_h
    return instance_of?(Hash) ? self : {}.replace(self) unless block_given?

    result = {}
    __walk do |key, cursor|
      pair = yield key, __value(cursor)
      pair = Primitive.to_pair(pair) unless Array === pair && pair.__size == 2
      result[pair.__at(0)] = pair.__at(1)
    end
    result
  end

  def flatten(levels = 1) = to_a.flatten(Primitive.to_index(levels))
end
