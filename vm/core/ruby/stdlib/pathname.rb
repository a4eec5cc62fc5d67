# Pathname is a core class. This feature adds the methods that walk or remove a tree.

class Pathname
  def find(&block)
    return to_enum(:find) unless block

    yield self
    children.sort.each { |child| child.find(&block) } if directory? && !symlink?
  end

  def rmtree
    require 'fileutils'
    FileUtils.rm_rf(to_s) && self
  end
end
