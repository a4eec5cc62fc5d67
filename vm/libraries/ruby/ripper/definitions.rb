# Ripper's parser events for methods, blocks, classes and modules.

class Ripper
  class Walker
    def parameters(node)
      return emit(:params, *[nil] * 7) unless node

      some = ->(key, &each) { node[key].map(&each) unless node[key].empty? }
      pair = ->(parameter) { [token(parameter[:name_loc]), visit(parameter[:value]) || false] }
      emit(:params, some.(:requireds) { |one| visit(one) }, some.(:optionals, &pair), visit(node[:rest]),
           some.(:posts) { |one| visit(one) }, some.(:keywords, &pair), visit(node[:keyword_rest]), visit(node[:block]))
    end

    on(:RestParameter) { |node| emit(:rest_param, token(node[:name_loc])) }
    on(:KeywordRestParameter) { |node| emit(:kwrest_param, token(node[:name_loc])) }
    on(:BlockParameter) { |node| emit(:blockarg, token(node[:name_loc])) }
    on(:ImplicitRest) { |_node| emit(:excessed_comma) }
    on(:NumberedParameters, :ItParameters) { |_node| nil }

    on :NoKeywordsParameter do |_node|
      emit(:nokw_param, nil)
      :nil
    end

    on :BlockParameters do |node|
      emit(:block_var,
        parameters(node[:parameters]), !node[:locals].empty? && node[:locals].map { |local| token(local[:location]) })
    end

    on :Block do |node|
      variables = visit(node[:parameters])
      after = stop(node.dig(:parameters, :closing_loc) || node[:opening_loc])
      next emit(:do_block, variables, body(node[:body], after)) if text(node[:opening_loc]) == 'do'

      emit(:brace_block, variables, statements(node[:body], after))
    end

    on :Lambda do |node|
      variables = parameters(node.dig(:parameters, :parameters))
      variables = emit(:paren, variables) if node.dig(:parameters, :opening_loc)
      after = stop(node[:opening_loc])
      emit(:lambda,
        variables, text(node[:opening_loc]) == 'do' ? body(node[:body], after) : statements(node[:body], after))
    end

    on :Def do |node|
      owner = node[:receiver] ? [visit(node[:receiver]), token(node[:operator_loc])] : []
      name = token(node[:name_loc])
      variables = parameters(node[:parameters])
      variables = emit(:paren, variables) if node[:lparen_loc]
      inside = node[:equal_loc] ? emit(:bodystmt, visit(node[:body][:body].first),
        nil, nil, nil) : body(node[:body], node[:rparen_loc] && stop(node[:rparen_loc]))
      emit(node[:receiver] ? :defs : :def, *owner, name, variables, inside)
    end

    def defined_constant(path) = is?(path, :ConstantRead) ? emit(:const_ref, token(path[:location])) : visit(path)

    on :Class do |node|
      after = (stop(node[:constant_path][:location]) unless node[:superclass])
      emit(:class, defined_constant(node[:constant_path]), visit(node[:superclass]), body(node[:body], after, /[;\n]/))
    end

    on :Module do |node|
      emit(:module,
        defined_constant(node[:constant_path]), body(node[:body], stop(node[:constant_path][:location]), /[;\n]/))
    end

    on(:SingletonClass) { |node| emit(:sclass, visit(node[:expression]), body(node[:body])) }
    on(:AliasMethod) { |node| emit(:alias, visit(node[:new_name]), visit(node[:old_name])) }
    on(:AliasGlobalVariable) do |node|
      emit(:var_alias, token(node[:new_name][:location]), token(node[:old_name][:location]))
    end
    on(:Undef) { |node| emit(:undef, visit_all(node[:names])) }
    on(:PreExecution) { |node| emit(:BEGIN, after_keyword(node, :opening_loc)) }
    on(:PostExecution) { |node| emit(:END, after_keyword(node, :opening_loc)) }
  end
end
