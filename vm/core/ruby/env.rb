# ENV. Whatever only reads the variables asks a Hash of them.

class << ENV
  include Enumerable

  def [](name) = Primitive.env_get(name)

  def []=(name, value)
    Primitive.env_set(name, value)
    value
  end
  alias store []=

  def fetch(name, default = (no_default = true))
    Primitive.warn('block supersedes default value argument') if block_given? && !no_default
    value = self[name]
    return value if value
    return yield name if block_given?
    raise KeyError.new("key not found: \"#{name}\"", receiver: self, key: name) if no_default

    default
  end

  def delete(name)
    value = self[key = '' + name]
    self[key] = nil
    value.nil? && block_given? ? yield(name) : value
  end

  def key?(name) = !self[name].nil?
  alias has_key? key?
  alias include? key?
  alias member? key?
  def keys = Primitive.env_names
  def values = values_at(*keys)
  def values_at(*names) = names.map { |name| self[name] }
  def value?(value) = (value = String.try_convert(value)) && values.include?(value)
  alias has_value? value?
  def to_hash = keys.to_h { |name| [name, self[name]] }
  def to_h(&) = to_hash.to_h(&)
  def to_a = to_hash.to_a
  def size = keys.size
  alias length size
  def empty? = keys.empty?
  def key(value) = to_hash.key('' + value)
  def assoc(name) = ([name, self[name]] if key?(name = '' + name))
  def rassoc(value) = to_hash.rassoc(String.try_convert(value))
  def invert = to_hash.invert
  def slice(*names) = names.to_h { |name| [name, self[name]] }.compact
  def except(*names) = to_hash.except(*names)
  def select(&) = block_given? ? to_hash.select(&) : to_enum(:select) { size }
  alias filter select
  def reject(&) = block_given? ? to_hash.reject(&) : to_enum(:reject) { size }
  def each(&) = block_given? ? to_a.each(&) && self : to_enum(:each) { size }
  alias each_pair each
  def each_key(&) = block_given? ? keys.each(&) && self : to_enum(:each_key) { size }
  def each_value(&) = block_given? ? values.each(&) && self : to_enum(:each_value) { size }

  def reject!
    return to_enum(:reject!) { size } unless block_given?

    self if to_a.count { |name, value| delete(name) if yield name, value } > 0
  end

  def select! = block_given? ? reject! { |name, value| !yield(name, value) } : to_enum(:select!) { size }
  alias filter! select!
  def delete_if(&) = block_given? ? reject!(&) || self : to_enum(:delete_if) { size }
  def keep_if(&) = block_given? ? select!(&) || self : to_enum(:keep_if) { size }
  def clear = delete_if { true }
  def shift = ((name = keys.first) && [name, delete(name)])

  def update(*others)
    others.each do |other|
      Primitive.to_hash(other).each do |name, value|
        self[name] = block_given? && key?(name) ? yield(name, self[name], value) : value
      end
    end
    self
  end
  alias merge! update

  def replace(other)
    other = Primitive.to_hash(other).to_h { |name, value| ['' + name, '' + value] }
    update(other).keep_if { |name, _| other.key?(name) }
  end

  def rehash = nil
  def to_s = 'ENV'
  def inspect = to_hash.inspect
  def freeze = raise(TypeError, 'ENV cannot be frozen')
  def dup = raise(TypeError, 'Cannot dup ENV, use ENV.to_h to get a copy of ENV as a hash')
  def clone(freeze: nil)
    raise ArgumentError, "unexpected value for freeze: #{freeze.class}" if freeze && freeze != true

    raise TypeError, 'Cannot clone ENV, use ENV.to_h to get a copy of ENV as a hash'
  end
end
