# Pathname is a core class. This feature adds the methods that walk or remove a tree.

class Pathname
  def self.mktmpdir
    require 'tmpdir'
    block_given? ? Dir.mktmpdir { |path| yield new(path) } : new(Dir.mktmpdir)
  end

  def find(ignore_error: true)
    return to_enum(:find, ignore_error:) unless block_given?

    require 'find'
    Find.find(to_s, ignore_error:) { |path| yield self.class.new(to_s == '.' ? path.delete_prefix('./') : path) }
  end

  def rmtree(**options)
    require 'fileutils'
    FileUtils.rm_rf(to_s, **options)
    self
  end
end
