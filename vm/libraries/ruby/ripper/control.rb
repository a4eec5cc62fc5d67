# Ripper's parser events for conditions, loops, handlers and patterns.

class Ripper
  class Walker
    def only_statement(node) = visit(node[:statements][:body].first)

    def modifier(event, node)
      statement = only_statement(node)
      emit(event, visit(node[:predicate]), statement)
    end

    on :If do |node|
      keyword = text(node[:if_keyword_loc])
      next emit(:ifop, visit(node[:predicate]), only_statement(node), only_statement(node[:subsequent])) unless keyword
      next modifier(:if_mod, node) unless node[:end_keyword_loc]

      emit(keyword.to_sym, visit(node[:predicate]), after_keyword(node, :then_keyword_loc), visit(node[:subsequent]))
    end

    on :Unless do |node|
      next modifier(:unless_mod, node) unless node[:end_keyword_loc]

      emit(:unless, visit(node[:predicate]), after_keyword(node, :then_keyword_loc), visit(node[:else_clause]))
    end

    def after_keyword(node, keyword) = statements(node[:statements], node[keyword] && stop(node[keyword]))

    on(:Else) { |node| emit(:else, after_keyword(node, :else_keyword_loc)) }
    on(:Ensure) { |node| emit(:ensure, after_keyword(node, :ensure_keyword_loc)) }

    on :While, :Until do |node|
      event = node[:type] == 'WhileNode' ? :while : :until
      if node[:end_keyword_loc]
        emit(event, visit(node[:predicate]), after_keyword(node, :do_keyword_loc))
      else
        modifier(:"#{event}_mod", node)
      end
    end

    on(:For) { |node| emit(:for, visit(node[:index]), visit(node[:collection]), after_keyword(node, :do_keyword_loc)) }
    on(:Break) { |node| emit(:break, arguments(node[:arguments], nil) || emit(:args_new)) }
    on(:Next) { |node| emit(:next, arguments(node[:arguments], nil) || emit(:args_new)) }
    on(:Return) { |node| node[:arguments] ? emit(:return, arguments(node[:arguments], nil)) : emit(:return0) }
    on(:Redo) { |_node| emit(:redo) }
    on(:Retry) { |_node| emit(:retry) }

    on :Case, :CaseMatch do |node|
      subject = visit(node[:predicate])
      clauses = node[:conditions].map do |clause|
        test = clause[:pattern] ? [:in, pattern(clause[:pattern])] : [:when, list(clause[:conditions])]
        [*test, after_keyword(clause, :then_keyword_loc)]
      end
      emit(:case, subject, clauses.reverse.inject(visit(node[:else_clause])) { |rest, clause| emit(*clause, rest) })
    end

    on(:MatchPredicate, :MatchRequired) do |node|
      emit(:case, visit(node[:value]), emit(:in, pattern(node[:pattern]), nil, nil))
    end

    # The body of a definition or block, which may have handlers. `after` is as for `statements`.
    def body(node, *after)
      return emit(:bodystmt, statements(node, *after), nil, nil, nil) unless is?(node, :Begin)

      main = statements(node[:statements], *after)
      handlers = visit(node[:rescue_clause])
      emit(:bodystmt, main, handlers,
        node[:else_clause] && after_keyword(node[:else_clause], :else_keyword_loc), visit(node[:ensure_clause]))
    end

    on(:Begin) { |node| emit(:begin, body(node, stop(node[:begin_keyword_loc]))) }
    on(:RescueModifier) { |node| emit(:rescue_mod, visit(node[:expression]), visit(node[:rescue_expression])) }

    on :Rescue do |node|
      classes = node[:exceptions]
      caught =
        classes.size == 1 && !is?(classes.first, :Splat) ? visit_all(classes) : (several(classes) unless classes.empty?)
      emit(:rescue, caught, visit(node[:reference]), after_keyword(node, :then_keyword_loc), visit(node[:subsequent]))
    end

    def pattern(node) = is?(node, :Parentheses) ? visit(node[:body]) : visit(node)
    def patterns(nodes) = (nodes.map { |node| pattern(node) } unless nodes.empty?)
    def pattern_rest(node) = (visit(node[:expression]) || emit(:var_field, nil) if is?(node, :Splat))

    on(:CapturePattern) { |node| emit(:binary, pattern(node[:value]), :'=>', visit(node[:target])) }
    on(:PinnedVariable) { |node| visit(node[:variable]) }
    on(:PinnedExpression) { |node| emit(:begin, visit(node[:expression])) }

    on :ArrayPattern do |node|
      emit(
        :aryptn, visit(node[:constant]), patterns(node[:requireds]), pattern_rest(node[:rest]), patterns(node[:posts]))
    end

    on :FindPattern do |node|
      emit(:fndptn,
        visit(node[:constant]), pattern_rest(node[:left]), patterns(node[:requireds]), pattern_rest(node[:right]))
    end

    on :HashPattern do |node|
      constant = visit(node[:constant])
      pairs = node[:elements].map do |pair|
        [pair[:key][:opening_loc] ? [false, string_contents(pair[:key])] : visit(pair[:key]), pattern(pair[:value])]
      end
      rest = is?(node[:rest], :NoKeywordsParameter) ? emit(:var_field, :nil) : visit(node.dig(:rest, :value))
      emit(:hshptn, constant, (pairs if node[:rest] || pairs.any?), rest)
    end
  end
end
