# Date and DateTime, on the native core in `src/date`.

require 'date_core'

class Date
  include Comparable

  class Error < ArgumentError; end

  VERSION = '3.5.1'.freeze
  ITALY = 2_299_161
  ENGLAND = 2_361_222
  JULIAN = Float::INFINITY
  GREGORIAN = -Float::INFINITY
  names = ->(words) { words.map { |word| word&.encode(Encoding::US_ASCII).freeze }.freeze }
  MONTHNAMES = names.call([nil, *%w[January February March April May June July August September October November December]])
  DAYNAMES = names.call(%w[Sunday Monday Tuesday Wednesday Thursday Friday Saturday])
  ABBR_MONTHNAMES = names.call(MONTHNAMES.map { |name| name&.slice(0, 3) })
  ABBR_DAYNAMES = names.call(DAYNAMES.map { |name| name[0, 3] })
  EPOCH = 2_440_588
  # Marshal's format counts days within a period after which both calendars and the week repeat.
  PERIOD = 213_447_717
  autoload :Infinity, '<internal:lazy/date_infinity>'
  autoload :Text, '<internal:lazy/date_text>'
  autoload :Standards, '<internal:lazy/date_standards>'
  autoload :Completion, '<internal:lazy/date_completion>'
  private_constant :EPOCH, :PERIOD, :Text, :Standards, :Completion

  class << self
    def civil(...) = allocate.__send__(:__civil, ...)
    def today(start = ITALY) = Time.now.to_date.then { |date| jd(date.jd, start) }
    def jd(day = 0, start = ITALY) = __on(__whole(day, 'jd'), day, start)
    def gregorian_leap?(year) = (year = __whole(year, 'year')) % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
    alias leap? gregorian_leap?
    def julian_leap?(year) = __whole(year, 'year') % 4 == 0
    def valid_jd?(day, _start = ITALY) = day.respond_to?(:to_int)
    def valid_civil?(year, month, day, start = ITALY) = __valid?(:__civil_day, start, year, month, day)
    alias valid_date? valid_civil?
    def valid_ordinal?(year, day, start = ITALY) = __valid?(:__ordinal_day, start, year, day)
    def valid_commercial?(year, week, day, start = ITALY) = __valid?(:__commercial_day, start, year, week, day)
    def ordinal(year = -4712, day = 1, start = ITALY) = __on(__ordinal_day(year, day, start), day, start)

    def commercial(year = -4712, week = 1, day = 1, start = ITALY)
      __on(__commercial_day(year, week, day, start), day, start)
    end

    def _parse(text, complete = true, limit: 128) = Text.parse(Text.check(text, limit), complete)

    def parse(text = '-4712-01-01', complete = true, start = ITALY, limit: 128)
      __from(_parse(text, complete, limit:), start)
    end

    def strptime(text = '-4712-01-01', template = '%F', start = ITALY) = __from(_strptime(text, template), start)

    def _strptime(text, template = '%F')
      fields = Primitive.date_scan(text, template)
      fields[:offset] = Text.offset(fields[:zone]) if fields&.key?(:zone)
      fields
    end

    { iso8601: :iso8601, rfc3339: :rfc3339, xmlschema: :xmlschema, rfc2822: :rfc2822, rfc822: :rfc2822,
      httpdate: :httpdate, jisx0301: :jisx0301 }.each do |name, standard|
      define_method(:"_#{name}") do |text, limit: 128|
        text.nil? ? {} : Standards.__send__(standard, Text.check(text, limit))
      end
      define_method(name) do |text = (absent = true), start = ITALY, limit: 128|
        absent ? jd(0) : __from(__send__(:"_#{name}", text, limit:), start)
      end
    end

    def _load(bytes) = allocate.marshal_load(Marshal.load(bytes))

    # The Julian days of dates in each notation, or nil where there is no such date.
    def __civil_day(year, month, day, start)
      return Primitive.date_civil(year, month, day, start) if Integer === year && Integer === month && Integer === day

      day, month = __whole(day, 'day'), __whole(month, 'month')
      Primitive.date_civil(__whole(year, 'year'), month, day, start)
    end

    def __ordinal_day(year, day, start)
      day, year = __whole(day, 'yday'), __whole(year, 'year')
      __within(Primitive.date_new_year(year, start), Primitive.date_new_year(year + 1, start), day, 1)
    end

    def __commercial_day(year, week, day, start)
      day, week, year = __whole(day, 'cwday'), __whole(week, 'cweek'), __whole(year, 'year')
      first, beyond = [year, year + 1].map { |one| (Primitive.date_new_year(one, start) + 3) / 7 * 7 }
      (monday = __within(first, beyond, week, 7)) && __within(monday, monday + 7, day, 1)
    end

    def __whole(number, name)
      Numeric === number ? number.floor : raise(TypeError, "invalid #{name} (not numeric)")
    end

    def __start(start)
      return start if start == ITALY

      start = Float(start)
      return start if start.infinite? || (start >= 2_298_874 && start <= 2_426_355)

      Primitive.advise('invalid start is ignored')
      ITALY
    end

    def __build(day, seconds, offset, start)
      Primitive.date_set(allocate, day || raise(Error, 'invalid date'), seconds, offset, __start(start))
    end

    # The seconds that the fraction of a number of days stands for.
    def __fraction(days) = Integer === days ? 0 : days.to_r % 1 * 86_400

    private

    def __on(day, given, start) = __build(day, __fraction(given), 0, start)

    def __from(fields, start)
      __build(Completion.day(Completion.normalize(fields, false), __start(start), false), 0, 0, start)
    end

    def __valid?(notation, start, *parts)
      parts.all? { |part| part.respond_to?(:to_int) } && !__send__(notation, *parts.map(&:to_int), __start(start)).nil?
    end

    # The start of the `count`th step, where negative counts are from the end.
    def __within(first, beyond, count, step)
      day = count < 0 ? beyond + count * step : first + (count - 1) * step
      day if day >= first && day < beyond
    end
  end

  def initialize(year = -4712, month = 1, day = 1, start = ITALY)
    start = Date.__start(start)
    number = Date.__civil_day(year, month, day, start) or raise Error, 'invalid date'
    Primitive.date_set(self, number, Date.__fraction(day), 0, start)
  end
  alias __civil initialize

  def mjd = jd - 2_400_001
  def ld = jd - 2_299_160
  def ajd = jd + (__seconds - __offset - 43_200).quo(86_400)
  def amjd = ajd - Rational(4_800_001, 2)
  def day_fraction = __seconds == 0 && !(DateTime === self) ? 0 : __seconds.quo(86_400)
  def cwday = wday == 0 ? 7 : wday
  DAYNAMES.each_with_index { |name, index| define_method(:"#{name.downcase}?") { wday == index } }
  def julian? = jd < start
  def gregorian? = !julian?
  def leap? = gregorian? ? Date.gregorian_leap?(year) : Date.valid_civil?(year, 2, 29, start)
  def new_start(start = ITALY) = self.class.__build(jd, __seconds, __offset, start)
  def italy = new_start(ITALY)
  def england = new_start(ENGLAND)
  def julian = new_start(JULIAN)
  def gregorian = new_start(GREGORIAN)
  def <<(months) = Numeric === months ? self >> -months : raise(TypeError, 'expected numeric')
  def next_day(count = 1) = self + count
  def prev_day(count = 1) = self - count
  def next = self + 1
  alias succ next
  def next_month(count = 1) = self >> count
  def prev_month(count = 1) = self << count
  def next_year(count = 1) = self >> count * 12
  def prev_year(count = 1) = self << count * 12
  def upto(last, &) = block_given? ? step(last, 1, &) : to_enum(:upto, last)
  def downto(last, &) = block_given? ? step(last, -1, &) : to_enum(:downto, last)
  def infinite? = false

  def step(limit, stride = 1)
    return to_enum(:step, limit, stride) unless block_given?
    raise ArgumentError, "#{stride.inspect} not comparable with 0" unless Integer === (direction = stride <=> 0)

    date = self
    while direction == 0 || (direction > 0 ? date <= limit : date >= limit)
      yield date
      date += stride
    end
    self
  end

  def ===(other)
    return jd == (Date === other ? other.jd : other) if Date === other || Numeric === other

    other.coerce(self).then { |left, right| left == right } if other.respond_to?(:coerce)
  end

  def to_date = self
  def to_datetime = DateTime.__build(jd, 0, 0, start)
  def to_time = gregorian.then { |date| Time.local(date.year, date.month, date.day) }
  def strftime(template = (default = true)) = default ? __show('%Y-%m-%d') : __format(template)
  def to_s = __show('%Y-%m-%d')
  def iso8601 = __show('%Y-%m-%d')
  alias xmlschema iso8601
  def rfc3339 = __show('%Y-%m-%dT%H:%M:%S%:z')
  def rfc2822 = __show('%a, %-d %b %Y %T %z')
  alias rfc822 rfc2822
  def httpdate = __at_offset(0).__show('%a, %d %b %Y %T GMT')
  def asctime = __show('%a %b %e %H:%M:%S %Y')
  alias ctime asctime
  def jisx0301 = __show(Standards.era_template(self))

  def inspect
    utc = __at_offset(0)
    parts = format('(%dj,%ds,%dn),%+ds,%.0fj', utc.jd, utc.__second, __nanosecond, __offset, start)
    "#<#{self.class}: #{self} (#{parts})>".force_encoding(Encoding::US_ASCII)
  end

  def deconstruct_keys(keys) = __pick(%i[year month day yday wday], keys)

  def marshal_dump
    utc = __at_offset(0)
    state = [*utc.jd.divmod(PERIOD), utc.__second, __nanosecond, __offset, start]
    instance_variables.each { |name| state.instance_variable_set(name, instance_variable_get(name)) }
    state
  end

  def marshal_load(state)
    Primitive.check_frozen(self)
    raise TypeError, 'expected array' unless Array === state

    case state
    in [periods, day, second, nanosecond, offset, start]
      Primitive.date_set(self, periods * PERIOD + day, second + offset + nanosecond.quo(1_000_000_000), offset, start)
    in [astronomical, offset, start]
      day, fraction = (astronomical + offset + Rational(1, 2)).divmod(1)
      Primitive.date_set(self, day, fraction * 86_400, (offset * 86_400).round, start)
    else raise TypeError, 'invalid size'
    end
    state.instance_variables.each { |name| instance_variable_set(name, state.instance_variable_get(name)) }
    self
  end

  # Since the local midnight.
  def __seconds = __nanosecond == 0 ? __second : __second + Rational(__nanosecond, 1_000_000_000)
  def __at_offset(offset) = self.class.__build(jd, __seconds - __offset + offset, offset, start)

  private

  def hour = __second / 3600
  def min = __second / 60 % 60
  def sec = __second % 60
  alias minute min
  alias second sec

  def __compare(other)
    return ajd <=> other if Numeric === other

    other.coerce(self).then { |left, right| left <=> right } if other.respond_to?(:coerce)
  end

  def __pick(known, keys)
    raise TypeError, "wrong argument type #{keys.class} (expected Array or nil)" unless keys.nil? || Array === keys

    ((keys || known) & known).to_h { |key| [key, __send__(key)] }
  end
