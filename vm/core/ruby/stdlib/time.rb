# Reading times from text, and the formats of mail and HTTP.

require 'date'

class Time
  class << self
    def parse(text, now = self.now)
      fields = Text.guess('' + text)
      fields.empty? ? raise(ArgumentError, "no time information in #{text.inspect}") : __from_text(fields, now)
    end

    def strptime(text, template, now = self.now)
      fields = Text.read(text, template)
      raise ArgumentError, "invalid date or strptime format - '#{text}' '#{template}'" unless fields

      __from_text(fields, now)
    end

    def xmlschema(text)
      return parse(text) if text.match?(/\A\s*-?\d+-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d(?::?\d\d)?)?\s*\z/i)

      raise ArgumentError, "invalid xmlschema format: #{text.inspect}"
    end
    alias iso8601 xmlschema

    def rfc2822(text)
      if text.match?(/\A\s*(?:#{Text::DAY}\s*,\s*)?\d\d?\s+#{Text::MONTH}\s+\d{2,}\s+\d\d:\d\d(?::\d\d)?\s+#{Text::ZONE}/o)
        return parse(text)
      end

      raise ArgumentError, "not RFC 2822 compliant date: #{text.inspect}"
    end
    alias rfc822 rfc2822

    def httpdate(text) = rfc2822(text).utc

    private

    # Larger fields that are missing come from `now`, and smaller ones are the first.
    def __from_text(fields, now)
      zone = fields[:zone]&.match?(/\A(?:Z|UTC?|-00:?00)\z/i) ? 'UTC' : fields[:offset]
      return at(fields[:seconds] + fields.fetch(:sec_fraction, 0), in: zone) if fields[:seconds]

      now = now.to_time.getlocal(zone)
      if fields[:yday]
        fields = Date.ordinal(fields[:year] || now.year, fields[:yday]).then do |date|
          fields.merge(mon: date.mon, mday: date.mday)
        end
      end
      names = %i[year mon mday hour min]
      defaults = names.take_while { |name| !fields[name] }.to_h { |name| [name, now.__send__(name)] }
      new(*defaults.merge(fields).values_at(*names), fields.fetch(:sec, 0) + fields.fetch(:sec_fraction, 0), zone)
    end
  end

  def rfc2822 = strftime(utc? ? '%a, %d %b %Y %T -0000' : '%a, %d %b %Y %T %z')
  alias rfc822 rfc2822
  def httpdate = getutc.strftime('%a, %d %b %Y %T GMT')
end
