# Puts libraries on the class path by their coordinates. An answer of the resolver is kept in the user's cache.
require 'digest'

module Java
  module Jars
    # `name` is "group:artifact", with ":classifier" if there is one.
    Jar = Struct.new(:name, :version, :sha256, :path) do
      def to_s = "#{name}:#{version}"
    end

    PART = '[A-Za-z0-9_][A-Za-z0-9_.+-]*'
    COORDINATE = /\A(#{PART}:#{PART}(?::#{PART})?):(#{PART}|[\[(][A-Za-z0-9_.,+-]+[\])])\z/
    private_constant :Jar, :PART, :COORDINATE

    @in_use = {}

    class << self
      def require_jar(*parts) = use([parts.join(':')])

      # Says whether it added anything.
      def use(coordinates)
        wanted = coordinates.map { |text| __parse(text) }
        __check_agreement(wanted)
        return false if wanted.all? { |jar| @in_use[jar.name]&.version == jar.version }

        __add(__remembered(wanted) { __resolve(wanted, [], true) })
      end

      def use_jarfile(path)
        wanted, repositories = __read_jarfile(path)
        __check_agreement(wanted)
        return if wanted.empty?

        lock = "#{path}.lock"
        header = ['# Written by Jacinth from the Jarfile. Commit it; delete it to resolve again.', 'format 1',
                  *wanted.map { |jar| "wanted #{jar}" }.sort]
        locked = __read_lock(lock, header)
        unless locked
          locked = __resolve(wanted, repositories, true)
          __write(lock, header + locked.map { |jar| "jar #{jar} #{jar.sha256}" })
        end
        __add(__remembered(locked) { locked.all?(&:path) ? locked : __verified(locked, repositories, lock) })
      end

      def __parse(text, place = nil)
        found = COORDINATE.match(text)
        raise LoadError, "#{place}#{text.inspect} is not a Maven coordinate; write group:artifact:version" unless found

        Jar.new(*found.captures)
      end

      def __lines(path) = File.read(path, encoding: 'BOM|UTF-8').scrub.lines.map(&:strip)

      # It looks like Ruby, but is never run.
      def __read_jarfile(path)
        wanted = []
        repositories = []
        __lines(path).each.with_index(1) do |line, number|
          next if line.empty? || line.start_with?('#')

          command, rest = /\A(jar|repository)[\s(]+((?:(?:'[^']*'|"[^"]*")\s*,?\s*)+)\)?\s*(?:#.*)?\z/.match(line)&.captures
          raise LoadError, "#{path}:#{number}: expected jar 'group:artifact:version' or repository 'URL'" unless command

          words = rest.scan(/'([^']*)'|"([^"]*)"/).flatten.compact
          command == 'jar' ? wanted << __parse(words.join(':'), "#{path}:#{number}: ") : repositories << words.last
        end
        [wanted, repositories]
      end

      # Gives nil where there is none, or it is for other wishes.
      def __read_lock(path, header)
        return unless File.exist?(path)

        lines = __lines(path).grep_v(/\A(#|\z)/)
        jars, others = lines.partition { |line| line.match?(/\Ajar \S+ \h{64}\z/) }
        unless others.first == header[1] && others.drop(1).all? { |line| line.start_with?('wanted ') } && !jars.empty?
          raise LoadError, "#{path} is damaged, or from a later Jacinth; delete it to resolve again"
        end

        jars.map(&:split).map { |_, text, sha256| __parse(text, "#{path}: ").tap { |jar| jar.sha256 = sha256 } } if others == header.drop(1)
      end

      def __verified(locked, repositories, lock)
        __resolve(locked, repositories, false).zip(locked).map do |found, jar|
          next found if found.sha256 == jar.sha256

          raise LoadError, "#{jar} does not match its checksum in #{lock}; the file is #{found.path}"
        end
      end

      def __check_agreement(wanted)
        wanted.each do |jar|
          other = @in_use[jar.name] || wanted.find { |each| each.name == jar.name }
          next if other.version == jar.version || (jar.version.start_with?('[', '(') && @in_use[jar.name])

          raise LoadError, "version conflict: #{jar} is wanted, but #{other} is #{@in_use[jar.name] ? 'in use' : 'too'}"
        end
      end

      def __add(jars)
        known, fresh = jars.partition { |jar| @in_use[jar.name] }
        known.each do |jar|
          other = @in_use[jar.name]
          next unless (jar.version.scan(/\d+/).map(&:to_i) <=> other.version.scan(/\d+/).map(&:to_i)).positive?

          warn "warning: #{jar} is needed, but #{other} is in use; list your libraries in a Jarfile to resolve them together"
        end
        fresh.each { |jar| @in_use[jar.name] = jar }
        $CLASSPATH << fresh.map(&:path)
        !fresh.empty?
      end

      # The block's jars, from the cache while their files are as they were.
      def __remembered(wanted)
        home = ENV['XDG_CACHE_HOME'].to_s.empty? ? "#{ENV_JAVA['user.home']}/.cache" : ENV['XDG_CACHE_HOME']
        key = [*wanted.map { |jar| "#{jar} #{jar.sha256}" }, ENV_JAVA['user.home'], ENV_JAVA['maven.repo.local']].join("\n")
        file = "#{home}/jacinth/jars/#{Digest::SHA256.hexdigest(key)}"
        rows = File.owned?(file) ? File.readlines(file, chomp: true).map { |line| line.split(' ', 4) } : []
        if !rows.empty? && rows.all? { |_, _, stamp, path| path && stamp == __stamp(path) }
          return rows.map { |name, version, _, path| Jar.new(name, version, nil, path) }
        end

        yield.tap { |jars| __remember(file, jars) }
      end

      def __stamp(path) = File.file?(path) && File.stat(path).then { |status| "#{status.size}@#{status.mtime.to_i}.#{status.mtime.nsec}" }

      def __remember(file, jars)
        require 'fileutils'
        FileUtils.mkdir_p(File.dirname(file), mode: 0o700)
        __write(file, jars.map { |jar| "#{jar.name} #{jar.version} #{__stamp(jar.path)} #{jar.path}" })
      rescue SystemCallError
        # The next run asks the resolver again.
      end

      def __write(path, lines)
        draft = "#{path}.#{Process.pid}"
        File.write(draft, lines.map { |line| "#{line}\n" }.join)
        File.rename(draft, path)
      end

      def __resolve(wanted, repositories, is_transitive)
        request = { 'jars' => wanted.map(&:to_s), 'repositories' => repositories, 'transitive' => is_transitive,
                    'offline' => Primitive.jars_are_offline, 'progress' => $stderr.respond_to?(:tty?) && $stderr.tty? }
        __with_resolver { |resolver| resolver.apply(request) }.map do |name, version, path|
          Jar.new(name, version, Digest::SHA256.file(path).hexdigest, path)
        end
      rescue java.lang.IllegalArgumentException => e
        raise LoadError, e.message, cause: nil
      end

      # Its classes stay apart from the script's.
      def __with_resolver
        contents = Primitive.resolver_jars
        if contents.empty?
          raise LoadError, 'this build has no dependency resolver; with Maven installed, run `cargo clean --release -p jacinth-jars && cargo build --release`'
        end

        require 'tmpdir'
        Dir.mktmpdir('jacinth') do |folder|
          urls = contents.each_with_index.map do |bytes, index|
            File.binwrite("#{folder}/#{index}.jar", bytes)
            java.io.File.new("#{folder}/#{index}.jar").toURI.toURL
          end
          java.net.URLClassLoader.new(urls.to_java(java.net.URL), java.lang.ClassLoader.getPlatformClassLoader).use do |loader|
            yield loader.loadClass('Resolver').getConstructor.newInstance
          end
        end
      end
    end
  end
end
