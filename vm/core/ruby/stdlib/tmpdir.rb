# Temporary directories.

autoload :FileUtils, 'fileutils'

class Dir
  def self.tmpdir
    candidates = [*ENV.values_at('TMPDIR', 'TMP', 'TEMP'), '/tmp', '.'].compact.reject(&:empty?)
    found = candidates.find do |path|
      File.directory?(path) && File.writable?(path) && (!File.world_writable?(path) || File.sticky?(path))
    end
    File.expand_path(found || raise(ArgumentError, 'could not find a temporary directory'))
  end

  def self.mktmpdir(affixes = nil, parent = nil)
    path = __create_temporary(affixes || 'd', parent) { |candidate| mkdir(candidate, 0o700) }
    return path unless block_given?

    begin
      yield path.dup
    ensure
      Primitive.remove_tree(path) if File.exist?(path)
    end
  end

  # Tries names until the block creates one that did not exist.
  def self.__create_temporary(affixes, parent)
    prefix, suffix = Array(affixes).map { |affix| ('' + affix).delete('^,-.0-9A-Z_a-z~') }
    name = "#{prefix}#{Time.now.strftime('%Y%m%d')}-#{Process.pid}-#{Random.urandom(4).unpack1('L').to_s(36)}#{suffix}"
    File.join(parent || tmpdir, name).tap { |path| yield path }
  rescue Errno::EEXIST
    retry
  end
end
