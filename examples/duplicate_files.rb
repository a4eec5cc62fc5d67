# Lists the files under a folder that have the same contents, hashing them on a pool of Java threads.
#
#   jacinth examples/duplicate_files.rb [FOLDER]
java_import java.nio.file.Files, java.nio.file.FileVisitResult, java.nio.file.Path
java_import java.security.DigestInputStream, java.security.MessageDigest
java_import java.util.concurrent.Executors

# Gathers regular files by size, and skips hidden folders and what it may not read.
class SizeIndex < java.nio.file.SimpleFileVisitor
  attr_reader :by_size

  def initialize(root)
    super()
    @root = root
    @by_size = Hash.new { |sizes, size| sizes[size] = [] }
  end

  def pre_visit_directory(folder, _attributes)
    folder != @root && Files.hidden?(folder) ? FileVisitResult::SKIP_SUBTREE : FileVisitResult::CONTINUE
  end

  def visit_file(file, attributes)
    @by_size[attributes.size] << file if attributes.regular_file? && Files.readable?(file)
    FileVisitResult::CONTINUE
  end

  def visit_file_failed(_file, _error) = FileVisitResult::CONTINUE
end

def fingerprint(file)
  digest = MessageDigest.get_instance('SHA-256')
  DigestInputStream.new(Files.new_input_stream(file), digest).use do |input|
    input.transfer_to(java.io.OutputStream.null_output_stream)
  end
  java.util.HexFormat.of.format_hex(digest.digest)
end

root = Path.of(ARGV.fetch(0, '.'))
abort "#{root} is not a folder" unless Files.directory?(root)
index = SizeIndex.new(root)
Files.walk_file_tree(root, index)

pool = Executors.new_fixed_thread_pool(java.lang.Runtime.runtime.available_processors)
wasted = 0
index.by_size.select { |size, files| size.positive? && files.size > 1 }.sort.reverse_each do |size, files|
  fingerprints = files.to_h { |file| [file, pool.submit { fingerprint(file) }] }
  files.group_by { |file| fingerprints[file].get }.each_value do |same|
    next if same.one?

    puts "#{size} bytes each:"
    same.sort.each { |file| puts "  #{root.relativize(file)}" }
    wasted += size * (same.size - 1)
  end
end
pool.shutdown
puts "#{index.by_size.values.sum(&:size)} files, #{wasted} bytes in duplicates"
