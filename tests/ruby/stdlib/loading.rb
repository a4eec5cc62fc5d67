require_relative '../helper'
require 'fileutils'
require 'tmpdir'

test 'the library is a real folder in the load path' do
  path = FileUtils.method(:cp).source_location.first
  assert $LOAD_PATH.include?(File.dirname(path))
  assert File.read(path).include?('module FileUtils')
end

test 'a long load path sees files that come later, and each file loads once' do
  Dir.mktmpdir do |root|
    folders = Array.new(20) { |index| FileUtils.mkdir("#{root}/#{index}").first }
    File.utime(0, 0, *folders)
    $LOAD_PATH.unshift(*folders)
    assert_raises(LoadError) { require 'late' }
    File.write("#{folders.last}/late.rb", '$loads = ($loads || 0) + 1')
    File.symlink("#{folders.last}/late.rb", "#{root}/link.rb")
    assert_equal [true, false, false], [require('late'), require('late.rb'), require("#{root}/link")]
    $LOADED_FEATURES.reject! { |path| path.end_with?('/late.rb') }
    assert_equal [true, 2], [require('late'), $loads]
    File.write("#{folders.first}/compiled.so", '')
    assert_raises(LoadError, /is a C extension/) { require 'compiled' }
  end
end

test 'what is absent says so' do
  assert_raises(LoadError, /Jacinth does not have this library/) { require 'coverage' }
end

test 'a home that cannot be written to' do
  Dir.mktmpdir do |scratch|
    environment = { 'HOME' => '/proc/none', 'XDG_CACHE_HOME' => nil, 'TMPDIR' => scratch }
    assert_equal "true\n", IO.popen([environment, RbConfig.ruby, '-roptparse', '-e', 'p $:.last.start_with?(File.realpath(ENV["TMPDIR"]))'], &:read)
  end
end
