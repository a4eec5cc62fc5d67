require_relative '../helper'

Entry = Struct.new(:name, :tags)
Money = Data.define(:cents)

class Account
  attr_accessor :owner, :entries
end

class Celsius
  attr_reader :degrees

  def initialize(degrees) = @degrees = degrees
  def marshal_dump = @degrees.to_s
  def marshal_load(text) = @degrees = Integer(text)
end

def copy(object) = Marshal.load(Marshal.dump(object))

test 'values come back equal' do
  values = [nil, true, 0, -124, 300, -70_000, 2**31, -(2**80), 1.5, 100.0, -1e-9, 'é', 'x'.b, :é, 1..3, /a.b/mi, String,
            { a: [1], 'b' => {} }, Entry.new('e', [:t]), Money.new(5), Set[1], 2r / 3, Time.utc(2020, 2, 29, 1, 2, 3)]
  assert_equal values, copy(values)
  assert_equal 7, copy(Celsius.new(7)).degrees
  assert_equal 'lost', copy(IOError.new('lost')).message
end

test 'sharing and cycles survive' do
  account = Account.new
  account.owner = +'ada'
  account.entries = [account.owner, account]
  twin = copy(account)
  assert twin.entries[0].equal?(twin.owner) && twin.entries[1].equal?(twin) && !twin.owner.equal?(account.owner)
end

test 'the bytes are those of the format' do
  assert_equal "\x04\b[\ti\x02,\x01:\x06a;\x00I\"\x06b\x06:\x06ET".b, Marshal.dump([300, :a, :a, 'b'])
end

test 'what cannot be dumped or loaded is refused' do
  assert_raises(TypeError, 'no _dump_data is defined for class Proc') { Marshal.dump(proc {}) }
  assert_raises(TypeError, "can't dump hash with default proc") { Marshal.dump(Hash.new { 1 }) }
  assert_raises(ArgumentError, 'marshal data too short') { Marshal.load("\x04\b[\x04\xff\xff\xff\x3f") }
  assert_raises(ArgumentError, 'undefined class/module Gone') { Marshal.load("\x04\bo:\tGone\x00") }
end
