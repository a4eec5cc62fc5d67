# Stresses metaprogrammed models: generated accessors, method_missing, dynamic send, callbacks and option hashes.
require 'harness'

module Attributes
  def self.included(model) = model.extend(Declarations)

  module Declarations
    def fields = @fields ||= superclass.respond_to?(:fields) ? superclass.fields.dup : {}

    def field(name, type: String, **options)
      fields[name] = { type:, **options }
      define_method(name) { @values.fetch(name) { self.class.fields[name][:default] } }
      define_method(:"#{name}=") { |value| @values[name] = cast(value, **self.class.fields[name]) }
    end
  end

  def initialize(**values)
    @values = {}
    values.each { |name, value| public_send("#{name}=", value) }
  end

  def cast(value, type:, limit: nil, **)
    converted = type == Integer ? Integer(value) : value.to_s
    limit && converted.is_a?(String) ? converted[0, limit] : converted
  end

  def method_missing(name, *) = name.end_with?('?') ? !send(name[0...-1]).nil? : super
  def respond_to_missing?(name, _) = name.end_with?('?')
  def to_h = self.class.fields.keys.to_h { |name| [name, send(name)] }
  def valid? = instance_exec(&self.class::RULE)
end

class Model
  include Attributes
  @@made = 0
  RULE = proc { id.positive? && name? }
  field :id, type: Integer
  field :name, limit: 8

  def initialize(...)
    super
    @@made += 1
  end
end

KINDS = Array.new(9) { |n| Class.new(Model) { field :"extra#{n}", type: Integer, default: n } }.freeze

bench(8017989) do
  models = Array.new(4000) { |n| KINDS[n % 9].new(id: n.to_s, name: "customer #{n}") }
  models.count(&:valid?) + models.sum { |model| model.to_h.values.grep(Integer).sum }
end
