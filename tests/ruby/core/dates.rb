require_relative '../helper'
require 'time'

test 'the calendar turns from Julian to Gregorian' do
  assert_equal Date.new(1582, 10, 15), Date.new(1582, 10, 4) + 1
  assert_raises(Date::Error) { Date.new(1752, 9, 5, Date::ENGLAND) }
  assert_equal '2004-02-29', (Date.new(2004, 1, 31) >> 1).to_s
  assert_equal [2004, 53, 6], Date.new(2005, 1, 1).then { [it.cwyear, it.cweek, it.cwday] }
end

test 'dates are found in free text' do
  ['2001-02-03', '3rd Feb 2001', 'Sat, February 3, 2001', '20010203', '2001-W05-6', '03.02.2001', 'H13.02.03'].each do |text|
    assert_equal Date.new(2001, 2, 3), Date.parse(text)
  end
  assert_equal '2001-02-03T16:05:06-05:00', DateTime.parse('Feb 3 2001 4:05:06 pm EST').to_s
  assert_equal Time.utc(2001, 2, 3, 3, 5), Time.strptime('03/02/01 04:05 +01:00', '%d/%m/%y %R %z')
end

test 'a time is exact' do
  assert_equal 1r / 3, (Time.at(0) + 1r / 3).subsec
  assert_equal 0.1.to_r, Time.at(0.1).to_r
  assert_equal '333333333333', Time.at(1r / 3).strftime('%12N')
end

test 'a zone may be an object' do
  zone = Data.define(:name) { def utc_to_local(time) = time + 7200 }.new('Two')
  time = Time.at(0, in: zone) + 60
  assert_equal ['02:01 Two', zone], [time.strftime('%R %Z'), time.zone]
end

test 'times and dates are stored whole' do
  [Time.utc(1800, 1, 2), Time.at(1.1, in: '+01:00'), DateTime.new(2001, 2, 3, 4, 5, 6.5r, '+09:00')].each do |moment|
    assert_equal moment.inspect, Marshal.load(Marshal.dump(moment)).inspect
  end
end
