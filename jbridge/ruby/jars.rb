# Ruby files inside jars, and elsewhere on the class path.

module Java
  # Joins Object once the class path has been added to. It looks on the class path for what the load path lacks.
  module Resources
    SCHEME = 'uri:classloader:'
    PLACES = /\Auri:classloader:|\.jar!/
    private_constant :SCHEME, :PLACES

    class << self
      # The path by which a Ruby file is known, and its URL; or nil.
      def __find(name)
        [name, *$LOAD_PATH.map { |folder| "#{folder}/#{name}" }.grep(PLACES)].each do |path|
          jar, mark, inner = path.delete_prefix(SCHEME).rpartition('.jar!')
          inner = File.expand_path(inner, '/')
          file = "#{jar.delete_prefix('jar:').delete_prefix('file:')}.jar" unless mark.empty?
          url = Java.__support.resource(file, inner.delete_prefix('/'))
          return [mark.empty? ? "#{SCHEME}#{inner}" : "#{jar}#{mark}#{inner}", url] if url
        end
        nil
      end

      def __run(path, url)
        Primitive.java_run_source(String.from_java_bytes(url.openStream.use(&:readAllBytes), Encoding::UTF_8), path)
        true
      end

      def __require(name)
        path, url = __find(name.end_with?('.rb') ? name : "#{name}.rb")
        return yield unless path
        return false if $LOADED_FEATURES.include?(path)

        begin
          $LOADED_FEATURES << path
          loaded = __run(path, url)
        ensure
          $LOADED_FEATURES.delete(path) unless loaded
        end
      end
    end

    private

    def require(name)
      super
    rescue LoadError => e
      raise unless e.path == name.to_s

      Resources.__require(e.path) { raise e }
    end

    def require_relative(name)
      from = caller_locations(1, 1).first
      return require("#{File.dirname(from.path)}/#{name}") if from.path.match?(PLACES)

      require(File.expand_path(name, File.dirname(from.absolute_path || from.path)))
    end

    def load(name, wrap = false)
      super
    rescue LoadError => e
      found = Resources.__find(e.path) if e.path == name.to_s
      found ? Resources.__run(*found) : raise
    end
  end
end
