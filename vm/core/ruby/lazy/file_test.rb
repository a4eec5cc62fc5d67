# File's predicates as a module, and as `Kernel#test` spells them.

module FileTest
  %i[blockdev? chardev? directory? executable? executable_real? exist? file? grpowned? owned? pipe? readable?
     readable_real? setgid? setuid? size size? socket? sticky? symlink? world_readable? world_writable? writable?
     writable_real? zero?].each do |name|
    define_method(name) { |path| File.__send__(name, path) }
    module_function name
  end
  alias empty? zero?
  def identical?(first, second) = File.identical?(first, second)
  module_function :identical?, :empty?
  singleton_class.alias_method :empty?, :zero?

  COMMANDS = {
    'b' => :blockdev?, 'c' => :chardev?, 'd' => :directory?, 'e' => :exist?, 'f' => :file?, 'g' => :setgid?,
    'G' => :grpowned?, 'k' => :sticky?, 'l' => :symlink?, 'o' => :owned?, 'O' => :owned?, 'p' => :pipe?,
    'r' => :readable?, 'R' => :readable_real?, 's' => :size?, 'S' => :socket?, 'u' => :setuid?, 'w' => :writable?,
    'W' => :writable_real?, 'x' => :executable?, 'X' => :executable_real?, 'z' => :zero?, 'A' => :atime, 'M' => :mtime,
    'C' => :ctime, '-' => :identical?
  }.freeze
  private_constant :COMMANDS

  def self.__test(command, paths)
    letter = String === command ? command[0] : Primitive.to_index(command).chr
    return File.__send__(COMMANDS[letter], *paths) if COMMANDS.key?(letter)
    raise ArgumentError, "unknown command '#{letter}'" unless %w[= < >].include?(letter)
    raise ArgumentError, "wrong number of arguments (given #{paths.size + 1}, expected 3)" unless paths.size == 2

    paths.all? { |path| File.exist?(path) } && paths.map { |path| File.mtime(path) }.inject(letter.sub('=', '=='))
  end
end
