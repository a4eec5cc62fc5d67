# The classes that Psych's native half adds to.

module Psych
  def self.libyaml_version = [0, 2, 5]

  class Handler; end
  class Emitter < Handler; end

  class Parser
    ANY = 0
    UTF8 = 1
    UTF16LE = 2
    UTF16BE = 3

    def mark = Mark.new(*@mark || [0, 0, 0])
  end

  class ClassLoader
    private

    def path2class(path)
      path.split('::').inject(Object) do |holder, name|
        known = name.match?(/\A[[:upper:]]\p{Word}*\z/) && holder.const_defined?(name, holder == Object)
        raise ArgumentError, "undefined class/module #{path}" unless known

        holder.const_get(name).tap do |inner|
          raise TypeError, "#{path} does not refer to class/module" unless Module === inner
        end
      end
    end
  end

  module Visitors
    class Visitor; end

    class ToRuby < Visitor
      private

      def build_exception(kind, message) = Primitive.exception_with_message(kind, message)
    end
  end
end

require 'psych/syntax_error'
