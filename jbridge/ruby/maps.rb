# Java's maps with the protocol of Hash.

module Java
  __add('java.util.Map') do
    include Enumerable

    def [](key)
      value = Java.__support.lookUp(self, key)
      return value unless value.nil? && (@default_proc || !@default.nil?) && !key?(key)

      @default_proc ? @default_proc.call(self, key) : @default
    end

    def []=(key, value)
      put(key, value)
      value
    end
    alias store []=

    def key?(key) = Java.__support.hasKey(self, key)
    alias has_key? key?
    alias include? key?
    alias member? key?
    def value?(value) = Java.__support.contains(java_send(:values), value)
    alias has_value? value?

    def default = @default
    def default_proc = @default_proc

    def default=(value)
      @default_proc = nil
      @default = value
    end

    def default_proc=(maker)
      @default = nil
      @default_proc = maker
    end

    def fetch(key, fallback = (no_fallback = true))
      value = Java.__support.lookUp(self, key)
      return value unless value.nil? && !key?(key)
      return yield key if block_given?
      raise KeyError.new("key not found: #{key.inspect}", receiver: self, key: key) if no_fallback

      fallback
    end

    def each
      return enum_for(:each) { size } unless block_given?

      Java.__each(entrySet.iterator) { |entry| yield [entry.getKey, entry.getValue] }
      self
    end
    alias each_pair each

    def each_key = block_given? ? each { |key, _| yield key } : enum_for(:each_key)
    def each_value = block_given? ? each { |_, value| yield value } : enum_for(:each_value)
    def length = size
    def compare_by_identity? = is_a?(java.util.IdentityHashMap)
    def compare_by_identity = self
    def rehash = self
    def shift = first&.tap { |key, _| delete(key) }
    def transform_values! = tap { replaceAll { |_, value| yield value } }
    def compact! = reject! { |_, value| value.nil? }
    def keys = keySet.to_a
    def ruby_values = to_a.map(&:last)
    def to_a = Java.__support.entries(self).each_slice(2).to_a
    def to_h(&block) = to_a.to_h(&block)
    def to_hash = to_h
    def deconstruct_keys(_) = to_h
    def to_proc = ->(key) { self[key] }
    def values_at(*keys) = keys.map { |key| self[key] }
    def fetch_values(*keys, &block) = keys.map { |key| fetch(key, &block) }
    def dig(key, *rest) = [self[key]].dig(0, *rest)
    def inspect = "#<#{self.class}: #{to_h.inspect}>"
    def dup = Java.__support.copy(self)

    def delete(key)
      return Java.__support.remove(self, key) if key?(key)

      yield key if block_given?
    end

    %i[select filter reject transform_values transform_keys slice except invert key assoc rassoc flatten compact
       < <= > >=].each do |name|
      define_method(name) { |*arguments, &block| to_h.public_send(name, *arguments, &block) }
    end

    def delete_if
      entrySet.removeIf { |entry| yield entry.getKey, entry.getValue }
      self
    end

    def keep_if = delete_if { |key, value| !yield(key, value) }
    def reject!(&block) = (self unless size == delete_if(&block).size)
    def select!(&block) = (self unless size == keep_if(&block).size)
    alias filter! select!

    def merge!(*others)
      others.each do |other|
        pairs = java.util.Map === other ? other : Hash.try_convert(other)
        raise TypeError, "no implicit conversion of #{other.class} into Hash" unless pairs

        pairs.each { |key, value| self[key] = block_given? && key?(key) ? yield(key, self[key], value) : value }
      end
      self
    end
    alias update merge!

    def ruby_merge(...) = dup.merge!(...)
    def ruby_replace(other) = ruby_clear.merge!(other)

    def ruby_clear
      java_send(:clear)
      self
    end
  end

  __override('java.util.AbstractMap') do
    def values = ruby_values
    def clear = ruby_clear
  end

  __add('java.util.Map$Entry') do
    def deconstruct = [getKey, getValue]
  end
end
