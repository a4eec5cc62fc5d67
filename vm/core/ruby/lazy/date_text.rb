# Reading dates and times from text, for the libraries `date` and `time`. Both readers give a Hash of the fields found.

module Time::Text
  MONTHS = %w[January February March April May June July August September October November December].freeze
  DAYS = %w[Sunday Monday Tuesday Wednesday Thursday Friday Saturday].freeze
  ZONES = { 'Z' => 0, 'UT' => 0, 'UTC' => 0, 'GMT' => 0, 'EST' => -5, 'EDT' => -4, 'CST' => -6, 'CDT' => -5,
            'MST' => -7, 'MDT' => -6, 'PST' => -8, 'PDT' => -7, 'BST' => 1, 'CET' => 1, 'CEST' => 2, 'EET' => 2,
            'EEST' => 3, 'JST' => 9 }.freeze
  ZONE = /(?:GMT|UTC)?[-+]\d\d?(?::?\d\d)?|(?:#{ZONES.keys.join('|')})\b/i
  MONTH, DAY = [MONTHS, DAYS].map { |names| /(?:#{names.map { |name| "#{name[0, 3]}(?:#{name[3..]})?" }.join('|')})/i }
  CLOCK = /(?:T|\b)(?<hour>\d\d?)(?::(?<min>\d\d)(?::(?<sec>\d\d)(?:[.,](?<fraction>\d+))?)?|(?=\s*[ap]m\b))\s*(?<half>[ap]m\b)?\s*(?<zone>#{ZONE})?/i
  COMPACT_CLOCK = /(?<=\d{8})T?(?<hour>\d\d)(?<min>\d\d)(?<sec>\d\d)?(?:[.,](?<fraction>\d+))?\s*(?<zone>#{ZONE})?/
  DATES = [
    %r{(?<year>-?\d{4,})[-/.](?<mon>\d\d?)[-/.](?<mday>\d\d?)}, %r{\b(?<mday>\d\d?)[-/.](?<mon>\d\d?)[-/.](?<year>\d{4})\b},
    %r{\b(?<short_year>\d\d)[-/.](?<mon>\d\d?)[-/.](?<mday>\d\d?)\b}, /\b(?<year>\d{4})(?<mon>\d\d)(?<mday>\d\d)\b/,
    /\b(?<mday>\d\d?)(?:st|nd|rd|th)?[-\s]*(?<mon>#{MONTH})[a-z]*\.?(?:[-,\s]+(?:(?<year>\d{4})|(?<short_year>\d\d))\b)?/i,
    /\b(?<mon>#{MONTH})[a-z]*\.?(?:\s+(?<mday>\d\d?)(?:st|nd|rd|th)?\b)?(?:[,\s]+(?<year>\d{4}))?/i
  ].freeze
  DIRECTIVES = {
    'Y' => [:year, /[-+]?\d{1,4}/], 'y' => [:short_year, /\d\d/], 'm' => [:mon, /\d\d?/], 'd' => [:mday, / ?\d\d?/],
    'e' => [:mday, / ?\d\d?/], 'j' => [:yday, /\d{1,3}/], 'H' => [:hour, / ?\d\d?/], 'k' => [:hour, / ?\d\d?/],
    'I' => [:hour, / ?\d\d?/], 'l' => [:hour, / ?\d\d?/], 'M' => [:min, /\d\d?/], 'S' => [:sec, /\d\d?/],
    'L' => [:fraction, /\d+/], 'N' => [:fraction, /\d+/], 'p' => [:half, /[ap]m/i], 'P' => [:half, /[ap]m/i],
    'b' => [:mon, MONTH], 'B' => [:mon, MONTH], 'h' => [:mon, MONTH], 'a' => [:weekday, DAY], 'A' => [:weekday, DAY],
    'z' => [:zone, ZONE], 'Z' => [:zone, ZONE], 's' => [:seconds, /-?\d+/]
  }.freeze
  SHORTHANDS = { '%F' => '%Y-%m-%d', '%T' => '%H:%M:%S', '%X' => '%H:%M:%S', '%R' => '%H:%M', '%D' => '%m/%d/%y',
                 '%x' => '%m/%d/%y', '%r' => '%I:%M:%S %p', '%c' => '%a %b %e %H:%M:%S %Y', '%%' => '%%' }.freeze

  class << self
    def guess(text)
      raise ArgumentError, "string length too long: #{text.size}" if text.size > 128

      clock = CLOCK.match(text) || COMPACT_CLOCK.match(text)
      text = "#{clock.pre_match} #{clock.post_match}" if clock
      date = DATES.lazy.filter_map { |pattern| pattern.match(text) }.first
      fields([clock, date].compact.map { |match| match.named_captures(symbolize_names: true) }.inject({}, :merge))
    end

    # Nil unless all of `text` fits.
    def read(text, template)
      source = template.gsub(/%[FTXRDxrc%]/, SHORTHANDS).gsub(/%[-0^_:]*\d*(.)|\s+|./m) do |token|
        next token.match?(/\s/) ? '\s*' : Regexp.escape(token[-1]) if !token.start_with?('%') || token.end_with?('%')

        name, pattern = DIRECTIVES.fetch(token[-1]) { raise ArgumentError, "unsupported directive: #{token}" }
        "(?<#{name}>#{pattern})"
      end
      match = /\A#{source}\z/.match(text)
      match && fields(match.named_captures(symbolize_names: true))
    end

    private

    def fields(texts)
      texts = texts.compact
      found = texts.except(:half, :zone, :fraction, :weekday, :short_year).transform_values(&:to_i)
      found[:mon] = MONTHS.index { |name| name[0, 3].casecmp?(texts[:mon][0, 3]) } + 1 if texts[:mon]&.match?(MONTH)
      found[:year] = (texts[:short_year].to_i + 31) % 100 + 1969 if texts[:short_year]
      found[:hour] = found[:hour] % 12 + (texts[:half].casecmp?('pm') ? 12 : 0) if texts[:half] && found[:hour]
      found[:sec_fraction] = "0.#{texts[:fraction]}".to_r if texts[:fraction]
      found.update(zone: texts[:zone], offset: offset(texts[:zone])) if texts[:zone]
      found
    end

    def offset(zone)
      sign, hours, minutes = zone.match(/([-+])(\d\d?):?(\d\d)?\z/)&.captures
      sign ? (hours.to_i * 3600 + minutes.to_i * 60) * (sign == '-' ? -1 : 1) : ZONES[zone.upcase] * 3600
    end
  end
end
