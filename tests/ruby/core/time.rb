require_relative '../helper'

test 'calendar fields' do
  time = Time.utc(2024, 2, 29, 23, 59, 59.5r)
  assert_equal [1_709_251_199, 4, 60], [time.to_i, time.wday, time.yday]
  assert_equal '2024-03-01 00:00:00.25 UTC', (time + 0.75).inspect
  assert_equal '1969-12-31 23:59:59 UTC', Time.at(-1).utc.to_s
  assert_equal '2024-03-01T05:29:59+05:30', time.getlocal('+05:30').iso8601
  assert_raises(ArgumentError, 'mon out of range') { Time.utc(2024, 13) }
end

test 'strftime' do
  time = Time.new(2021, 1, 3, 4, 5, 6.25r, '-03:00')
  assert_equal 'Sun  3 JAN 21|4:05 am|2020-W53|250|-0300|%Q', time.strftime('%a %e %^b %y|%-I:%M %P|%G-W%V|%L|%z|%Q')
end

test 'local time follows TZ' do
  ENV['TZ'] = 'EST5EDT,M3.2.0,M11.1.0'
  assert_equal [-18_000, 'EDT'], [Time.local(2024, 1, 1).utc_offset, Time.local(2024, 7, 1).zone]
  assert_equal 3, Time.local(2024, 3, 10, 2, 30).hour
end
