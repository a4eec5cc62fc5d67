# What this Ruby is, and where it is installed.
module RbConfig
  executable = Primitive.executable_path
  cpu, os = RUBY_PLATFORM.split('-', 2)
  major, minor, teeny = RUBY_VERSION.split('.')
  folder, _, name = executable.rpartition('/')

  CONFIG = {
    'MAJOR' => major, 'MINOR' => minor, 'TEENY' => teeny, 'ruby_version' => "#{major}.#{minor}.0",
    'RUBY_PROGRAM_VERSION' => RUBY_VERSION, 'ruby_install_name' => name, 'RUBY_INSTALL_NAME' => name,
    'bindir' => folder, 'EXEEXT' => '', 'PATH_SEPARATOR' => ':', 'arch' => RUBY_PLATFORM,
    'host_cpu' => cpu, 'target_cpu' => cpu, 'host_os' => os, 'target_os' => os
  }

  def self.ruby = "#{CONFIG['bindir']}/#{CONFIG['ruby_install_name']}"
end
