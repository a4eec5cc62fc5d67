# Files inside jars and on the class path, by paths such as `lib/x.jar!/a.rb` and `uri:classloader:/a.rb`.

require 'stringio'

module Java
  # One such path. Without a jar it is on the class path.
  class Resource
    SCHEME = 'uri:classloader:'
    # The threads that are requiring files, by their paths.
    LOADING = {}

    def self.path?(path) = path.is_a?(String) && (path.include?('.jar!') || path.start_with?(SCHEME))
    def self.at(path) = (new(path) if path?(path))

    # What `require` and `load` fall back on. Gives nil if there is no such file.
    def self.load(name, is_require)
      name = name[(name.index(SCHEME) || 0)..]
      name = "#{name}.rb" if is_require && !name.end_with?('.rb')
      folders = path?(name) ? [''] : [*$LOAD_PATH.select { |folder| path?(folder) }.map { |folder| "#{folder}/" }, SCHEME]
      folders.each do |folder|
        resource = new(folder + name)
        source = resource.read or next
        return is_require ? resource.__require(source) : resource.__run(source)
      end
      nil
    end

    def initialize(path)
      jar, mark, @inner = path.delete_prefix(SCHEME).rpartition('.jar!')
      @root = mark.empty? ? SCHEME : jar + mark
      @jar = (File.expand_path("#{jar.delete_prefix('jar:').delete_prefix('file:')}.jar") unless mark.empty?)
      @name = File.absolute_path(@inner, '/').sub(%r{\A/+}, '')
    end

    def to_s = "#{@root}/#{@name}"
    def read = Java.__helper(:Resources).read(@jar, @name)
    def file? = !read.nil?
    def directory? = !__below.empty?
    def exist? = file? || directory?
    alias readable? exist?
    def size = open.size
    def size? = read&.bytesize&.nonzero?
    def children = directory? ? __below.filter_map { |name| name.chomp('/') unless name.chop.include?('/') } : __missing

    def open(mode = 'r', encoding: nil, **)
      raise Errno::EROFS, to_s unless mode.is_a?(Integer) ? mode.nobits?(File::WRONLY | File::RDWR) : mode.match?(/\Ar[bt]?(:|\z)/)

      external = (encoding || mode.to_s[/:([^:]+)/, 1] || (mode.to_s.start_with?('rb') ? 'BINARY' : Encoding.default_external))
      StringIO.new((read || __missing).force_encoding(external.to_s[/[^:]+/].sub(/\Abom\|/i, '')).freeze)
    end

    def glob(flags)
      fixed = @inner[%r{\A[^*?\[\{]*/}] || ''
      pattern = @inner.delete_prefix(fixed)
      names = Resource.new(@root + fixed).__below
      names = names.map { |name| name.chomp('/') } unless pattern.end_with?('/')
      names.select { |name| File.fnmatch?(pattern, name, flags | File::FNM_PATHNAME | File::FNM_EXTGLOB) }.map { |name| @root + fixed + name }
    end

    def __below = Java.__helper(:Resources).below(@jar, @name.empty? ? '' : "#{@name}/")

    def __run(source)
      Primitive.java_run_source(source.force_encoding(Encoding::UTF_8), to_s)
      true
    end

    def __require(source)
      path = to_s
      return false if $LOADED_FEATURES.include?(path) || LOADING[path].equal?(Thread.current)

      sleep 0.001 while LOADING[path]&.alive?
      return false if $LOADED_FEATURES.include?(path)

      begin
        LOADING[path] = Thread.current
        __run(source).tap { $LOADED_FEATURES << path }
      ensure
        LOADING.delete(path)
      end
    end

    private def __missing = raise(Errno::ENOENT, to_s)

    # Has methods of `owner` give a Resource and their other arguments to `action`, where the first is such a path.
    def self.__divert(owner, *names, &action)
      diversions = (@diversions ||= {})[owner] ||= Module.new.tap { |methods| owner.singleton_class.prepend(methods) }
      names.each do |name|
        diversions.define_method(name) do |*arguments, &block|
          Resource.path?(arguments[0]) ? action.call(name, Resource.new(arguments[0]), *arguments.drop(1), &block) : super(*arguments, &block)
        end
        diversions.__send__(:ruby2_keywords, name)
      end
    end

    __divert(File, :file?, :directory?, :exist?, :readable?, :size, :size?) { |name, resource| resource.__send__(name) }
    __divert(File, :expand_path, :absolute_path, :realpath) { |_, resource| resource.to_s }
    __divert(File, :read, :binread) do |name, resource, length = nil, offset = nil, mode: nil, **options|
      resource.open(mode || (name == :read ? 'r' : 'rb'), **options).tap { |io| io.pos = offset || 0 }.read(length)
    end
    __divert(File, :readlines, :foreach) do |name, resource, *arguments, chomp: false, **options, &block|
      resource.open(**options).__send__(name == :foreach ? :each_line : name, *arguments, chomp: chomp, &block)
    end
    __divert(File, :open) do |_, resource, mode = 'r', **options, &block|
      resource.open(options.fetch(:mode, mode), **options).then { |io| block ? block.call(io) : io }
    end
    __divert(Dir, :exist?) { |_, resource| resource.directory? }
    __divert(Dir, :children, :entries) { |_, resource| resource.children }
    __divert(Dir, :glob, :[]) do |_, resource, flags = 0, **, &block|
      block ? resource.glob(flags).each(&block) && nil : resource.glob(flags)
    end

    File.singleton_class.prepend(Module.new do
      define_method(:expand_path) do |path, base = nil|
        is_relative = Resource.path?(base) && !Resource.path?(path) && !File.path(path).start_with?('/', '~')
        is_relative ? Resource.new("#{base}/#{File.path(path)}").to_s : super(path, base)
      end
    end)
  end
  private_constant :Resource

  def self.__load_resource(name, is_require) = Resource.load(name, is_require)
end
