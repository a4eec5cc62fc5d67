# File's predicates as a module.

module FileTest
  %i[blockdev? chardev? directory? empty? executable? exist? file? identical? owned? pipe? readable? setgid? setuid?
     size size? socket? sticky? symlink? world_readable? world_writable? writable? zero?].each do |name|
    define_method(name) { |*paths| File.__send__(name, *paths) }
    module_function name
  end
end
