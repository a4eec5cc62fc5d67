# GC's figures, and iterating over a weak map.

module GC
  def self.stat(choice = nil)
    all = Primitive.collector_figures
    case choice
    when nil then all
    when Hash then choice.update(all)
    when Symbol then all.fetch(choice) { raise ArgumentError, "unknown key: #{choice}" }
    else raise TypeError, 'non-hash or symbol given'
    end
  end

  # There is nothing to configure: options of other collectors are ignored, as CRuby ignores unknown ones.
  def self.config(options = nil)
    raise ArgumentError, 'GC.config must be called with a Hash' unless options.nil? || Hash === options
    raise ArgumentError, 'Attempting to set read-only key "Implementation"' if options&.key?(:implementation)

    { implementation: 'jacinth' }
  end

  # Collections are timed whatever this says.
  def self.measure_total_time = !@unmeasured

  def self.measure_total_time=(measured)
    @unmeasured = !measured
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
    show = ->(object) { Kernel === object ? object.inspect : Kernel.instance_method(:to_s).bind_call(object) }
    entries = __pairs.map { |pair| pair.map(&show).join(' => ') }
    "#{to_s.chop}#{": #{entries.join(', ')}" unless entries.empty?}>"
  end
end
