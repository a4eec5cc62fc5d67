# The walk over Prism's tree that gives Ripper's parser events: statements, variables and assignments.
#
# A node is a Hash of Prism's fields. A method that is named after its type turns it into events.

class Ripper
  class Walker
    def initialize(ripper, tokens)
      @ripper = ripper
      @tokens = tokens
    end

    def visit(node)
      return unless node

      handler = HANDLERS[node[:type]] or raise NotImplementedError, "Ripper has no events for a #{node[:type]}"
      outer, @node = @node, node
      __send__(handler, node).tap { @node = outer }
    end

    HANDLERS = {}

    # Defines how nodes of these types are visited.
    def self.on(*types, &)
      define_method(handler = :"visit_#{types.first}", &)
      types.each { |type| HANDLERS["#{type}Node"] = handler }
    end

    # These come only after the last token of their node, which is none of their arguments.
    CLOSING = %i[
      aref array begin brace_block case class def defs do_block dyna_symbol for hash if lambda module regexp_literal
      sclass string_embexpr string_literal unless until while xstring_literal
    ].to_set.freeze

    def emit(event, *arguments)
      @tokens.reach(stop(@node[:location])) if CLOSING.include?(event)
      @ripper.__send__(:"on_#{event}", *arguments)
    end
    def token(place) = place && @tokens.result(place[:start])
    def text(place) = place && @tokens.slice(place[:start], stop(place))
    def stop(place) = place[:start] + place[:length]
    def is?(node, type) = node && node[:type] == "#{type}Node"
    def between(start, stop) = @tokens.slice(start, [start, stop].max).b

    # Gathers what the block makes of each item with the events `<kind>_new` and `<kind>_add`.
    def gather(kind, items, list = emit(:"#{kind}_new"))
      items.inject(list) { |gathered, item| emit(:"#{kind}_add", gathered, block_given? ? yield(item) : visit(item)) }
    end

    # A list that is empty starts with a void statement, and so does one that has a separator between `after` and it.
    def statements(node, after = nil, separator = /;/)
      body = node ? node[:body] : []
      is_void =
        body.empty? || (after && between(after, body.first[:location][:start]).gsub(/#.*/, '').match?(separator))
      gather(:stmts, is_void ? [nil, *body] : body) { |statement| statement ? visit(statement) : emit(:void_stmt) }
    end

    on :Program do |node|
      list = statements(node[:statements], 0, /\A\s*;/)
      @tokens.finish
      emit(:program, list)
    end

    on(:Statements) { |node| statements(node) }
    on(:ShareableConstant) { |node| visit(node[:write]) }
    on(:Implicit) { |_node| nil }
    on(:MatchWrite) { |node| visit(node[:call]) }

    on :Parentheses do |node|
      body = node[:body]
      emit(:paren, body.nil? || is?(body, :Statements) ? statements(body, stop(node[:opening_loc])) : visit(body))
    end

    on :Integer, :Float, :Rational, :Imaginary do |node|
      place = node[:location]
      text(place).start_with?('-') ? emit(:unary, :-@, @tokens.result(place[:start] + 1)) : token(place)
    end

    on(:BackReferenceRead, :NumberedReferenceRead) { |node| token(node[:location]) }
    on(:ItLocalVariableRead) { |node| emit(:vcall, token(node[:location])) }

    VARIABLES = %i[LocalVariable InstanceVariable ClassVariable GlobalVariable Constant].freeze

    on(*VARIABLES.map { |kind| :"#{kind}Read" },
      :Nil, :True, :False, :Self, :SourceFile, :SourceLine, :SourceEncoding) do |node|
      emit(:var_ref, token(node[:location]))
    end

    def constant_path(node, suffix)
      if node[:parent]
        emit(:"const_path_#{suffix}", visit(node[:parent]), token(node[:name_loc]))
      else
        emit(:"top_const_#{suffix}", token(node[:name_loc]))
      end
    end

    on(:ConstantPath) { |node| constant_path(node, :ref) }

    # What an assignment, or a target of a multiple one, stores into.
    def field(node)
      case node[:type]
      when /\AConstantPath/ then constant_path(node[:target] || node, :field)
      when /\AIndex/ then emit(
        :aref_field, visit(node[:receiver]), arguments(node[:arguments], node[:block], node[:closing_loc]))
      when /\ACall/ then emit(
        :field, visit(node[:receiver]), token(node[:call_operator_loc]), token(node[:message_loc]))
      when 'MultiTargetNode' then targets(node)
      when 'RequiredParameterNode' then token(node[:location])
      else emit(:var_field, token(node[:name_loc] || node[:location]))
      end
    end

    on(
      *[*VARIABLES, :ConstantPath, :Index, :Call, :Multi].map { |kind| :"#{kind}Target" }, :RequiredParameter) do |node|
      field(node)
    end

    on(*[*VARIABLES, :ConstantPath].map { |kind| :"#{kind}Write" }) do |node|
      emit(:assign, field(node), assigned(node[:value]))
    end

    on(*[*VARIABLES, :ConstantPath, :Index, :Call].product(%i[AndWrite OrWrite OperatorWrite]).map(&:join)) do |node|
      emit(:opassign, field(node), token(node[:operator_loc] || node[:binary_operator_loc]), assigned(node[:value]))
    end

    on(:MultiWrite) { |node| emit(:massign, targets(node), assigned(node[:value])) }

    def targets(node)
      list = gather(:mlhs, node[:lefts])
      list = emit(:mlhs_add_star, list, visit(node[:rest][:expression])) if is?(node[:rest], :Splat)
      list = emit(:mlhs_add_post, list, gather(:mlhs, node[:rights])) unless node[:rights].empty?
      node[:lparen_loc] ? emit(:mlhs_paren, list) : list
    end

    def assigned(value) = is?(value, :Array) && !value[:opening_loc] ? several(value[:elements]) : visit(value)

    # Values that are separated by commas, with no brackets around them.
    def several(nodes)
      *others, last = nodes
      list = others.empty? ? emit(:mrhs_new) : emit(:mrhs_new_from_args, list(others))
      is?(last, :Splat) ? emit(:mrhs_add_star, list, visit(last[:expression])) : emit(:mrhs_add, list, visit(last))
    end
  end
  private_constant :Walker
end
