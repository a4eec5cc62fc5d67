# The arguments of `spawn`, `system` and `IO.popen`. Only a command that is one string ever meets a shell.

module Process::Launcher
  STANDARD = { in: 0, out: 1, err: 2 }.freeze
  SHELL_WORDS = %w[! . : alias case cd command eval exec exit export for if read set trap type ulimit umask unset until
                   wait while].freeze
  SHELL_SYNTAX = /[*?{}\[\]<>()~&|\\$;'`"\n#]|\A\s*(?:\w+=|#{Regexp.union(SHELL_WORDS)}(?:\s|\z))/

  class << self
    def start(arguments, options, replace)
      arguments = arguments.dup
      options = arguments.pop.merge(options) if arguments.size > 1 && Hash === arguments.last
      changes = Hash === arguments.first ? arguments.shift : {}
      changes = ENV.keys.to_h { |name| [name, nil] }.merge(changes) if options[:unsetenv_others]
      group = options[:pgroup] == true ? 0 : options[:pgroup] || nil
      opened = []
      files = redirections(options.except(:chdir, :pgroup, :unsetenv_others, :close_others), opened)
      Primitive.spawn(words(arguments), changes, files, options[:chdir], group, replace)
    ensure
      opened&.each(&:close)
    end

    def run(arguments, options, strict)
      _, status = Process.wait2(start(arguments, options, false))
      return status.success? || false unless strict && !status.success?

      raise "Command failed with #{status.__outcome}: #{arguments.grep(String).first}"
    rescue SystemCallError
      Primitive.set_last_status(Process::Status.new(0, 127 << 8))
      raise if strict
    end

    def popen(io_class, arguments, options)
      changes = Hash === arguments.first ? [arguments.shift] : []
      options = arguments.pop.merge(options) if Hash === arguments.last
      command, mode = arguments
      mode ||= options[:mode] || 'r'
      command = Array === command ? command.dup : [command]
      if Array === arguments.first
        changes = [command.shift] if Hash === command.first
        options = command.pop.merge(options) if Hash === command.last
        command[0] = [command[0], command[0]] unless Array === command[0]
      end
      access = IO.__flags(mode) & 3
      reader, child_out = io_class.pipe unless access == File::WRONLY
      child_in, writer = io_class.pipe unless access == File::RDONLY
      io_options = options.slice(:mode, :encoding, :external_encoding, :internal_encoding, :binmode)
      begin
        ends = { in: child_in, out: child_out }.compact
        pid = start(changes + command, ends.merge(options.except(*io_options.keys)), false)
      ensure
        [child_in, child_out, *([reader, writer] unless pid)].compact.each(&:close)
      end
      io = reader || writer
      io.__attach(io.fileno, String === mode ? mode.delete('+').sub(/\Aw/, reader ? 'r' : 'w') : nil, io_options)
      io.__adopt(pid, (writer if reader))
      return io unless block_given?

      begin
        yield io
      ensure
        io.close
      end
    end

    private

    # The program, then its `argv`.
    def words(arguments)
      raise ArgumentError, 'wrong number of arguments (given 0, expected 1+)' if arguments.empty?
      return arguments.first + arguments.drop(1) if Array === arguments.first
      return [arguments.first, *arguments] if arguments.size > 1

      line = File.path(arguments.first)
      return ['/bin/sh', 'sh', '-c', line] if line.b.match?(SHELL_SYNTAX)

      words = line.b.split
      raise Errno::ENOENT, line if words.empty?

      [words.first, *words]
    end

    def descriptor(source)
      return source if Integer === source
      return STANDARD.fetch(source) { raise ArgumentError, "wrong exec option symbol: #{source}" } if Symbol === source

      (IO.try_convert(source) or raise ArgumentError, 'wrong exec redirect').fileno
    end

    def redirections(options, opened)
      files = {}
      copies, others = options.partition { |_, target| Array === target && target.first == :child }
      (others + copies).each do |sources, target|
        children = (Array === sources ? sources : [sources]).map { |source| descriptor(source) }
        target = File::NULL if target == :close
        target = [target, children.all? { |child| child == 1 || child == 2 } ? 'w' : 'r'] if IO.__path?(target)
        parent = if !(Array === target) then descriptor(target)
                 elsif target.first == :child then files.fetch(descriptor(target.last)) { |same| same }
                 else opened.push(File.open(target[0], target[1], target[2] || 0o644)).last.fileno
                 end
        children.each { |child| files[child] = parent }
      end
      files
    end
  end
end
