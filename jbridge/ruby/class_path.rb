# The class path and the system properties.

module Java
  class ClassPath
    include Enumerable

    def <<(entries)
      (entries.is_a?(Array) ? entries : [entries]).each do |entry|
        path = entry.respond_to?(:to_path) ? entry.to_path : entry.to_s
        path = File.expand_path(path) unless path.start_with?('file:')
        exists = Java.__support.addToClassPath(path)
        warn "warning: #{path} is added to the class path, but does not exist" if $VERBOSE && !exists
      end
      self
    end
    alias append <<

    def each(&block) = Java.__support.classPath.each(&block)
    def size = count
    alias length size
    def to_s = to_a.to_s
    alias inspect to_s
  end

  def self.__class_path = @class_path ||= ClassPath.new

  def self.__require_jar(path)
    java.util.jar.JarFile.new(path).close
    __class_path << path
  rescue java.io.IOException => e
    raise LoadError, "cannot load #{path} as a jar: #{e.message}"
  end

  class SystemProperties
    include Enumerable

    def [](name) = java.lang.System.getProperty(name)

    def []=(name, value)
      value.nil? ? delete(name) : java.lang.System.setProperty(name, value)
    end
    alias store []=

    def delete(name) = java.lang.System.clearProperty(name)
    def key?(name) = !self[name].nil?
    alias has_key? key?
    alias include? key?
    def fetch(...) = to_h.fetch(...)
    def each(&block) = to_h.each(&block)
    def to_h = java.lang.System.getProperties.to_h
    alias to_hash to_h
    def keys = to_h.keys
    def values = to_h.values
    def size = to_h.size
    def inspect = to_h.inspect
  end
end

ENV_JAVA = Java::SystemProperties.new
