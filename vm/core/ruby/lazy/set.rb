# Set, as the keys of a Hash.

class Set
  include Enumerable

  def self.[](*elements) = new(elements)

  def initialize(source = nil, &transform)
    @table ||= {}
    return if source.nil?

    transform ? __each_of(source) { |element| add(yield(element)) } : merge(source)
  end

  def initialize_copy(original)
    @table = original.__table.dup
    self
  end

  def __table = @table ||= {}

  # Takes the keys of a Hash that Marshal has read.
  def __adopt(table) = @table = table.transform_values { true }

  def __each_of(source, &block)
    return source.each_entry(&block) if source.respond_to?(:each_entry)
    raise ArgumentError, 'value must be enumerable' unless source.respond_to?(:each)

    source.each(&block)
  end

  def __expect_set(other) = Set === other ? other : raise(ArgumentError, 'value must be a set')

  def __changing
    Primitive.check_frozen(self) if frozen?
    @table ||= {}
  end

  def size = __table.size
  alias length size

  def empty? = __table.empty?
  def to_a = __table.keys
  def to_set(*args, &block) = args.empty? && !block && instance_of?(Set) ? self : super
  def join(separator = nil) = to_a.join(separator)

  def include?(element) = __table.key?(element)
  alias member? include?
  alias === include?

  def each
    return to_enum(:each) { size } unless block_given?

    __table.__walk { |element, _| yield element }
    self
  end

  def add(element)
    __changing[element] = true
    self
  end
  alias << add

  def add?(element) = (add(element) unless __changing.key?(element))

  def delete(element)
    __changing.delete(element)
    self
  end

  def delete?(element) = (self if __changing.delete(element))

  def clear
    __changing.clear
    self
  end

  def replace(source)
    elements = Set === source ? source.__table : Primitive.hash_like(__table)
    __each_of(source) { |element| elements[element] = true } unless Set === source
    __changing.replace(elements)
    self
  end

  def merge(*sources, **nil)
    table = __changing
    sources.each do |source|
      Set === source ? table.update(source.__table) : __each_of(source) { |element| add(element) }
    end
    self
  end

  def subtract(source)
    table = __changing
    __each_of(source) { |element| table.delete(element) }
    self
  end

  def select! = block_given? ? (self if __changing.__keep { |element, _| yield element }) : to_enum(:select!) { size }
  alias filter! select!

  def reject! = block_given? ? (self if __changing.__keep { |element, _| !yield(element) }) : to_enum(:reject!) { size }
  def keep_if(&test) = test ? select!(&test) || self : to_enum(:keep_if) { size }
  def delete_if(&test) = test ? reject!(&test) || self : to_enum(:delete_if) { size }

  def map!(&transform) = transform ? replace(Set.new(to_a.map(&transform))) : to_enum(:map!) { size }
  alias collect! map!

  def flatten = __flatten_into(self.class.new, [])
  def flatten! = (replace(flatten) if any?(Set))

  def __flatten_into(result, outer)
    raise ArgumentError, 'tried to flatten recursive Set' if outer.any? { |set| equal?(set) }

    each { |element| Set === element ? element.__flatten_into(result, [*outer, self]) : result << element }
    result
  end

  def |(other) = dup.merge(other)
  alias + |
  alias union |

  def -(other) = dup.subtract(other)
  alias difference -

  def &(other)
    common = self.class.new
    if Set === other && other.size > size
      each { |element| common << element if other.include?(element) }
    else
      __each_of(other) { |element| common << element if include?(element) }
    end
    common
  end
  alias intersection &

  def ^(other)
    result = dup
    (Set === other ? other : Set.new(other)).each { |element| result.delete?(element) || result.add(element) }
    result
  end

  def subset?(other) = size <= __expect_set(other).size && all? { |element| other.include?(element) }
  alias <= subset?

  def proper_subset?(other) = size < __expect_set(other).size && subset?(other)
  alias < proper_subset?

  def superset?(other) = __expect_set(other).subset?(self)
  alias >= superset?

  def proper_superset?(other) = __expect_set(other).proper_subset?(self)
  alias > proper_superset?

  def <=>(other)
    return unless Set === other

    order = size <=> other.size
    order if order > 0 ? superset?(other) : subset?(other)
  end

  def intersect?(other)
    return other.intersect?(self) if Set === other && other.size > size
    raise ArgumentError, 'value must be enumerable' unless Enumerable === other

    other.any? { |element| include?(element) }
  end

  def disjoint?(other) = !intersect?(other)

  def ==(other) = Set === other && __table == other.__table
  def eql?(other) = Set === other && __table.eql?(other.__table)
  def hash = __table.hash

  def compare_by_identity
    __changing.compare_by_identity
    self
  end

  def compare_by_identity? = __table.compare_by_identity?

  def reset
    __changing.rehash
    self
  end

  def classify
    return to_enum(:classify) { size } unless block_given?

    each_with_object({}) { |element, classes| (classes[yield element] ||= self.class.new) << element }
  end

  # With a block of two parameters, the parts are the strongly connected components of the relation that it gives.
  def divide(&relation)
    return to_enum(:divide) { size } unless relation
    return Set.new(classify(&relation).values) unless relation.arity == 2

    links = to_h { |from| [from, select { |to| !from.equal?(to) && yield(from, to) }] }
    reach = to_h do |start|
      found = Set[start]
      pending = [start]
      links[pending.pop].each { |element| pending << element if found.add?(element) } until pending.empty?
      [start, found]
    end
    Set.new(self) { |start| self.class.new(reach[start].select { |other| reach[other].include?(start) }) }
  end

  def inspect
    listed = Primitive.unless_recursive(self, nil) { map(&:inspect).join(', ') } || '...'
    instance_of?(Set) ? "Set[#{listed}]" : "#<#{self.class}: {#{listed}}>"
  end
  alias to_s inspect
end
