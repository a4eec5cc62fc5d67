# Ripper's parser events for strings, symbols, regexps and collections.

class Ripper
  class Walker
    # Adds what is inside a string's delimiters to `list`, with the event `<kind>_add`.
    def contents(kind, node, list = emit(:"#{kind}_new"))
      (node[:parts] || [node]).inject(list) do |gathered, part|
        next emit(:"#{kind}_add", gathered, visit(part)) unless (place = part[:content_loc])

        gather(kind, @tokens.pieces(place[:start], stop(place)), gathered) { |start| @tokens.result(start) }
      end
    end

    def string_contents(node) = contents(:string, node, emit(:string_content))

    # Removes the indentation of a `<<~` heredoc from what the block makes of it.
    def dedented(node)
      token(node[:opening_loc])
      list = yield
      return list unless text(node[:opening_loc])&.start_with?('<<~')

      token(node[:closing_loc])
      width = indentation(node[:parts] || [node])
      width > 0 ? emit(:heredoc_dedent, list, width) : list
    end

    def indentation(parts)
      lines =
        parts.map { |part| part[:content_loc] ? text(part[:content_loc]).b : '#' }.join.lines.grep_v(/\A[ \t]*\r?\n\z/)
      lines.map { |line| line[/\A[ \t]*/].each_char.inject(
        0) { |column, space| column + (space == ' ' ? 1 : 8 - column % 8) } }.min || 0
    end

    on :String, :InterpolatedString do |node|
      if node[:parts] && !node[:opening_loc]
        node[:parts].drop(1).inject(visit(node[:parts].first)) { |left, part| emit(:string_concat, left, visit(part)) }
      elsif text(node[:opening_loc]) == '?'
        token(node[:location])
      else
        emit(:string_literal, dedented(node) { string_contents(node) })
      end
    end

    on(:XString, :InterpolatedXString) { |node| emit(:xstring_literal, dedented(node) { contents(:xstring, node) }) }
    on(:EmbeddedVariable) { |node| emit(:string_dvar, visit(node[:variable])) }
    on(:EmbeddedStatements) { |node| emit(:string_embexpr, statements(node[:statements], stop(node[:opening_loc]))) }

    on :RegularExpression, :InterpolatedRegularExpression, :MatchLastLine, :InterpolatedMatchLastLine do |node|
      emit(:regexp_literal, contents(:regexp, node), token(node[:closing_loc]))
    end

    on :Symbol, :InterpolatedSymbol do |node|
      case text(node[:opening_loc])
      when ':' then emit(:symbol_literal, emit(:symbol, token(node[:content_loc])))
      when nil then node[:closing_loc] ? token(node[:location]) : emit(:symbol_literal, token(node[:location]))
      else emit(:dyna_symbol, string_contents(node))
      end
    end

    on :Array do |node|
      elements = node[:elements]
      kind = { '%w' => :qwords, '%i' => :qsymbols, '%W' => :words, '%I' => :symbols }[text(node[:opening_loc])[0, 2]]
      token(node[:opening_loc])
      case kind
      when :qwords, :qsymbols then emit(:array, gather(kind, elements) { |word| token(word[:location]) })
      when :words, :symbols then emit(:array, gather(kind, elements) { |word| contents(:word, word) })
      else emit(:array, (list(elements) unless elements.empty?))
      end
    end

    def visit_all(nodes) = nodes.map { |node| visit(node) }

    on(:Hash) do |node|
      emit(:hash, (emit(:assoclist_from_args, visit_all(node[:elements])) unless node[:elements].empty?))
    end
    on(:KeywordHash) { |node| emit(:bare_assoc_hash, visit_all(node[:elements])) }
    on(:Assoc) { |node| emit(:assoc_new, visit(node[:key]), visit(node[:value])) }
    on(:AssocSplat) { |node| emit(:assoc_splat, visit(node[:value])) }
    on(:Range, :FlipFlop) do |node|
      emit(:"dot#{node[:operator_loc][:length]}", visit(node[:left]), visit(node[:right]))
    end
  end
end
