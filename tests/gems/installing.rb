# `gem` and `bundle`, with gems that are built here and a gem server on loopback as their only source.
require_relative '../ruby/helper'
require 'digest'
require 'fileutils'
require 'open3'
require 'tmpdir'
require 'webrick'
require 'zlib'

ROOT = File.realpath(Dir.mktmpdir)
at_exit { FileUtils.rm_rf(ROOT) }

def write(path, text)
  FileUtils.mkdir_p(File.dirname("#{ROOT}/#{path}"))
  File.binwrite("#{ROOT}/#{path}", text)
end

def jacinth(*arguments, within: '.', succeeds: true, input: '')
  output, status = Open3.capture2e({ 'HOME' => ROOT, 'PATH' => '/usr/bin:/bin', 'LANG' => 'C.UTF-8' }, RbConfig.ruby, *arguments,
                                   chdir: "#{ROOT}/#{within}", unsetenv_others: true, stdin_data: input)
  assert status.success? == succeeds, "#{arguments.join(' ')}: #{status}\n#{output}"
  output
end

# Builds a gem, and lists it in the server's compact index.
def publish(name, version, files, settings = '', needs: nil)
  files.each { |path, text| write("#{name}-#{version}/#{path}", text) }
  write("#{name}-#{version}/#{name}.gemspec", <<~RUBY)
    Gem::Specification.new('#{name}', '#{version}') do |spec|
      spec.summary = 'A fixture'
      spec.authors = ['Jacinth']
      spec.files = #{files.keys}
      #{"spec.add_dependency '#{needs}'" if needs}
      #{settings}
    end
  RUBY
  jacinth('-S', 'gem', 'build', "#{name}.gemspec", within: "#{name}-#{version}")
  package = File.binread("#{ROOT}/#{name}-#{version}/#{name}-#{version}.gem")
  write("server/gems/#{name}-#{version}.gem", package)
  spec = Gem::Specification.load("#{ROOT}/#{name}-#{version}/#{name}.gemspec")
  write("server/quick/Marshal.4.8/#{name}-#{version}.gemspec.rz", Zlib.deflate(Marshal.dump(spec)))
  info = "---\n#{version} #{"#{needs}:>= 0" if needs}|checksum:#{Digest::SHA256.hexdigest(package)}\n"
  write("server/info/#{name}", info)
  File.write("#{ROOT}/server/versions", "#{name} #{version} #{Digest::MD5.hexdigest(info)}\n", mode: 'a')
end

write('server/versions', "---\n")
server = WEBrick::HTTPServer.new(BindAddress: '127.0.0.1', Port: 0, DocumentRoot: "#{ROOT}/server",
                                 Logger: WEBrick::Log.new($stderr, 1), AccessLog: [])
serving = Thread.new { server.start }
SOURCE = "http://127.0.0.1:#{server[:Port]}/"
write('.gemrc', ":sources:\n- #{SOURCE}\ngem: --no-document\n")

publish('shout', '1.0.0', { 'lib/shout.rb' => 'def shout(text) = text.upcase' })
publish('greet', '2.0.0', { 'lib/greet.rb' => "require 'shout'", 'bin/greet' => "require 'greet'\nputs shout('hello')" },
        "spec.executables = ['greet']", needs: 'shout')
publish('compiled', '1.0.0', { 'ext/extconf.rb' => "require 'mkmf'" }, "spec.extensions = ['ext/extconf.rb']")
publish('json', '2.6.3', { 'ext/extconf.rb' => "require 'mkmf'", 'lib/json.rb' => "raise 'needs its extension'" },
        "spec.extensions = ['ext/extconf.rb']")
publish('logger', '99.0.0', { 'lib/logger.rb' => "puts 'newer logger'" })

test 'gem install' do
  assert_equal [SOURCE], jacinth('-S', 'gem', 'sources').scan(/^http.*/)
  assert jacinth('-S', 'gem', 'install', 'greet').include?('2 gems installed')
  assert jacinth('-S', 'gem', 'list').match?(/^greet \(2.0.0\)$.*^shout \(1.0.0\)$/m)
  assert_equal "HELLO\n", jacinth('-S', 'greet')
  assert_equal "A\n", jacinth('-e', 'require "shout"; puts shout("a")')
  assert_equal "nil\n", jacinth('-e', 'require "json"; p $LOADED_FEATURES.grep(/rubygems/).first')
  jacinth('-S', 'gem', 'uninstall', '--executables', 'greet', 'shout')
  assert jacinth('-e', 'require "shout"', succeeds: false).include?('LoadError')
end

test 'an installed gem takes the place of an older one that is built in' do
  jacinth('-S', 'gem', 'install', 'logger')
  assert_equal "newer logger\n", jacinth('-e', 'require "logger"')
  jacinth('-S', 'gem', 'uninstall', 'logger', '--version', '99.0.0')
end

test 'a gem with a C extension is refused' do
  assert jacinth('-S', 'gem', 'install', 'compiled', succeeds: false).include?('compiled-1.0.0 needs a C extension')
end

test 'bundle install and bundle exec' do
  write('app/Gemfile', "source '#{SOURCE}'\ngem 'greet'\ngem 'json', '2.6.3'\ngem 'rake'\n")
  write('app/Rakefile', "task(:default) { require 'greet'; require 'json'; puts JSON.generate([shout('a')]) }")
  assert jacinth('-S', 'bundle', 'install', within: 'app').include?('Bundle complete!')
  assert File.read("#{ROOT}/app/Gemfile.lock").include?('shout (1.0.0)')
  assert_equal "HELLO\n", jacinth('-S', 'bundle', 'exec', 'greet', within: 'app')
  assert_equal %(["A"]\n), jacinth('-S', 'bundle', 'exec', 'rake', within: 'app')
  assert_equal "jacinth B\n", jacinth('-S', 'bundle', 'exec', 'ruby', '-rshout', '-e', 'puts "#{RUBY_ENGINE} #{shout "b"}"', within: 'app')
end

test 'irb' do
  assert jacinth('-S', 'irb', '--noreadline', input: "def twice(x)\n  x * 2\nend\ntwice(21)\n").match?(/^42$/)
end

server.shutdown
serving.join
