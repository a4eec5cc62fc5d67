require_relative '../helper'

FOLDER = java.nio.file.Files.create_temp_directory('jars').to_s
at_exit { Dir.children(FOLDER).each { |name| File.delete("#{FOLDER}/#{name}") } && Dir.rmdir(FOLDER) }

def jar(name, files)
  java.util.jar.JarOutputStream.new(java.io.FileOutputStream.new("#{FOLDER}/#{name}")).use do |out|
    files.each do |path, text|
      out.put_next_entry(java.util.zip.ZipEntry.new(path))
      out.write(text.to_java_bytes)
    end
  end
  "#{FOLDER}/#{name}"
end

test 'Ruby files in a required jar can be required' do
  require jar('packed.jar', 'packed/first.rb' => "require_relative 'second'", 'packed/second.rb' => 'PACKED = __FILE__')
  assert_equal [true, false, 'uri:classloader:/packed/second.rb'], [require('packed/first'), require('packed/second'), PACKED]
  assert_raises(LoadError) { require 'packed/third' }
  assert_equal ["file:#{FOLDER}/packed.jar"], $CLASSPATH.to_a
end

test 'a folder in a jar can be on the load path' do
  path = jar('with space.jar', 'lib/inner.rb' => '$inner = ($inner || 0) + 1')
  $LOAD_PATH << "#{path}!/lib"
  require 'inner'
  load "#{path}!/lib/inner.rb"
  assert_equal 2, $inner
end

test 'files in a jar can be read, listed and globbed' do
  root = "#{jar('data.jar', 'data/a.txt' => "é\nb\n", 'data/deep/c.csv' => '1')}!"
  assert_equal ["é\nb\n", %w[é b], 5], [File.read("#{root}/data/a.txt"), File.readlines("#{root}/data/a.txt", chomp: true), File.size("#{root}/data/a.txt")]
  assert_equal "é\n", File.open("#{root}/data/deep/../a.txt", &:gets)
  assert_equal [true, false, true], [File.directory?("#{root}/data"), File.file?("#{root}/data"), File.exist?("#{root}/data/deep/c.csv")]
  assert_equal [%w[a.txt deep], ["#{root}/data/deep/c.csv"]], [Dir.children("#{root}/data"), Dir["#{root}/**/*.csv"]]
  assert_raises(Errno::ENOENT) { File.read("#{root}/absent") }
  assert_raises(Errno::EROFS) { File.open("#{root}/data/a.txt", 'w') }
end

test 'so can those on the class path' do
  jar('more.jar', 'words/list.txt' => 'fig')
  Dir.chdir(FOLDER) { $CLASSPATH << ['more.jar'] }
  assert_equal 'fig', File.read(File.expand_path('../list.txt', 'uri:classloader:/words/code.rb'))
  assert_equal ['uri:classloader:/words/list.txt'], Dir.glob('uri:classloader:/words/*')
  assert java.lang.Thread.current_thread.context_class_loader.get_resource('words/list.txt')
end

test 'a file that is no jar is refused' do
  File.write("#{FOLDER}/broken.jar", 'text')
  assert_raises(LoadError, /as a jar/) { require "#{FOLDER}/broken.jar" }
end
