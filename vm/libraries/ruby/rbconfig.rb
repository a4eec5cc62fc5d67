# What this Ruby is, and where it is installed.

module RbConfig
  TOPDIR = Primitive.library_home
  DESTDIR = ''

  folder, _, name = Primitive.executable_path.rpartition('/')
  cpu, os = RUBY_PLATFORM.split('-', 2)
  major, minor, teeny = RUBY_VERSION.split('.')
  version = "#{major}.#{minor}.0"
  library = "#{TOPDIR}/lib"
  site = "#{TOPDIR}/site_ruby"
  vendor = "#{TOPDIR}/vendor_ruby"

  CONFIG = {
    'MAJOR' => major, 'MINOR' => minor, 'TEENY' => teeny, 'PATCHLEVEL' => RUBY_PATCHLEVEL.to_s,
    'ruby_version' => version, 'RUBY_API_VERSION' => "#{major}.#{minor}", 'RUBY_PROGRAM_VERSION' => RUBY_VERSION,
    'ruby_install_name' => name, 'RUBY_INSTALL_NAME' => name, 'RUBY_BASE_NAME' => 'ruby', 'RUBY_SO_NAME' => name,
    'RUBYW_INSTALL_NAME' => '', 'rubyw_install_name' => '', 'program_transform_name' => 's,x,x,',

    'prefix' => TOPDIR, 'exec_prefix' => TOPDIR, 'bindir' => folder, 'sbindir' => folder,
    'libdirname' => 'libdir', 'libdir' => library, 'rubylibprefix' => TOPDIR, 'rubylibdir' => library,
    'rubyarchdir' => library, 'archdir' => library, 'topdir' => library,
    'sitedir' => site, 'sitelibdir' => "#{site}/#{version}", 'sitearchdir' => "#{site}/#{version}/#{RUBY_PLATFORM}",
    'vendordir' => vendor, 'vendorlibdir' => "#{vendor}/#{version}",
    'vendorarchdir' => "#{vendor}/#{version}/#{RUBY_PLATFORM}",
    'includedir' => "#{TOPDIR}/include", 'rubyhdrdir' => "#{TOPDIR}/include", 'rubyarchhdrdir' => "#{TOPDIR}/include",
    'datadir' => "#{TOPDIR}/share", 'datarootdir' => "#{TOPDIR}/share", 'mandir' => "#{TOPDIR}/share/man",
    'ridir' => "#{TOPDIR}/share/ri", 'sysconfdir' => '/etc', 'localstatedir' => '/var', 'DESTDIR' => '',

    'arch' => RUBY_PLATFORM, 'sitearch' => RUBY_PLATFORM, 'platform' => RUBY_PLATFORM,
    **%w[build host target].flat_map do |role|
      [[role, "#{cpu}-pc-#{os}-gnu"], ["#{role}_cpu", cpu], ["#{role}_vendor", 'pc'], ["#{role}_os", os]]
    end.to_h,

    'EXEEXT' => '', 'EXECUTABLE_EXTS' => '', 'DLEXT' => 'so', 'SOEXT' => 'so', 'LIBEXT' => 'a', 'OBJEXT' => 'o',
    'PATH_SEPARATOR' => ':', 'SHELL' => '/bin/sh', 'LIBPATHENV' => 'LD_LIBRARY_PATH', 'NULLCMD' => ':',
    'CC' => 'cc', 'CXX' => 'c++', 'AR' => 'ar', 'STRIP' => 'strip', 'CFLAGS' => '', 'CPPFLAGS' => '',
    'CXXFLAGS' => '', 'LDFLAGS' => '', 'LIBS' => '', 'configure_args' => '', 'CROSS_COMPILING' => 'no',
    'ENABLE_SHARED' => 'no', 'LIBRUBY' => 'libjacinth.a', 'LIBRUBY_SO' => 'libjacinth.so',
    'UNICODE_VERSION' => '17.0.0', 'UNICODE_EMOJI_VERSION' => '17.0'
  }.transform_values(&:dup)
  MAKEFILE_CONFIG = CONFIG.transform_values(&:dup)

  # Replaces each `$(name)` or `${name}` in `text`, in place.
  def self.expand(text, config = CONFIG)
    expanded = text.gsub(/\$\$|\$\(([^()]+)\)|\$\{([^{}]+)\}/) do |reference|
      name = $1 || $2
      next '$' unless name

      config.key?(name) ? expand(config[name].dup, config.except(name)) : reference
    end
    expanded == text ? text : text.replace(expanded)
  end

  def self.ruby = File.join(CONFIG['bindir'], CONFIG['ruby_install_name'])
end

CROSS_COMPILING = nil unless defined?(CROSS_COMPILING)
