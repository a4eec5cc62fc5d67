# How RubyGems works on Jacinth: where gems go, and what becomes of their extensions.

module Gem
  # Gems with an extension, which Jacinth has built in. Any version of one can be installed, to satisfy a Gemfile; its
  # own files are then passed over, since they belong with the extension of that version.
  BUILT_IN_GEMS = %w[
    bigdecimal date digest erb etc fcntl ffi fiddle io-console io-nonblock io-wait json monitor openssl pathname psych
    racc stringio strscan zlib
  ].freeze

  # Gems that work without their extension.
  OPTIONAL_EXTENSIONS = %w[cgi].freeze

  class << self
    remove_method :default_bindir
    def default_bindir = File.join(user_dir, 'bin')

    remove_method :bindir
    def bindir(install_dir = dir) = File.join(install_dir, 'bin')
  end

  # The default folder is a cache, so gems are installed in the user's.
  PathSupport.prepend(Module.new do
    def initialize(env)
      super(env['GEM_HOME'] ? env : env.to_hash.merge('GEM_HOME' => Gem.user_dir))
      @path |= [Gem.default_dir]
    end
  end)

  BasicSpecification.prepend(Module.new do
    def full_require_paths = BUILT_IN_GEMS.include?(name) ? [] : super
    def contains_requirable_file?(file) = !BUILT_IN_GEMS.include?(name) && super
  end)

  [Specification, StubSpecification].each do |kind|
    kind.prepend(Module.new do
      def missing_extensions? = !BUILT_IN_GEMS.include?(name) && !OPTIONAL_EXTENSIONS.include?(name) && super
    end)
  end

  pre_install do |installer|
    spec = installer.spec
    # Jacinth need not be on the PATH, and Bundler runs a command that starts like this without a new process.
    installer.define_singleton_method(:shebang) { |_command| "#!#{Gem.ruby}" }
    if BUILT_IN_GEMS.include?(spec.name) || OPTIONAL_EXTENSIONS.include?(spec.name)
      installer.define_singleton_method(:build_extensions) do
        FileUtils.mkdir_p(spec.extension_dir)
        FileUtils.touch(spec.gem_build_complete_path)
      end
    elsif spec.extensions.any?(/extconf|Cargo\.toml/)
      raise InstallError, "#{spec.full_name} needs a C extension, which Jacinth cannot run. " \
                          'Look for a gem that does the same in Ruby, through ffi, or with a Java library.'
    end
  end
end
