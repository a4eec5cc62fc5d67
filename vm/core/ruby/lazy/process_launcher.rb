# The arguments of `spawn`, `system` and `IO.popen`. Only a command that is one string ever meets a shell.

module Process::Launcher
  STANDARD = { in: 0, out: 1, err: 2 }.freeze
  SHELL_WORDS = %w[! . : alias bg break case cd command continue do done elif else esac eval exec exit export fc fg fi for
                   getopts hash if in jobs read readonly return set shift then times trap type ulimit umask unalias unset
                   until wait while].freeze
  SHELL_SYNTAX = /[*?{}\[\]<>()~&|\\$;'`"\n#]|\A\s*\w+=/
  SETTINGS = %i[chdir pgroup umask uid gid unsetenv_others close_others].freeze
  STREAM_OPTIONS = %i[mode encoding external_encoding internal_encoding binmode textmode invalid undef replace newline
                      universal_newline crlf_newline cr_newline lf_newline xml].freeze

  class << self
    def start(arguments, options, replace)
      changes, arguments, options = separate(arguments, options)
      settings = settings(options)
      changes = environment(changes, flag(options, :unsetenv_others))
      words = words(arguments)
      files = redirections(options.reject { |key, _| SETTINGS.include?(key) || limit?(key) }, opened = [])
      close_others(files) if flag(options, :close_others)
      launch(words, changes, files, replace, settings)
    rescue SystemCallError
      Primitive.set_last_status(Process::Status.__new(-1, 127 << 8))
      raise
    ensure
      opened&.each(&:close)
    end

    def run(arguments, options, strict)
      raise ArgumentError, "expected true or false as exception: #{strict.inspect}" if strict && strict != true

      Primitive.set_last_status(nil)
      _, status = Process.wait2(start(arguments, options, false))
      return status.success? || false unless strict && !status.success?

      raise "Command failed with #{status.__outcome}: #{arguments.flatten.grep(String).first}"
    rescue SystemCallError
      raise if strict
    end

    def popen(io_class, arguments, options)
      changes, (command, mode), options = separate(arguments, options)
      stream_options = options.slice(*STREAM_OPTIONS)
      mode = String.try_convert(mode) || mode
      access = Primitive.io_flags(mode, **stream_options) & 3
      if (words = Array.try_convert(command))
        more, (program, *rest), options = separate(words, options)
        command = [changes.merge(more), Array === program ? program : [program, program], *rest]
      else
        command = [changes, '' + command]
      end
      io = connect(io_class, access) { |ends| open_child(command, ends, options.except(*STREAM_OPTIONS)) }
      Primitive.io_configure(io, mode, **stream_options) if io
      return io unless block_given?

      begin
        yield io
      ensure
        io ? IO.__close(io) : Kernel.exit!(0)
      end
    end

    private

    # Gives our side of the pipes to the child that the block starts, or nil in a child that is a fork.
    def connect(io_class, access)
      readable, child_out = Primitive.io_pipe unless access == File::WRONLY
      child_in, writable = Primitive.io_pipe unless access == File::RDONLY
      reader, writer = [readable, writable].map { |fd| fd && io_class.for_fd(fd).tap { |io| io.sync = true } }
      ends = { in: child_in, out: child_out }.compact.transform_values { |fd| IO.for_fd(fd) }
      return unless (pid = yield ends)

      (reader || writer).tap { |io| Primitive.io_adopt(io, pid, (writer if reader)) }
    ensure
      [*ends&.values, *([reader, writer] unless pid)].compact.each(&:close)
    end

    def open_child(command, ends, options)
      return start(command, ends.merge(options), false) unless command.last == '-' && command.size == 2

      pid = Process.fork
      ends.each { |name, io| (name == :in ? STDIN : STDOUT).reopen(io) } unless pid
      pid
    end

    # The changes to the environment, the command, and the options.
    def separate(arguments, options)
      arguments = arguments.dup
      last = Hash.try_convert(arguments.last) unless String === arguments.last || Array === arguments.last
      options = arguments.pop && last.merge(options) if last
      first = Hash.try_convert(arguments.first) unless String === arguments.first || Array === arguments.first
      arguments.shift if first
      raise ArgumentError, 'wrong number of arguments (given 0, expected 1+)' if arguments.empty?

      [first || {}, arguments, options]
    end

    def flag(options, name)
      value = options[name]
      !value || value == true ? value : raise(ArgumentError, "expected true or false as #{name}: #{value.inspect}")
    end

    def limit?(key) = Symbol === key && key.start_with?('rlimit_')

    def text(value)
      value = '' + value
      value.b.include?("\0") ? raise(ArgumentError, 'string contains null byte') : value
    end

    def settings(options)
      group = options[:pgroup] == true ? 0 : options[:pgroup] && Primitive.to_index(options[:pgroup])
      raise ArgumentError, "negative process group ID : #{group}" if group && group < 0

      directory = options[:chdir] && File.path(options[:chdir])
      if directory && !File.directory?(directory)
        raise File.exist?(directory) ? Errno::ENOTDIR : Errno::ENOENT, directory
      end

      limits = options.filter_map { |key, value| [key.name.delete_prefix('rlimit_').upcase, *value] if limit?(key) }
      { group: group || nil, directory:, limits:, umask: options[:umask],
        uid: options[:uid] && Process::UID.from_name(options[:uid]),
        gid: options[:gid] && Process::GID.from_name(options[:gid]) }
    end

    def environment(changes, clears)
      changes = changes.to_h do |name, value|
        name = text(name)
        raise ArgumentError, "environment name contains a equal : #{name}" if name.include?('=')

        [name, value.nil? ? nil : text(value)]
      end
      clears ? ENV.keys.to_h { |name| [name, nil] }.merge(changes) : changes
    end

    # The program, then its `argv`.
    def words(arguments)
      first, *rest = arguments
      if (pair = Array.try_convert(first))
        raise ArgumentError, 'wrong first argument' unless pair.size == 2

        return [File.path(pair.first), text(pair.last), *rest.map { |word| text(word) }]
      end
      line = File.path(first)
      return [line, line, *rest.map { |word| text(word) }] unless rest.empty?

      words = line.b.split.each { |word| word.force_encoding(line.encoding) }
      return ['/bin/sh', 'sh', '-c', line] if line.b.match?(SHELL_SYNTAX) || SHELL_WORDS.include?(words.first)

      words.empty? ? raise(Errno::ENOENT, line) : [words.first, *words]
    end

    def launch(words, changes, files, replace, settings)
      program = locate(words.first, changes['PATH'] || ENV['PATH'] || '/usr/local/bin:/usr/bin:/bin')
      Primitive.spawn([program, *words.drop(1)], changes, files, replace, **settings)
    rescue Errno::ENOEXEC
      Primitive.spawn(['/bin/sh', 'sh', program, *words.drop(2)], changes, files, replace, **settings)
    end

    def locate(program, search_path)
      return program if program.b.include?('/')

      search_path.b.split(':', -1).each do |directory|
        path = "#{directory.empty? ? '.' : directory}/#{program.b}"
        return File.absolute_path(path) if File.file?(path) && File.executable?(path)
      end
      raise Errno::ENOENT, program
    end

    def descriptor(source)
      return source < 0 ? raise(ArgumentError, 'negative file descriptor') : source if Integer === source
      return STANDARD.fetch(source) { raise ArgumentError, "wrong exec option symbol: #{source}" } if Symbol === source

      (IO.try_convert(source) or raise ArgumentError, 'wrong exec redirect').fileno
    end

    def redirections(options, opened)
      files = {}
      copies, others = options.partition { |_, target| Array === target && target.first == :child }
      (others + copies).each do |sources, target|
        raise ArgumentError, 'wrong exec option' if String === sources

        children = (Array === sources ? sources : [sources]).map { |source| descriptor(source) }
        parent = origin(target, children, files, opened)
        children.each { |child| files[child] = parent }
      end
      files
    end

    # Our descriptor for what a child's descriptors are to be, or nil to close them.
    def origin(target, children, files, opened)
      if String === target || (target.respond_to?(:to_path) && !target.respond_to?(:to_io))
        target = [target, children.all? { |child| child == 1 || child == 2 } ? 'w' : 'r']
      end
      return target == :close ? nil : descriptor(target) unless Array === target
      return files.fetch(descriptor(target.last)) { |same| same } if target.first == :child

      opened.push(File.new(File.path(target[0]), target[1], target[2] || 0o644)).last.fileno
    end

    def close_others(files)
      Dir.children('/dev/fd').map(&:to_i).each { |fd| files[fd] = nil unless fd <= 2 || files.key?(fd) }
    end
  end
end
