# `Date._parse`, which guesses at a date in free text. Each pattern takes what it matches out of the text.

class Date
  module Text
    # Each offset is followed by the names of its zones.
    ZONES = %w[
      -1200 aoe idlw -1100 nt nut sst -1000 ckt hst ahst hast taht hawaiian -0900 hdt yst akst gamt hadt alaskan -0830
      mart -0800 pst ydt akdt pacific -0700 mst pdt mountain -0600 cst mdt east galt central -0500 act cdt cot ect est
      pet cist eastern -0400 ast bot clt edt fkt gyt vet atlantic -0330 newfoundland -0300 adt art brt gft srt uyt
      clst fkst pmst pyst rott -0230 nst -0200 at fnt wgt brst pmdt uyst -0130 ndt -0100 cvt egt azot wgst +0000 ut wt
      gmt utc wet egst +0100 bst cet fwt met mez swt wat mewt west romance +0200 cat eet fle fst gtb cest mest mesz
      sast wast +0300 bt eat fet idt msk trt arab eest syot russian +0330 iran irst +0400 azt get msd mut ret sct kuyt
      samt +0430 aft irdt +0500 mvt pkt tft tjt tmt uzt aqtt azst mawt orat yekt +0530 ist india +0545 npt +0600 btt
      iot kgt almt omst qyzt vost +0630 cct mmt +0700 cxt ict wib davt hovt krat novt +0800 bnt hkt myt pht sgt awst
      cast chot irkt ulat wadt wita china +0900 jst kst pwt tlt wit awdt yakt tokyo korea +0930 acst +1000 gst pgt
      aest chst chut ddut vlat yapt +1030 acdt lhst +1100 nct nft sbt vut aedt eadt kost lhdt magt pont sakt sret
      +1200 fjt mht nrt nzt tvt wft anat fiji gilt idle nfdt nzst pett wakt +1245 chast +1300 tkt tot fjst nzdt phot
      +1345 chadt +1400 lint tost
    ].slice_before(/\d/).flat_map { |offset, *names| names.product([offset]) }.to_h.freeze
    MONTHS = ABBR_MONTHNAMES.compact.map(&:downcase).freeze
    WEEK_DAYS = ABBR_DAYNAMES.map(&:downcase).freeze

    month = "(?<mon>#{MONTHS.join('|')})"
    era = '(?<era>c(?:e|\.e\.)|b(?:ce|\.c\.e\.)|a(?:d|\.d\.)|b(?:c|\.c\.))(?![a-z])'
    ordinal = '(?:(?:st|nd|rd|th)\b)'
    WEEK_DAY = %r{\b(#{WEEK_DAYS.join('|')})[^-/\d\s]*}i
    HALF_DAY = /\s*(?<half>[ap])(?:m\b|\.m\.)/i
    ZONE = /(?:gmt|utc?)?[-+]\d+(?:[,.:]\d+(?::\d+)?)?|[a-z.\s]+(?:standard|daylight)\stime\b|[a-z]+(?:\sdst)?\b/i
    CLOCK = /(?<!\d)(?<hour>\d+)
      (?:(?:\s*:\s*(?<min>\d+)(?:\s*:\s*(?<sec>\d+)(?:[,.](?<sec_fraction>\d*))?(?:\s*s\b)?)?
           |\s*h(?:\s*(?<min>\d+)m(?:\s*(?<sec>\d+)s)?)?\b)#{HALF_DAY}?
        |#{HALF_DAY})
      (?:\s*(?<zone>#{ZONE}))?/xi
    # The parts of these may stand in another order than their names say.
    TRIPLES = [
      /(?<!\d)(?<mday>'?\d+)[^-\d\s]*\s*#{month}[^-\d\s']*(?:\s*(?:#{era})?\s*(?<year>'?-?\d+#{ordinal}?))?/i,
      /\b#{month}[^-\d\s']*\s*(?<mday>'?\d+)[^-\d\s']*(?:\s*,?\s*(?:#{era})?\s*(?<year>'?-?\d+))?/i,
      /(?<year>'?[-+]?(?<!\d)\d+)-(?<mon>\d+)-(?<mday>'?-?\d+)/,
      /\b(?<reign>[mtshr])(?<year>\d+)\.(?<mon>\d+)\.(?<mday>\d+)/i,
      /(?<mday>'?-?(?<!\d)\d+)-#{month}[^-.]*-(?<year>'?-?\d+)/i,
      /\b#{month}[^-.]*-(?<mday>'?-?\d+)(?:-(?<year>'?-?\d+))?/i,
      %r{(?<year>'?-?(?<!\d)\d+)/\s*(?<mon>'?\d+)(?:\D\s*(?<mday>'?-?\d+))?},
      /(?<year>'?-?(?<!\d)\d+)\.\s*(?<mon>'?\d+)\.\s*(?<mday>'?-?\d+)/
    ].freeze
    FRAGMENTS = [
      /\b(?<cwyear>\d\d|\d{4})?-?w(?<cweek>\d\d)(?:-?(?<cwday>\d))?\b/i, /-w-(?<cwday>\d)\b/i,
      /--(?<mon>\d\d)?-(?<mday>\d\d)\b/, /--(?<mon>\d\d)(?<mday>\d\d)?\b/,
      /(?<![,.])\b(?<year>\d\d|\d{4})-(?<yday>\d{3})\b/, /\B-(?<yday>\d{3})\b/,
      /'(?<year>\d+)\b/, /\b#{month}\S*/i, /(?<!\d)(?<mday>\d+)#{ordinal}/i
    ].freeze
    DIGITS = /(?<sign>'?-?)(?<!\d)(?<date>\d{2,14})(?:\s*t?\s*(?<clock>\d{2,6})?(?:[,.](?<fraction>\d*))?)?
      (?:\s*(?<zone>z\b|[-+]\d{1,4}\b|\[[-+]?\d[^\]]*\]))?/xi
    # What a run of so many digits holds, as names and widths.
    LAYOUTS = {
      2 => { mday: 2 }, 3 => { yday: 3 }, 4 => { mon: 2, mday: 2 }, 5 => { year: 2, yday: 3 },
      6 => { year: 2, mon: 2, mday: 2 }, 7 => { year: 4, yday: 3 }, 8 => { year: 4, mon: 2, mday: 2 },
      10 => { year: 4, mon: 2, mday: 2, hour: 2 }, 12 => { year: 4, mon: 2, mday: 2, hour: 2, min: 2 },
      14 => { year: 4, mon: 2, mday: 2, hour: 2, min: 2, sec: 2 }
    }.freeze

    class << self
      def check(text, limit)
        text = '' + text unless String === text
        raise ArgumentError, 'invalid string (not ASCII compatible)' unless text.encoding.ascii_compatible?
        raise ArgumentError, "string length too long: #{text.bytesize}" if limit && text.bytesize > limit

        text
      end

      def full_year(year) = year + (year >= 69 ? 1900 : 2000)

      def field(name, part)
        case name
        when :zone then part
        when :era then part.upcase
        when :sec_fraction then Rational(part.to_i, 10**part.size)
        when :wday then WEEK_DAYS.index(part[0, 3].downcase)
        else (index = name == :mon && part.size > 2 && MONTHS.index(part[0, 3].downcase)) ? index + 1 : part.to_i
        end
      end

      # The seconds east of UTC that the text of a zone stands for, if it is known.
      def offset(zone)
        zone = zone.downcase.squeeze(' ').strip
        name = zone.sub(/ (?:standard time|(daylight time|dst))\z/, '')
        summer = $1 ? 3600 : 0
        return (index = 'yxwvutsrqponzabcdefghiklm'.index(name)) && (index - 12) * 3600 + summer if name.size == 1

        (seconds = numeric_offset(ZONES[name] || zone)) && seconds + summer
      end

      def parse(text, completes)
        text = text.gsub(%r{[^-+',./:@[:alnum:]\[\]]+}, ' ')
        fields = {}
        take(text, WEEK_DAY) { |match| fields[:wday] = field(:wday, match[1]) }
        take(text, CLOCK) { |match| read_clock(match, fields) }
        read_date(text, fields)
        take(text, /\b(?:bce?\b|b\.c\.(?:e\.)?)/i) { fields[:is_before] = true }
        take(text, /\A\s*(\d\d?)\s*\z/) { |match| read_remainder(match[1].to_i, fields) }
        finish(fields, completes)
      end

      private

      def take(text, pattern)
        match = pattern.match(text) or return
        yield match
        text.bytesplice(match.bytebegin(0)...match.byteend(0), ' ')
      end

      def numeric_offset(zone)
        match = /\A(?:gmt|utc?)?([-+])(\d+)(?::(\d+)(?::(\d+))?|[.,](\d+))?/.match(zone) or return
        sign, hours, minutes, seconds, decimals = match.captures
        hours, minutes, seconds = hours.rjust(hours.size + hours.size % 2,
          '0').unpack('a2a2a2') unless minutes || decimals
        return if hours.to_i > 23 || minutes.to_i > 59 || seconds.to_i > 59

        total = (decimals ? "#{hours}.#{decimals}".to_r : hours.to_i) * 3600 + minutes.to_i * 60 + seconds.to_i
        (total.denominator == 1 ? total.to_i : total) * (sign == '-' ? -1 : 1)
      end

      def read_clock(match, fields)
        %i[hour min sec sec_fraction zone].each { |name| (part = match[name]) && fields[name] = field(name, part) }
        fields[:hour] = fields[:hour] % 12 + (match[:half].casecmp?('p') ? 12 : 0) if match[:half]
      end

      def read_date(text, fields)
        return if TRIPLES.any? { |pattern| take(text, pattern) { |match| read_triple(match.named_captures, fields) } }

        return if FRAGMENTS.any? do |pattern|
          take(text, pattern) do |match|
            match.named_captures(symbolize_names: true).compact.each { |name, part| fields[name] = field(name, part) }
          end
        end

        take(text, DIGITS) { |match| read_digits(match, fields) }
      end

      # Whatever has an apostrophe or more than two digits is the year, and an ordinal is the day.
      def read_triple(parts, fields)
        year, month, day = parts.values_at('year', 'mon', 'mday')
        if (reign = parts['reign'])
          return fields.update(year: Standards::ERAS[reign.upcase].last + year.to_i, mon: month.to_i, mday: day.to_i)
        end

        month = field(:mon, month).to_s if month.match?(/\A[a-z]/i)
        year, month, day = nil, year, month if year && !day
        year, day = day, year if year&.match?(/\d\D+\z/)
        year, month, day = month, day, year if year_like?(month)
        year, day = day, year if year_like?(day)
        fields[:is_complete] = true if year&.match?(/[-+]|\d{3}/)
        fields[:is_before] = true if parts['era']&.match?(/\Ab/i)
        fields[:year] = year.delete("'").to_i if year
        fields[:mon] = month[/\d+/].to_i if month
        fields[:mday] = day[/\d+/].to_i if day
      end

      def year_like?(part) = part && (part.start_with?("'") || part.count('0-9') > 2)

      def read_digits(match, fields)
        sign, date, clock, fraction, zone = match.captures
        if fraction && !clock
          read_backwards(date, fields)
        else
          layout = date.size == 4 && sign == "'" ? { year: 2, mon: 2 } : LAYOUTS.fetch(date.size, {})
          layout.keys.zip(date.unpack(layout.values.map { "a#{it}" }.join)) { |name, part| fields[name] = part.to_i }
          fields[:is_complete] = true if date.size > 7 && layout[:year]
        end
        fields[:year] *= -1 if sign == '-' && fields[:year]
        if clock && fraction then read_backwards(clock, fields)
        elsif clock&.size&.even? then clock.scan(/../).zip(%i[hour min sec]) { |part, name| fields[name] = part.to_i }
        end
        fields[:sec_fraction] = field(:sec_fraction, fraction) if fraction
        read_bracketed(zone, fields) if zone
      end

      # Digits in front of a fraction end in the seconds.
      def read_backwards(digits, fields)
        rest = digits.dup
        %i[sec min hour mday mon].each { |name| fields[name] = rest.slice!(/..?\z/).to_i unless rest.empty? }
        fields.update(year: rest.to_i, is_complete: rest.size > 2) unless rest.empty?
      end

      # `[+9:JST]` gives both an offset and a name.
      def read_bracketed(zone, fields)
        return fields[:zone] = zone unless zone.start_with?('[')

        hours, name = zone[1..-2].split(':', 2)
        fields[:zone] = name || hours
        fields[:offset] = offset(hours.match?(/\A\d/) ? "+#{hours}" : hours)
      end

      # A number that is left over is whichever of the day and the hour is missing.
      def read_remainder(number, fields)
        fields[:mday] = number if fields[:hour] && !fields[:mday] && number.between?(1, 31)
        fields[:hour] = number if fields[:mday] && !fields[:hour] && number <= 24
      end

      def finish(fields, completes)
        is_before, is_complete = fields.delete(:is_before), fields.delete(:is_complete)
        %i[year cwyear].each do |name|
          next unless (year = fields[name])

          fields[name] = 1 - year if is_before
          fields[name] = full_year(year) if completes && !is_complete && !is_before && year.between?(0, 99)
        end
        fields[:offset] ||= offset(fields[:zone]) if fields[:zone]
        fields
      end
    end
  end
end