end

class DateTime < Date
  class << self
    undef_method :today

    def now(start = ITALY) = Time.now.then { |time| __at(time, time.utc_offset, start) }
    def jd(day = 0, *clock) = __timed(allocate, day, *clock) { __whole(day, 'jd') }

    def ordinal(year = -4712, day = 1, *clock)
      __timed(allocate, day, *clock) { |start| __ordinal_day(year, day, start) }
    end

    def commercial(year = -4712, week = 1, day = 1, *clock)
      __timed(allocate, day, *clock) { |start| __commercial_day(year, week, day, start) }
    end

    def _strptime(text, template = '%FT%T%z') = super
    def strptime(text = '-4712-01-01T00:00:00+00:00', template = '%FT%T%z', start = ITALY) = super

    def __at(time, offset, start) = __build(EPOCH, time.to_r + offset, offset.round, start)

    # Fills in `date` from the day that the block gives for a calendar. Only the last part given may have a fraction.
    def __timed(date, day, hour = nil, minute = nil, second = nil, offset = 0, start = ITALY)
      parts = [day, hour, minute, second].compact
      clock = { 'second' => second, 'minute' => minute, 'hour' => hour }.map { |name, part| __whole(part || 0, name) }
      number = yield(start = __start(start))
      raise Date::Error, 'invalid fraction' if parts[..-2].any? { |part| part != part.floor }

      seconds = __clock(*clock.reverse)
      seconds += parts.last.to_r % 1 * [86_400, 3600, 60, 1][parts.size - 1] unless Integer === parts.last
      Primitive.date_set(date, number || raise(Date::Error, 'invalid date'), seconds, __offset(offset), start)
    end

    # Seconds, from a fraction of a day or the text of a zone.
    def __offset(given)
      offset = Numeric === given ? (given * 86_400).round : (Text.offset(given) if String === given)
      return offset.round if offset && offset.abs <= 86_400

      Primitive.advise('invalid offset is ignored')
      0
    end

    private

    def __clock(hour, minute, second)
      hour += 24 if hour < 0
      minute += 60 if minute < 0
      second += 60 if second < 0
      total = hour * 3600 + minute * 60 + second
      is_valid = hour >= 0 && minute.between?(0, 59) && second.between?(0, 59) && total <= 86_400
      is_valid ? total : raise(Date::Error, 'invalid date')
    end

    def __from(fields, start)
      fields = Completion.normalize(fields, true)
      second = fields[:sec] == 60 ? 59 : fields[:sec] || 0
      seconds = __clock(fields[:hour] || 0, fields[:min] || 0, second) + (fields[:sec_fraction] || 0)
      offset = __offset((fields[:offset] || 0).quo(86_400))
      __build(Completion.day(fields, __start(start), true), seconds, offset, start)
    end
  end

  def initialize(year = -4712, month = 1, day = 1, *clock)
    DateTime.__timed(self, day, *clock) { |start| Date.__civil_day(year, month, day, start) }
  end
  alias __civil initialize

  public :hour, :min, :minute, :sec, :second
  def sec_fraction = Rational(__nanosecond, 1_000_000_000)
  alias second_fraction sec_fraction
  def offset = Rational(__offset, 86_400)
  def zone = __show('%Z')
  def new_offset(offset = 0) = __at_offset(DateTime.__offset(offset))
  def to_date = Date.__build(jd, 0, 0, start)
  def to_datetime = self
  def to_time = Time.at((jd - EPOCH) * 86_400 + __seconds - __offset, in: __offset)
  def strftime(template = (default = true)) = default ? __show('%Y-%m-%dT%H:%M:%S%:z') : __format(template)
  def to_s = __show('%Y-%m-%dT%H:%M:%S%:z')
  def iso8601(digits = 0) = __show("%Y-%m-%d#{__clock_template(digits)}")
  alias xmlschema iso8601
  def rfc3339(digits = 0) = iso8601(digits)
  def jisx0301(digits = 0) = __show(Standards.era_template(self) + __clock_template(digits))
  def deconstruct_keys(keys) = __pick(%i[year month day yday wday hour min sec sec_fraction zone], keys)

  private

  def __clock_template(digits) = (digits = Primitive.to_index(digits)) > 0 ? "T%H:%M:%S.%#{digits}N%:z" : 'T%H:%M:%S%:z'
end

class Time
  def to_time = self
  def to_date = Date.__build(Date.__civil_day(year, month, day, Date::GREGORIAN), 0, 0, Date::ITALY)
  def to_datetime = DateTime.__at(self, utc_offset, Date::ITALY)
end
