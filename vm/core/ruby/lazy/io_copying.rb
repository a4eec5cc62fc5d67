# `IO.copy_stream`, between paths, IOs and objects that only read or write.

class IO
  module Copying
    CHUNK = 128 * 1024

    class << self
      def copy(source, target, length, offset)
        open(source, 'rb', %i[readpartial read]) do |reader|
          raise ArgumentError, 'cannot specify src_offset for non-IO' if offset && !(IO === reader)

          reader.readpartial(0) if IO === reader
          open(target, 'wb', %i[write]) { |writer| pump(reader, writer, (length if length && length >= 0), offset) }
        end
      end

      private

      def open(object, mode, methods, &)
        return yield object if IO === object || object.equal?(ARGF)
        return yield object if !object.respond_to?(:to_path) && methods.any? { |name| object.respond_to?(name) }

        (io = IO.try_convert(object)) ? yield(io) : File.open(File.path(object), mode, &)
      end

      def pump(reader, writer, length, offset)
        total = 0
        buffer = ''.b
        Primitive.io_write_bytes(writer, buffer) if plain?(writer)
        until total == length
          size = length ? [length - total, CHUNK].min : CHUNK
          break unless (chunk = take(reader, size, offset && offset + total, buffer))

          write(writer, chunk)
          total += chunk.bytesize
        end
        total
      end

      def take(reader, size, offset, buffer)
        return reader.pread(size, offset, buffer) if offset
        return reader.read(size, buffer) && buffer unless reader.respond_to?(:readpartial)

        reader.readpartial(size, buffer)
        buffer
      rescue EOFError
        nil
      end

      # An IO takes the bytes as they are, whatever its encoding.
      def write(writer, chunk)
        plain?(writer) ? Primitive.io_write_bytes(writer, chunk) : writer.write(chunk)
      end

      def plain?(writer) = IO === writer && writer.method(:write).owner == IO
    end
  end
end
