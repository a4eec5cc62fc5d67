# Prism's tokens as Ripper's scanner events.

class Ripper
  class Tokens
    Token = Struct.new(:event, :start, :stop, :state, :result)

    EVENTS = {
      CHAR: 'CHARACTER_LITERAL', __end__: '__END__', backref: 'BACK_REFERENCE NUMBERED_REFERENCE',
      backtick: 'BACKTICK PERCENT_LOWER_X XSTRING_BEGIN', comma: 'COMMA', comment: 'COMMENT', const: 'CONSTANT',
      cvar: 'CLASS_VARIABLE', embdoc: 'EMBDOC_LINE', embdoc_beg: 'EMBDOC_BEGIN', embdoc_end: 'EMBDOC_END',
      embexpr_beg: 'EMBEXPR_BEGIN', embexpr_end: 'EMBEXPR_END', embvar: 'EMBVAR', float: 'FLOAT',
      gvar: 'GLOBAL_VARIABLE', heredoc_beg: 'HEREDOC_START', heredoc_end: 'HEREDOC_END',
      ident: 'IDENTIFIER METHOD_NAME', ignored_nl: 'IGNORED_NEWLINE', int: 'INTEGER', ivar: 'INSTANCE_VARIABLE',
      imaginary: 'FLOAT_IMAGINARY FLOAT_RATIONAL_IMAGINARY INTEGER_IMAGINARY INTEGER_RATIONAL_IMAGINARY',
      label: 'LABEL', label_end: 'LABEL_END', lbrace: 'BRACE_LEFT BRACE_LEFT_ARGUMENT BRACE_LEFT_HASH',
      lbracket: 'BRACKET_LEFT BRACKET_LEFT_ARRAY', nl: 'NEWLINE NEWLINE_TERMINATOR', period: 'DOT',
      lparen: 'PARENTHESIS_LEFT PARENTHESIS_LEFT_GROUPING PARENTHESIS_LEFT_PARENTHESES',
      qsymbols_beg: 'PERCENT_LOWER_I', qwords_beg: 'PERCENT_LOWER_W', rational: 'FLOAT_RATIONAL INTEGER_RATIONAL',
      rbrace: 'BRACE_RIGHT', rbracket: 'BRACKET_RIGHT', regexp_beg: 'REGEXP_BEGIN', regexp_end: 'REGEXP_END',
      rparen: 'PARENTHESIS_RIGHT', semicolon: 'SEMICOLON', symbeg: 'SYMBOL_BEGIN', symbols_beg: 'PERCENT_UPPER_I',
      tlambda: 'MINUS_GREATER', tlambeg: 'LAMBDA_BEGIN', tstring_beg: 'STRING_BEGIN', tstring_content: 'STRING_CONTENT',
      tstring_end: 'STRING_END', words_beg: 'PERCENT_UPPER_W', words_sep: 'WORDS_SEP'
    }.flat_map { |event, kinds| kinds.split.product([:"on_#{event}"]) }.to_h.freeze

    # Ripper reports these before the lexer's state has changed.
    EARLY = %i[on_comment on_heredoc_end on_embexpr_end on_regexp_end].freeze

    def initialize(ripper, source, found)
      @ripper = ripper
      @source = source
      @bytes = source.b
      @line_starts = @bytes.each_line.with_object(
        [0]) { |line, starts| starts << starts.last + line.bytesize if line.end_with?("\n") }
      @all = __with_spaces(__translate(found))
      @indices = @all.each_with_index.to_h { |token, index| [token.start, index] }
      @sent = 0
      point_at(0, 0)
    end

    def line = @line_starts.bsearch_index { |start| start > @start } || @line_starts.size
    def column = @start - @line_starts[line - 1]
    def state = @state || EXPR_BEG
    def text = slice(@start, @stop)
    def slice(start, stop) = @source.byteslice(start, stop - start)
    def end_seen? = @sent > 0 && @all[@sent - 1].event == :on___end__
    def finish = __send_through(@all.size - 1)
    def reach(stop) = __send_through((@all.bsearch_index { |token| token.start >= stop } || @all.size) - 1)

    def point_at(start, stop)
      @start = start
      @stop = stop
    end

    # What the handler made of the token that starts there.
    def result(start)
      index = @indices.fetch(
        start) { raise NotImplementedError, "Ripper has no token for #{slice(start, start + 20).inspect}" }
      __send_through(index)
      @all[index].result
    end

    # The starts of the pieces of a string's text.
    def pieces(start, stop)
      starts = []
      while start < stop && (token = @indices[start]&.then { |index| @all[index] })
        starts << start if token.event == :on_tstring_content
        start = token.stop
      end
      starts
    end

    private

    def __send_through(index)
      while @sent <= index
        token = @all[@sent]
        @sent += 1
        point_at(token.start, token.stop)
        @state = token.state
        token.result = @ripper.__send__(token.event, text)
      end
    end

    def __translate(found)
      tokens = []
      found.each do |kind, start, stop, state|
        next if start >= stop || kind == 'EOF'

        event = EVENTS[kind] || (kind.start_with?('KEYWORD_') ? :on_kw : :on_op)
        before = tokens.last
        next if before&.event == :on_comment && start < before.stop && start >= before.start

        if event == :on_comment && @bytes.getbyte(stop - 1) != 10
          stop += @bytes.byteslice(stop, 2)[/\A\r?\n/]&.size || 0
        end
        stop = @bytes.byteindex("\n", start)&.succ || stop if event == :on___end__
        state = before&.state || EXPR_BEG if EARLY.include?(event)
        __add(tokens, Token.new(event, start, stop, state))
      end
      tokens
    end

    # The space between words comes a line at a time.
    def __add(tokens, token)
      return tokens << token unless token.event == :on_words_sep

      @bytes.byteslice(token.start...token.stop).each_line.inject(token.start) do |start, line|
        tokens << Token.new(token.event, start, start + line.bytesize, token.state)
        start + line.bytesize
      end
    end

    def __with_spaces(tokens)
      gaps = {}
      mark = @bytes.start_with?("\xEF\xBB\xBF".b) ? 3 : 0
      last = tokens.sort_by(&:start).inject(mark) do |position, token|
        gaps[token.start] = position if position < token.start
        [position, token.stop].max
      end
      all = []
      tokens.each do |token|
        __add_spaces(all, gaps.delete(token.start), token.start) if gaps.key?(token.start)
        all << token
      end
      __add_spaces(all, last, @bytes.bytesize) unless all.last&.event == :on___end__
      all
    end

    def __add_spaces(all, start, stop)
      @bytes.byteslice(start...stop).scan(/\\\r?\n|[^\\]+|\\/) do |space|
        all << Token.new(:on_sp, start, start += space.bytesize, all.last&.state || EXPR_BEG)
      end
    end
  end
  private_constant :Tokens
end
