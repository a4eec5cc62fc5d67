# Dates as standards spell them. The names of a pattern's groups are those of the fields.

class Date
  module Standards
    # The first Julian day of each Japanese era, and the year before its first.
    ERAS = { 'R' => [2_458_605, 2018], 'H' => [2_447_535, 1988], 'S' => [2_424_875, 1925], 'T' => [2_419_614, 1911],
             'M' => [2_405_160, 1867] }.freeze

    zone = '(?<zone>z|[-+]\d+(?::?\d\d)?)?'
    clock = "(?<hour>\\d\\d):(?<min>\\d\\d)(?::(?<sec>\\d\\d)(?:[,.](?<sec_fraction>\\d+))?)?#{zone}"
    tight_clock = "(?<hour>\\d\\d)(?<min>\\d\\d)(?:(?<sec>\\d\\d)(?:[,.](?<sec_fraction>\\d+))?)?#{zone}"
    exact_clock = '(?<hour>\d\d):(?<min>\d\d):(?<sec>\d\d)(?:\.(?<sec_fraction>\d+))?'
    mail_clock = '(?<hour>\d\d):(?<min>\d\d):(?<sec>\d\d)'
    exact_zone = '(?<zone>z|[-+]\d\d:\d\d)'
    day = "(?<wday>#{ABBR_DAYNAMES.join('|')})"
    month = "(?<mon>#{ABBR_MONTHNAMES.compact.join('|')})"
    iso_dates = ['(?:(?<year>[-+]?\d{2,})|-)-(?<mon>\d\d)(?:-(?<mday>\d\d))?', '---(?<mday>\d\d)',
                 '(?<year>[-+]?\d{2,})?-(?<yday>\d{3})', '(?<cwyear>\d{4}|\d\d)?-w(?<cweek>\d\d)-(?<cwday>\d)',
                 '-w-(?<cwday>\d)']
    tight_dates = ['(?:(?<year>\d{4}|\d\d)|--)(?<mon>\d\d)(?<mday>\d\d)', '(?<year>\d{4}|\d\d)(?<yday>\d{3})',
                   '(?<yday>\d{3})', '(?<cwyear>\d{4}|\d\d)w(?<cweek>\d\d)(?<cwday>\d)',
                   '-w(?:(?<cweek>\d\d)|-)(?<cwday>\d)']
    SOURCES = {
      iso8601: iso_dates.map { "#{it}(?:t#{clock})?" } + tight_dates.map { "#{it}(?:t?#{tight_clock})?" } + [clock,
        tight_clock],
      rfc3339: ["(?<year>-?\\d{4})-(?<mon>\\d\\d)-(?<mday>\\d\\d)(?:t|\\s)#{exact_clock}#{exact_zone}"],
      xmlschema: ["(?<year>-?\\d{4,})(?:-(?<mon>\\d\\d)(?:-(?<mday>\\d\\d))?)?(?:t#{exact_clock})?#{exact_zone}?",
                  "#{exact_clock}#{exact_zone}?", "--(?<mon>\\d\\d)(?:-(?<mday>\\d\\d))?#{exact_zone}?",
                  "---(?<mday>\\d\\d)#{exact_zone}?"],
      rfc2822: ["(?:#{day}\\s*,\\s+)?(?<mday>\\d\\d?)\\s+#{month}\\s+(?<year>-?\\d{2,})\\s+" \
                '(?<hour>\d\d):(?<min>\d\d)(?::(?<sec>\d\d))?\s*(?<zone>[-+]\d{4}|[[:alpha:]]+\b)'],
      httpdate: ["#{day}\\s*,\\s+(?<mday>\\d\\d)\\s+#{month}\\s+(?<year>-?\\d{4})\\s+#{mail_clock}\\s+(?<zone>gmt)",
                 "(?<wday>#{DAYNAMES.join('|')})\\s*,\\s+(?<mday>\\d\\d)\\s*-\\s*#{month}\\s*-\\s*(?<year>\\d\\d)\\s+" \
                 "#{mail_clock}\\s+(?<zone>gmt)",
                 "#{day}\\s+#{month}\\s+(?<mday>\\d\\d?)\\s+#{mail_clock}\\s+(?<year>\\d{4})"],
      jisx0301: ["(?<era>[mtshr])?(?<year>\\d\\d)\\.(?<mon>\\d\\d)\\.(?<mday>\\d\\d)(?:t(?:#{clock})?)?"]
    }.freeze
    PATTERNS = Hash.new { |known, name| known[name] = SOURCES[name].map { |source| /\A\s*#{source}\s*\z/i } }

    class << self
      def iso8601(text) = read(:iso8601, text)
      def rfc3339(text) = read(:rfc3339, text)
      def xmlschema(text) = read(:xmlschema, text)
      def httpdate(text) = read(:httpdate, text)
      def rfc2822(text) = read(:rfc2822, text) { |year| year + (year >= 50 ? 1900 : 2000) }

      def jisx0301(text)
        fields = read(:jisx0301, text, &:itself)
        return iso8601(text) if fields.empty?

        fields[:year] += ERAS[fields.delete(:era) || 'H'].last
        fields
      end

      def era_template(date)
        letter, (_, before) = ERAS.find { |_, (first, _)| date.jd >= first }
        letter ? format('%s%02d.%%m.%%d', letter, date.year - before) : '%F'
      end

      private

      # The block completes a year of fewer than four digits.
      def read(standard, text)
        match = nil
        return {} unless PATTERNS[standard].any? { |pattern| match = pattern.match(text) }

        fields = match.named_captures(symbolize_names: true).compact.to_h do |name, part|
          next [name, Text.field(name, part)] unless name.end_with?('year') && part.size < 4

          [name, block_given? ? yield(part.to_i) : Text.full_year(part.to_i)]
        end
        fields[:offset] = Text.offset(fields[:zone]) if fields[:zone]
        fields
      end
    end
  end
end
