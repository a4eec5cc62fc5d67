# Has irb complete the names of Java's packages, classes and static members. Those of objects it finds by itself.
require 'irb'

module Jacinth
  module JavaCompletion
    ROOTS = /\A(?:java|javax|javafx|com|org|Java(?=::[[:lower:]]))\b/

    def completion_candidates(preposing, target, postposing, bind:)
      JavaCompletion.candidates(target) || super
    end

    class << self
      # Gives nil for anything but a path of plain names from one of the roots.
      def candidates(text)
        stem, separator, start = /\A(\w+(?:(?:\.|::)\w+)*)(\.|::)(\w*)\z/.match(text)&.captures
        return unless stem && (stem.match?(ROOTS) || stem.start_with?('Java::'))

        names = __names_in(__follow(stem), separator) or return
        names.map(&:to_s).select { |name| name.start_with?(start) && !name.start_with?('__') }.sort.map { |name| stem + separator + name }
      rescue NameError
        []
      end

      # Calls no Java method: past a class, it follows only constants.
      def __follow(path)
        path.delete_prefix('Java::').split(/\.|::/).inject(Java) do |holder, name|
          next holder.const_get(name) if name.match?(/\A[[:upper:]]/) && Module === holder
          return unless holder.equal?(Java) || Java::JavaPackage === holder

          holder.__send__(:method_missing, name.to_sym)
        end
      end

      def __names_in(holder, separator)
        case holder
        when nil then nil
        when Java::JavaPackage then Java.__helper(:Catalog).contents(holder.package_name)
        when Module then separator == '::' ? holder.constants : holder.methods - Module.instance_methods
        else holder.methods
        end
      end
    end
  end

  IRB::BaseCompletor.subclasses.each { |completor| completor.prepend(JavaCompletion) }
end
