# Shows a weekly meeting in several time zones, and marks the weeks in which a change of clocks moves it.
#
#   jacinth examples/meeting_times.rb [2025-03-03T15:30 [HOME_ZONE OTHER_ZONE...]]
java_import java.time.LocalDateTime, java.time.ZoneId, java.time.format.DateTimeFormatter

FORMAT = DateTimeFormatter.of_pattern('EEE dd MMM HH:mm', java.util.Locale::US)

begin
  first = LocalDateTime.parse(ARGV.shift || '2025-03-03T15:30')
  zones = (ARGV.empty? ? %w[Europe/London America/New_York Australia/Sydney] : ARGV).map { |name| ZoneId.of(name) }
rescue java.time.DateTimeException => e
  abort e.message
end

def row(cells) = cells.map { |cell| cell.to_s.ljust(18) }.join(' ').rstrip

weeks = (0...8).map do |week|
  meeting = first.plus_weeks(week).at_zone(zones.first)
  zones.map { |zone| meeting.with_zone_same_instant(zone) }
end

puts row(zones)
[weeks.first, *weeks].each_cons(2) do |before, now|
  marks = now.zip(before).map { |time, former| ' *' if time.to_local_time != former.to_local_time }
  puts row(now.zip(marks).map { |time, mark| "#{time.format(FORMAT)}#{mark}" })
end
