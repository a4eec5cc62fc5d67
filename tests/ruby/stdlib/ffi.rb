require_relative '../helper'
require 'ffi'
require 'fiddle/import'

module C
  extend FFI::Library
  ffi_lib FFI::Library::LIBC, 'libm.so.6'

  class Quotient < FFI::Struct
    layout :quot, :long, :rem, :long
  end

  class Address < FFI::Struct
    layout :bits, :uint32
  end

  class Record < FFI::Struct
    layout :flag, :bool, :name, [:char, 6], :inner, Quotient, :numbers, [:short, 3], :next, :pointer
  end

  enum :size, [:small, -1, :large, -100]
  callback :comparison, %i[pointer pointer], :int
  callback :start, [:pointer], :pointer
  attach_function :abs, [:int], :int
  attach_function :magnitude, :abs, [:size], :int
  attach_function :strlen, [:string], :size_t
  attach_function :strchr, %i[string int], :string
  attach_function :strtoull, %i[string pointer int], :uint64
  attach_function :ldexp, %i[double int], :double
  attach_function :powf, %i[float float], :float
  attach_function :ldiv, %i[long long], Quotient.by_value
  attach_function :inet_ntoa, [Address.by_value], :string
  attach_function :qsort, %i[pointer size_t size_t comparison], :void
  attach_function :snprintf, %i[pointer size_t string varargs], :int
  attach_function :close, [:int], :int
  attach_function :pthread_create, %i[pointer pointer start pointer], :int
  attach_function :pthread_join, %i[ulong pointer], :int, blocking: true
  attach_variable :environ, :pointer
end

test 'scalars and strings' do
  assert_equal 499_500, (0...1000).sum { |number| C.abs(-number) }
  assert_equal [3, 'bc', nil, 12.0, 8.0], [C.strlen('abc'), C.strchr('abc', 98), C.strchr('abc', 1), C.ldexp(3, 2), C.powf(2, 3)]
  assert_equal 60, C.strlen(('x' * 100)[0, 60])
  assert_equal 2**64 - 1, C.strtoull('f' * 16, nil, 16)
  assert_equal 100, C.magnitude(:large)
  assert_equal [-1, Errno::EBADF::Errno], [C.close(-1), FFI.errno]
  assert !C.environ.null?
end

test 'wrong calls are refused' do
  assert_raises(ArgumentError) { C.abs }
  assert_raises(TypeError) { C.abs('1') }
  assert_raises(RangeError) { C.abs(2**40) }
  assert_raises(ArgumentError) { C.strlen("a\0b") }
  assert_raises(FFI::NotFoundError) { C.attach_function :no_such_function, [], :void }
  assert_raises(LoadError, /no_such_library/) { Module.new.extend(FFI::Library).ffi_lib 'no_such_library' }
end

test 'memory is checked' do
  memory = FFI::MemoryPointer.new(:int, 2).write_array_of_int([1, -2])
  assert_equal [8, -2, 1 << 24], [memory.size, memory[1].read_int, memory.order(:big).read_int]
  assert_raises(IndexError) { memory.get_int(5) }
  assert_raises(FFI::NullPointerError) { FFI::Pointer::NULL.read_int }
  part = memory + 4
  memory.free
  assert_raises(FFI::NullPointerError) { part.read_int }
end

test 'structs' do
  assert_equal [3, 2], C.ldiv(17, 5).values
  assert_equal '127.0.0.1', C.inet_ntoa(C::Address.new.tap { |address| address[:bits] = 0x0100007f })
  record = C::Record.new
  record[:name] = 'ruby'
  record[:inner][:rem] = 7
  record[:numbers][2] = -3
  assert_equal [40, 'ruby', 7, [0, 0, -3], true],
               [record.size, record[:name].to_s, record[:inner][:rem], record[:numbers].to_a, record[:next].null?]
end

test 'varargs' do
  buffer = FFI::MemoryPointer.new(32)
  C.snprintf(buffer, 32, '%d %s %.1f', :char, 7, :string, 'up', :float, 1.5)
  assert_equal '7 up 1.5', buffer.read_string
end

test 'callbacks' do
  numbers = FFI::MemoryPointer.new(:int, 3).write_array_of_int([3, 1, 2])
  C.qsort(numbers, 3, 4) { |left, right| left.read_int <=> right.read_int }
  assert_equal [1, 2, 3], numbers.read_array_of_int(3)
  assert_raises(RuntimeError, 'inside') { C.qsort(numbers, 3, 4, ->(*) { raise 'inside' }) }
end

test 'a callback from a thread that C started' do
  start = ->(pointer) { pointer + 1 }
  thread, result = Array.new(2) { FFI::MemoryPointer.new(:pointer) }
  C.pthread_create(thread, nil, start, FFI::Pointer.new(41))
  C.pthread_join(thread.read_ulong, result)
  assert_equal 42, result.read_pointer.address
  assert start.lambda?
end

test 'Fiddle' do
  floor = Fiddle::Function.new(Fiddle.dlopen('libm.so.6')['floor'], [Fiddle::TYPE_DOUBLE], Fiddle::TYPE_DOUBLE)
  assert_equal 3.0, floor.call(3.7)
  libc = Module.new do
    extend Fiddle::Importer
    dlload 'libc.so.6'
    extern 'int strlen(char*)'
  end
  assert_equal 5, libc.strlen('hello')
  assert_equal 'ab', Fiddle::Pointer['abc'][0, 2]
end
