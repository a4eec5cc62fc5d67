# Ripper's parser events for calls and operators.

class Ripper
  class Walker
    def list(nodes)
      nodes.inject(emit(:args_new)) do |gathered, node|
        if is?(node, :Splat)
          emit(:args_add_star, gathered, visit(node[:expression]))
        else
          emit(:args_add, gathered, visit(node))
        end
      end
    end

    def command?(node)
      return node[:arguments] && !node[:lparen_loc] if is?(node, :Yield) || is?(node, :Super)
      return false unless is?(node, :Call) && !node[:opening_loc] && !node[:equal_loc] && !operator?(node)

      node[:arguments] || is?(node[:block], :BlockArgument)
    end

    # `closing` is the bracket after them, if there is one.
    def arguments(node, block, closing = nil)
      nodes = node ? node[:arguments] : []
      return emit(:args_add_block, list(nodes), visit(block[:expression])) if is?(block, :BlockArgument)
      return if nodes.empty?
      return visit(nodes.first) if nodes.size == 1 && is?(nodes.first, :ForwardingArguments)

      has_comma = closing && between(stop(nodes.last[:location]), closing[:start]).match?(/\A\s*,/)
      is_bare = has_comma || is?(nodes.last, :ForwardingArguments) || (nodes.size == 1 && command?(nodes.first))
      is_bare ? list(nodes) : emit(:args_add_block, list(nodes), false)
    end

    def with_block(call, node) = is?(node[:block], :Block) ? emit(:method_add_block, call, visit(node[:block])) : call
    def operator?(node) = node[:receiver] && !node[:call_operator_loc]

    on(:ForwardingArguments, :ForwardingParameter) { |_node| emit(:args_forward) }

    on :Call do |node|
      next attribute_assignment(node) if node[:equal_loc]

      with_block(operator?(node) ||
        text(node[:message_loc]) == 'not' && node[:name] == '!' ? operation(node) : named_call(node), node)
    end

    def attribute_assignment(node)
      *indices, value = node[:arguments][:arguments]
      return emit(:assign, field(node), assigned(value)) unless operator?(node)

      target =
        emit(:aref_field, visit(node[:receiver]), arguments({ arguments: indices }, node[:block], node[:closing_loc]))
      emit(:assign, target, assigned(value))
    end

    def operation(node)
      receiver = visit(node[:receiver])
      return emit(:aref, receiver, arguments(node[:arguments], node[:block], node[:closing_loc])) if node[:name] == '[]'
      return emit(:binary, receiver, node[:name].to_sym, visit(node[:arguments][:arguments].first)) if node[:arguments]

      emit(:unary, text(node[:message_loc]) == 'not' ? :not : node[:name].to_sym, receiver)
    end

    def named_call(node)
      target = node[:receiver] ? [visit(node[:receiver]), token(node[:call_operator_loc])] : []
      target << (token(node[:message_loc]) || :call)
      if command?(node)
        return emit(node[:receiver] ? :command_call : :command, *target, arguments(node[:arguments], node[:block]))
      end
      return emit(:vcall, *target) if node[:flags].include?('VARIABLE_CALL')

      call = emit(node[:receiver] ? :call : :fcall, *target)
      if node[:opening_loc]
        return emit(
          :method_add_arg, call, emit(:arg_paren, arguments(node[:arguments], node[:block], node[:closing_loc])))
      end

      node[:receiver] ? call : emit(:method_add_arg, call, emit(:args_new))
    end

    on :Super do |node|
      given = arguments(node[:arguments], node[:block], node[:rparen_loc])
      with_block(emit(:super, node[:lparen_loc] ? emit(:arg_paren, given) : given), node)
    end

    on(:ForwardingSuper) { |node| with_block(emit(:zsuper), node) }

    on :Yield do |node|
      given = arguments(node[:arguments], nil)
      next emit(:yield, emit(:paren, given || emit(:args_new))) if node[:lparen_loc]

      given ? emit(:yield, given) : emit(:yield0)
    end

    on :And, :Or, :AlternationPattern do |node|
      emit(:binary, visit(node[:left]), text(node[:operator_loc]).to_sym, visit(node[:right]))
    end

    on(:Defined) { |node| emit(:defined, visit(node[:value])) }
  end
end
