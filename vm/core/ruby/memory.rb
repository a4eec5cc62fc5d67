# GC's figures, and iterating over a weak map.

module GC
  def self.stat(choice = nil)
    counters = Jacinth.stats
    all = { count:, minor_gc_count: counters[:minor_collections], major_gc_count: counters[:major_collections] }
    case choice
    when nil then all
    when Hash then choice.update(all)
    when Symbol then all.fetch(choice) { raise ArgumentError, "unknown key: #{choice}" }
    else raise TypeError, 'non-hash or symbol given'
    end
  end

  def garbage_collect(**options) = GC.start(**options)
end

class ObjectSpace::WeakMap
  include Enumerable

  def keys = __pairs.map(&:first)
  def values = __pairs.map(&:last)

  def each
    __pairs.each { |key, value| yield key, value }
    self
  end
  alias each_pair each

  def each_key = each { |key, _| yield key }
  def each_value = each { |_, value| yield value }

  def inspect
    entries = __pairs.map { |key, value| "#{key.inspect} => #{value.inspect}" }
    "#{to_s.chop}#{": #{entries.join(', ')}" unless entries.empty?}>"
  end
end
