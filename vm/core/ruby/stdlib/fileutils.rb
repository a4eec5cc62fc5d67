# Copying, moving, making and removing files and trees.

module FileUtils
  extend self

  def pwd = Dir.pwd
  alias getwd pwd
  def cd(directory, &) = Dir.chdir(directory, &)
  alias chdir cd
  def mkdir(list, mode: nil) = __each(list) { |path| Dir.mkdir(path, mode || 0o777) }
  def mkdir_p(list, mode: nil) = __each(list) { |path| Pathname(path).mkpath(mode:) }
  alias makedirs mkdir_p
  alias mkpath mkdir_p
  def rmdir(list) = __each(list) { |path| Dir.rmdir(path) }
  def rm(list, force: false) = __each(list) { |path| remove_file(path, force) }
  alias remove rm
  def rm_f(list) = rm(list, force: true)
  alias safe_unlink rm_f
  def rm_r(list, force: false, secure: false) = __each(list) { |path| remove_entry(path, force) }
  def rm_rf(list, secure: false) = rm_r(list, force: true)
  alias rmtree rm_rf
  def remove_file(path, force = false) = __forcing(force) { File.unlink(path) }

  def remove_entry(path, force = false)
    __forcing(force) { File.lstat(path).directory? ? Primitive.remove_tree(path) : File.unlink(path) }
  end
  alias remove_entry_secure remove_entry
  alias remove_dir remove_entry
  def cp(sources, target, preserve: false) = __each_pair(sources, target) { |from, to| copy_file(from, to, preserve) }
  alias copy cp

  def cp_r(sources, target, preserve: false)
    __each_pair(sources, target) { |from, to| copy_entry(from, to, preserve, true) }
  end

  def copy_stream(source, target) = IO.copy_stream(source, target)
  def ln(sources, target, force: false) = __link(:link, sources, target, force)
  alias link ln
  def ln_s(sources, target, force: false) = __link(:symlink, sources, target, force)
  alias symlink ln_s
  def ln_sf(sources, target) = ln_s(sources, target, force: true)
  def chmod(mode, list) = __each(list) { |path| File.chmod(mode, path) }

  def uptodate?(path, others)
    File.exist?(path) && others.none? { |other| File.exist?(other) && File.mtime(other) >= File.mtime(path) }
  end

  def copy_file(source, target, preserve = false)
    raise ArgumentError, "same file: #{source} and #{target}" if File.identical?(source, target)
    raise Errno::EISDIR, File.path(source) if File.directory?(source)

    File.open(source, 'rb') { |from| File.open(target, 'wb', from.stat.mode & 0o777) { |to| IO.copy_stream(from, to) } }
    __copy_metadata(source, target) if preserve
  end

  def copy_entry(source, target, preserve = false, follow = false)
    return File.symlink(File.readlink(source), target) if !follow && File.symlink?(source)
    return copy_file(source, target, preserve) unless File.directory?(source)
    if File.join(File.realdirpath(target), '').start_with?(File.join(File.realpath(source), ''))
      raise ArgumentError, "cannot copy directory #{source} to itself #{target}"
    end

    Dir.mkdir(target) unless File.directory?(target)
    Dir.each_child(source) { |name| copy_entry(File.join(source, name), File.join(target, name), preserve) }
    __copy_metadata(source, target) if preserve
  end

  def mv(sources, target, force: false)
    __each_pair(sources, target) do |from, to|
      __forcing(force) do
        File.rename(from, to)
      rescue Errno::EXDEV
        copy_entry(from, to, true)
        remove_entry(from)
      end
    end
  end
  alias move mv

  def touch(list, mtime: nil, nocreate: false)
    __each(list) do |path|
      File.open(path, 'a').close unless nocreate || File.exist?(path)
      File.utime(mtime, mtime, path)
    end
  end

  def compare_file(first, second)
    File.size(first) == File.size(second) && File.open(first, 'rb') do |one|
      File.open(second, 'rb') do |other|
        same = true
        same = one.read(65_536) == other.read(65_536) while same && !one.eof?
        same
      end
    end
  end
  alias identical? compare_file
  alias cmp compare_file

  private

  def __each(list, &) = [list].flatten.map { |path| File.path(path) }.each(&)

  def __each_pair(sources, target)
    into = Array === sources || File.directory?(target)
    __each(sources) { |from| yield from, into ? File.join(target, File.basename(from)) : target }
  end

  def __link(kind, sources, target, force)
    __each_pair(sources, target) do |from, to|
      remove_file(to, true) if force
      File.__send__(kind, from, to)
    end
  end

  def __forcing(force)
    yield
  rescue SystemCallError
    raise unless force
  end

  def __copy_metadata(source, target)
    stat = File.stat(source)
    File.utime(stat.atime, stat.mtime, target)
    File.chmod(stat.mode & 0o1777, target)
  end
end
