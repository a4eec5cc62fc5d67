# A map that compares its keys by `eql?`, and does not keep them alive.

class ObjectSpace::WeakKeyMap
  def initialize = clear

  # Each entry is a one-element Array of its value, which `@keys` maps weakly to its key.
  def clear
    @keys = ObjectSpace::WeakMap.new
    @buckets = {}
    @count = 0
    self
  end

  def __entry(key)
    @buckets[key.__send__(:hash)]&.find do |entry|
      (known = @keys[entry]) && (key.equal?(known) || key.eql?(known))
    end
  end

  def [](key) = __entry(key)&.first
  def key?(key) = !__entry(key).nil?
  def getkey(key) = (entry = __entry(key)) && @keys[entry]

  def []=(key, value)
    case key
    when Integer, Float, Symbol, true, false, nil
      raise ArgumentError, 'WeakKeyMap keys must be garbage collectable'
    end
    entry = __entry(key)
    return entry[0] = value if entry

    __purge if @count > 2 * @keys.size
    @keys[entry = [value]] = key
    (@buckets[key.__send__(:hash)] ||= []) << entry
    @count += 1
    value
  end

  # Lets go of the values whose keys have died.
  def __purge
    @buckets.delete_if { |_, entries| entries.keep_if { |entry| @keys.key?(entry) }.empty? }
    @count = @keys.size
  end

  def delete(key)
    entry = __entry(key) or return block_given? ? yield(key) : nil

    @keys.delete(entry)
    entry.pop
  end

  def inspect = "#{to_s.chop} size=#{@keys.size}>"
end
