# Shell patterns, for `File.fnmatch` and `Dir.glob`.

module File::Pattern
  class << self
    def match?(pattern, path, flags)
      patterns = flags.anybits?(File::FNM_EXTGLOB) ? expand_braces(pattern) : [pattern]
      patterns.any? { |one| regexp(one, flags).match?(path.scrub) }
    end

    def glob(pattern, flags, base)
      expand_braces(pattern).each_with_object([]) do |one, found|
        steps = one.split('/', -1).chunk_while { |a, b| a == '**' && b == '**' }.map(&:first)
        steps << '*' if one.end_with?('**/**')
        next if steps.empty?

        one.start_with?('/') ? walk('', '/', steps.drop(1), flags, found) : walk(base, '', steps, flags, found)
      end
    end

    private

    def expand_braces(pattern)
      depth = 0
      cuts = []
      pattern.scan(/\\.|[{},]/m) do |mark|
        depth += 1 if mark == '{'
        cuts << $~.begin(0) if depth == 1 && mark.size == 1
        next unless mark == '}' && depth > 0 && (depth -= 1) == 0

        choices = cuts.each_cons(2).map { |from, to| pattern[from + 1...to] }
        return choices.flat_map { |choice| expand_braces(pattern[0, cuts.first] + choice + pattern[cuts.last + 1..]) }
      end
      [pattern]
    end

    def regexp(pattern, flags)
      by_name = flags.anybits?(File::FNM_PATHNAME)
      any = by_name ? '[^/]' : '.'
      visible = flags.anybits?(File::FNM_DOTMATCH) ? '' : '(?!\.)'
      escape = flags.anybits?(File::FNM_NOESCAPE) ? '[^\s\S]' : '\\\\.'
      at_start = true
      source = pattern.scan(%r{\*\*/|\*+|\[[!^]?(?:#{escape}|[^\]])*\]|#{escape}|.}m).map do |token|
        guard = at_start ? visible : ''
        recursive = token == '**/' && by_name && at_start
        at_start = by_name && token.end_with?('/')
        if recursive then "(?:#{visible}[^/]+/)*"
        elsif token.start_with?('*') then "#{guard}#{any}*#{token.delete('*')}"
        elsif token == '?' then guard + any
        elsif token.start_with?('[') then "#{guard}(?=#{any})#{set(token, escape)}"
        else Regexp.escape(token[-1])
        end
      end
      Regexp.new("\\A#{source.join}\\z",
        Regexp::MULTILINE | (flags.anybits?(File::FNM_CASEFOLD) ? Regexp::IGNORECASE : 0))
    end

    def set(token, escape)
      negated = token.match?(/\A\[[!^]/)
      members = token[(negated ? 2 : 1)...-1].scan(/(#{escape}|.)(?:-(#{escape}|.))?/m).map do |ends|
        ends = ends.compact.map { |member| member[-1] }
        ends.map { |member| format('\u{%x}', member.ord) }.join(ends.first <= ends.last ? '-' : '')
      end
      return negated ? '.' : '(?!)' if members.empty?

      "[#{'^' if negated}#{members.join}]"
    end

    # Adds the paths below `prefix` that match `steps`.
    def walk(base, prefix, steps, flags, found, deep = false)
      step, *rest = steps
      if step.empty? && rest.empty?
        found << prefix unless prefix.empty?
      elsif step == '**' && !rest.empty?
        walk_deep(base, prefix, rest, flags, found, deep)
      else
        names(base + prefix, step, flags, deep).each { |name| enter(base, prefix + name, rest, flags, found) }
      end
    end

    def enter(base, path, rest, flags, found)
      if rest.empty? then found << path
      elsif File.directory?(base + path) then walk(base, "#{path}/", rest, flags, found, true)
      end
    end

    # Keeps the order of names, with each directory's own matches before those within it.
    def walk_deep(base, prefix, steps, flags, found, deep)
      found << prefix if steps == [''] && !prefix.empty?
      matching = steps == [''] ? {} : names(base + prefix, steps.first, flags, deep).to_h { |name| [name, true] }
      (matching.keys | children(base + prefix)).sort.each do |name|
        path = prefix + name
        enter(base, path, steps.drop(1), flags, found) if matching[name]
        next if name == '.' || name == '..' || (name.start_with?('.') && flags.nobits?(File::FNM_DOTMATCH))
        next if File.symlink?(base + path) || !File.directory?(base + path)

        walk_deep(base, "#{path}/", steps, flags, found, true)
      end
    end

    def names(directory, step, flags, deep)
      if step.match?(/[*?\[\\]/)
        pattern = regexp(step, flags & ~File::FNM_CASEFOLD)
        ((deep ? [] : ['.']) + children(directory)).select { |name| pattern.match?(name.scrub) }
      else
        File.exist?(directory + step) || File.symlink?(directory + step) ? [step] : []
      end
    end

    def children(directory)
      Primitive.directory_children(directory.empty? ? '.' : directory).sort
    rescue SystemCallError
      []
    end
  end
end
