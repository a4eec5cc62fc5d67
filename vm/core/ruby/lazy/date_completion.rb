# From the fields that a parser has found to a day. Missing fields in front come from today, and those behind are least.

class Date
  module Completion
    # The fields of each notation, largest first, with the least value of each.
    NOTATIONS = {
      ordinal: { year: nil, yday: 1 },
      civil: { year: nil, mon: 1, mday: 1 },
      commercial: { cwyear: nil, cweek: 1, cwday: 1 },
      week_day: { wday: nil },
      sunday_weeks: { year: nil, wnum0: 0, wday: 0 },
      monday_weeks: { year: nil, wnum1: 0, wday: 1 }
    }.freeze

    class << self
      def normalize(fields, has_clock)
        raise Error, 'invalid date' if fields.nil? || fields.key?(:leftover)
        return fields unless fields[:seconds]

        time = Time.at(fields[:seconds] + (fields[:offset] || 0), in: 'UTC')
        clock = has_clock ? { hour: time.hour, min: time.min, sec: time.sec, sec_fraction: time.subsec } : {}
        fields.merge(jd: EPOCH + time.to_i / 86_400, **clock)
      end

      # Nil where there is no such day.
      def day(fields, start, has_clock)
        return fields[:jd] if fields[:jd]
        if fields[:year] && fields[:mon] && fields[:mday] && !fields[:yday]
          return Date.__civil_day(fields[:year], fields[:mon], fields[:mday], start)
        end

        known = { cwday: fields[:wday]&.then { it == 0 ? 7 : it }, wday: fields[:cwday]&.%(7) }.merge(fields).compact
        known.delete(:cwday) unless fields.key?(:cwday) || fields.key?(:cwyear) || fields.key?(:cweek)
        notation, parts = NOTATIONS.max_by { |_, parts| parts.count { |name, _| known.key?(name) } }
        return __send__(notation, *fill(parts, known), start) if parts.any? { |name, _| known.key?(name) }

        Date.today.jd if has_clock && (fields[:hour] || fields[:min] || fields[:sec])
      end

      private

      def fill(parts, known)
        first = parts.keys.index { |name| known.key?(name) }
        parts.map.with_index { |(name, least), index| known[name] || (index < first ? of_today(name) : least) }
      end

      def of_today(name)
        name.start_with?('wnum') ? Date.today.strftime(name == :wnum0 ? '%U' : '%W').to_i : Date.today.__send__(name)
      end

      def ordinal(...) = Date.__ordinal_day(...)
      def civil(...) = Date.__civil_day(...)
      def commercial(...) = Date.__commercial_day(...)
      def week_day(day, _start) = Date.today.then { |today| today.jd - today.wday + day }
      def sunday_weeks(year, week, day, start) = weeks(year, week, day, 0, start)
      def monday_weeks(year, week, day, start) = weeks(year, week, day, 1, start)

      # Week one starts on the year's first `opening` day of the week.
      def weeks(year, week, day, opening, start)
        new_year = Primitive.date_new_year(year, start)
        number = new_year + (opening - new_year - 1) % 7 + (week - 1) * 7 + (day - opening) % 7
        number if number >= new_year && number < Primitive.date_new_year(year + 1, start)
      end
    end
  end
end
